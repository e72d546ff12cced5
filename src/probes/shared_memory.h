// Where ranks of one host meet: /dev/shm, the temporary directory, and the segments that they have mapped.
#pragma once

#include <string>

#include "model/host.h"
#include "probes/host.h"
#include "probes/viewpoint.h"

namespace wireup {

// Creates nothing, and blocks if the file system does.
FileSystem probe_file_system(const Viewpoint& view, const std::string& directory);

// Fills in everything except `dev_shm` and `tmpdir`.
SharedMemory probe_segments(const Viewpoint& view, const ProbeScope& scope);

}  // namespace wireup
