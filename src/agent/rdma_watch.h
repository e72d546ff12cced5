// Follows the job's RDMA queue pairs and their ports from sample to sample.
#pragma once

#include "agent/observation.h"
#include "probes/rdma.h"

namespace wireup {

class RdmaWatch {
 public:
  // Gives the processes their queue pairs, and returns the counters. Asks nothing if none has an adapter open.
  Result<std::vector<PortCounter>> look(std::vector<Observation>& observations, Seconds time, Deadline deadline);

 private:
  RdmaActivity before_;
};

}  // namespace wireup
