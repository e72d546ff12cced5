// Network file systems that have lost their server.
#pragma once

#include "base/deadline.h"
#include "model/host.h"
#include "probes/viewpoint.h"

namespace wireup {

// The network mounts that hold these paths, given the text of /proc/PID/mountinfo. Only names are compared;
// no file is touched.
std::vector<FileSystem> network_mounts_of(std::string_view mount_table, const std::vector<std::string>& paths);
// The network mounts of these paths that have not answered by the deadline. Each leaves a blocked thread behind.
std::vector<FileSystem> find_silent_mounts(const Viewpoint& view, const std::vector<std::string>& paths,
                                           Deadline deadline);

}  // namespace wireup
