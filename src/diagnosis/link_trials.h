// Decides when the agents should try connections among themselves, and reads the results. Trials are needed because a
// rejected connection leaves no socket to inspect.
#pragma once

#include "diagnosis/analysis.h"
#include "diagnosis/conclusion.h"

namespace wireup {

// Whether the rank was in one MPI call, made from one place, in every sample.
bool stays_in_one_call(const Analysis& job, const Process& rank);
// Whether the rank has a device open, such as an RDMA adapter, that may carry its messages to other hosts.
bool may_use_fabric(const Analysis& job, const Process& rank);
// Whether the world spans several hosts, and all its ranks stay inside MPI, listen on TCP,
// and have sent almost nothing to other hosts.
bool seems_unconnected(const Analysis& job, const WorldView& world);

std::span<const LinkTrial> trials_from(const HostView& host);
// Whether a rank on `callee` has accepted a connection from `caller`, or from any other host if `caller` is null. If
// so, failed trials prove nothing: a site may open a range of ports for MPI, and close those that the agents try.
bool has_taken_a_call(const Analysis& job, const HostView& callee, const HostView* caller);
// The hosts with ranks that no other host with ranks could connect to, neither in a trial nor in the job itself.
std::vector<std::string> hosts_closed_to_calls(const Analysis& job);

// The hosts with ranks whose trials reached no other host with ranks. Empty unless some host's trials did get through.
std::vector<std::string> hosts_shut_out(const Analysis& job);

bool wants_link_trials(const Analysis& job, const Conclusion& conclusion);

}  // namespace wireup
