#include "report/lead.h"

namespace wireup {

const Finding* leading_finding(const Verdict& verdict) {
  if (const auto& after = verdict.after_start)
    return after->state != AfterStartState::unknown || !after->evidence.empty() ? &*after : nullptr;
  const bool has_cause = !verdict.findings.empty() && verdict.findings.front().role == FindingRole::cause;
  return has_cause ? verdict.findings.data() : nullptr;
}

std::vector<const Finding*> other_findings(const Verdict& verdict) {
  std::vector<const Finding*> others;
  for (const Finding& finding : verdict.findings) {
    if (&finding != leading_finding(verdict)) others.push_back(&finding);
  }
  return others;
}

const AfterStart* later_hang(const Verdict& verdict) {
  return verdict.after_start && verdict.after_start->is_hang() ? &*verdict.after_start : nullptr;
}

bool is_alarming(const Verdict& verdict) {
  return verdict.state == State::stalled || verdict.state == State::failed || later_hang(verdict) != nullptr;
}

std::vector<LeadLine> lead_lines(const Verdict& verdict) {
  const PlainWords& words = verdict.plain_words;
  std::vector<LeadLine> lines{{"what", words.whose.empty() ? words.stuck : words.stuck + " " + words.whose},
                              {"next", words.next}};
  for (const std::string& action : words.also) lines.push_back({"help", action});
  return lines;
}

Blamed blamed_by(const Verdict& verdict) {
  if (const AfterStart* hang = later_hang(verdict)) return {hang->world, hang->ranks, hang->hosts};
  return {verdict.world, verdict.ranks, verdict.hosts};
}

}  // namespace wireup
