// Network file systems that have lost their server.
#pragma once

#include "base/deadline.h"
#include "model/host.h"
#include "probes/viewpoint.h"

namespace wireup {

// The network mounts that hold these paths, by their names alone, given the text of /proc/PID/mountinfo.
std::vector<FileSystem> network_mounts_of(std::string_view mount_table, const std::vector<std::string>& paths);
// Those of them that have not answered by the deadline. Each leaves a thread behind.
std::vector<FileSystem> find_silent_mounts(const Viewpoint& view, const std::vector<std::string>& paths,
                                           Deadline deadline);

}  // namespace wireup
