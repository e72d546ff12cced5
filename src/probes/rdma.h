// What passes over a host's RDMA ports, as `rdma resource` and `rdma statistic` show it.
#pragma once

#include <set>

#include "base/result.h"
#include "model/host.h"

namespace wireup {

struct RdmaActivity {
  std::map<Pid, std::vector<QueuePairs>> queue_pairs;
  std::vector<PortCounter> counters;  // of the ports that those are on; errors only where there have been some
};

Result<RdmaActivity> read_rdma_activity(const std::set<Pid>& processes);

}  // namespace wireup
