#include "diagnosis/message_groups.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/output.h"
#include "diagnosis/host_checks.h"
#include "model/host_list.h"

namespace wireup::rules {
namespace {

constexpr std::size_t kMessagesShown = 3;

using Names = std::set<std::string>;

std::vector<std::string> in_order(const Names& names) {
  std::vector<std::string> hosts{names.begin(), names.end()};
  std::ranges::sort(hosts, host_order);
  return hosts;
}

std::string host_name(const Analysis& job, const std::string& peer) {
  const auto owners = job.owners_of(peer);
  const HostView* host = owners.size() == 1 ? owners.front() : job.host(peer);
  return host != nullptr ? std::string{host->name} : peer;
}

Names ends_at_fault(const Analysis& job, const Names& from, const Names& peers) {
  Names to;
  for (const std::string& peer : peers) to.insert(host_name(job, peer));
  if (to.size() == 1 && from.size() > 1 && !from.contains(*to.begin())) return to;
  if (from.size() == 1 && to.size() > 1 && !to.contains(*from.begin())) return from;
  to.insert(from.begin(), from.end());
  return to;
}

// ssh and the shell do not always name the host, but the launcher that they let down does.
Names hosts_of_lost_daemons(const Analysis& job) {
  Names hosts;
  Names ended_tasks;  // Where srun starts the daemons, they are its tasks.
  for (const Message& message : job.capture().messages) {
    const bool is_of_task =
        message.symptom == symptom::kRankExited && message.speaker == speaker::kSlurm && message.number;
    if (is_of_task && !message.host.empty()) ended_tasks.insert(message.host);
    const bool is_lost = message.symptom == symptom::kDaemonLost || message.symptom == symptom::kDaemonDied;
    if (!is_lost || message.role != Role::launcher) continue;
    hosts.insert(message.peers.begin(), message.peers.end());
    if (hosts.empty() && message.fatal) hosts = ended_tasks;
  }
  return hosts;
}

}  // namespace

std::vector<MessageGroup> group_by_cause(const Analysis& job) {
  std::vector<MessageGroup> groups;
  for (const Message& message : job.capture().messages) {
    const auto meaning = job.printed().meaning_of(message);
    if (!meaning) continue;
    const auto like = std::ranges::find_if(groups, [&](const MessageGroup& group) {
      return group.meaning.cause == meaning->cause && group.meaning.phase == meaning->phase;
    });
    MessageGroup& group = like != groups.end() ? *like : groups.emplace_back(MessageGroup{.meaning = *meaning});
    const auto weight = [](const Meaning& each) { return std::tuple{!each.any_time, each.confidence, !each.warning}; };
    const bool tells_most = weight(*meaning) > weight(group.meaning);
    if (tells_most) group.meaning = *meaning;
    if (tells_most || group.messages.empty()) group.most_telling = &message;
    group.messages.push_back(&message);
  }
  // "Cannot call back" follows the line that says why.
  for (MessageGroup& group : groups) {
    if (group.meaning.cause != Cause::undetermined) continue;
    const auto reason = std::ranges::find_if(groups, [&](const MessageGroup& other) {
      return other.meaning.cause != Cause::undetermined &&
             (other.meaning.phase == group.meaning.phase || other.meaning.needs == group.meaning.symptom);
    });
    if (reason == groups.end()) continue;
    reason->sequels.push_back(group.messages.front());
    if (group.meaning.follows && group.meaning.phase == reason->meaning.phase) group.messages.clear();
  }
  std::erase_if(groups, [](const MessageGroup& group) { return group.messages.empty(); });
  return groups;
}

bool repeats(const Message& message, const std::vector<const Message*>& shown) {
  return std::ranges::any_of(
      shown, [&](const Message* other) { return other->host == message.host && contains(other->text, message.text); });
}

// Many hosts may print one message before the one that tells most.
std::vector<const Message*> samples_of(const MessageGroup& group) {
  std::vector<const Message*> shown;
  for (const Message* message : group.messages) {
    const auto is_like = [&](const Message* other) { return other->symptom == message->symptom; };
    const bool is_of_first_host = message->host == group.messages.front()->host && shown.size() < 2 * kMessagesShown;
    if ((shown.size() < kMessagesShown || is_of_first_host || std::ranges::none_of(shown, is_like)) &&
        !repeats(*message, shown))
      shown.push_back(message);
  }
  return shown;
}

Claim claim_of_group(const Analysis& job, const MessageGroup& group) {
  const Meaning& meaning = group.meaning;
  Claim claim{.cause = meaning.cause, .phase = meaning.phase, .confidence = meaning.confidence};
  Names hosts;
  Names peers;
  for (const Message* message : group.messages) {
    for (std::string& host : job.printed().hosts_of(*message)) hosts.insert(host_name(job, host));
    peers.insert(message->peers.begin(), message->peers.end());
    if (meaning.blames == Blames::ranks) claim.ranks |= message->ranks;
  }
  for (const Message* message : samples_of(group)) claim.evidence.push_back(quote(job.capture(), *message));
  // ssh and srun do not say where they run, and they run beside the launcher.
  if (hosts.empty() && meaning.cause == Cause::name_resolution && meaning.phase == Phase::launch && job.was_watched()) {
    for (std::string& host : hosts_of(job.launchers())) hosts.insert(std::move(host));
  }
  if (peers.empty() && meaning.blames == Blames::peers) peers = hosts_of_lost_daemons(job);
  const Message* lost = job.printed().first(symptom::kDaemonLost);
  if (peers.empty() && meaning.phase == Phase::proxy_callback && lost != nullptr)
    peers = {lost->peers.begin(), lost->peers.end()};
  if (meaning.blames == Blames::host || meaning.blames == Blames::ranks) claim.hosts = in_order(hosts);
  if (meaning.blames == Blames::peers) claim.hosts = in_order(peers);
  if (meaning.blames == Blames::link) claim.hosts = in_order(ends_at_fault(job, hosts, peers));
  claim.world = group.messages.front()->world;
  if (!claim.world && !claim.ranks.empty() && job.worlds().size() == 1) claim.world = job.worlds().front().id;
  // A headline names no host that the verdict does not.
  const Names blamed{claim.hosts.begin(), claim.hosts.end()};
  std::erase_if(hosts, [&](const std::string& host) { return !blamed.contains(host); });
  claim.summary = fact::meaning(meaning.summary, fact::printed_on(in_order(hosts)), fact::named_peers(in_order(peers)),
                                group.most_telling->subject);
  claim.symptom = meaning.symptom;
  return claim;
}

}  // namespace wireup::rules
