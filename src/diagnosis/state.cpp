#include "diagnosis/state.h"

#include "diagnosis/facts/output.h"
#include "diagnosis/facts/pytorch.h"
#include "diagnosis/facts/ranks.h"
#include "diagnosis/printed.h"
#include "runtimes/torch_frames.h"

namespace wireup {
namespace {

bool some_rank_is_before_init(const Analysis& job) {
  return std::ranges::any_of(job.worlds(),
                             [](const WorldView& world) { return !world.in(Phase::before_init).empty(); });
}

bool some_agent_is_loading(const Analysis& job) {
  return std::ranges::any_of(job.launchers(), [&](const Process* launcher) {
    return is_torchrun(job.capture(), *launcher) && job.phase_of(*launcher) == Phase::launch;
  });
}

}  // namespace

State state_of(const Analysis& job, const RankedClaim* deepest) {
  const Capture& capture = job.capture();
  const bool is_explained = deepest != nullptr && deepest->reach > Reach::where;
  const bool is_fatal = deepest != nullptr && deepest->claim.fatal;
  if (job.has_started() && deepest == nullptr) return State::started;
  if (capture.job.exit_status) return is_explained || capture.job.exit_status != 0 ? State::failed : State::unknown;

  const bool waits = job.something_waits() || (deepest != nullptr && !is_fatal);
  if (!job.was_watched()) return is_fatal ? State::failed : waits ? State::stalled : State::unknown;
  // Processes that are being killed have no stacks and make no progress, so one sample of them looks like a stall.
  const bool was_seen_only_ending = capture.source == Source::attach && capture.job.ended && capture.samples.size() < 2;
  if (waits && is_stalled(job, job.time_without_progress()) && (is_explained || !was_seen_only_ending))
    return State::stalled;
  if (is_fatal) return State::failed;
  if (capture.job.ended) return State::unknown;
  const bool has_no_launcher_yet = job.launchers().empty() && job.worlds().empty() && !capture.processes.empty() &&
                                   std::ranges::all_of(job.hosts(), &HostView::answered);
  const auto is_all_placed = [](const WorldView& world) {
    return world.unseen.empty() && world.unnumbered.empty() &&
           world.present == (world.in(Phase::before_init) | world.in(Phase::running));
  };
  const bool is_before_init = some_rank_is_before_init(job) && std::ranges::all_of(job.worlds(), is_all_placed);
  return waits || is_before_init || has_no_launcher_yet || some_agent_is_loading(job) ? State::starting
                                                                                      : State::unknown;
}

std::optional<Phase> earliest_phase(const Analysis& job) {
  for (const Phase phase : all_of<Phase>()) {
    const auto is_here = [&](const Process* process) {
      return job.phase_of(*process) == phase && !has_ended(*process);
    };
    const auto has_ranks = [&](const WorldView& world) {
      return !world.in(phase).empty() || std::ranges::any_of(world.unnumbered, is_here);
    };
    if (std::ranges::any_of(job.worlds(), has_ranks) || std::ranges::any_of(job.launchers(), is_here)) return phase;
  }
  // If no rank is left, use the earliest phase in which a rank ended.
  std::optional<Phase> earliest;
  for (const WorldView& world : job.worlds()) {
    for (const Process* rank : world.processes) {
      const auto phase = job.phase_of(*rank);
      if (job.position_of(*rank).in_start_up && phase && (!earliest || phase < earliest)) earliest = phase;
    }
  }
  return earliest;
}

Fact summary_without_cause(const Analysis& job, State state) {
  std::size_t ranks = 0;
  std::size_t running = 0;
  std::size_t gone = 0;
  std::size_t helpers = 0;
  for (const WorldView& world : job.worlds()) {
    if (!world.uses_mpi && state == State::started) {
      helpers += world.present.size();
      continue;
    }
    ranks += world.present.size() + world.ended.size();
    running += world.in(Phase::running).size();
    if (!world.present.empty()) gone += world.unseen.size();
  }
  switch (state) {
    case State::started:
      if (gone > 0 && job.knows_only_live_processes()) return fact::started_or_ended(ranks, ranks + gone);
      return helpers > 0 ? fact::started_beside_helpers(helpers) : fact::all_started(ranks);
    case State::starting:
      if (job.launchers().empty() && job.worlds().empty()) return fact::no_launcher_yet();
      if (!job.something_waits() && some_agent_is_loading(job)) return fact::agents_are_loading();
      if (!job.something_waits() && some_rank_is_before_init(job)) return fact::none_in_init_yet();
      return fact::under_way(job.time_without_progress().value_or(0));
    case State::stalled: return fact::stalled_unexplained();
    case State::failed: return fact::failed_unexplained();
    case State::unknown: break;
  }
  if (const Printed& printed = job.printed(); printed.first_error() != nullptr && job.capture().job.exit_status != 0)
    return fact::first_error(*printed.first_error(), printed.failed_after_start_up());
  if (job.capture().job.ended) return fact::ended_unseen();
  return gone > 0 && running == ranks ? fact::partly_seen_started(ranks, ranks + gone) : fact::too_little_seen();
}

}  // namespace wireup
