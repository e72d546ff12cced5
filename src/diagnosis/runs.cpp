#include "diagnosis/runs.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "diagnosis/diagnose.h"
#include "diagnosis/diff.h"

namespace wireup {
namespace {

constexpr std::size_t kRunDifferencesShown = 2;

struct Run {
  Capture capture;
  std::vector<WorldId> worlds;         // what its worlds are in the whole capture
  std::vector<std::size_t> processes;  // likewise
  std::int32_t first_line = std::numeric_limits<std::int32_t>::max();
  Verdict verdict;
};

// A parent comes before the worlds that it spawns.
std::map<WorldId, WorldId> take_worlds(const Capture& whole, WorldId root, Run& run) {
  std::map<WorldId, WorldId> renamed;
  for (WorldId id = root; id.index < whole.worlds.rows.size(); ++id.index) {
    World world = whole.worlds[id];
    if (id != root && !(world.parent && renamed.contains(*world.parent))) continue;
    if (world.parent) world.parent = renamed.at(*world.parent);
    renamed[id] = run.capture.worlds.add(std::move(world));
    run.worlds.push_back(id);
  }
  return renamed;
}

Run take_run(const Capture& whole, WorldId root) {
  Run run{.capture = {.source = whole.source,
                      .job = whole.job,
                      .samples = whole.samples,
                      .hosts = whole.hosts,
                      .stacks = whole.stacks,
                      .waits = whole.waits,
                      .programs = whole.programs,
                      .launch_parts = whole.launch_parts,
                      .labels = whole.labels,
                      .logs = whole.logs,
                      .gaps = whole.gaps}};
  const auto renamed = take_worlds(whole, root, run);
  const auto take = [&](const auto& item, auto& items) {
    if (!item.world || !renamed.contains(*item.world)) return false;
    items.emplace_back(item).world = renamed.at(*item.world);
    run.first_line = std::min(run.first_line, item.line.value_or(run.first_line));
    return true;
  };
  for (std::size_t i = 0; i < whole.processes.size(); ++i) {
    if (take(whole.processes[i], run.capture.processes)) run.processes.push_back(i);
  }
  for (const Event& event : whole.timeline) take(event, run.capture.timeline);
  for (const Message& message : whole.messages) take(message, run.capture.messages);
  return run;
}

bool is_at_fault(const Verdict& verdict) { return verdict.state == State::stalled || verdict.state == State::failed; }

auto badness(const Run& run) {
  const Verdict& verdict = run.verdict;
  const bool is_explained = verdict.cause.value_or(Cause::undetermined) != Cause::undetermined;
  // A command whose output tells nothing does not outweigh a run that was seen to start.
  const bool is_unclear =
      verdict.state == State::unknown && !(run.capture.timeline.empty() && run.capture.messages.empty());
  return std::tuple{is_at_fault(verdict), is_explained, verdict.confidence > Confidence::low && is_at_fault(verdict),
                    is_unclear, verdict.state == State::started};
}

std::string name_run(const Run& run) {
  const bool has_line = run.first_line != std::numeric_limits<std::int32_t>::max();
  return has_line ? "the run from " + run.capture.cite(run.first_line) : "another run";
}

void use_as_evidence(const Run& good, const Run& bad, Finding& cause) {
  cause.evidence.push_back(name_run(good) + " started");
  const auto differences = compare_traffic(Analysis{good.capture}, Analysis{bad.capture}, bad.verdict);
  for (std::size_t i = 0; i < std::min(differences.size(), kRunDifferencesShown); ++i) {
    cause.evidence.push_back(
        fmt::format("{} (there: {}; here: {})", differences[i].summary, differences[i].good, differences[i].bad));
  }
}

void restore_worlds(Run& run) {
  const auto restore = [&](std::optional<WorldId>& world) { world = run.worlds.at(world ? world->index : 0); };
  restore(run.verdict.world);
  for (Finding& finding : run.verdict.findings) restore(finding.world);
}

}  // namespace

bool has_several_runs(const Capture& capture) {
  const auto is_run = [](const World& world) { return !world.parent; };
  return capture.source == Source::log && std::ranges::count_if(capture.worlds.rows, is_run) > 1;
}

Diagnosis diagnose_runs(const Capture& capture) {
  Diagnosis whole;
  whole.phases.resize(capture.processes.size());
  std::vector<Run> runs;
  for (WorldId root; root.index < capture.worlds.rows.size(); ++root.index) {
    if (capture.worlds[root].parent) continue;
    Run& run = runs.emplace_back(take_run(capture, root));
    Diagnosis part = diagnose(run.capture);
    for (std::size_t i = 0; i < run.processes.size(); ++i) whole.phases[run.processes[i]] = part.phases[i];
    run.verdict = std::move(part.verdict);
  }
  Run& worst = *std::ranges::max_element(runs, {}, badness);
  const auto good = std::ranges::find(runs, State::started, [](const Run& run) { return run.verdict.state; });
  if (good != runs.end() && is_at_fault(worst.verdict)) use_as_evidence(*good, worst, worst.verdict.findings.front());
  std::ranges::for_each(runs, restore_worlds);
  whole.verdict = worst.verdict;
  for (Run& other : runs) {
    if (&other == &worst || !is_at_fault(other.verdict)) continue;
    Finding& finding = whole.verdict.findings.emplace_back(std::move(other.verdict.findings.front()));
    finding.role = FindingRole::note;
    finding.summary = fmt::format("in {}, {}", name_run(other), finding.summary);
  }
  return whole;
}

}  // namespace wireup
