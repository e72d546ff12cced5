#pragma once

#include "attach/target.h"

namespace wireup::slurm {

// An srun among the job's processes, with what its environment and command line say. None of that is verified.
struct Srun {
  LauncherPlace place;
  std::string job;                 // the SLURM_JOB_ID that it was started with, if any
  std::vector<std::string> hosts;  // the hosts that its options name
  bool starts_proxies = false;     // It was started by an mpiexec, to start proxies.
  bool operator==(const Srun&) const = default;
};

// Adds the step that this srun has made to the target, with its hosts and allocation.
// False if Slurm shows no such step.
Result<bool> adopt_step(const Srun& srun, Target& target, Deadline deadline);

}  // namespace wireup::slurm
