#pragma once

#include <string>
#include <vector>

#include "base/deadline.h"
#include "base/result.h"

namespace wireup::slurm {

// The output of one of Slurm's commands. Errors have the codes that Scheduler::find states.
Result<std::string> ask(std::vector<std::string> arguments, Deadline deadline);

}  // namespace wireup::slurm
