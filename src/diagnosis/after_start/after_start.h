// Says whether a job that is past start-up moves or hangs.
#pragma once

#include "diagnosis/analysis.h"
#include "diagnosis/conclusion.h"

namespace wireup {

// Fills in `conclusion.after_start`, and removes the notes that would only repeat it. The job must have started.
void conclude_after_start(const Analysis& job, Conclusion& conclusion);

}  // namespace wireup
