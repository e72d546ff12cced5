// Checks the routes and neighbour (ARP) tables of two hosts to explain a connection that fails between them.
#pragma once

#include "diagnosis/analysis.h"
#include "diagnosis/conclusion.h"

namespace wireup {

struct IpPath {
  const HostView* caller;
  std::string_view own_address;  // the caller's source address; "" if not known
  const HostView* callee;
  std::string_view address;
};

// A claim of `bad-route` or `duplicate-address`, with no phase, if either direction of the path has such a fault.
std::optional<Claim> fault_of_path(const Analysis& job, const IpPath& path);
// Whether both ends send straight to each other, so that no router can be at fault.
bool is_direct(const IpPath& path);

}  // namespace wireup
