// The part of an Analysis that is about the whole job: whether it has started, waits, or still moves.
#include "diagnosis/analysis.h"

namespace wireup {
namespace {

// A world of helper tasks, such as a monitor in a step of its own, has no start-up to finish.
bool uses_mpi(const Capture& capture, const WorldView& world) {
  return world.processes.empty() || std::ranges::any_of(world.processes, [&](const Process* rank) {
           return capture.program_of(*rank).mpi_loaded != false;
         });
}

}  // namespace

void Analysis::find_last_progress() {
  const auto note = [this](std::optional<Seconds> time) {
    if (time) last_progress_ = std::max(last_progress_.value_or(*time), *time);
  };
  if (progress_sample_) note(capture_.samples[*progress_sample_].time);
  for (const Process& process : capture_.processes) {
    // A script that polls starts children all the time and gets nowhere.
    const bool counts = process.role != Role::other || process.relation == Relation::remote_shell ||
                        process.relation == Relation::step_client;
    if (counts) note(process.started);
    // TCP waits 1 s, then 2 s, to repeat an attempt. So few repeats may be a busy listener's, in a job that is weeks
    // old.
    const Socket* dialling = process.role == Role::rank ? repeated_connect(process) : nullptr;
    if (dialling != nullptr && dialling->retransmits < 3 && capture_.last_sample_time())
      note(*capture_.last_sample_time() - ((1 << dialling->retransmits) - 1));
    if (process.channel && position_of(process).in_start_up) note(process.channel->quiet_since);
  }
  for (const Event& event : capture_.timeline) {
    if (!is_activity(event)) continue;
    note(event.time);
    note(event.reply_time);
  }
}

std::optional<Seconds> Analysis::time_without_progress() const {
  const auto now = capture_.last_sample_time();
  if (!now || !last_progress_) return std::nullopt;
  return std::max(0.0, *now - *last_progress_);
}

bool Analysis::has_started() const {
  bool any = false;
  for (const WorldView& world : worlds_) {
    if (!uses_mpi(capture_, world)) continue;
    const auto is_running = [this](const Process* rank) { return phase_of(*rank) == Phase::running; };
    const auto is_past_it = [&](const Process* rank) { return is_running(rank) || has_ended(*rank); };
    if (world.in(Phase::running) != world.present || !std::ranges::all_of(world.unnumbered, is_past_it)) return false;
    if (world.present.empty() && !std::ranges::all_of(world.processes, is_running)) return false;
    // A rank that is nowhere on hosts that all answered has finished; one on a silent host, or in no line of a
    // log, was not seen.
    if (!world.unseen.empty() && (hosts_.empty() || !saw_every_host_)) return false;
    any = any || !world.present.empty() || !world.processes.empty();
  }
  return any;
}

bool Analysis::something_waits() const {
  const auto waits = [this](const Process* process) {
    return position_of(*process).in_start_up && !has_ended(*process);
  };
  const auto has_waiters = [&](const WorldView& world) {
    return !world.in_start_up.empty() || std::ranges::any_of(world.unnumbered, waits);
  };
  const auto is_launching = [this](const Process* launcher) {
    const auto phase = phase_of(*launcher);
    return phase && (phase <= Phase::exec || own_phase(*launcher));
  };
  return std::ranges::any_of(worlds_, has_waiters) || std::ranges::any_of(launchers_, is_launching);
}

}  // namespace wireup
