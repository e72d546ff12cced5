// The functions that add edges to the wait graph, each in its own file.
// They need the phases, but not the times of progress.
#pragma once

#include "diagnosis/analysis.h"

namespace wireup::edges {

// Adds edges from each sleeping thread to the thread, child or lock holder that it waits for.
void add_holders(const Analysis& job, WaitGraph& graph);
// Marks the worlds and launchers that wait, and adds edges between a spawning world and its children.
// Call add_holders first.
void add_start_ups(const Analysis& job, WaitGraph& graph);
// Adds edges from each world's start-up to the launcher, proxies and remote shells that it needs.
void add_daemons(const Analysis& job, WaitGraph& graph);

}  // namespace wireup::edges
