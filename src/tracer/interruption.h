// What a ptrace stop does to the system call that a thread is in. The kernel resumes most calls, but signal(7) lists
// some that a stop ends with EINTR although no handler ran, and a transfer that is partly done returns short.
#pragma once

#include "base/proc.h"
#include "tracer/architecture.h"

namespace wireup {

enum class StopEffect : std::uint8_t {
  none,           // The kernel resumes the call, and the program cannot tell.
  interrupts,     // It ends with EINTR, having done nothing, so it can be made again.
  may_cut_short,  // It may end half done. Every call that is not known to be safe counts as this.
};

// Of a thread that is asleep in this call.
StopEffect effect_of_stop(Tid tid, const proc::Syscall& call);

// Whether this call, which a stopped thread is leaving, ended with an EINTR that being traced can cause.
bool was_interrupted_by_tracing(Tid tid, const arch::SyscallStop& call);

}  // namespace wireup
