// A barrier has no name on the wire. This works out which requests of which ranks belong to the same barrier.
#pragma once

#include <cstddef>
#include <map>
#include <memory_resource>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "model/capture.h"

namespace wireup {

// One world's part in a barrier.
struct BarrierShare {
  std::optional<WorldId> world;
  RankSet entered;
  RankSet missing;  // Ranks that were seen and should have entered, but have not. Empty unless the barrier is open.
  RankSet unseen;   // Ranks that should have entered, and of which nothing is known. Empty unless the barrier is open.
};

// A barrier, a fence, or a connect between worlds.
struct Barrier {
  Operation operation = Operation::barrier;
  std::string command;
  std::optional<std::int32_t> sequence;    // from 0; not known unless the traffic was seen from its start
  std::vector<Participants> participants;  // empty for a whole world
  std::vector<BarrierShare> shares;        // one, unless it spans worlds
  bool open = false;                       // Some rank still waits in it.
  std::optional<Seconds> first_entry;
  std::optional<Seconds> last_entry;
  std::optional<Seconds> released;
  const Event* last_in = nullptr;  // The latest entry, if entries were captured with their times.
};

class BarrierMatcher {
 public:
  explicit BarrierMatcher(const Capture& capture);

  // Call this for each event of the timeline, in order. Returns the index of the barrier that the event enters, if any.
  std::optional<std::size_t> add(const Event& event);
  std::vector<Barrier> finish() &&;

 private:
  // The barriers that one set of participants passes, one after another.
  struct Series {
    explicit Series(std::pmr::memory_resource& arena) : next_of_rank{&arena} {}

    std::map<std::int32_t, std::size_t> numbered;
    std::vector<std::size_t> unnumbered;
    // The index in `unnumbered` of each rank's next barrier, by world and rank.
    std::pmr::unordered_map<std::uint64_t, std::size_t> next_of_rank;
  };
  using SeriesKey = std::tuple<std::string, std::optional<WorldId>, std::vector<Participants>>;
  using Entries = std::map<std::optional<WorldId>, std::vector<RankSet::Range>>;

  bool is_whole_world(const Event& event) const;
  std::size_t match(const Event& event);
  std::size_t match_unnumbered(Series& series, const Event& event);
  std::map<std::optional<WorldId>, RankSet> expected_in(const Barrier& barrier) const;
  void name_absentees(Barrier& barrier, const std::vector<RankSet>& known) const;

  const Capture& capture_;
  std::unordered_map<std::string_view, WorldId> world_by_name_;
  std::pmr::monotonic_buffer_resource arena_;  // A million ranks would otherwise take as many allocations.
  std::map<SeriesKey, Series> series_;
  std::vector<Barrier> barriers_;
  std::vector<Entries> entries_;  // one for each barrier
};

std::vector<Barrier> find_barriers(const Capture& capture);

}  // namespace wireup
