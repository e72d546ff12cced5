// RDMA adapters, from sysfs as the kernel's Documentation/ABI/stable/sysfs-class-infiniband lays it out.
#pragma once

#include <vector>

#include "model/host.h"
#include "probes/viewpoint.h"

namespace wireup {

// Returns the adapters sorted by name. It opens no device, but a read can block if the driver hangs.
std::vector<Hca> probe_hcas(const Viewpoint& view);

}  // namespace wireup
