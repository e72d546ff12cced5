// What passes over a host's RDMA ports, as `rdma resource` and `rdma statistic` show it.
#pragma once

#include <set>

#include "base/result.h"
#include "model/host.h"

namespace wireup {

struct RdmaActivity {
  std::map<Pid, std::vector<QueuePairs>> queue_pairs;
  std::vector<PortCounter> counters;  // for the ports that have those queue pairs; an error counter only if it is not 0
};

Result<RdmaActivity> read_rdma_activity(const std::set<Pid>& processes);

}  // namespace wireup
