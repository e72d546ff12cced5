// What wireup-trace needs from a batch system: given a job id, its hosts and the variables that mark its processes. To
// add a scheduler, write a file like lsf.cpp and list it here.
#pragma once

#include "attach/target.h"

namespace wireup {

struct Scheduler {
  std::string_view name;
  std::string_view program;       // The scheduler counts as installed if this is in PATH.
  std::string_view job_variable;  // a variable that is set in every process of a job
  bool (*is_job_id)(std::string_view id);
  // The error's code is ESRCH if there is no such job, ETIMEDOUT if the scheduler did not answer, and ENOENT if
  // it is installed and not set up.
  Result<Target> (*find)(std::string_view id, Deadline deadline);
  Result<std::vector<Listing>> (*list)(bool is_everyones, Deadline deadline);
  // The variables that mark the job's processes, from the id alone. Used when the scheduler does not answer.
  std::optional<JobMark> (*mark_of)(std::string_view id);
  std::string_view version_option = "--version";  // of `program`
};

extern const Scheduler kSlurm;
extern const Scheduler kPbs;
extern const Scheduler kLsf;
extern const Scheduler kFlux;

inline constexpr std::array kSchedulers{&kSlurm, &kPbs, &kLsf, &kFlux};

// Only root may attach to a job that is not its own.
Result<> check_owner(std::string_view what, std::uint32_t owner, std::string_view owner_name);

}  // namespace wireup
