// What a support team asks of every job, and no rule needs: the scheduler's version, and how the script launches it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/deadline.h"
#include "model/capture.h"

namespace wireup {

// Fills scheduler_version and launch_lines for job `id` of that scheduler. What is not told by the deadline stays
// unknown. Only Slurm hands out a job's script.
void add_ticket_facts(Job& job, std::string_view scheduler, std::string_view id, Deadline deadline);
// The same for the scheduler's job that this process runs in, if there is one.
void add_ticket_facts_of_own_job(Job& job, Deadline deadline);

// A script's directives, the lines that load software and those that launch, without comments and secrets.
std::vector<std::string> launch_lines_in(std::string_view script);

}  // namespace wireup
