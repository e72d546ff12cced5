// The facts of this host that bear on start-up, as the job's processes see them.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/deadline.h"
#include "base/proc.h"
#include "model/gap.h"
#include "model/host.h"

namespace wireup {

struct ProbeScope {
  std::optional<Pid> viewpoint;  // a rank or proxy whose namespaces, limits and cgroup count; none: the agent's own
  std::vector<std::pair<Pid, std::shared_ptr<const proc::Mappings>>> processes;  // the job's, already read
  std::vector<std::string> names;                                                // to resolve, besides the host's own
  std::vector<std::string> paths;                                                // that the job uses
  bool has_ranks = false;
  std::string directory;          // the viewpoint's
  std::set<std::string> dialled;  // addresses that have not answered the job's connections
};

// Fills the host's identity, network, shared memory, HCAs, CPU, limits and mounts. It only reads, and returns by the
// deadline: what is late becomes a gap. Look-ups get one second in all.
void probe_host(const ProbeScope& scope, Deadline deadline, Host& host, std::vector<Gap>& gaps);

}  // namespace wireup
