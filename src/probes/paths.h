// Whether a job's program could be started on this host.
#pragma once

#include <string>
#include <vector>

#include "base/deadline.h"
#include "model/host.h"

namespace wireup {

// A directory must be searchable, a shared library readable, and any other file executable. Nothing is opened. If the
// file system does not answer by the deadline, that becomes the path's `problem`.
std::vector<PathCheck> probe_paths(const std::vector<std::string>& paths, Deadline deadline);
// Like probe_paths, but also asks ldd whether each program's libraries can be loaded. No code of the program runs.
std::vector<PathCheck> probe_programs(const std::vector<std::string>& paths, Deadline deadline);

}  // namespace wireup
