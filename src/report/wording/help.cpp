#include "report/wording/help.h"

#include "diagnosis/facts/ranks.h"
#include "report/advice.h"

namespace wireup {
namespace {

std::string with_host(std::string action, const std::vector<std::string>& hosts) {
  constexpr std::string_view kAnyHost = "HOST";
  const auto at = action.find(kAnyHost);
  const bool is_a_word = at != std::string::npos && at > 0 && (action[at - 1] == ' ' || action[at - 1] == '=');
  if (is_a_word && hosts.size() == 1) action.replace(at, kAnyHost.size(), shell_quote(hosts.front()));
  return action;
}

Help usual_fixes(Cause cause, const Claim& claim, const Circumstances& circumstances) {
  if (cause == Cause::name_resolution && circumstances.launcher_lacks_ipv4)
    return {.actions = {say(fact::launch_without_ipv4())}, .is_particular = true};
  const auto own = claim.symptom.empty() ? std::span<const Fix>{} : meaning_of(claim.symptom).fixes;
  // A log need not show its scheduler.
  const bool lacks_slurm = !circumstances.is_under_slurm && circumstances.source != Source::log;
  Help help{.is_particular = !own.empty()};
  for (const std::string& fix : fixes_for(cause, circumstances.mpi_family, circumstances.mpi_version, own)) {
    if (lacks_slurm && (fix.starts_with("under Slurm") || fix.starts_with("under srun"))) continue;
    help.actions.push_back(with_host(in_terms_of(terms_of_advice(circumstances), fix), claim.hosts));
  }
  return help;
}

}  // namespace

Help help_for(const Claim& claim, const Circumstances& circumstances) {
  Help help{.is_particular = true};
  for (const Fact& action : claim.help) help.actions.push_back(say(action, terms_of_advice(circumstances)));
  if (claim.cause && claim.takes_usual_fixes) {
    if (claim.help.empty()) help = usual_fixes(*claim.cause, claim, circumstances);
    help.sites = site_advice(*claim.cause);
  }
  std::erase(help.actions, "");
  help.is_particular = help.is_particular && !help.actions.empty();
  return help;
}

Terms terms_of_facts(const Circumstances& circumstances) {
  Terms terms{circumstances.mpi_family};
  terms.is_under_run = circumstances.source == Source::run;
  return terms;
}

Terms terms_of_advice(const Circumstances& circumstances) {
  Terms terms = terms_of_facts(circumstances);
  terms.is_python = circumstances.is_python;
  return terms;
}

}  // namespace wireup
