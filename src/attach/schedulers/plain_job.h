// What PBS, LSF and Flux have in common: a job is a list of hosts and a variable in its processes. It has no steps,
// and agents reach it by ssh or --rsh.
#pragma once

#include "attach/schedulers/scheduler.h"

namespace wireup {

struct PlainJob {
  Listing listing;  // Its state is "running", "suspended", "pending" or "finished".
  std::vector<JobMark> marks;
  std::vector<std::string> cancel_command;
};

// Patterns (see matches_pattern) for the error messages of a scheduler's commands.
struct Refusals {
  std::vector<std::string_view> no_such_job;
  std::vector<std::string_view> not_set_up;  // also the errors of another product's command of the same name
};

// The command's output. Errors have the codes that Scheduler::find states.
Result<std::string> ask_scheduler(const Scheduler& scheduler, std::vector<std::string> command,
                                  const Refusals& refusals, Deadline deadline);

// The error for a scheduler's answer that gives a job's owner or hosts more than once.
Error ambiguous_record(std::string_view id);

// `jobs` are what the scheduler said about `id`: one job, or the elements of an array.
Result<Target> target_of_plain_job(std::string_view id, const Result<std::vector<PlainJob>>& jobs);
Result<std::vector<Listing>> listings_of(const Result<std::vector<PlainJob>>& jobs);

// Drops repeated names, and names that are not safe to pass to ssh.
std::vector<std::string> distinct_hosts(const std::vector<std::string_view>& names);
// Parses "1-02:03:04", "2:03" or "352".
std::optional<Seconds> parse_elapsed(std::string_view text);

}  // namespace wireup
