// What can be said of a job as a whole, whatever the cause.
#pragma once

#include "diagnosis/selection.h"

namespace wireup {

// `deepest` is the claim that explains most; it is null if the waits lead to no claim.
State state_of(const Analysis& job, const RankedClaim* deepest);
// The phase of the process that is furthest behind.
std::optional<Phase> earliest_phase(const Analysis& job);
Fact summary_without_cause(const Analysis& job, State state);

}  // namespace wireup
