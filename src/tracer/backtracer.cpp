#include "tracer/backtracer.h"

#include <thread>
#include <utility>

#include "base/files.h"
#include "base/proc_syscall_file.h"
#include "base/text.h"
#include "tracer/frame_search.h"
#include "tracer/interruption.h"
#include "tracer/link_search.h"
#include "tracer/thread_stop.h"

namespace wireup {
namespace {

constexpr Seconds kLongestWaitForStop = 1;
constexpr Seconds kLongestWaitForSleep = 0.1;
constexpr std::chrono::microseconds kBetweenLooks{20};
constexpr std::ptrdiff_t kMostWatchedAtOnce = 256;  // Each takes a descriptor.
constexpr double kFrequentSleeps = 200;             // for each second of CPU time

struct Stopping {
  std::size_t index;
  SeizedThread thread;
  Seconds since;
};

std::size_t fingerprint_of(const StackCopy& copy) {
  const std::string_view frames = std::string_view{copy.bytes}.substr(
      std::min(copy.bytes.size(), raw(copy.registers.stack_pointer()) - raw(copy.start)));
  return std::hash<std::string_view>{}(frames) ^ raw(copy.registers.program_counter()) ^ (raw(copy.start) << 1);
}

// Nothing if the thread has left that call meanwhile: the copy would be of no moment at all.
Result<std::optional<StackCopy>> copy_while_asleep(const ThreadToTrace& thread, const proc::Syscall& call) {
  auto copy = copy_stack(*thread.image, arch::registers_of(call));
  if (!copy) return copy.error();
  const bool is_still_there = proc::read_syscall(thread.image->pid(), thread.tid).value_or(std::nullopt) == call;
  return is_still_there ? std::optional{std::move(*copy)} : std::nullopt;
}

// The last look before a stop. A thread that a stop would disturb has its stack copied where it sleeps instead.
bool is_safe_to_stop(const ThreadToTrace& thread, std::optional<StackCopy>& copy) {
  const auto call = proc::read_syscall(thread.image->pid(), thread.tid);
  if (!call) return false;
  if (!*call) return !copy;  // It has just woken, maybe inside the call that it slept in.
  if (effect_of_stop(thread.tid, **call) == StopEffect::none) return true;
  if (auto asleep = copy_while_asleep(thread, **call).value_or(std::nullopt)) copy = std::move(asleep);
  return false;
}

bool sleeps_often(const ThreadToTrace& thread) {
  const Pid pid = thread.image->pid();
  const std::string status = read_file(proc::path(pid, thread.tid, "status")).value_or("");
  const auto sleeps = parse_number<double>(proc::field(status, "voluntary_ctxt_switches"));
  return sleeps > kFrequentSleeps * std::max(proc::read_stat(pid, thread.tid).value_or({}).cpu_time, 0.1);
}

// A thread in a long transfer sleeps and wakes all the time, and while it is awake /proc shows it as running, as if it
// were in its own code. A stop would cut that transfer short.
bool may_be_in_transfer(const ThreadToTrace& thread) {
  // Open MPI's ranks wait for each other in a loop of short naps, which explains why they sleep often.
  const bool was_napping = thread.syscall && arch::syscall_name(thread.syscall->number).ends_with("nanosleep");
  return !was_napping && sleeps_often(thread);
}

// Gives each thread that may be in a transfer the time to show where it sleeps. Returns the threads that may be
// stopped.
std::vector<std::size_t> catch_asleep(std::vector<std::size_t> batch, std::span<const ThreadToTrace> threads,
                                      std::vector<std::optional<StackCopy>>& copies, Deadline deadline) {
  std::vector<std::pair<std::size_t, proc::SyscallFile>> restless;
  for (const std::size_t i : batch) {
    if (!copies[i] && may_be_in_transfer(threads[i]))
      restless.emplace_back(i, proc::SyscallFile{threads[i].image->pid(), threads[i].tid});
  }
  const auto is_caught = [&](auto& watched) {
    auto& [i, file] = watched;
    const auto call = file.read();
    if (!call || !*call) return !call;
    if (effect_of_stop(threads[i].tid, **call) == StopEffect::none) return true;
    std::erase(batch, i);
    copies[i] = copy_while_asleep(threads[i], **call).value_or(std::nullopt);
    return copies[i].has_value();
  };
  while (!restless.empty() && !deadline.passed()) {
    const auto end = restless.begin() + std::min(std::ssize(restless), kMostWatchedAtOnce);
    restless.erase(std::remove_if(restless.begin(), end, is_caught), end);
    // A thread that waits for this processor cannot fall asleep until we leave it.
    if (!restless.empty()) std::this_thread::sleep_for(kBetweenLooks);
  }
  return batch;
}

std::vector<Stopping> interrupt_where_safe(const std::vector<std::size_t>& batch,
                                           std::span<const ThreadToTrace> threads, std::vector<ThreadTrace>& traces,
                                           std::vector<std::optional<StackCopy>>& copies) {
  std::vector<Stopping> stopping;
  for (const std::size_t i : batch) {
    if (!is_safe_to_stop(threads[i], copies[i])) continue;
    const Seconds since = unix_time();
    auto seized = SeizedThread::interrupt(threads[i].tid);
    if (seized) stopping.push_back({i, std::move(*seized), since});
    if (!seized && seized.error().code != ESRCH) traces[i].refusal = seized.error();
  }
  return stopping;
}

// Copies and releases each thread as it reports. Returns false if one never did, and so is still seized.
bool copy_as_they_stop(std::vector<Stopping> stopping, std::span<const ThreadToTrace> threads, Deadline deadline,
                       std::vector<ThreadTrace>& traces, std::vector<std::optional<StackCopy>>& copies) {
  for (int attempt = 0; !stopping.empty() && !deadline.passed(); back_off(attempt++)) {
    std::erase_if(stopping, [&](Stopping& each) {
      const Seconds last_seen_running = std::exchange(each.since, unix_time());
      const auto stop = each.thread.poll();
      if (!stop) return false;
      const auto registers = arch::registers_of_stopped_thread(each.thread.tid());
      auto copy = registers ? copy_stack(*threads[each.index].image, *registers) : registers.error();
      each.thread.release();
      traces[each.index].pause = unix_time() - last_seen_running;
      if (copy) copies[each.index] = std::move(*copy);
      attempt = 0;
      return true;
    });
  }
  for (const Stopping& each : stopping) traces[each.index].is_late = true;
  return stopping.empty();
}

// A thread that was not stopped may have woken each time that it was being copied. Its next sleep will do as well.
void copy_in_next_sleep(std::span<const ThreadToTrace> threads, Deadline deadline, std::vector<ThreadTrace>& traces,
                        std::vector<std::optional<StackCopy>>& copies) {
  std::vector<std::size_t> missed;
  for (std::size_t i = 0; i < threads.size(); ++i) {
    const bool is_unread = !copies[i] && traces[i].backtrace.frames.empty() && !traces[i].is_late;
    if (is_unread && (threads[i].syscall || threads[i].may_stop)) missed.push_back(i);
  }
  const auto is_settled = [&](std::size_t i) {
    const auto call = proc::read_syscall(threads[i].image->pid(), threads[i].tid);
    if (!call || !*call) return !call;
    auto copy = copy_while_asleep(threads[i], **call);
    if (copy) copies[i] = std::move(*copy);
    return !copy || copies[i].has_value();
  };
  std::erase_if(missed, is_settled);
  while (!missed.empty() && !deadline.passed()) {
    std::this_thread::sleep_for(kBetweenLooks);
    std::erase_if(missed, is_settled);
  }
  for (const std::size_t i : missed) traces[i].is_elusive = true;
}

}  // namespace

std::optional<Backtrace> Backtracer::recall(Tid tid, std::size_t fingerprint) {
  const std::lock_guard lock{mutex_};
  const auto known = remembered_.find(tid);
  if (known == remembered_.end() || known->second.fingerprint != fingerprint) return std::nullopt;
  known->second.is_used = true;
  return known->second.backtrace;
}

bool Backtracer::trace_in_place(const ThreadToTrace& thread, ThreadTrace& trace, std::optional<StackCopy>& kept,
                                std::size_t& fingerprint) {
  if (!thread.syscall) return false;
  auto copy = copy_while_asleep(thread, *thread.syscall);
  if (!copy) {
    trace.refusal = copy.error();
    return true;
  }
  if (!*copy) return false;
  fingerprint = fingerprint_of(**copy);
  auto known = recall(thread.tid, fingerprint);
  trace.backtrace = known ? std::move(*known) : unwind_past_leaf(**copy, *thread.image, unwinder_);
  if (!trace.backtrace.complete) kept = std::move(*copy);
  return trace.backtrace.complete;
}

void Backtracer::adopt(const ThreadToTrace& thread, StackCopy copy, std::size_t fingerprint, ThreadTrace& trace) {
  Backtrace direct = unwind_past_leaf(copy, *thread.image, unwinder_);
  if (trace.pause && fingerprint == fingerprint_of(copy)) {
    const std::lock_guard lock{mutex_};
    remembered_[thread.tid] = {fingerprint, {.frames = direct.frames, .states = direct.states, .complete = true}};
  }
  direct = search_first_callers(std::move(direct), copy, *thread.image, unwinder_);
  trace.backtrace = search_outer_frames(std::move(direct), std::move(copy), *thread.image, unwinder_);
}

std::vector<ThreadTrace> Backtracer::trace(std::span<const ThreadToTrace> threads, Deadline deadline) {
  std::vector<ThreadTrace> traces(threads.size());
  std::vector<std::size_t> fingerprints(threads.size());
  std::vector<std::optional<StackCopy>> copies(threads.size());  // that are yet to give a whole backtrace
  // A sleeping thread stops at once, so each is a batch of its own, and is held for microseconds. A running one
  // must first be given a processor, so those are interrupted together.
  std::vector<std::vector<std::size_t>> batches(1);
  for (std::size_t i = 0; i < threads.size(); ++i) {
    if (trace_in_place(threads[i], traces[i], copies[i], fingerprints[i]) || !threads[i].may_stop) continue;
    (copies[i] ? batches.emplace_back() : batches.front()).push_back(i);
  }

  // The seizing thread does nothing that can block, as unwinding from a file can: its end releases the stragglers.
  auto next = batches.begin();
  const auto stop_and_copy = [&] {
    while (next != batches.end()) {
      const auto batch = catch_asleep(*next++, threads, copies, deadline.or_within(kLongestWaitForSleep));
      std::vector<Stopping> stopping = interrupt_where_safe(batch, threads, traces, copies);
      if (!copy_as_they_stop(std::move(stopping), threads, deadline.or_within(kLongestWaitForStop), traces, copies))
        return;
    }
  };
  if (batches.front().empty()) ++next;
  while (next != batches.end() && !deadline.passed()) std::thread{stop_and_copy}.join();
  copy_in_next_sleep(threads, deadline.or_within(kLongestWaitForSleep), traces, copies);
  for (std::size_t i = 0; i < threads.size(); ++i) {
    if (copies[i]) adopt(threads[i], std::move(*copies[i]), fingerprints[i], traces[i]);
  }
  return traces;
}

void Backtracer::forget_unused() {
  const std::lock_guard lock{mutex_};
  std::erase_if(remembered_, [](const auto& entry) { return !entry.second.is_used; });
  for (auto& [tid, thread] : remembered_) thread.is_used = false;
}

}  // namespace wireup
