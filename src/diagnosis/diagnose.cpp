#include "diagnosis/diagnose.h"

#include "diagnosis/after_start/after_start.h"
#include "diagnosis/circumstances.h"
#include "diagnosis/hazards.h"
#include "diagnosis/probe_verdict.h"
#include "diagnosis/rules/rules.h"
#include "diagnosis/runs.h"
#include "diagnosis/state.h"

namespace wireup {
namespace {

// Nobody is accused in a job that is still starting: the rank that is last now may catch up in a moment. Only a lasting
// fault keeps its cause.
void withdraw_blame(std::vector<RankedClaim>& ranked) {
  std::erase_if(ranked, [](const RankedClaim& each) { return each.reach == Reach::where; });
  for (auto& [claim, reach] : ranked) {
    if (reach == Reach::who || (reach == Reach::why && !claim.lasts)) claim.cause.reset();
  }
}

// Adds the ranks' transport variables to the evidence. A library's error seldom names the variable that caused it, and
// an environment module may have set the variable without the user's knowledge.
void add_network_settings(const Analysis& job, Claim& cause) {
  constexpr std::array kSetByVariables{Cause::provider_unusable, Cause::transport_mismatch, Cause::bad_setting,
                                       Cause::wrong_interface};
  if (cause.symptom.empty() || std::ranges::count(kSetByVariables, cause.cause) == 0) return;
  const auto is_telling = [&](const HostView& host) {
    return !host.ranks.empty() && (cause.hosts.empty() || host.name == cause.hosts.front());
  };
  const auto host = std::ranges::find_if(job.hosts(), is_telling);
  if (host == job.hosts().end()) return;
  const Facts settings = settings_like(job.capture().program_of(*host->ranks.front()),
                                       std::string{kTransportVariables} +
                                           " I_MPI_FABRICS FI_PROVIDER_PATH FI_*_IFACE UCX_NET_DEVICES OMPI_MCA_*tl_* "
                                           "OMPI_MCA_mtl *_SOCKET_IFNAME");
  if (!settings.empty()) cause.evidence.emplace_back(fact::ranks_run_with(host->name, settings));
}

void adopt_cause(Conclusion& conclusion, const Claim& cause) {
  conclusion.phase = cause.phase;
  conclusion.cause = cause.cause;
  conclusion.confidence = cause.confidence;
  conclusion.world = cause.world;
  conclusion.ranks = cause.ranks;
  conclusion.hosts = cause.hosts;
}

Conclusion judge_job(const Analysis& job) {
  Claims claims;
  const rules::Jobs kind = job.is_pytorch() ? rules::Jobs::pytorch : rules::Jobs::mpi;
  for (const auto& [rule, applies_to] : rules::kAll) {
    if (applies_to == rules::Jobs::all || applies_to == kind) rule(job, claims);
  }
  std::vector<RankedClaim> ranked = follow_waits(job, std::move(claims));
  const bool is_any_reached = !ranked.empty() && ranked.front().reach != Reach::aside;

  Conclusion conclusion{.state = state_of(job, is_any_reached ? &ranked.front() : nullptr),
                        .phase = earliest_phase(job)};
  conclusion.summary = summary_without_cause(job, conclusion.state);
  if (conclusion.state == State::stalled || conclusion.state == State::starting)
    conclusion.waiting_seconds = job.time_without_progress();
  if (conclusion.state == State::started) {
    conclusion.phase = Phase::running;
    conclusion.confidence = Confidence::high;
  } else if (conclusion.state == State::starting) {
    conclusion.confidence = job.something_waits() ? Confidence::high : Confidence::medium;  // Only progress proves it.
    withdraw_blame(ranked);
  } else if (conclusion.is_at_fault() && !is_any_reached) {
    ranked.insert(ranked.begin(),
                  {{.cause = Cause::undetermined, .phase = conclusion.phase, .summary = conclusion.summary}});
  }
  conclusion.claims = without_repeats(std::move(ranked), conclusion.is_at_fault());
  if (conclusion.is_at_fault()) {
    Claim& cause = conclusion.claims.front();
    // Some messages can be printed in any phase. Their claim takes the phase in which the ranks were seen.
    if (!cause.phase && !cause.symptom.empty()) cause.phase = conclusion.phase;
    add_network_settings(job, cause);
    adopt_cause(conclusion, cause);
  }
  if (conclusion.state == State::started) conclude_after_start(job, conclusion);
  return conclusion;
}

}  // namespace

Conclusion diagnose(const Analysis& job) {
  const Capture& capture = job.capture();
  Conclusion conclusion = has_several_runs(job)             ? diagnose_runs(capture)
                          : capture.source == Source::probe ? judge_hosts(job)
                                                            : judge_job(job);
  conclusion.circumstances = circumstances_of(job, conclusion);
  if (!conclusion.phases.empty()) return conclusion;
  conclusion.phases.reserve(capture.processes.size());
  for (const Process& process : capture.processes) conclusion.phases.push_back(job.phase_of(process));
  return conclusion;
}

}  // namespace wireup
