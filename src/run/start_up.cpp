#include "run/start_up.h"

#include <algorithm>

namespace wireup {
namespace {

// By world.
template <class Test>
std::vector<RankSet> ranks_with_process(const Capture& capture, Test test) {
  std::vector<std::vector<Rank>> ranks(capture.worlds.rows.size());
  for (const Process& process : capture.processes) {
    const bool is_rank = process.role == Role::rank && process.world && process.rank;
    if (is_rank && test(process)) ranks[process.world->index].push_back(*process.rank);
  }
  std::vector<RankSet> sets(ranks.size());
  std::ranges::transform(ranks, sets.begin(), RankSet::of);
  return sets;
}

// By world.
std::vector<RankSet> ranks_that_asked(const Capture& capture, Operation operation) {
  std::vector<std::vector<RankSet::Range>> ranges(capture.worlds.rows.size());
  for (const Event& event : capture.timeline) {
    if (event.operation == operation && event.world)
      std::ranges::copy(event.ranks.ranges(), std::back_inserter(ranges[event.world->index]));
  }
  std::vector<RankSet> sets(ranges.size());
  std::ranges::transform(ranges, sets.begin(), RankSet::of_ranges);
  return sets;
}

bool any_process(const Process& /*process*/) { return true; }

}  // namespace

bool all_ranks_started(const Capture& capture) {
  const auto present = ranks_with_process(capture, any_process);
  const auto in_mpi =
      ranks_with_process(capture, [&](const Process& rank) { return capture.program_of(rank).mpi_loaded != false; });
  const auto started =
      ranks_with_process(capture, [](const Process& rank) { return rank.state().init == InitState::finished; });
  const auto finalized = ranks_that_asked(capture, Operation::finalize);
  const auto alive = ranks_with_process(capture, [](const Process& rank) { return !rank.exit; });
  bool any = false;
  for (std::size_t i = 0; i < present.size(); ++i) {
    if (in_mpi[i].empty() && alive[i].empty()) continue;  // a step such as `srun hostname`
    if ((started[i] | finalized[i]) != (present[i] | RankSet::below(capture.worlds.rows[i].size.value_or(0))))
      return false;
    any = true;
  }
  return any;
}

bool all_ranks_ended_well(const Capture& capture) {
  const auto met = ranks_that_asked(capture, Operation::barrier);
  const auto finalized = ranks_that_asked(capture, Operation::finalize);
  const auto succeeded =
      ranks_with_process(capture, [](const Process& rank) { return rank.exit && rank.exit->code == 0; });
  for (std::size_t i = 0; i < met.size(); ++i) {
    // Ranks that each run alone by mistake end well too.
    const RankSet all = RankSet::below(capture.worlds.rows[i].size.value_or(0));
    if (all.size() < 2 || met[i] != all || finalized[i] != all || succeeded[i] != all) return false;
  }
  return !met.empty();
}

std::size_t count_unrecorded_ranks(const Capture& capture) {
  const auto present = ranks_with_process(capture, any_process);
  std::size_t count = 0;
  for (std::size_t i = 0; i < present.size(); ++i) {
    count += (RankSet::below(capture.worlds.rows[i].size.value_or(0)) - present[i]).size();
  }
  return count;
}

}  // namespace wireup
