// What a finding says of the wait graph: who waits for its culprits, and what they wait for in turn.
#pragma once

#include "diagnosis/analysis.h"

namespace wireup {

// "; 127 ranks wait for it", or "" if none does. With no culprits, as when a host is at fault, all that wait count.
std::string waiting_clause(const Analysis& job, const Processes& culprits);
// The same for so many ranks of a world that are gone.
std::string waiting_clause(const Analysis& job, WorldId world, std::size_t culprits);
// Adds a line for each group of ranks that wait for the finding's culprits.
void add_waiters(const Analysis& job, Finding& finding);

// "the semaphore /dev/shm/sem.tables", "an answer from login (192.0.2.1:27000)"; "" if the wait has no such object.
std::string name_awaited(const Analysis& job, const Wait& wait);
// Follows a wait to its end, and says what would release it.
void add_wait_chain(const Analysis& job, Actor start, Finding& finding);

}  // namespace wireup
