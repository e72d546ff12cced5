// The Python frames of a host's processes, and their waits for Python's own locks.
#pragma once

#include "agent/observation.h"
#include "model/gap.h"

namespace wireup {

// The observations must have their native stacks. Returns what could not be seen.
std::vector<Gap> add_python_frames(std::vector<Observation>& observations, Deadline deadline);
// This opens no file, so that a program without Python is never waited for.
bool may_run_python(const Observation& seen);

}  // namespace wireup
