// Reads what /proc and a process's memory show, without stopping it.
#pragma once

#include "agent/observation.h"
#include "probes/sockets.h"
#include "probes/software.h"

namespace wireup {

// Shared with threads that may outlive the sample.
struct InspectionTools {
  std::shared_ptr<const SocketTable> sockets;
  std::shared_ptr<ModuleCache> modules;
  std::shared_ptr<SoftwareProbe> software;
};

// All that the process table already knows. It stands in for a process whose inspection does not end.
Observation outline_of(const JobProcess& member);
// This can block: see base/within.h.
Observation inspect(const JobProcess& member, const InspectionTools& tools);

}  // namespace wireup
