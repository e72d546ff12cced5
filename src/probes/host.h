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
  // A rank or proxy whose namespaces, limits and cgroup are probed; if empty, the agent's own.
  std::optional<Pid> viewpoint;
  // The job's processes, with their mappings.
  std::vector<std::pair<Pid, std::shared_ptr<const proc::Mappings>>> processes;
  std::vector<std::string> names;  // names to resolve, besides the host's own
  std::vector<std::string> paths;  // paths that the job uses
  bool has_ranks = false;
  std::string directory;          // the viewpoint's working directory
  std::set<std::string> dialled;  // addresses that have not answered the job's connections
};

// Fills in the host's identity, network, shared memory, HCAs, CPU, limits and mounts. It only reads, and returns by the
// deadline: a probe that is late becomes a gap. Name look-ups get one second in all.
void probe_host(const ProbeScope& scope, Deadline deadline, Host& host, std::vector<Gap>& gaps);

}  // namespace wireup
