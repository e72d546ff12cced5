// Asks Slurm how near a job is to its memory limit, which starts nothing inside the job.
#pragma once

#include "attach/target.h"

namespace wireup::slurm {

// As squeue prints them.
struct JobMemory {
  std::string resources;  // "cpu=4,mem=600M,node=2", with memory only where Slurm allocates that
  std::string asked;      // "300M", for a host or for a CPU
};

StepRoom room_for_step(const Allocation& allocation, const JobMemory& memory, Deadline deadline);

}  // namespace wireup::slurm
