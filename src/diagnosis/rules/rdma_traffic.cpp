// RDMA packets that do not reach their peer. No socket shows that, and the ranks spin as they would in any MPI call.
#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/hosts.h"
#include "diagnosis/ports.h"
#include "diagnosis/rules/rules.h"

namespace wireup::rules {
namespace {

constexpr std::size_t kHostsShown = 3;
constexpr Seconds kLeastWait = 0.5;  // A connection between ranks that both poll takes milliseconds.

// Whether the rank was inside MPI in the last two samples. A rank answers an RDMA connection only from inside MPI, so
// if one is elsewhere, the others may simply be waiting for it.
bool stays_in_mpi(const Analysis& job, const Process* rank) {
  const auto is_in_mpi = [&](std::optional<Id<Stack>> stack) {
    return stack && job.reading_of(*rank, *stack).in_library;
  };
  const bool is_held = rank->state().run != RunState::running && rank->state().run != RunState::sleeping;
  return !is_held && !rank->threads.empty() && rank->threads.front().stacks.size() > 1 &&
         std::ranges::all_of(std::span{rank->threads.front().stacks}.last(2), is_in_mpi);
}

bool is_unconnected(const QueuePairs& group) { return group.type == "RC" && group.state == "INIT"; }

// Evidence that the host's ranks have unconnected queue pairs, and that none of their queue pairs has changed lately.
Fact unanswered_connections(const Analysis& job, const HostView& host) {
  std::uint32_t count = 0;
  Seconds latest = 0;
  for (const Process* rank : host.ranks) {
    for (const QueuePairs& group : rank->queue_pairs) {
      count += is_unconnected(group) ? group.count : 0;
      latest = std::max(latest, group.since.value_or(0));
    }
  }
  if (count == 0 || job.capture().last_sample_time().value_or(0) - latest < kLeastWait) return {};
  return fact::queue_pairs_unconnected(count);
}

const PortCounter* find_counter(const HostView& host, std::string_view port, std::string_view name) {
  const auto& counters = host.facts->port_counters;
  const auto found = std::ranges::find_if(
      counters, [&](const PortCounter& counter) { return counter.port == port && counter.name == name; });
  return found != counters.end() ? &*found : nullptr;
}

// Evidence that a port of the host sends, and that nothing comes back.
Fact one_way_traffic(const HostView& host) {
  for (const PortCounter& sent : host.facts->port_counters) {
    const PortCounter* received = find_counter(host, sent.port, kPacketsReceived);
    if (sent.name != kPacketsSent || received == nullptr || !sent.growth) continue;
    constexpr std::uint64_t kLeastRepeats = 3;  // With fewer packets sent, the reply may only be late.
    if (received->total == 0 && sent.total >= kLeastRepeats) return fact::port_never_received(sent.port, sent.total);
    if (received->growth == 0U && sent.growth >= kLeastRepeats)
      return fact::port_receives_nothing(sent.port, *sent.growth);
  }
  return {};
}

Fact rising_errors(const HostView& host) {
  Facts errors;
  for (const PortCounter& counter : host.facts->port_counters) {
    if (counter.name != kPacketsSent && counter.name != kPacketsReceived && counter.growth > 0U)
      errors.push_back(fact::counter_rose(counter.name, counter.port, *counter.growth));
  }
  return errors.empty() ? Fact{} : fact::counters(errors);
}

// Whether a port is busy. Its counters include other jobs' packets, so on a busy port they say nothing about this job.
bool receives_much(const HostView& host) {
  static constexpr std::uint64_t kBusyPort = 10'000;  // packets between two samples
  return std::ranges::any_of(host.facts->port_counters, [](const PortCounter& counter) {
    return counter.name == kPacketsReceived && counter.growth > kBusyPort;
  });
}

void check_world(const Analysis& job, const WorldView& world, Claims& found) {
  const auto is_in_mpi = [&](const Process* rank) { return stays_in_mpi(job, rank); };
  const auto has_queue_pairs = [](const Process* rank) { return !rank->queue_pairs.empty(); };
  if (!world.unseen.empty() || !world.ended.empty() || std::ranges::none_of(world.processes, has_queue_pairs) ||
      !std::ranges::all_of(world.processes, is_in_mpi) || !world.in(Phase::barrier).empty())
    return;
  const std::vector<std::string> hosts = hosts_of(world.processes);
  Claim claim{.subject = Attempt{}, .phase = Phase::connect, .confidence = Confidence::medium, .world = world.id};
  bool is_roce = true;
  for (const std::string& name : hosts) {
    const HostView& host = *job.host(name);
    if (hosts.size() < 2 || host.facts == nullptr || receives_much(host)) return;
    Facts signs{unanswered_connections(job, host), one_way_traffic(host)};
    std::erase_if(signs, std::logical_not{});
    if (signs.empty()) continue;
    if (const Fact errors = rising_errors(host)) signs.push_back(errors);
    claim.hosts.push_back(name);
    if (claim.hosts.size() <= kHostsShown) claim.evidence.emplace_back(fact::on_host({name}, signs));
    is_roce = is_roce && std::ranges::all_of(ports_in_use(job, host), &Port::is_roce);
  }
  if (claim.hosts.empty()) return;
  claim.cause = is_roce ? Cause::firewall : Cause::undetermined;
  claim.summary = fact::rdma_unanswered(is_roce, claim.hosts);
  claim.help = {is_roce ? fact::admit_roce() : fact::check_fabric_path(), fact::try_pingpong(),
                fact::fall_back_to_tcp()};
  found.push_back(std::move(claim));
}

}  // namespace

void rdma_traffic(const Analysis& job, Claims& found) {
  for (const WorldView& world : job.worlds()) check_world(job, world, found);
}

}  // namespace wireup::rules
