// What a thread waits for in a futex: another thread's end, a mutex, or a named semaphore.
#pragma once

#include "agent/observation.h"

namespace wireup {

// Leaves the wait as it is unless glibc's layout is borne out by a thread or a file that exists.
void describe_futex(const Observation& process, Tid waiter, const proc::Syscall& call, Wait& wait);

}  // namespace wireup
