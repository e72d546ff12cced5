// A pasted log may hold several runs of a job, such as one that works and one that does not. Each run is a world with
// no parent, and is diagnosed by itself.
#pragma once

#include "diagnosis/analysis.h"
#include "diagnosis/conclusion.h"

namespace wireup {

bool has_several_runs(const Analysis& job);

// Returns the verdict of the run in the worst state. A run that started well is used as evidence, and the causes of
// other failed runs are added as further claims.
Conclusion diagnose_runs(const Capture& capture);

}  // namespace wireup
