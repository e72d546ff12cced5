// Requests to the agents between samples. The answers are stored in the capture's hosts, until the next sample.
#pragma once

#include "attach/agent_pool.h"

namespace wireup {

// If ranks are missing, checks whether the hosts without ranks have the program that the other hosts run.
void check_paths(AgentPool& agents, Capture& capture, Deadline deadline);

// Asks every host whether it could load these programs and their libraries.
void try_loading(AgentPool& agents, Capture& capture, std::vector<std::string> paths);

// Makes the agents connect to each other, in two rounds of at most `timeout` each.
// A host that tries no connection gets a gap.
void run_link_trials(AgentPool& agents, Capture& capture, Seconds timeout);

}  // namespace wireup
