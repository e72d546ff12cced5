// The processors, and the share of them that a process's cgroup allows.
#pragma once

#include <optional>
#include <string_view>

#include "base/result.h"
#include "model/host.h"
#include "probes/viewpoint.h"

namespace wireup {

// Keeps hwloc from loading its plug-ins, which are what hangs on X11 displays and GPU drivers. It changes this
// process's environment, so call it before starting threads, and never in a process that goes on to start the job.
void disable_hwloc_plugins();

// On Arm, /proc/cpuinfo has numbers in place of a model name. Gives "" for the text of another processor.
std::string arm_model(std::string_view cpuinfo);

Result<Cpu> probe_cpu(Pid pid);

}  // namespace wireup
