// Fills in the facts that follow only from the observations of all hosts together.
#pragma once

#include "model/capture.h"

namespace wireup {

// When the first launcher started. Without a launcher, the start of the first process, or else the time of the sample.
Seconds launch_time(const Capture& capture);

// Fills in the job's command and MPI, a world's size if only the launcher knows it, and a rank's number if only one
// number is free. Adds gaps for hosts that did not answer, and for a launcher that was not found.
void complete_capture(Capture& capture);

}  // namespace wireup
