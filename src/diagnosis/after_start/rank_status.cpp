#include "diagnosis/after_start/rank_status.h"

#include "base/text.h"
#include "runtimes/functions.h"
#include "runtimes/torch_frames.h"

namespace wireup {
namespace {

constexpr std::uint16_t kLeastSamplesAlike = 3;
constexpr std::uint32_t kLeastYields = 32;  // An MPI library polls some of its transports only every few rounds.
constexpr Seconds kLeastSpin = 0.05;
constexpr Seconds kSecondsForAMib = 0.001;  // the time to copy or reduce 1 MiB on a slow processor
constexpr Seconds kLongestFlush = 60;
constexpr std::size_t kMostAwaited = 64;

Change recent_change(const Capture& capture, const Stillness& still) {
  return still.samples == 1 || still.seconds < capture.stall_timeout ? still.last_change : Change::none;
}

bool has_lasted(const Capture& capture, const Stillness& still) {
  return still.samples >= kLeastSamplesAlike && still.seconds >= capture.stall_timeout;
}

bool is_halted(RunState state) {
  return state == RunState::stopped || state == RunState::traced || state == RunState::frozen;
}

// Whether a thread inside MPI is known to be only waiting. A running thread might instead be starved of CPU, or working
// on a large buffer.
// It must be polling if it keeps yielding the CPU, or has run for longer than it takes to go through all its memory.
bool had_its_chance(const Capture& capture, const Thread& thread, const Stillness& still) {
  if (thread.state == RunState::sleeping) return true;
  const Stack& stack = capture.stack_of(thread);
  const bool yields = !stack.empty() && contains(stack.front().function, "sched_yield");
  return (yields && still.turns >= kLeastYields) ||
         still.cpu_time >= kLeastSpin + (kSecondsForAMib * still.resident_mib);
}

bool may_wake_by_itself(const Thread& thread, const Wait& wait) {
  return thread.state == RunState::sleeping && wait.timed.value_or(true);
}

// The kernel may write out a whole checkpoint in one system call, so a wait in a write or sync may still end.
bool may_be_flushing(const Process& rank, const Wait& wait) {
  const bool flushes = wait.target == WaitTarget::file && (wait.writing || matches_any(wait.syscall, "f*sync close"));
  return flushes && rank.stillness && rank.stillness->seconds < kLongestFlush;
}

Processes awaited_by_threads(const Analysis& job, const Process& process) {
  Processes awaited = job.children_of(process);  // A child may signal the process, or open its FIFO later.
  for (std::size_t i = 0; i < process.threads.size(); ++i) {
    for (const Pid pid : wait_of(job.capture(), {&process, i}).holders.value_or(std::vector<Pid>{})) {
      if (const Process* holder = job.find(process.host, pid)) awaited.push_back(holder);
    }
  }
  std::erase_if(awaited, [&](const Process* each) {
    return has_ended(*each) || is_idle_data_loader(job.capture().python_stack_of(*each));
  });
  return awaited;
}

void weigh_awaited(const Capture& capture, const Process& awaited, RankStatus& found) {
  if (!awaited.stillness) {
    found.is_sure = false;
    return;
  }
  const Change change = recent_change(capture, *awaited.stillness);
  const bool sleeps = awaited.role != Role::rank && !awaited.threads.empty() &&
                      may_wake_by_itself(awaited.threads.front(), capture.wait_of(awaited));
  // If a process of the job sleeps, that is part of the job's work, so the rank may still wake. If a process outside
  // the job sleeps, it is why the rank gets nothing.
  const bool is_outsider = awaited.relation == Relation::outsider;
  if (change >= Change::work) {
    found.doing = Doing::moves;
    found.change = Change::work;
  } else if (change == Change::woken || (sleeps && !is_outsider)) {
    found.doing = std::min(found.doing, Doing::sleeps);
  }
  found.is_sure = found.is_sure && !sleeps;
  found.has_lasted = found.has_lasted && has_lasted(capture, *awaited.stillness);
}

}  // namespace

const ThreadPlace& StatusReader::place_of(const Process& rank, const Thread& thread) {
  const Capture& capture = job_.capture();
  const auto [known, is_new] = places_.try_emplace({latest_stack(thread), latest_python_stack(thread)});
  if (is_new)
    known->second =
        place_of_thread(capture.stack_of(thread), capture.python_stack_of(thread), capture.program_of(rank));
  return known->second;
}

void StatusReader::read_threads(const Process& rank, RankStatus& found) {
  const Capture& capture = job_.capture();
  found.doing = found.place.is_programs ? Doing::blocked : Doing::unseen;
  bool will_wake = false;
  for (std::size_t i = 0; i < rank.threads.size(); ++i) {
    const Thread& thread = rank.threads[i];
    const ThreadPlace& place = place_of(rank, thread);
    const Wait& wait = wait_of(capture, {&rank, i});
    if (!place.is_programs) continue;
    if (!place.caller || waits_for_storage(thread.state, wait)) {
      will_wake = will_wake || may_wake_by_itself(thread, wait) || may_be_flushing(rank, wait);
      continue;
    }
    will_wake = will_wake || awaited_by(place.call) == Awaits::nobody;
    found.had_chance = found.had_chance && rank.stillness && had_its_chance(capture, thread, *rank.stillness);
    if (found.doing == Doing::waits) continue;
    found.doing = Doing::waits;
    found.actor = {&rank, i};
    found.place = place;
  }
  if (will_wake) found.doing = std::min(found.doing, Doing::sleeps);
}

void StatusReader::follow_waits(const Process& rank, RankStatus& found) const {
  const Actor last = job_.waits().chain_from({&rank}).actors.back();
  // The kernel does not show who would end a pause() or signal a condition variable, so such a wait is not certain.
  found.is_sure = last.process != &rank || wait_of(job_.capture(), last).target != WaitTarget::none ||
                  rank.threads[last.thread].state == RunState::uninterruptible;
  Processes reached{&rank};
  for (std::size_t next = 0; next < reached.size() && reached.size() < kMostAwaited; ++next) {
    for (const Process* awaited : awaited_by_threads(job_, *reached[next])) {
      if (std::ranges::count(reached, awaited) > 0) continue;
      reached.push_back(awaited);
      weigh_awaited(job_.capture(), *awaited, found);
    }
  }
}

RankStatus StatusReader::read(const Process& rank) {
  RankStatus found{.actor = {&rank}};
  if (rank.threads.empty()) return found;
  found.place = place_of(rank, rank.threads.front());
  found.has_lasted = rank.stillness && has_lasted(job_.capture(), *rank.stillness);
  if (is_halted(rank.state().run)) {
    found.doing = Doing::stopped;
  } else {
    read_threads(rank, found);
  }
  if (!rank.stillness) {
    found.doing = Doing::unseen;
    return found;
  }
  found.still_for = rank.stillness->seconds;
  found.change = recent_change(job_.capture(), *rank.stillness);
  if (found.change != Change::none)
    found.doing = found.change == Change::woken ? std::min(found.doing, Doing::sleeps) : Doing::moves;
  if (found.doing == Doing::waits) found.is_sure = !rank.stillness->hides_messages;
  if (found.doing == Doing::blocked) follow_waits(rank, found);
  return found;
}

}  // namespace wireup
