// Tells the code that samples a job whether the verdict after start-up needs more samples.
#pragma once

#include "diagnosis/conclusion.h"

namespace wireup {

// Whether the job has started, and only more samples can tell if it hangs or moves. The samples must come from the same
// agents, because each agent compares a sample with its previous one. This turns false after a bounded time.
inline bool is_undecided_after_start(const Conclusion& conclusion) {
  return conclusion.after_start && conclusion.after_start->needs_more_samples;
}

}  // namespace wireup
