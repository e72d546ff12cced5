// Turns the wait graph into evidence: who waits for a claim's culprits, and what the culprits wait for in turn.
#pragma once

#include "diagnosis/analysis.h"
#include "diagnosis/conclusion.h"

namespace wireup {

// A fact that says how many ranks wait for the culprits; empty if none does. With no culprits, as when a host is at
// fault, it counts every waiting rank.
Fact count_waiters(const Analysis& job, const Processes& culprits);
// The same for culprits that are gone, and so are given only by their world and their count.
Fact count_waiters(const Analysis& job, WorldId world, std::size_t culprits);
// Adds a line for each group of ranks that wait for the claim's culprits.
void add_waiters(const Analysis& job, Claim& claim);

// Names the semaphore, lock, pipe or peer that the wait is for; empty if there is none.
Fact name_awaited(const Analysis& job, const Wait& wait);
// Adds a line for each link of the chain of waits from `start`, and advice on what would release the last one.
void add_wait_chain(const Analysis& job, Actor start, Claim& claim);

}  // namespace wireup
