// The addresses that are known to lead to a host: those of the job's working connections.
#pragma once

#include <set>

#include "diagnosis/analysis.h"
#include "diagnosis/facts/fact.h"

namespace wireup {

class WorkingAddresses {
 public:
  explicit WorkingAddresses(const Analysis& job);

  bool contains(std::string_view address) const { return addresses_.contains(address); }
  // The interface by which a host is known to be reachable.
  const Interface* interface_of(const HostView& host) const;

 private:
  std::set<std::string_view> addresses_;
};

const Interface* interface_with(const HostView& host, std::string_view address);
// Whether the PyTorch workers that are in start-up wait inside NCCL, as opposed to Gloo.
bool uses_nccl(const Analysis& job);
// Advice on how to make the job's MPI or PyTorch use the interface `good`.
Fact interface_fix(const Analysis& job, const Interface& good);

}  // namespace wireup
