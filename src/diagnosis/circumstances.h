#pragma once

#include "diagnosis/analysis.h"
#include "diagnosis/conclusion.h"

namespace wireup {

// What the advice must know of the job, and of those whom the conclusion blames.
Circumstances circumstances_of(const Analysis& job, const Conclusion& conclusion);

}  // namespace wireup
