// The part of an Analysis that says of each world whether it has started, waits, or still moves.
#include "base/text.h"
#include "diagnosis/analysis.h"
#include "diagnosis/waits/edges.h"
#include "runtimes/torch_frames.h"

namespace wireup {
namespace {

// Returns the late rank that may be waiting for `process`, one of its children. A rank's chain of waits may end at a
// condition variable or at a running process, and neither shows what it needs. Any child may then be the one, such as a
// pool of workers, or the gzip that feeds a tar.
const Process* rank_that_may_await(const Analysis& job, const Process& process) {
  if (process.relation != Relation::child || !process.world || !process.rank) return nullptr;
  const Process* rank = job.worlds()[process.world->index].find(*process.rank);
  if (rank == nullptr || job.phase_of(*rank) != Phase::before_init || !job.waits().waiters_for({&process}).empty())
    return nullptr;
  const Wait& wait = wait_of(job.capture(), job.waits().chain_from({rank}).actors.back());
  return wait.target == WaitTarget::none && !contains(wait.syscall, "nanosleep") ? rank : nullptr;
}

// The last sample in which Python was importing a module that no earlier sample shows.
std::optional<std::size_t> last_new_import(const Capture& capture, const Process& process) {
  std::optional<std::size_t> last;
  std::set<std::string_view> modules;
  for (std::size_t i = 0; !process.threads.empty() && i < process.threads.front().python_stacks.size(); ++i) {
    const auto python = process.threads.front().python_stacks[i];
    if (!python) continue;
    const bool is_first = modules.empty();
    for (const PythonFrame& frame : capture.python_stacks[*python]) {
      if (frame.function == "<module>" && modules.insert(frame.file).second && !is_first) last = i;
    }
  }
  return last;
}

bool is_importing(const PythonStack& python) {
  return std::ranges::count(python, "<module>", &PythonFrame::function) > 1;
}

// TCP repeats a SYN after 1 s, and again 2 s later. One or two repeats may only mean a busy listener, in a job that
// has run for weeks, so the start of that connect counts as progress.
std::optional<Seconds> start_of_young_connect(const Capture& capture, const Socket* dialling) {
  const auto now = capture.last_sample_time();
  if (!now || dialling == nullptr || dialling->retransmits == 0 || dialling->retransmits >= 3) return std::nullopt;
  return *now - ((1 << dialling->retransmits) - 1);
}

}  // namespace

void Analysis::find_waits() {
  edges::add_holders(*this, waits_);
  edges::add_start_ups(*this, waits_);
  edges::add_daemons(*this, waits_);
}

void Analysis::find_started_worlds() {
  const auto is_running = [this](const Process* rank) { return phase_of(*rank) == Phase::running; };
  const auto is_past_it = [&](const Process* rank) { return is_running(rank) || has_ended(*rank); };
  bool all = true;
  for (WorldView& world : worlds_) {
    // If every host answered, a rank that was not found has already exited. If a host did not answer, or the capture is
    // a log, a missing rank is only unseen.
    const bool is_all_seen = world.unseen.empty() || (!hosts_.empty() && saw_every_host_);
    const bool has_none_behind = is_all_seen && world.in(Phase::running) == world.present &&
                                 std::ranges::all_of(world.unnumbered, is_past_it) &&
                                 (!world.present.empty() || std::ranges::all_of(world.processes, is_running));
    world.has_started = has_none_behind && (!world.present.empty() || !world.processes.empty() ||
                                            std::ranges::any_of(world.unnumbered, is_running));
    all = all && (world.uses_mpi ? has_none_behind : !waits_.is_waiter(StartUp{world.id}));
    has_started_ = has_started_ || (world.uses_mpi && (!world.present.empty() || !world.processes.empty()));
  }
  has_started_ = has_started_ && all;
}

void Analysis::note_progress(std::optional<WorldId> world, std::optional<Seconds> time) {
  std::optional<Seconds>& latest = world ? worlds_[world->index].last_progress : last_launch_progress_;
  latest = std::max(latest, time);
}

void Analysis::note_progress_of(const Process& process) {
  const bool is_rank = process.role == Role::rank;
  const bool counts = process.role != Role::other || process.relation == Relation::remote_shell ||
                      process.relation == Relation::step_client;
  if (counts) note_progress(is_rank ? process.world : std::nullopt, process.started);
  if (is_rank) note_progress(process.world, start_of_young_connect(capture_, unanswered_mpi_connect(process)));
  const auto of_agent = is_torchrun(capture_, process) && !has_ended(process) ? phase_of_agent(process) : std::nullopt;
  if (of_agent == Phase::rendezvous) return note_progress(std::nullopt, start_of_wait_at_store(process));
  if (of_agent == Phase::launch && !is_agent_held_up(process))
    return note_progress(std::nullopt, capture_.last_sample_time());
  if (position_of(process).in_start_up) {
    if (process.world && worlds_[process.world->index].uses_pytorch)
      return note_progress(process.world, start_of_wait_at_store(process));
    if (process.channel) note_progress(process.world, process.channel->quiet_since);
    return;
  }
  const Process* rank = rank_that_may_await(*this, process);
  const auto note_for_waiters = [&](std::optional<Seconds> time) {
    const Waiters waiters = waits_.waiters_for({rank != nullptr ? rank : &process});
    for (const WorldId world : waiters.worlds) note_progress(world, time);
    if (waiters.launcher) note_progress(std::nullopt, time);
  };
  // A script that keeps starting commands may be polling or working, and its past cannot be seen. So a new command
  // counts as progress at the first sample, and the job is then watched for the whole stall timeout.
  if (!counts && rank == nullptr && capture_.samples.size() > 1)
    note_for_waiters(std::min(process.started, capture_.samples.front().time));
  // The same holds for a Python import, which may be stuck or may be one of thousands.
  if (capture_.samples.size() > 1 && is_importing(capture_.python_stack_of(process)))
    note_for_waiters(capture_.samples.front().time);
  const auto imported = last_new_import(capture_, process);
  for (std::size_t i = process.states.size(); i-- > 0;) {
    if (!process.states[i].advances && i != imported) continue;
    note_for_waiters(capture_.samples[i].time);
    progress_sample_ = std::max(progress_sample_.value_or(0), i);
    break;
  }
}

void Analysis::find_last_progress() {
  for (const Process& process : capture_.processes) note_progress_of(process);
  for (const Event& event : capture_.timeline) {
    if (is_activity(event)) note_progress(event.world, std::max(event.time, event.reply_time));
  }
  // A spawn is one start-up of several worlds, so parent and children share their progress.
  // A parent's index is lower than its children's.
  for (std::size_t i = worlds_.size(); i-- > 0;) {
    if (const auto parent = capture_.worlds.rows[i].parent) note_progress(parent, worlds_[i].last_progress);
  }
  last_progress_ = last_launch_progress_;
  for (WorldView& world : worlds_) {
    if (const auto parent = capture_.worlds[world.id].parent)
      note_progress(world.id, worlds_[parent->index].last_progress);
    const bool may_await_launch = launchers_.size() <= 1 || !world.unseen.empty() || !world.in(Phase::spawn).empty();
    if (may_await_launch) note_progress(world.id, last_launch_progress_);
    last_progress_ = std::max(last_progress_, world.last_progress);
  }
  for (const WorldView& world : worlds_) {
    if (world.last_progress && waits_.is_waiter(StartUp{world.id}))
      last_progress_ = std::min(last_progress_, world.last_progress);
  }
}

std::optional<Seconds> Analysis::time_since(std::optional<Seconds> time) const {
  const auto now = capture_.last_sample_time();
  return now && time ? std::optional{std::max(0.0, *now - *time)} : std::nullopt;
}

}  // namespace wireup
