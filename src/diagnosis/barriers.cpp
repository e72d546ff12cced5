#include "diagnosis/barriers.h"

#include <algorithm>

namespace wireup {
namespace {

// An upper bound on how far two hosts' clocks disagree after their offsets are corrected.
constexpr Seconds kClockSlack = 0.25;

bool enters_barrier(const Event& event) {
  return event.operation == Operation::barrier ||
         (event.operation == Operation::connect && !event.participants.empty());
}

// For each world, the ranks that we observed well enough to know whether they entered a barrier.
std::vector<RankSet> known_ranks(const Capture& capture) {
  std::vector<std::vector<RankSet::Range>> ranges(capture.worlds.rows.size());
  for (const Process& process : capture.processes) {
    if (process.role != Role::rank || !process.world || !process.rank) continue;
    if (process.state().run == RunState::unseen && !process.exit) continue;
    ranges[process.world->index].push_back({raw(*process.rank), raw(*process.rank)});
  }
  std::vector<std::vector<bool>> spoke(ranges.size());
  for (const Event& event : capture.timeline) {
    if (!event.world || !event.protocol || event.ranks.empty()) continue;
    std::vector<bool>& seen = spoke[event.world->index];
    seen.resize(std::max<std::size_t>(seen.size(), event.ranks.ranges().back().last + 1));
    for (const Rank rank : event.ranks) {
      if (!seen[raw(rank)]) ranges[event.world->index].push_back({raw(rank), raw(rank)});
      seen[raw(rank)] = true;
    }
  }
  std::vector<RankSet> known(ranges.size());
  std::ranges::transform(ranges, known.begin(), [](auto& world) { return RankSet::of_ranges(std::move(world)); });
  return known;
}

}  // namespace

BarrierMatcher::BarrierMatcher(const Capture& capture) : capture_{capture} {
  for (std::uint32_t i = 0; i < capture.worlds.rows.size(); ++i) {
    world_by_name_.emplace(capture.worlds.rows[i].name, WorldId{i});
  }
}

bool BarrierMatcher::is_whole_world(const Event& event) const {
  if (event.participants.size() != 1) return event.participants.empty();
  const Participants& only = event.participants.front();
  const auto named = world_by_name_.find(only.world_name);
  return only.all && (named == world_by_name_.end() || named->second == event.world);
}

std::size_t BarrierMatcher::match(const Event& event) {
  SeriesKey key{event.command, std::nullopt, {}};
  auto& [command, world, participants] = key;
  if (is_whole_world(event)) {
    world = event.world;
  } else {
    participants = event.participants;
    std::ranges::sort(participants);
  }
  Series& series = series_.try_emplace(key, arena_).first->second;
  const std::size_t index = event.sequence
                                ? series.numbered.try_emplace(*event.sequence, barriers_.size()).first->second
                                : match_unnumbered(series, event);
  if (index == barriers_.size()) {
    barriers_.push_back(
        {.operation = event.operation, .command = command, .sequence = event.sequence, .participants = participants});
    entries_.emplace_back();
  }
  return index;
}

// Without sequence numbers, a request is matched to the first barrier that its rank has not entered yet and that had
// not been released before the request.
std::size_t BarrierMatcher::match_unnumbered(Series& series, const Event& event) {
  const auto id_of = [&](Rank rank) {
    return std::uint64_t{event.world.value_or(WorldId{}).index} << 32 | static_cast<std::uint32_t>(raw(rank));
  };
  const auto was_over = [&](const Barrier& barrier) {
    if (event.ranks.empty()) return barrier.open == event.answered;
    return barrier.released && (!event.answered || event.time > *barrier.released + kClockSlack);
  };
  std::size_t place = event.ranks.empty() ? std::max<std::size_t>(series.unnumbered.size(), 1) - 1
                                          : series.next_of_rank[id_of(event.ranks.front())];
  while (place < series.unnumbered.size() && was_over(barriers_[series.unnumbered[place]])) ++place;
  if (place == series.unnumbered.size()) series.unnumbered.push_back(barriers_.size());
  for (const Rank rank : event.ranks) series.next_of_rank[id_of(rank)] = place + 1;
  return series.unnumbered[place];
}

std::optional<std::size_t> BarrierMatcher::add(const Event& event) {
  if (!enters_barrier(event)) return std::nullopt;
  const std::size_t index = match(event);
  Barrier& barrier = barriers_[index];
  std::vector<RankSet::Range>& entered = entries_[index][event.world];
  entered.insert(entered.end(), event.ranks.ranges().begin(), event.ranks.ranges().end());
  barrier.open = barrier.open || !event.answered;
  if (event.reply_time) barrier.released = std::min(barrier.released.value_or(*event.reply_time), *event.reply_time);
  if (!event.time) return index;
  barrier.first_entry = std::min(barrier.first_entry.value_or(*event.time), *event.time);
  if (event.time >= barrier.last_entry) {
    barrier.last_entry = event.time;
    barrier.last_in = event.origin != Origin::reconstructed && !event.ranks.empty() ? &event : nullptr;
  }
  return index;
}

std::map<std::optional<WorldId>, RankSet> BarrierMatcher::expected_in(const Barrier& barrier) const {
  const auto all_of_world = [this](WorldId world) { return RankSet::below(capture_.worlds[world].size.value_or(0)); };
  std::map<std::optional<WorldId>, RankSet> expected;
  const std::optional<WorldId> own = barrier.shares.front().world;
  if (barrier.participants.empty() && own) expected[own] = all_of_world(*own);
  for (const Participants& part : barrier.participants) {
    const auto named = world_by_name_.find(part.world_name);
    if (named != world_by_name_.end()) expected[named->second] |= part.all ? all_of_world(named->second) : part.ranks;
  }
  return expected;
}

void BarrierMatcher::name_absentees(Barrier& barrier, const std::vector<RankSet>& known) const {
  // Some logs show that a barrier was entered, but not by which rank. Nobody can then be called absent.
  if (std::ranges::all_of(barrier.shares, &RankSet::empty, &BarrierShare::entered)) return;
  for (const auto& [world, expected] : expected_in(barrier)) {
    auto share = std::ranges::find(barrier.shares, world, &BarrierShare::world);
    if (share == barrier.shares.end()) share = barrier.shares.insert(share, {.world = world});
    const RankSet absent = expected - share->entered;
    share->unseen = absent - known[world->index];
    share->missing = absent - share->unseen;
  }
}

std::vector<Barrier> BarrierMatcher::finish() && {
  const bool any_is_open = std::ranges::any_of(barriers_, &Barrier::open);
  const std::vector<RankSet> known = any_is_open ? known_ranks(capture_) : std::vector<RankSet>{};
  for (std::size_t i = 0; i < barriers_.size(); ++i) {
    for (auto& [world, ranges] : entries_[i]) {
      barriers_[i].shares.push_back({.world = world, .entered = RankSet::of_ranges(std::move(ranges))});
    }
    if (barriers_[i].open) name_absentees(barriers_[i], known);
  }
  return std::move(barriers_);
}

std::vector<Barrier> find_barriers(const Capture& capture) {
  BarrierMatcher matcher{capture};
  for (const Event& event : capture.timeline) matcher.add(event);
  return std::move(matcher).finish();
}

}  // namespace wireup
