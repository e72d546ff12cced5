// PyTorch meetings that can never be complete: a node is missing, or the members' sizes, ranks or ids disagree.
#include "diagnosis/evidence.h"
#include "diagnosis/facts/pytorch.h"
#include "diagnosis/meetings.h"
#include "diagnosis/rules/rules.h"
#include "model/host_list.h"

namespace wireup::rules {
namespace {

constexpr std::size_t kSizesShown = 3;

// The members whose settings can be trusted. A worker may change its settings until it calls init_process_group.
const Processes& settled_members(const Meeting& meeting) {
  return meeting.is_of_agents() ? meeting.members : meeting.waiters;
}

// Workers of one launcher may mean to form several groups, each with its own store. They must not be counted together.
bool has_one_store(const Analysis& job, const Meeting& meeting) {
  const auto port_of = [&](const Process* member) {
    return rendezvous_of(job, *member).store.value_or(Endpoint{}).port;
  };
  return meeting.is_of_agents() || std::ranges::all_of(meeting.waiters, [&](const Process* member) {
           return port_of(member) == port_of(meeting.waiters.front());
         });
}

void name_culprits(const Processes& culprits, Claim& claim) {
  claim.hosts = hosts_of(culprits);
  claim.ranks = ranks_of(culprits);
}

std::optional<Claim> by_different_ids(const Analysis& job, const Meeting& meeting) {
  const Process& first = *meeting.members.front();
  const std::string& id = rendezvous_of(job, first).id;
  const auto other =
      std::ranges::find_if(meeting.members, [&](const Process* agent) { return rendezvous_of(job, *agent).id != id; });
  if (other == meeting.members.end()) return std::nullopt;
  Claim claim = claim_about_meeting(job, meeting, Cause::bad_setting,
                                    fact::ids_differ(first.host, id, (*other)->host, rendezvous_of(job, **other).id));
  claim.hosts = hosts_of(meeting.members);
  claim.help.push_back(fact::give_one_id());
  return claim;
}

std::optional<Claim> by_different_sizes(const Analysis& job, const Meeting& meeting) {
  std::map<std::int32_t, Processes> by_size;
  for (const Process* member : settled_members(meeting)) {
    if (const auto size = rendezvous_of(job, *member).size) by_size[*size].push_back(member);
  }
  if (by_size.size() < 2) return std::nullopt;
  Facts sides;
  Processes culprits;
  for (const auto& [size, members] : by_size) {
    if (sides.size() < kSizesShown) sides.push_back(fact::size_given_to(size, name_members(job, members)));
    if (size != std::ssize(meeting.members)) std::ranges::copy(members, std::back_inserter(culprits));
  }
  Claim claim =
      claim_about_meeting(job, meeting, Cause::world_size_mismatch, fact::sizes_differ(meeting.is_of_agents(), sides));
  name_culprits(culprits, claim);
  return claim;
}

std::optional<Claim> by_numbers(const Analysis& job, const Meeting& meeting) {
  std::map<std::int32_t, Processes> by_number;
  for (const Process* member : settled_members(meeting)) {
    if (const auto number = number_in_meeting(job, *member)) by_number[*number].push_back(member);
  }
  for (const auto& [number, members] : by_number) {
    const auto size = rendezvous_of(job, *members.front()).size;
    const bool is_too_large = size && number >= *size;
    if (members.size() == 1 && !is_too_large) continue;
    const Fact who = name_members(job, members);
    Claim claim =
        claim_about_meeting(job, meeting, Cause::world_size_mismatch,
                            members.size() > 1 ? fact::number_shared(who, meeting.is_of_agents(), number)
                                               : fact::number_too_large(who, meeting.is_of_agents(), number, *size));
    name_culprits(members, claim);
    claim.help.push_back(fact::number_each(meeting.is_of_agents()));
    return claim;
  }
  return std::nullopt;
}

// Checks the world size against the number of workers. Several steps may start the workers of one group, so this counts
// the workers of every world that has not finished start-up.
std::optional<Claim> by_world_size(const Analysis& job, const Meeting& meeting) {
  const auto size = rendezvous_of(job, *meeting.waiters.front()).size;
  const auto launched = job.capture().worlds[*meeting.world].size;
  std::size_t in_job = 0;
  for (const WorldView& world : job.worlds()) {
    if (!world.has_started) in_job += world.present.size() + world.ended.size() + world.unseen.size();
  }
  const bool is_count_whole = job.saw_every_host() || (launched && job.capture().job.steps.size() <= 1);
  if (!size || !is_count_whole || (std::cmp_less_equal(*size, in_job) && *size >= std::ssize(meeting.waiters)))
    return std::nullopt;
  const std::size_t found = std::cmp_greater(*size, in_job) ? in_job : launched.value_or(meeting.members.size());
  Claim claim = claim_about_meeting(job, meeting, Cause::world_size_mismatch, fact::world_size_unfit(*size, found));
  // If no launcher says how many workers it starts, the missing ones may have ended, or may still come.
  if (!launched) claim.confidence = Confidence::medium;
  claim.lasts = launched.has_value();
  claim.help.push_back(fact::fit_world_size(found));
  return claim;
}

// The hosts of the agents' step that have no agent. If there are none, the scheduler's hosts that run nothing of the
// job, but only if their number is exactly `missing`.
std::vector<std::string> hosts_without_agent(const Analysis& job, const Meeting& meeting, std::size_t missing) {
  std::set<const HostView*> with_agent;
  for (const Process* agent : meeting.members) with_agent.insert(job.host(agent->host));
  const auto is_no_candidate = [&](const std::string& name) {
    return job.host(name) == nullptr || with_agent.contains(job.host(name));
  };
  std::vector<std::string> hosts = meeting.step != nullptr ? meeting.step->hosts : std::vector<std::string>{};
  std::erase_if(hosts, is_no_candidate);
  if (!hosts.empty() || job.capture().job.scheduler.empty()) return hosts;
  for (const HostView& host : job.hosts()) {
    if (host.processes.empty()) hosts.emplace_back(host.name);
  }
  return hosts.size() == missing ? hosts : std::vector<std::string>{};
}

Claim too_few_started(const Analysis& job, const Meeting& meeting, std::int32_t expected) {
  const std::size_t found = meeting.members.size();
  Claim claim = claim_about_meeting(job, meeting, Cause::node_missing, fact::nodes_awaited(expected, found));
  claim.help.push_back(fact::fit_node_count(expected, found));
  if (meeting.step != nullptr && meeting.step->tasks == found)
    claim.evidence.emplace_back(fact::step_has_no_more(meeting.step->id, found));
  const auto is_agent = [&](const Process* launcher) {
    return job.capture().launch_of(*launcher).rendezvous.has_value();
  };
  if (job.capture().job.scheduler.empty() && std::ranges::all_of(job.launchers(), is_agent)) {
    claim.confidence = Confidence::medium;
    claim.evidence.emplace_back(fact::other_hosts_unknown());
    claim.help.push_back(fact::name_further_hosts());
  }
  return claim;
}

void add_absent_node_ranks(const Analysis& job, const Meeting& meeting, std::int32_t expected, Claim& claim) {
  std::vector<Rank> taken;
  for (const Process* agent : meeting.members) {
    if (const auto number = rendezvous_of(job, *agent).number) taken.push_back(Rank{*number});
  }
  const RankSet absent = RankSet::below(expected) - RankSet::of(taken);
  if (!taken.empty() && !absent.empty()) claim.evidence.emplace_back(fact::node_ranks_absent(absent.to_string()));
}

std::optional<Claim> by_missing_nodes(const Analysis& job, const Meeting& meeting) {
  const auto expected = rendezvous_of(job, *meeting.waiters.front()).size;
  if (!expected || *expected <= std::ssize(meeting.waiters)) return std::nullopt;
  Processes late = tasks_without_agent(job);
  std::ranges::copy_if(meeting.members, std::back_inserter(late),
                       [&](const Process* agent) { return job.phase_of(*agent) == Phase::launch; });
  const std::vector<std::string> bare = hosts_without_agent(job, meeting, *expected - meeting.members.size());
  Claim claim;
  if (!late.empty() && *expected <= std::ssize(meeting.members) + std::ssize(late)) {
    claim = claim_about_meeting(job, meeting, Cause::node_missing, fact::agent_is_late(hosts_of(late), *expected));
    claim.hosts = hosts_of(late);
    claim.takes_usual_fixes = false;
    add_culprits(job, late, claim);
  } else if (*expected <= std::ssize(meeting.members) || !job.saw_every_host()) {
    return std::nullopt;
  } else if (!bare.empty()) {
    claim = claim_about_meeting(job, meeting, Cause::node_missing, fact::agent_is_gone(bare, *expected));
    claim.hosts = bare;
    claim.help.push_back(fact::find_why_no_agent(bare));
  } else {
    claim = too_few_started(job, meeting, *expected);
  }
  add_absent_node_ranks(job, meeting, *expected, claim);
  claim.lasts = false;
  return claim;
}

}  // namespace

void head_count(const Analysis& job, Claims& found) {
  for (const Meeting& meeting : meetings_of(job)) {
    if (!has_one_store(job, meeting)) continue;
    for (const auto check : {by_different_ids, by_different_sizes, by_numbers,
                             meeting.is_of_agents() ? by_missing_nodes : by_world_size}) {
      auto claim = check(job, meeting);
      if (!claim) continue;
      if (is_of_spare_agents(job, meeting)) claim->subject = Aside{};
      found.push_back(std::move(*claim));
      break;
    }
  }
}

}  // namespace wireup::rules
