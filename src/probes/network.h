// A host's interfaces, and what names resolve to there.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "model/host.h"
#include "probes/viewpoint.h"

namespace wireup {

// The interfaces in the viewpoint's network namespace.
Result<std::vector<Interface>> probe_interfaces(const Viewpoint& view);

// Asks the system's resolver, as the job would. It has no deadline of its own.
NameLookup look_up(const std::string& name);

}  // namespace wireup
