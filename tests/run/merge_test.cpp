#include "run/merge.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "report/start_up_times.h"
#include "run/preload.h"
#include "run/start_up.h"

namespace wireup {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::StartsWith;

proc::Environment environment(std::string text) {
  std::ranges::replace(text, ' ', '\0');
  return proc::Environment{text + '\0'};
}

class Records : public testing::Test {
 protected:
  // A rank of a Hydra job of two.
  PushedRecord& add(int rank, int pid, const std::string& name, Seconds started, const std::string& more = "") {
    PushedRecord& record = records.emplace_back();
    record.process = {.host = fmt::format("n{}", rank),
                      .pid = Pid{pid},
                      .program = {.name = name},
                      .variables = environment(fmt::format("PMI_FD=5 PMI_SIZE=2 PMI_RANK={} {}", rank, more)),
                      .started = started};
    return record;
  }

  static void pass_init(PushedRecord& record, const std::string& world, Seconds entry, Seconds release) {
    record.client.world = world;
    record.events = {
        {.time = record.process.started + 1, .command = "MPI_Init", .reply_time = release + 1, .status = 0},
        {.time = entry,
         .protocol = Protocol::pmi1,
         .operation = Operation::barrier,
         .reply_time = release,
         .sequence = 0}};
  }

  Capture merged() const {
    Capture capture{.started_at = 0, .samples = {{100}}};
    merge_records(records, capture);
    return capture;
  }

  std::vector<std::string> rank_names() const {
    const Capture capture = merged();
    std::vector<std::string> names;
    names.reserve(capture.processes.size());
    for (const Process& rank : capture.processes) {
      names.push_back(fmt::format("{}.{} {}", rank.world->index, *rank.rank, capture.program_of(rank).name));
    }
    return names;
  }

  std::vector<PushedRecord> records;
};

TEST_F(Records, AJobEndsWellOnlyIfEveryRankMetFinalizedAndSucceeded) {
  for (const int rank : {0, 1}) {
    PushedRecord& record = add(rank, 10, "app", 1);
    pass_init(record, "kvs", 3, 4);
    record.events.push_back({.time = 6, .protocol = Protocol::pmi1, .operation = Operation::finalize});
    record.process.exit = Exit{.code = 0, .time = 7};
  }
  EXPECT_TRUE(all_ranks_ended_well(merged()));
  const auto ends_well_if = [this](const auto& change) {
    const std::vector<PushedRecord> before = records;
    change(records.back());
    const bool ends_well = all_ranks_ended_well(merged());
    records = before;
    return ends_well;
  };
  EXPECT_FALSE(ends_well_if([](PushedRecord& record) { record.process.exit->code = 1; }));
  EXPECT_FALSE(ends_well_if([](PushedRecord& record) { record.events.pop_back(); }));
  EXPECT_FALSE(ends_well_if([](PushedRecord& record) { record.events.erase(record.events.begin() + 1); }));
  records.pop_back();
  EXPECT_FALSE(all_ranks_ended_well(merged()));
}

TEST_F(Records, TheRankIsTheProcessThatSpeaksAndElseItsWrapper) {
  add(0, 10, "wrapper", 1);
  add(1, 10, "wrapper", 1);
  add(1, 11, "sleep", 2);
  pass_init(add(0, 11, "app", 2), "kvs", 4, 5);
  EXPECT_THAT(rank_names(), ElementsAre("0.0 app", "0.1 wrapper"));
  EXPECT_FALSE(all_ranks_started(merged()));
}

TEST_F(Records, AnExecIsNoDeath) {
  for (const int rank : {0, 1}) {
    PushedRecord& wrapper = add(rank, 10, "wrapper", 1);
    wrapper.process.became_other_program = true;
    wrapper.closed = 2;
  }
  add(0, 10, "app", 2);
  const Capture capture = merged();
  EXPECT_THAT(rank_names(), ElementsAre("0.0 app", "0.1 wrapper"));
  EXPECT_FALSE(capture.processes[1].exit);
  EXPECT_EQ(capture.gaps.at(0).kind, GapKind::not_recorded);
}

TEST_F(Records, ARankThatHasNotSpokenJoinsTheLaunchThatLacksIt) {
  for (const int rank : {0, 1}) {
    pass_init(add(rank, 10, "first", 1), "kvs_1", 3, 4);
    records.back().closed = 6;
  }
  add(1, 20, "second", 10);
  pass_init(add(0, 20, "second", 10), "kvs_2", 12, 13);
  add(0, 30, "spawned", 20, "PMI_SPAWNED=1");
  EXPECT_THAT(rank_names(), ElementsAre("0.0 first", "0.1 first", "1.0 second", "1.1 second", "2.0 spawned"));
}

TEST_F(Records, AHostWhoseClockIsBehindIsMovedUntilTheBarrierHolds) {
  pass_init(add(0, 10, "app", 1), "kvs", 8, 9);
  pass_init(add(1, 10, "app", 1), "kvs", 3, 6);
  const Capture capture = merged();
  for (const Event& event : capture.timeline) {
    if (event.operation == Operation::barrier) {
      EXPECT_GE(event.reply_time, 8);
    }
  }
  EXPECT_THAT(capture.processes[0].started.value(), DoubleNear(1, 1e-9));
  EXPECT_THAT(capture.processes[1].started.value(), DoubleNear(3, 1e-9));
  EXPECT_THAT(capture.find_host("n1")->clock_offset.value(), DoubleNear(-2, 1e-9));
}

TEST_F(Records, AHealthyStartIsTimedByPhase) {
  pass_init(add(0, 10, "app", 1), "kvs", 3, 9);
  pass_init(add(1, 10, "app", 5), "kvs", 8, 9);
  const Capture capture = merged();
  const StartUpTimes times = time_start_up(capture);
  std::vector<std::string> slowest;
  slowest.reserve(times.stretches.size());
  for (const StretchTime& stretch : times.stretches) slowest.push_back(fmt::format("{}", stretch.longest));
  EXPECT_EQ(times.over_at, 10);
  EXPECT_THAT(slowest, ElementsAre("5", "1", "0", "0", "6", "3"));
  EXPECT_EQ(times.stretches.front().slowest->host, "n1");
  EXPECT_TRUE(all_ranks_started(capture));
}

TEST(Preload, KeepsTheUsersLibrariesOptionsAndLaunchAgent) {
  const Variables set = preload_variables(
      environment("LD_PRELOAD=a.so:b.so ASAN_OPTIONS=x=1 OMPI_MCA_orte_launch_agent=/my/orted"), "/r.so", "token,1");
  EXPECT_EQ(set.at("LD_PRELOAD"), "a.so:b.so:/r.so");
  EXPECT_THAT(set.at("ASAN_OPTIONS"), testing::EndsWith(":x=1"));
  EXPECT_FALSE(set.contains("PRTE_MCA_prte_launch_agent"));
  EXPECT_THAT(set.at("WIREUP_TRACE_DAEMON_PREFIX"), StartsWith("/usr/bin/env "));
  EXPECT_THAT(set.at("OMPI_MCA_orte_launch_agent"), testing::EndsWith("=token,1 /my/orted"));
}

TEST(Preload, GivesARemoteShellNothingThatItWouldExpand) {
  EXPECT_FALSE(
      preload_variables(environment("LD_PRELOAD=/$LIB/a.so"), "/r.so", "t").contains("WIREUP_TRACE_DAEMON_PREFIX"));
}

}  // namespace
}  // namespace wireup
