// What `probe` concludes. There is no start-up to judge, so the state stays unknown and every finding is a note.
#pragma once

#include <cstddef>

#include "diagnosis/analysis.h"
#include "diagnosis/conclusion.h"

namespace wireup {

Conclusion judge_hosts(const Analysis& job);

// Counts the claims that name a cause. The other claims only say what may slow a job.
std::size_t count_hazards(const Conclusion& conclusion);

}  // namespace wireup
