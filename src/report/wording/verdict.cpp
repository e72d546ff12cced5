#include "report/wording/verdict.h"

#include "catalogue/catalogue.h"
#include "report/wording/help.h"
#include "report/wording/plain_words.h"

namespace wireup {

Finding put_in_words(const Claim& claim, const Circumstances& circumstances) {
  const auto say = [&](const Fact& fact) { return wireup::say(fact, terms_of_facts(circumstances)); };
  Finding finding{.cause = claim.cause,
                  .phase = claim.phase,
                  .confidence = claim.confidence,
                  .world = claim.world,
                  .ranks = claim.ranks,
                  .hosts = claim.hosts,
                  .summary = say(claim.summary) + (claim.waiting ? "; " + say(claim.waiting) : "")};
  for (const EvidenceLine& seen : claim.evidence) {
    Evidence line{.subject = say(seen.about), .ranks = seen.ranks, .text = say(seen.fact)};
    // A line of output that the user has had left out is empty.
    if (!line.text.empty()) finding.evidence.push_back(std::move(line));
  }
  Help help = help_for(claim, circumstances);
  finding.help = std::move(help.actions);
  std::ranges::move(help.sites, std::back_inserter(finding.help));
  return finding;
}

Diagnosis put_in_words(const Conclusion& conclusion) {
  Verdict verdict{.state = conclusion.state,
                  .phase = conclusion.phase,
                  .cause = conclusion.cause,
                  .confidence = conclusion.confidence,
                  .world = conclusion.world,
                  .ranks = conclusion.ranks,
                  .hosts = conclusion.hosts,
                  .waiting_seconds = conclusion.waiting_seconds,
                  .summary = say(conclusion.summary, conclusion.circumstances.mpi_family),
                  .plain_words = in_plain_words(conclusion)};
  for (const Claim& claim : conclusion.claims)
    verdict.findings.push_back(put_in_words(claim, conclusion.circumstances));
  if (!site_contact().empty()) {
    const std::string contact = "for help at this site: " + site_contact();
    if (!verdict.findings.empty() && verdict.findings.front().cause) verdict.findings.front().help.push_back(contact);
    if (conclusion.leading_claim(conclusion.circumstances.source) != nullptr)
      verdict.plain_words.also.push_back(contact);
  }
  if (conclusion.cause) {
    verdict.findings.front().role = FindingRole::cause;
    verdict.summary = verdict.findings.front().summary;
  }
  if (const auto& after = conclusion.after_start) {
    verdict.after_start = {put_in_words(after->claim, conclusion.circumstances), after->state, after->waiting_seconds,
                           after->needs_more_samples};
    if (after->claim.cause) verdict.after_start->role = FindingRole::cause;
  }
  return {std::move(verdict), conclusion.phases};
}

}  // namespace wireup
