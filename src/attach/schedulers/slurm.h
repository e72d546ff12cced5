#pragma once

#include "attach/target.h"

namespace wireup::slurm {

// An srun among the job's processes, and what it claims.
struct Srun {
  LauncherPlace place;
  std::string job;                 // the SLURM_JOB_ID that it was started with, if any
  std::vector<std::string> hosts;  // that its options name
  bool starts_proxies = false;     // for an mpiexec
  bool operator==(const Srun&) const = default;
};

// Adds the step that this srun has made to the target, with its hosts and allocation. False if Slurm shows none.
Result<bool> adopt_step(const Srun& srun, Target& target, Deadline deadline);

}  // namespace wireup::slurm
