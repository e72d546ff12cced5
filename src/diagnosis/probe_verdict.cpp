#include "diagnosis/probe_verdict.h"

#include <set>

#include "diagnosis/facts/ranks.h"
#include "diagnosis/rules/rules.h"
#include "model/host_list.h"

namespace wireup {
namespace {

// The rules whose findings are sure to stop a job come first.
constexpr auto kHostRules =
    std::to_array<Rule>({rules::trials_without_job, rules::reachability, rules::mounts, rules::resources,
                         rules::adapters, rules::software, rules::hardware, rules::identity});

Fact summary_of(const Analysis& job, const Conclusion& conclusion) {
  const auto answered = static_cast<std::size_t>(std::ranges::count_if(job.hosts(), &HostView::answered));
  if (const std::size_t hazards = count_hazards(conclusion)) return fact::hazards_found(hazards, conclusion.hosts);
  if (answered == 0) return fact::no_host_probed();
  const std::size_t silent = job.hosts().size() - answered;
  return fact::no_hazard_found(answered, silent > 0 ? std::optional{silent} : std::nullopt);
}

}  // namespace

Conclusion judge_hosts(const Analysis& job) {
  Conclusion conclusion;
  for (const Rule rule : kHostRules) rule(job, conclusion.claims);
  std::set<std::string> hosts;
  for (Claim& claim : conclusion.claims) {
    if (std::holds_alternative<Aside>(claim.subject)) claim.cause.reset();
    if (claim.cause) hosts.insert(claim.hosts.begin(), claim.hosts.end());
  }
  std::ranges::stable_partition(conclusion.claims, [](const Claim& claim) { return claim.cause.has_value(); });
  conclusion.hosts = {hosts.begin(), hosts.end()};
  std::ranges::sort(conclusion.hosts, host_order);
  conclusion.summary = summary_of(job, conclusion);
  return conclusion;
}

std::size_t count_hazards(const Conclusion& conclusion) {
  return std::ranges::count_if(conclusion.claims, [](const Claim& claim) { return claim.cause.has_value(); });
}

}  // namespace wireup
