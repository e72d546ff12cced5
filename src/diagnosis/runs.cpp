#include "diagnosis/runs.h"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "diagnosis/diagnose.h"
#include "diagnosis/facts/traffic.h"
#include "diagnosis/printed.h"
#include "diagnosis/traffic_comparison.h"

namespace wireup {
namespace {

constexpr std::size_t kRunDifferencesShown = 2;

struct Run {
  Capture capture;
  std::vector<WorldId> worlds;         // for each of its worlds, the id in the whole capture
  std::vector<std::size_t> processes;  // for each of its processes, the index in the whole capture
  std::int32_t first_line = std::numeric_limits<std::int32_t>::max();
  Conclusion conclusion;
};

// Copies `root` and the worlds that it spawned into the run. One pass is enough, since a parent precedes its children.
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
                      .python_stacks = whole.python_stacks,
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

auto badness(const Run& run) {
  const Conclusion& conclusion = run.conclusion;
  const bool is_explained = conclusion.cause.value_or(Cause::undetermined) != Cause::undetermined;
  // A run of unknown state ranks as worse than one that started, unless its output holds nothing but complaints.
  const bool is_unclear = conclusion.state == State::unknown &&
                          !(run.capture.timeline.empty() && std::ranges::all_of(run.capture.messages, is_complaint));
  return std::tuple{conclusion.is_at_fault(), is_explained,
                    conclusion.confidence > Confidence::low && conclusion.is_at_fault(), is_unclear,
                    conclusion.state == State::started};
}

Fact name_run(const Run& run) {
  const bool has_line = run.first_line != std::numeric_limits<std::int32_t>::max();
  return fact::run_from(has_line ? run.capture.cite(run.first_line) : "");
}

void use_as_evidence(const Run& good, const Run& bad, Claim& cause) {
  cause.evidence.emplace_back(fact::run_started(name_run(good)));
  const auto differences = compare_traffic(Analysis{good.capture}, Analysis{bad.capture}, bad.conclusion);
  for (std::size_t i = 0; i < std::min(differences.size(), kRunDifferencesShown); ++i) {
    cause.evidence.emplace_back(fact::runs_differ(differences[i].summary, differences[i].good, differences[i].bad));
  }
}

void restore_worlds(Run& run) {
  const auto restore = [&](std::optional<WorldId>& world) { world = run.worlds.at(world ? world->index : 0); };
  restore(run.conclusion.world);
  for (Claim& claim : run.conclusion.claims) restore(claim.world);
  if (run.conclusion.after_start) restore(run.conclusion.after_start->claim.world);
}

}  // namespace

bool has_several_runs(const Analysis& job) {
  const auto is_run = [](const World& world) { return !world.parent; };
  return !job.was_watched() && std::ranges::count_if(job.capture().worlds.rows, is_run) > 1;
}

Conclusion diagnose_runs(const Capture& capture) {
  std::vector<std::optional<Phase>> phases(capture.processes.size());
  std::vector<Run> runs;
  for (WorldId root; root.index < capture.worlds.rows.size(); ++root.index) {
    if (capture.worlds[root].parent) continue;
    Run& run = runs.emplace_back(take_run(capture, root));
    run.conclusion = diagnose(run.capture);
    for (std::size_t i = 0; i < run.processes.size(); ++i) phases[run.processes[i]] = run.conclusion.phases[i];
  }
  Run& worst = *std::ranges::max_element(runs, {}, badness);
  const auto good = std::ranges::find(runs, State::started, [](const Run& run) { return run.conclusion.state; });
  if (good != runs.end() && worst.conclusion.is_at_fault())
    use_as_evidence(*good, worst, worst.conclusion.claims.front());
  std::ranges::for_each(runs, restore_worlds);
  Conclusion whole = worst.conclusion;
  whole.phases = std::move(phases);
  for (Run& other : runs) {
    if (&other == &worst || !other.conclusion.is_at_fault()) continue;
    Claim& claim = whole.claims.emplace_back(std::move(other.conclusion.claims.front()));

    claim.summary = fact::in_run(name_run(other), claim.summary);
  }
  return whole;
}

}  // namespace wireup
