// Asks Slurm how near a job is to its memory limit. This starts nothing inside the job.
#pragma once

#include "attach/target.h"

namespace wireup::slurm {

// The job's memory fields, as squeue prints them.
struct JobMemory {
  std::string resources;  // "cpu=4,mem=600M,node=2"; it has `mem` only if Slurm allocates memory
  std::string asked;      // "300M", per host or per CPU
};

StepRoom room_for_step(const Allocation& allocation, const JobMemory& memory, Deadline deadline);

}  // namespace wireup::slurm
