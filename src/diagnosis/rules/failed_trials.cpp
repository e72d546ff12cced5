// Connections that the agents tried among themselves, and that failed.
#include <set>

#include "diagnosis/evidence.h"
#include "diagnosis/facts/network.h"
#include "diagnosis/hazards.h"
#include "diagnosis/ip_paths.h"
#include "diagnosis/link_trials.h"
#include "diagnosis/rules/rules.h"
#include "model/host_list.h"

namespace wireup::rules {
namespace {

struct FailedTrial {
  const HostView* from;
  const LinkTrial* trial;
};
using FailedTrials = std::vector<FailedTrial>;

Fact what_happened(LinkOutcome outcome) {
  switch (outcome) {
    case LinkOutcome::refused: return fact::trial_refused();
    case LinkOutcome::unreachable: return fact::trial_unreachable();
    case LinkOutcome::timed_out: return fact::trial_timed_out();
    case LinkOutcome::wrong_peer: return fact::trial_reached_other();
    case LinkOutcome::large_lost: return fact::trial_lost_large();
    default: return fact::trial_failed();
  }
}

bool connects(const LinkTrial& trial) {
  return trial.outcome == LinkOutcome::passed || trial.outcome == LinkOutcome::large_lost;
}

std::map<Cause, FailedTrials> failures_by_cause(const Analysis& job) {
  std::map<Cause, FailedTrials> failed;
  for (const HostView& host : job.hosts()) {
    for (const LinkTrial& trial : trials_from(host)) {
      if (trial.outcome == LinkOutcome::passed) continue;
      const bool another_connects = std::ranges::any_of(
          trials_from(host), [&](const LinkTrial& other) { return other.peer == trial.peer && connects(other); });
      const Cause cause = trial.outcome == LinkOutcome::large_lost                       ? Cause::mtu_mismatch
                          : another_connects || trial.outcome == LinkOutcome::wrong_peer ? Cause::wrong_interface
                                                                                         : Cause::firewall;
      failed[cause].push_back({&host, &trial});
    }
  }
  return failed;
}

// The hosts to blame for failed trials. With three or more hosts, if every failed trial went to a host that accepted no
// trial at all, those hosts are blamed. Otherwise shared_ends decides.
std::vector<std::string> hosts_in_the_way(const Analysis& job, const FailedTrials& failures) {
  std::set<std::string_view> open;
  for (const HostView& host : job.hosts()) {
    for (const LinkTrial& trial : trials_from(host)) {
      if (trial.outcome == LinkOutcome::passed) open.insert(trial.peer);
    }
  }
  std::set<std::set<std::string_view>> pairs;
  std::set<std::string> callees;
  for (const auto& [from, trial] : failures) {
    pairs.insert({from->name, trial->peer});
    callees.insert(trial->peer);
  }
  const auto is_open = [&](const std::string& name) { return open.contains(name); };
  if (job.hosts().size() < 3 || std::ranges::any_of(callees, is_open)) return shared_ends(pairs);
  std::vector<std::string> hosts{callees.begin(), callees.end()};
  std::ranges::sort(hosts, host_order);
  return hosts;
}

Claim explain_failures(const Analysis& job, Cause cause, const FailedTrials& failures) {
  constexpr std::size_t kTrialsShown = 4;
  Claim claim{.cause = cause, .confidence = Confidence::high, .hosts = hosts_in_the_way(job, failures)};
  claim.summary = cause == Cause::mtu_mismatch ? fact::trials_lose_large_packets(claim.hosts)
                  : cause == Cause::firewall   ? fact::trials_blocked(claim.hosts)
                                               : fact::trials_go_astray(claim.hosts);
  const auto shown = std::span{failures}.first(std::min(failures.size(), kTrialsShown));
  for (const auto& [from, trial] : shown) {
    const HostView* peer = job.host(trial->peer);
    if (cause != Cause::firewall || peer == nullptr) continue;
    if (auto fault = fault_of_path(job, {from, "", peer, trial->address})) claim = std::move(*fault);
  }
  for (const auto& [from, trial] : shown) {
    claim.evidence.emplace_back(fact::trial(from->name, trial->peer, trial->address, what_happened(trial->outcome)));
  }
  if (failures.size() > kTrialsShown) claim.evidence.emplace_back(fact::trials_in_all(failures.size()));
  return claim;
}

// The phase of start-up that needs a connection like the failed trial, and lacks one; nothing if the job needs none.
std::optional<Phase> phase_in_need(const Analysis& job, const FailedTrial& failure, bool has_unconnected_world) {
  const HostView* callee = job.host(failure.trial->peer);
  if (callee == nullptr) return std::nullopt;
  if (std::ranges::count(callee->processes, Role::launcher, &Process::role) > 0 &&
      (lacks_proxy(job, *failure.from) || lost_its_proxy(job, *failure.from)))
    return Phase::proxy_callback;
  const bool joins_ranks = has_unconnected_world && !callee->ranks.empty() && !failure.from->ranks.empty();
  return joins_ranks && !has_taken_a_call(job, *callee, failure.from) ? std::optional{Phase::connect} : std::nullopt;
}

}  // namespace

void trials_without_job(const Analysis& job, Claims& found) {
  for (const auto& [cause, failures] : failures_by_cause(job))
    found.emplace_back(explain_failures(job, cause, failures)).subject = NextJob{};
}

void failed_trials(const Analysis& job, Claims& found) {
  const FailedTrials blocked = failures_by_cause(job)[Cause::firewall];
  if (blocked.empty()) return;
  const bool has_unconnected_world = std::ranges::any_of(job.worlds(), [&](const WorldView& world) {
    return !world.in(Phase::connect).empty() || seems_unconnected(job, world);
  });
  std::map<Phase, FailedTrials> needed;
  for (const FailedTrial& failure : blocked) {
    if (const auto phase = phase_in_need(job, failure, has_unconnected_world)) needed[*phase].push_back(failure);
  }
  for (const auto& [phase, failures] : needed) {
    Claim claim = explain_failures(job, Cause::firewall, failures);
    claim.subject = Attempt{};
    claim.phase = phase;
    claim.fatal = job.capture().job.exit_status.value_or(0) != 0;
    claim.confidence = Confidence::medium;  // The job's own connections use other ports.
    claim.evidence.emplace_back(fact::trials_are_ours());
    add_waiters(job, claim);
    found.push_back(std::move(claim));
  }
}

}  // namespace wireup::rules
