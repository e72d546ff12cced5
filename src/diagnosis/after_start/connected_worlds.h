// Worlds that can send each other messages: a spawned world and its parent, and steps that have
// connected.
#pragma once

#include "diagnosis/analysis.h"

namespace wireup {

using ConnectedWorlds = std::vector<const WorldView*>;

// Groups the MPI worlds that have a live rank.
std::vector<ConnectedWorlds> connected_worlds_of(const Analysis& job);

}  // namespace wireup
