// Backtraces of live threads, at the least cost to them. A thread that sleeps is first unwound where it lies, with
// no stop; it is stopped only if that falls short and its system call will not notice, and not again while its stack
// stays the same. Without a stop, the frames that are missing are searched for (tracer/frame_search.h).
#pragma once

#include <map>
#include <span>

#include "base/deadline.h"
#include "tracer/unwinder.h"

namespace wireup {

struct ThreadToTrace {
  const ProcessImage* image = nullptr;
  Tid tid{};
  std::optional<proc::Syscall> syscall;  // nothing if it is running
  bool may_stop = true;  // Not a thread that is traced, frozen or uninterruptible: it would never report.
};

struct ThreadTrace {
  Backtrace backtrace;
  std::optional<Seconds> pause;  // how long it was held, if it was
  std::optional<Error> refusal;  // why it could not be read or stopped
  bool is_late = false;          // It was asked to stop, and did not in time.
  bool is_elusive = false;       // It could not be stopped, and never slept for long enough to be read.
};

class Backtracer {
 public:
  // One result for each thread. Several threads may call it at once.
  std::vector<ThreadTrace> trace(std::span<const ThreadToTrace> threads, Deadline deadline);
  // Forgets the threads that were not asked for since the last call.
  void forget_unused();

 private:
  struct Remembered {
    std::size_t fingerprint = 0;
    Backtrace backtrace;
    bool is_used = true;
  };

  std::optional<Backtrace> recall(Tid tid, std::size_t fingerprint);
  // Whether a stop would add nothing. Otherwise gives the copy that fell short, if any, and its fingerprint.
  bool trace_in_place(const ThreadToTrace& thread, ThreadTrace& trace, std::optional<StackCopy>& kept,
                      std::size_t& fingerprint);
  void adopt(const ThreadToTrace& thread, StackCopy copy, std::size_t fingerprint, ThreadTrace& trace);

  Unwinder unwinder_;
  std::mutex mutex_;
  std::map<Tid, Remembered> remembered_;
};

}  // namespace wireup
