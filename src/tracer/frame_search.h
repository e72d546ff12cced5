// The rest of a backtrace that ends for want of the frame pointer, for a thread that must not be stopped to read it.
#pragma once

#include "tracer/unwinder.h"

namespace wireup {

// Searches the stack for the place that the frame pointer points to. The frames that this adds are marked as inferred.
// Gives `partial` back unless some place leads to the thread's outermost frame, and no other as likely one contradicts
// it.
Backtrace search_outer_frames(Backtrace partial, StackCopy copy, const ProcessImage& image, Unwinder& unwinder);

}  // namespace wireup
