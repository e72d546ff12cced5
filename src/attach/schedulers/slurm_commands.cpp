#include "attach/schedulers/slurm_commands.h"

#include "base/child_process.h"
#include "base/text.h"

namespace wireup::slurm {

Result<std::string> ask(std::vector<std::string> arguments, Deadline deadline) {
  const std::string program = arguments.front();
  const auto answer =
      run_command({.arguments = std::move(arguments), .dropped_variables = "SQUEUE_* SCONTROL_*"}, deadline);
  if (!answer) return Error{"Slurm did not answer: " + answer.error().message, ETIMEDOUT};
  const std::string said{trim(answer->errors + answer->output)};
  if (answer->status == 0) return answer->output;
  // The commands may be installed where there is no cluster for them to talk to.
  if (contains(said, "configuration source") || contains(said, "configuration file")) return Error{said, ENOENT};
  if (contains(said, "Invalid job id") || contains(said, "not found")) return Error{said, ESRCH};
  return Error{
      fmt::format("Slurm did not answer: {} said \"{}\"", program, shortened(split_once(said, "\n").first, 200)),
      ETIMEDOUT};
}

}  // namespace wireup::slurm
