// The lead of a report: what is stuck, whose problem it is, and what to do next. The words are data. Each cause has
// them in data/causes.toml, and data/plain_words.toml refines them by the evidence and covers verdicts with no cause.
#pragma once

#include "diagnosis/conclusion.h"

namespace wireup {

PlainWords in_plain_words(const Conclusion& conclusion);

}  // namespace wireup
