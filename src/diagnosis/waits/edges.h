// What the wait graph is made from, a file for each kind of edge. Each needs the phases, and none the progress.
#pragma once

#include "diagnosis/analysis.h"

namespace wireup::edges {

// From a sleeping thread to the thread, child or holder that must act.
void add_holders(const Analysis& job, WaitGraph& graph);
// The worlds and launchers that wait, and the edges between worlds that meet. It reads the edges to holders.
void add_start_ups(const Analysis& job, WaitGraph& graph);
// From a start-up to the launcher, proxies and remote shells that it needs.
void add_daemons(const Analysis& job, WaitGraph& graph);

}  // namespace wireup::edges
