// Follows the system calls of some processes, with all their threads, for a bounded time. Each call stops its thread
// twice, for some microseconds. A wait that the first stop ends with EINTR is started again, and a thread in the middle
// of a transfer is followed only once that is over.
#pragma once

#include <functional>
#include <vector>

#include "base/deadline.h"
#include "tracer/architecture.h"

namespace wireup {

struct FollowedProcess {
  Pid pid{};
  bool with_main_thread = true;
};

// Hears of each call as it returns, while its thread is held: it must be quick.
using SyscallListener = std::function<void(Pid, const arch::SyscallStop&)>;

// Returns soon after `until`, or once every process has ended, and says why some could not be followed. The listener
// is called on another thread, and never after this returns.
std::vector<std::pair<Pid, Error>> follow_syscalls(const std::vector<FollowedProcess>& processes, Deadline until,
                                                   const SyscallListener& listener);

}  // namespace wireup
