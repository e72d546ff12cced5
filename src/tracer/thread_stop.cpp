#include "tracer/thread_stop.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <thread>
#include <utility>

#include "tracer/interruption.h"

namespace wireup {
namespace {

constexpr Tid kNone{0};

StopReason decode(const siginfo_t& info) {
  using Kind = StopReason::Kind;
  if (info.si_code != CLD_TRAPPED && info.si_code != CLD_STOPPED) return {Kind::ended};
  const int signal = info.si_status & 0xff;
  const int event = info.si_status >> 8;
  if (signal == (SIGTRAP | 0x80)) return {Kind::syscall};
  if (event == 0) return {Kind::signal_delivery, signal};
  if (event == PTRACE_EVENT_CLONE) return {Kind::new_thread};
  return signal == SIGTRAP ? StopReason{Kind::interrupt} : StopReason{Kind::group_stop, signal};
}

}  // namespace

Result<SeizedThread> SeizedThread::interrupt(Tid tid) {
  const auto as_seized =
      arch::kStopHidesSyscall ? proc::read_syscall(Pid{raw(tid)}, tid).value_or(std::nullopt) : std::nullopt;
  // Without TRACESYSGOOD, our death at a system-call stop would kill the thread with SIGTRAP.
  if (::ptrace(PTRACE_SEIZE, raw(tid), nullptr, PTRACE_O_TRACESYSGOOD) != 0) return system_error("ptrace");
  SeizedThread thread{tid};
  thread.as_seized_ = as_seized.value_or(proc::Syscall{});
  if (::ptrace(PTRACE_INTERRUPT, raw(tid), nullptr, nullptr) != 0) return system_error("ptrace");
  return thread;
}

SeizedThread::SeizedThread(SeizedThread&& from) noexcept
    : tid_{std::exchange(from.tid_, kNone)}, stop_{from.stop_}, as_seized_{from.as_seized_} {}

SeizedThread& SeizedThread::operator=(SeizedThread&& from) noexcept {
  release();
  tid_ = std::exchange(from.tid_, kNone);
  stop_ = from.stop_;
  as_seized_ = from.as_seized_;
  return *this;
}

std::optional<StopReason> SeizedThread::poll() {
  if (stop_) return stop_;
  siginfo_t info{};
  if (::waitid(P_PID, raw(tid_), &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) {
    stop_ = StopReason{StopReason::Kind::ended};
  } else if (info.si_pid != 0) {
    stop_ = decode(info);
    resume_interrupted_call();
  }
  return stop_;
}

// Our interrupt ends such a call. So does a signal that the program ignores, which wakes only a traced thread.
void SeizedThread::resume_interrupted_call() {
  const auto as_seized = std::exchange(as_seized_, std::nullopt);
  if (stop_->kind == StopReason::Kind::ended || stop_->kind == StopReason::Kind::group_stop) return;
  const auto call = arch::syscall_of_stopped_thread(tid_, as_seized);
  if (!call || !was_interrupted_by_tracing(tid_, *call)) return;
  // The kernel restarts a call only on its way through signal handling, which this makes sure that it takes.
  if (stop_->kind == StopReason::Kind::syscall) ::ptrace(PTRACE_INTERRUPT, raw(tid_), nullptr, nullptr);
  arch::restart_syscall_of_stopped_thread(tid_, *call, stop_->signal);
}

std::optional<StopReason> SeizedThread::wait(Deadline deadline) {
  for (int attempt = 0; !poll() && !deadline.passed(); ++attempt) back_off(attempt);
  return stop_;
}

void SeizedThread::release() {
  if (tid_ == kNone) return;
  if (const auto stop = poll(); stop && stop->kind == StopReason::Kind::ended) {
    ::waitpid(raw(tid_), nullptr, __WALL | WNOHANG);  // Its parent hears of its end only after its tracer has.
  } else if (stop) {
    // A signal that arrived ahead of our interrupt belongs to the thread.
    const long owed = stop->kind == StopReason::Kind::signal_delivery ? stop->signal : 0;
    ::ptrace(PTRACE_DETACH, raw(tid_), nullptr, owed);
  }
  tid_ = kNone;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the thread, which this object stands for.
void SeizedThread::seize_its_threads() {
  ::ptrace(PTRACE_SETOPTIONS, raw(tid_), nullptr, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE);
}

std::optional<SeizedThread> SeizedThread::started_thread() const {
  unsigned long started = 0;
  if (::ptrace(PTRACE_GETEVENTMSG, raw(tid_), nullptr, &started) != 0) return std::nullopt;
  return SeizedThread{Tid{static_cast<std::int32_t>(started)}};
}

void SeizedThread::run_to_syscall() {
  if (!stop_ || stop_->kind == StopReason::Kind::ended) return;
  const long owed = stop_->kind == StopReason::Kind::signal_delivery ? stop_->signal : 0;
  ::ptrace(stop_->kind == StopReason::Kind::group_stop ? PTRACE_LISTEN : PTRACE_SYSCALL, raw(tid_), nullptr, owed);
  stop_.reset();
}

void SeizedThread::interrupt_again() {
  if (!poll()) ::ptrace(PTRACE_INTERRUPT, raw(tid_), nullptr, nullptr);
}

void back_off(int attempt) {
  // No sched_yield: beside ranks that spin, it would give the processor away for a whole time slice.
  if (attempt >= 20) std::this_thread::sleep_for(std::chrono::microseconds{attempt < 400 ? 20 : 500});
}

}  // namespace wireup
