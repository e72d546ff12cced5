#pragma once

#include "agent/observation.h"

namespace wireup {

// The observations as a capture of one host and one sample, with like stacks, programs and waits stored once. It
// still holds the job's secrets.
Capture make_fragment(const std::vector<Observation>& observations, Seconds time);

}  // namespace wireup
