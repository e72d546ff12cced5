// Two hosts that MPI mistakes for one, because of their name, their host id, or the launcher's process map.
#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/ranks.h"
#include "diagnosis/hazards.h"
#include "diagnosis/host_checks.h"
#include "diagnosis/rules/rules.h"

namespace wireup::rules {
namespace {

using Hosts = std::vector<const HostView*>;

// Groups different machines that have the same value of `field`. A host without ranks, such as the login host, is left
// out, since no rank can mistake it for its own.
std::map<std::string_view, Hosts> twins_by(const Analysis& job, std::string Identity::* field) {
  std::map<std::string_view, Hosts> twins;
  for (const HostView& host : job.hosts()) {
    if (host.facts == nullptr || !host.facts->identity || (host.ranks.empty() && !job.worlds().empty())) continue;
    const std::string& value = *host.facts->identity.*field;
    if (!value.empty()) twins[value].push_back(&host);
  }
  std::erase_if(twins, [](const auto& entry) {
    const std::string first = machine_of(*entry.second.front()->facts);
    return std::ranges::all_of(entry.second, [&](const HostView* host) { return machine_of(*host->facts) == first; });
  });
  return twins;
}

// Whether all ranks of the host wait in shared-memory set-up, and no rank of the job is missing. While any rank of the
// host is elsewhere, those that wait here are only waiting for it.
bool all_wait_in_shared_memory(const Analysis& job, const HostView& host) {
  const bool none_is_missing = std::ranges::all_of(job.worlds(), [](const WorldView& world) {
    return world.unseen.empty() && world.ended.empty() && world.in_start_up == world.present;
  });
  return none_is_missing && !host.ranks.empty() &&
         ranks_in(job, host, {Phase::shared_memory}).size() == host.ranks.size();
}

std::optional<Tie> by_false_neighbours(const Analysis& job, const Hosts& twins, Confidence confidence) {
  const auto waits = [&](const HostView* host) { return all_wait_in_shared_memory(job, *host); };
  if (!std::ranges::all_of(twins, waits)) return std::nullopt;
  return Tie{twins.front()->ranks, Phase::shared_memory, fact::all_await_neighbours(), confidence};
}

void check_names(const Analysis& job, Hazards& hazards) {
  for (const auto& [name, twins] : twins_by(job, &Identity::hostname)) {
    auto tie = by_false_neighbours(job, twins, Confidence::medium);
    if (!tie) tie = by_first_collective(job);
    for (const HostView* host : twins) {
      hazards.push_back({Cause::duplicate_host_name, host, fact::same_host_name(name), {}, tie});
    }
  }
}

// Only MVAPICH2 uses the host id to find which ranks share a host.
void check_ids(const Analysis& job, Hazards& hazards) {
  const Job& facts = job.capture().job;
  const bool goes_by_id = facts.mpi_family == MpiFamily::mvapich && matches_any(facts.mpi_version, "1.* 2.*");
  for (const auto& [id, twins] : twins_by(job, &Identity::host_id)) {
    if (id == "00000000" && !goes_by_id) continue;  // A host with no IPv4 address has no host id.
    const auto tie = goes_by_id ? by_false_neighbours(job, twins, Confidence::high) : std::nullopt;
    for (const HostView* host : twins) {
      const Fact harm = goes_by_id || host != twins.front() ? Fact{} : fact::misleads_mvapich2_only();
      hazards.push_back({Cause::duplicate_host_id, host, fact::same_host_id(id), harm, tie, goes_by_id});
    }
  }
}

// Evidence for a wrong process map: a segment in /dev/shm, and how few processes have mapped it.
Fact lonely_segment(const HostView& host) {
  if (host.facts == nullptr || !host.facts->shared_memory) return {};
  for (const Segment& segment : host.facts->shared_memory->segments) {
    if (!segment.stale && segment.path.starts_with("/dev/shm/"))
      return fact::segment_unshared(host.name, segment.mapped_by.size(), segment.path);
  }
  return {};
}

// If every rank is present and waits in shared-memory set-up,
// the ranks that the launcher said are local must be on other hosts.
void check_process_map(const Analysis& job, const WorldView& world, Claims& found) {
  if (world.present.empty() || world.in(Phase::shared_memory) != world.present) return;
  const std::vector<std::string> hosts = hosts_of(world.processes);
  if (hosts.size() < 2 || !world.unseen.empty() || !world.ended.empty()) return;
  Claim claim{.subject = world.processes,
              .cause = Cause::bad_process_map,
              .phase = Phase::shared_memory,
              .confidence = Confidence::medium,
              .world = world.id,
              .hosts = hosts,
              .summary = fact::await_foreign_neighbours(hosts)};
  bool is_shown = false;
  for (const std::string& name : hosts) {
    const HostView& host = *job.host(name);
    const auto count = std::ranges::count(host.ranks, world.id, &Process::world);
    const Process& rank = **std::ranges::find(host.ranks, world.id, &Process::world);
    const auto promised = job.capture().launch_of(rank).local_size;
    // A host shows the fault if it has fewer ranks than the launcher said, or only one,
    // which has no local rank to wait for.
    if ((promised <= count && count > 1) || claim.evidence.size() >= 4) continue;
    is_shown = true;
    if (promised > count) claim.confidence = Confidence::high;
    claim.evidence.emplace_back(promised > count ? fact::host_is_short(name, *promised, count)
                                                 : fact::alone_on_host(name_process(job, rank)));
    if (const Fact segment = lonely_segment(host)) claim.evidence.emplace_back(segment);
  }
  add_waiters(job, claim);
  if (is_shown) found.push_back(std::move(claim));
}

}  // namespace

void identity(const Analysis& job, Claims& found) {
  Hazards hazards;
  check_ids(job, hazards);
  check_names(job, hazards);
  propose(job, hazards, found);
  for (const WorldView& world : job.worlds()) check_process_map(job, world, found);
}

}  // namespace wireup::rules
