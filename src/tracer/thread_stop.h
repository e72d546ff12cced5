// The one door to ptrace. Threads are seized and never attached, so they go on as they were if we are killed at any
// moment; stops are read without being consumed, so a signal that we intercept is not lost either.
//
// The kernel ties a tracee to the thread that seized it. Use these on a disposable thread: a thread
// that never stops cannot be detached, and only the end of its tracer releases it.
#pragma once

#include <csignal>
#include <optional>

#include "base/deadline.h"
#include "base/ids.h"
#include "base/proc.h"
#include "base/result.h"

namespace wireup {

// Why a traced thread stopped, decoded once.
struct StopReason {
  enum class Kind : std::uint8_t { interrupt, group_stop, signal_delivery, syscall, new_thread, ended };
  Kind kind = Kind::interrupt;
  int signal = 0;
};

// One seized thread. It is handed back as it was found: running, or stopped by its own job control.
class [[nodiscard]] SeizedThread {
 public:
  // Seizes the thread and asks it to stop. Ask effect_of_stop() first: a call that the stop ends with EINTR is made
  // again, but with its whole time-out, and one that it cuts short stays so.
  static Result<SeizedThread> interrupt(Tid tid);
  SeizedThread(SeizedThread&& from) noexcept;
  SeizedThread& operator=(SeizedThread&& from) noexcept;
  ~SeizedThread() { release(); }

  Tid tid() const { return tid_; }
  // Whether it has stopped or ended by now. Never blocks.
  std::optional<StopReason> poll();
  std::optional<StopReason> wait(Deadline deadline);
  void release();

  // At a stop: has the threads that this one starts from now on seized too.
  void seize_its_threads();
  // At a `new_thread` stop: that thread, which stops before its first instruction.
  std::optional<SeizedThread> started_thread() const;
  // Lets a stopped thread run until it next enters or leaves a system call, with the signal that it is owed. One that
  // its job control has stopped stays so, and reports when it is continued.
  void run_to_syscall();
  // Asks for a stop, which release() needs.
  void interrupt_again();

 private:
  explicit SeizedThread(Tid tid) : tid_{tid} {}
  void resume_interrupted_call();

  Tid tid_;
  std::optional<StopReason> stop_;
  std::optional<proc::Syscall> as_seized_;  // until its first stop
};

// The pause between two looks at threads that have yet to stop: none at first, since most stop within microseconds.
void back_off(int attempt);

}  // namespace wireup
