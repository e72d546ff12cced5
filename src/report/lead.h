// What a report leads with: the cause of a start-up fault, or else what came after start-up.
#pragma once

#include "model/verdict.h"

namespace wireup {

// The finding whose evidence stands under the headline; null if there is none.
const Finding* leading_finding(const Verdict& verdict);
std::vector<const Finding*> other_findings(const Verdict& verdict);

// Null unless the job has started and then hangs.
const AfterStart* later_hang(const Verdict& verdict);
bool is_alarming(const Verdict& verdict);

// The lines that follow the headline in every report, in everyday words. They hold a job's own words: pass them through
// printable(), or escape them. Verdict::plain_words has their parts.
struct LeadLine {
  std::string_view label;  // "what": what is stuck and whose problem it is; "next": what to do; then any "help"
  std::string text;
};
// They stand in place of the leading finding's help.
std::vector<LeadLine> lead_lines(const Verdict& verdict);

// It refers into the verdict.
struct Blamed {
  std::optional<WorldId> world;
  const RankSet& ranks;
  const std::vector<std::string>& hosts;
};
Blamed blamed_by(const Verdict& verdict);

}  // namespace wireup
