#include "diagnosis/probe_verdict.h"

#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "diagnosis/catalogue.h"
#include "diagnosis/rules/rules.h"
#include "model/host_list.h"

namespace wireup {
namespace {

// What is sure to stop a job comes first.
constexpr auto kHostRules =
    std::to_array<Rule>({rules::trials_without_job, rules::reachability, rules::mounts, rules::resources,
                         rules::adapters, rules::software, rules::hardware, rules::identity});

std::string summary_of(const Analysis& job, const Verdict& verdict) {
  const auto answered = static_cast<std::size_t>(std::ranges::count_if(job.hosts(), &HostView::answered));
  const std::size_t hazards = count_hazards(verdict);
  if (hazards > 0) return fmt::format("{} on {}", count_of(hazards, "hazard"), fold_host_list(verdict.hosts, 40));
  if (answered == 0) return "no host could be probed";
  const std::size_t silent = job.hosts().size() - answered;
  return fmt::format("no known hazard on {}{}", count_of(answered, "host"),
                     silent > 0 ? fmt::format("; {} more could not be probed", silent) : "");
}

}  // namespace

Verdict draw_probe_verdict(const Analysis& job) {
  Candidates found;
  for (const Rule rule : kHostRules) rule(job, found);
  std::ranges::stable_partition(found, [](const Candidate& candidate) { return candidate.finding.cause.has_value(); });

  Verdict verdict;
  std::set<std::string> hosts;
  const Job& facts = job.capture().job;
  for (Candidate& candidate : found) {
    Finding& finding = verdict.findings.emplace_back(std::move(candidate.finding));
    if (!finding.cause) continue;
    hosts.insert(finding.hosts.begin(), finding.hosts.end());
    if (finding.help.empty()) finding.help = fixes_for(*finding.cause, facts.mpi_family, facts.mpi_version);
  }
  verdict.hosts = {hosts.begin(), hosts.end()};
  std::ranges::sort(verdict.hosts, host_order);
  verdict.summary = summary_of(job, verdict);
  return verdict;
}

std::size_t count_hazards(const Verdict& verdict) {
  return std::ranges::count_if(verdict.findings, [](const Finding& finding) { return finding.cause.has_value(); });
}

}  // namespace wireup
