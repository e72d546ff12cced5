// A rule is a pure function from an Analysis to claims. It reads no clock, file or process, so a saved capture always
// gives the same answer. A rule only says what is wrong; selection.h decides which claim is the cause.
#pragma once

#include "diagnosis/analysis.h"
#include "diagnosis/conclusion.h"

namespace wireup {

using Rule = void (*)(const Analysis& job, Claims& found);

}  // namespace wireup
