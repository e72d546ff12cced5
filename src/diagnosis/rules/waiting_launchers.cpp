// Launchers and proxies that run, but have not started their ranks.
#include "diagnosis/evidence.h"
#include "diagnosis/facts/launch.h"
#include "diagnosis/hazards.h"
#include "diagnosis/rules/rules.h"

namespace wireup::rules {
namespace {

bool is_computing(const Process& process) {
  return process.role == Role::rank && process.states.size() > 1 && process.states.front().is_alive() &&
         process.state().cpu_time > process.states.front().cpu_time;
}

// An srun waits in the same function for a silent controller, for an allocation, and for a step within one.
Claim why_without_step(const Analysis& job, const Process& srun, Phase phase) {
  const Capture& capture = job.capture();
  const Pid pid = srun.pid.value_or(Pid{});
  if (std::ranges::count(capture.gaps, GapKind::scheduler_silent, &Gap::kind) > 0)
    return blame(job, {}, Cause::scheduler_fault, phase, Confidence::medium, fact::awaits_controller(pid, srun.host));
  const bool lacks_allocation = job.was_watched() && capture.job.scheduler.empty() && job.worlds().empty() &&
                                setting(capture.program_of(srun), "SLURM_JOB_ID").empty();
  if (!lacks_allocation)
    return blame(job, {}, Cause::step_blocked, phase, Confidence::high, fact::awaits_step(pid, srun.host));
  Claim claim = blame(job, {}, Cause::step_blocked, phase, Confidence::medium, fact::awaits_allocation(pid, srun.host));
  claim.help = {fact::ask_why_pending()};
  return claim;
}

void blocked_step(const Analysis& job, Claims& found) {
  for (const Process& process : job.capture().processes) {
    if (job.reading_of(process).activity != Activity::awaiting_step || has_ended(process)) continue;
    const bool is_spawning =
        std::ranges::any_of(job.worlds(), [](const WorldView& world) { return !world.in(Phase::spawn).empty(); });
    Claim claim = why_without_step(job, process, is_spawning ? Phase::spawn : Phase::allocation);
    claim.subject = is_spawning ? Subject{Attempt{}} : Prerequisite{};
    claim.evidence.insert(claim.evidence.begin(), describe_process(job, process));
    for (const Step& step : job.capture().job.steps) {
      if (claim.evidence.size() < 6) claim.evidence.emplace_back(fact::step_holds_resources(step, step.hosts));
    }
    // In a task farm, steps normally queue behind steps that are working. If those are MPI steps that have started,
    // this claim becomes only a note. If they run other programs, a farm cannot be told from a helper that never ends.
    if (!is_spawning && std::ranges::any_of(job.capture().processes, is_computing)) {
      claim.confidence = Confidence::medium;
      claim.evidence.emplace_back(fact::may_wait_its_turn());
    }
    found.push_back(std::move(claim));
    return;
  }
}

void nested_launch(const Analysis& job, Claims& found) {
  for (const Process* launcher : job.launchers()) {
    const Process* ancestor = job.find(launcher->host, launcher->parent);
    for (int depth = 0; ancestor != nullptr && depth < 8 && ancestor->state().init != InitState::finished; ++depth) {
      ancestor = job.find(ancestor->host, ancestor->parent);
    }
    if (ancestor == nullptr || ancestor->state().init != InitState::finished || has_ended(*launcher)) continue;
    found.push_back(blame(job, {launcher}, Cause::nested_launch, Phase::launch, Confidence::medium,
                          fact::launched_from_mpi(name_process(job, *launcher), name_process(job, *ancestor))));
    found.back().subject = job.phase_of(*launcher) == Phase::launch ? Subject{Attempt{}} : Aside{};
  }
}

// The fallback for a launcher or proxy that is stuck for a reason that no other rule knows.
void stuck_daemons(const Analysis& job, Claims& found) {
  Processes stuck;
  for (const HostView& host : job.hosts()) {
    for (const Process* proxy : host.proxies) {
      if (job.reading_of(*proxy).phase == Phase::proxy_callback) stuck.push_back(proxy);
    }
  }
  if (!stuck.empty()) {
    found.push_back(blame(job, stuck, Cause::undetermined, Phase::proxy_callback, Confidence::medium,
                          fact::proxy_has_not_called(hosts_of(stuck))));
    found.back().waiting = count_waiters(job, stuck);
  }
  for (const Process* launcher : job.launchers()) {
    const auto phase = job.phase_of(*launcher);
    // A torchrun that is still loading does not count, nor does its srun: on a busy file system that takes minutes.
    if (!job.worlds().empty() || !phase || !job.is_launching(*launcher)) continue;
    Claim claim = blame(job, {}, Cause::undetermined, phase, Confidence::low,
                        fact::started_no_rank(name_process(job, *launcher), *phase));
    claim.subject = Standstill{};
    add_culprits(job, {launcher}, claim);
    found.push_back(std::move(claim));
  }
}

}  // namespace

void waiting_launchers(const Analysis& job, Claims& found) {
  blocked_step(job, found);
  nested_launch(job, found);
  stuck_daemons(job, found);
}

}  // namespace wireup::rules
