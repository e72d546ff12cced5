// On Arm, a call leaves its return address in the link register, and a function that calls nothing never saves it.
// Most functions that make a system call are such leaves, and /proc does not show the register. Nor do the vDSO and
// the procedure linkage table have unwind information there. This finds the callers of both kinds of code.
#pragma once

#include "tracer/unwinder.h"

namespace wireup {

// Unwinds the copy. A thread that sleeps in a leaf is followed further only if the code proves which instruction has
// called it, so that a stop would show the same.
Backtrace unwind_past_leaf(const StackCopy& copy, const ProcessImage& image, Unwinder& unwinder);

// For a backtrace that has got no further than its first frame. Gives `partial` back unless some callers lead to the
// thread's outermost frame. Those of a thread that was not stopped are marked as inferred, and the leaf's own caller is
// left blank if it was called through a pointer.
Backtrace search_first_callers(Backtrace partial, const StackCopy& copy, const ProcessImage& image, Unwinder& unwinder);

}  // namespace wireup
