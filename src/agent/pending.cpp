#include "agent/pending.h"

#include <fmt/core.h>

#include <map>

#include "base/within.h"
#include "pmi-sniffer/live/pmi_request.h"
#include "pmi-sniffer/live/pmix_requests.h"

namespace wireup {
namespace {

constexpr Seconds kReconstructionPatience = 3;
constexpr std::size_t kWorkers = 2;

using Requests = std::vector<Event>;
// Owns what it reads, since the worker that runs it may be left behind.
using Reading = std::function<Result<Requests>()>;

Reading known(Requests requests) {
  return [requests = std::move(requests)] { return requests; };
}

Reading pmi_reading(const Observation& rank) {
  const auto waiting = std::ranges::find_if(rank.threads, [](const ThreadObservation& thread) {
    return thread.wait && thread.wait->target == WaitTarget::pmi && !thread.wait->writing;
  });
  if (waiting == rank.threads.end()) return known({});
  // Without its memory, nothing says what it has asked for.
  if (!rank.image) return nullptr;
  return [image = *rank.image, thread = *waiting]() -> Result<Requests> {
    const auto top = thread.syscall ? std::optional{thread.syscall->stack_pointer} : std::nullopt;
    return Requests{live::pmi_request_of(image, {thread.stack, top})};
  };
}

Reading pmix_reading(const Observation& rank) {
  if (rank.channel->bytes_sent > 0U && rank.channel->bytes_received == 0U) {
    return known(
        {{.protocol = Protocol::pmix, .operation = Operation::init, .command = "handshake", .answered = false}});
  }
  if (!rank.image) return nullptr;
  return [image = *rank.image] { return live::pmix_requests_of(image); };
}

Reading reading_of(const Observation& seen) {
  if (!seen.is_rank() || !seen.channel || seen.channel_state == ChannelState::unknown) return nullptr;
  if (seen.channel_state == ChannelState::lost || seen.is_only_woken) return nullptr;
  if (seen.channel_state != ChannelState::open) return known({});
  return seen.channel->kind == ChannelKind::pmix ? pmix_reading(seen) : pmi_reading(seen);
}

Gap layout_gap(std::string_view what, const Error& why) {
  return {GapKind::unknown_layout, "",
          fmt::format("{} could not be read, as this PMIx is not laid out as those that are known ({}); `wireup-trace "
                      "run` records the traffic of any",
                      what, why.message)};
}

// A client keeps no copy of its fence's participants; its server does.
class Servers {
 public:
  Servers(const std::vector<Observation>& observations, Deadline deadline, std::set<Gap>& gaps)
      : observations_{observations}, deadline_{deadline}, gaps_{gaps} {}

  void complete(const Observation& rank, Event& request) {
    if (!rank.channel->server || !rank.member.identity) return;
    const std::pair name{std::string{rank.process().variable("PMIX_NAMESPACE")}, rank.member.identity->rank};
    const live::PmixCollective* entered = nullptr;
    for (const live::PmixCollective& collective : collectives_of(*rank.channel->server)) {
      const bool is_in = std::ranges::find(collective.entered, name) != collective.entered.end();
      if (!is_in || !live::may_have_entered(request, collective)) continue;
      if (entered != nullptr) return;  // It is in several at once, and nothing pairs them with its requests.
      entered = &collective;
    }
    if (entered != nullptr) request = entered->request;
  }

 private:
  const std::vector<live::PmixCollective>& collectives_of(Pid pid) {
    const auto [place, is_new] = collectives_.try_emplace(pid);
    if (!is_new) return place->second;
    const auto server = std::ranges::find(observations_, pid, &Observation::pid);
    if (server == observations_.end() || !server->image) return place->second;
    auto found = within(deadline_, [image = *server->image] { return live::pmix_collectives_of(image); });
    if (found && !*found) gaps_.insert(layout_gap("a fence's participants", found->error()));
    if (found && *found) place->second = std::move(**found);
    return place->second;
  }

  const std::vector<Observation>& observations_;
  Deadline deadline_;
  std::set<Gap>& gaps_;
  std::map<Pid, std::vector<live::PmixCollective>> collectives_;
};

}  // namespace

std::vector<std::optional<Requests>> pending_requests(const std::vector<Observation>& observations, Deadline deadline,
                                                      std::set<Gap>& gaps) {
  std::vector<Reading> readings;
  std::vector<std::size_t> readers;
  for (std::size_t i = 0; i < observations.size(); ++i) {
    if (Reading reading = reading_of(observations[i])) {
      readings.push_back(std::move(reading));
      readers.push_back(i);
    }
  }
  const Deadline end = deadline.or_within(kReconstructionPatience);
  auto results = each_within(readers.size(), kWorkers, end,
                             [readings = std::move(readings)](std::size_t i) { return readings[i](); });
  Servers servers{observations, end, gaps};
  std::vector<std::optional<Requests>> pending(observations.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Observation& rank = observations[readers[i]];
    if (!results[i]) {
      gaps.insert({GapKind::process_unreadable, "", "some ranks' pending requests were not read in time"});
    } else if (!*results[i]) {
      const bool has_ended = !proc::read_stat(rank.pid());
      if (!has_ended) gaps.insert(layout_gap("the ranks' pending requests", results[i]->error()));
    } else {
      for (Event& request : pending[readers[i]].emplace(std::move(**results[i]))) {
        if (request.protocol == Protocol::pmix && !request.answered) servers.complete(rank, request);
        if (!request.answered) request.time = rank.channel->quiet_since;
      }
    }
  }
  return pending;
}

}  // namespace wireup
