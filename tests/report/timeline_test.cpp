#include "report/timeline.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace wireup {
namespace {

using testing::ElementsAre;

class Timeline : public testing::Test {
 protected:
  Timeline() { capture_.worlds.add({.name = "job", .size = 4}); }

  Event& add(int rank, Operation operation, std::string command, std::string key = "") {
    return capture_.timeline.emplace_back(Event{.time = now_ += 1,
                                                .host = fmt::format("n{}", rank / 2),
                                                .world = WorldId{0},
                                                .ranks = {Rank{rank}},
                                                .protocol = Protocol::pmi1,
                                                .operation = operation,
                                                .command = std::move(command),
                                                .key = std::move(key),
                                                .origin = Origin::captured});
  }

  // The ranks enter in this order.
  void barrier(std::initializer_list<int> ranks, std::optional<int> sequence, bool is_released) {
    const Seconds release = now_ + static_cast<Seconds>(ranks.size());
    for (const int rank : ranks) {
      Event& entry = add(rank, Operation::barrier, "barrier_in");
      entry.sequence = sequence;
      entry.answered = is_released;
      if (is_released) entry.reply_time = release;
    }
  }

  std::vector<std::string> rows() const {
    std::vector<std::string> lines;
    for (const TimelineRow& row : fold_timeline(capture_).rows) {
      lines.push_back(describe_senders(capture_, row) + " " + describe_event(row.event));
    }
    return lines;
  }

  std::vector<std::string> barriers() const {
    std::vector<std::string> lines;
    for (const Barrier& one : fold_timeline(capture_).barriers) lines.push_back(describe_barrier(capture_, one));
    return lines;
  }

  Capture capture_;
  Seconds now_ = 0;
};

TEST_F(Timeline, FoldsKeysThatDifferInANumberAndKeepsRoundsApart) {
  for (const int round : {0, 1}) {
    for (const int rank : {3, 0, 2, 1}) add(rank, Operation::put, "put", fmt::format("card-7-{}", rank));
    barrier({0, 1, 3, 2}, round, round == 0);
  }
  EXPECT_THAT(rows(), ElementsAre("ranks 0-3 put card-7-*", "ranks 0-3 barrier_in", "ranks 0-3 put card-7-*",
                                  "ranks 0-3 barrier_in, no reply"));
  EXPECT_THAT(fold_timeline(capture_).rows[0].hosts, ElementsAre("n1", "n0"));
  EXPECT_EQ(fold_timeline(capture_).open_requests().size(), 1);
}

TEST_F(Timeline, AFailureIsNeverFoldedIntoSuccesses) {
  add(0, Operation::get, "get", "k");
  Event& miss = add(1, Operation::get, "get", "k");
  miss.status = 1;
  miss.status_name = "not found";
  EXPECT_THAT(rows(), ElementsAre("rank 0 get k", "rank 1 get k: not found"));
}

TEST_F(Timeline, ARowsTimeIsTrueOfEachOfItsRanks) {
  barrier({0, 1, 2}, 0, false);
  EXPECT_EQ(describe_times(fold_timeline(capture_).rows.at(0)), "1.000 to 3.000 s");
  for (Event& entry : capture_.timeline) entry.origin = Origin::reconstructed;
  EXPECT_EQ(describe_times(fold_timeline(capture_).rows.at(0)), "by 3.000 s");
  capture_.timeline.resize(1);
  EXPECT_EQ(describe_times(fold_timeline(capture_).rows.at(0)), "by 1.000 s");
}

TEST_F(Timeline, SaysWhoCameLastAndWhoIsMissing) {
  barrier({0, 1, 3, 2}, 0, true);
  barrier({0, 1, 2}, 1, false);
  EXPECT_THAT(barriers(), ElementsAre("barrier_in 1: ranks 0-3 passed, rank 2 came last, 3.0 s after the first",
                                      "barrier_in 2: ranks 0-2 in, rank 3 missing"));
}

TEST_F(Timeline, ARankOfWhichNothingIsKnownIsNotCalledMissing) {
  barrier({0, 1}, std::nullopt, false);
  capture_.processes.push_back(
      {.role = Role::rank, .world = WorldId{0}, .rank = Rank{2}, .states = {{.run = RunState::sleeping}}});
  EXPECT_THAT(barriers(), ElementsAre("barrier_in: ranks 0-1 in, rank 2 missing, rank 3 not seen"));
}

TEST_F(Timeline, MatchesBarriersThatWereJoinedMidway) {
  barrier({0, 1}, std::nullopt, true);
  barrier({3, 0}, std::nullopt, false);
  ASSERT_EQ(barriers().size(), 2);
  EXPECT_EQ(barriers()[1], "barrier_in: ranks 0,3 in, rank 1 missing, rank 2 not seen");
}

TEST_F(Timeline, AConnectSpansItsWorlds) {
  capture_.worlds.add({.name = "child", .size = 2});
  add(0, Operation::init, "REQ").world = WorldId{1};
  Event& connect = add(0, Operation::connect, "CONNECTNB");
  connect.answered = false;
  connect.participants = {{.world_name = "child", .all = true}, {.world_name = "job", .ranks = {Rank{0}}}};
  EXPECT_THAT(barriers(),
              ElementsAre("CONNECTNB: rank 0 of job in, rank 0 of child missing, rank 1 of child not seen"));
}

TEST_F(Timeline, AMillionRanksMakeOneRow) {
  constexpr int kRanks = 1 << 20;
  constexpr int kPerHost = 128;
  capture_.worlds.rows[0].size = kRanks;
  for (int first = kRanks - kPerHost; first >= 0; first -= kPerHost) {
    Event& entry = add(first, Operation::barrier, "barrier_in");
    entry.ranks = RankSet::of_ranges({{std::max(first, 1), first + kPerHost - 1}});
    entry.sequence = 0;
    entry.answered = false;
  }
  EXPECT_THAT(rows(), ElementsAre("ranks 1-1048575 barrier_in, no reply"));
  EXPECT_THAT(barriers(), ElementsAre("barrier_in 1: ranks 1-1048575 in, rank 0 not seen"));
}

}  // namespace
}  // namespace wireup
