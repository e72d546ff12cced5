#include "attach/merger.h"

#include <gmock/gmock.h>

#include "model/validate.h"

namespace wireup {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Optional;

struct SeenRank {
  int pid = 0;
  std::optional<int> rank;
  std::string function = "read";
  Seconds started = 1000;
};

// Our clock reads `now` while the host answers, and the host's is `ahead` of it.
AgentPool::Answer answer(const std::string& host, Seconds now, const std::vector<SeenRank>& ranks, Seconds ahead = 0) {
  Capture fragment{.worlds = {{{.name = "job", .size = 3}}}, .samples = {{now + ahead}}, .hosts = {{}}};
  for (const SeenRank& seen : ranks) {
    fragment.processes.push_back(
        {.pid = Pid{seen.pid},
         .role = Role::rank,
         .world = WorldId{},
         .rank = seen.rank ? std::optional{Rank{*seen.rank}} : std::nullopt,
         .started = seen.started + ahead,
         .states = {{.run = RunState::sleeping}},
         .threads = {{.tid = Tid{seen.pid}, .stacks = {fragment.stacks.add({{.function = seen.function}})}}}});
  }
  return {host, {.received_at = now + ahead, .sent_at = now + ahead, .fragment = fragment}, now - 0.01, now + 0.01};
}

class Merging : public testing::Test {
 protected:
  const Capture& sample(const std::vector<AgentPool::Answer>& answers) {
    std::vector<Host> hosts{{.name = "a", .answered = false}, {.name = "b", .answered = false}};
    merger_.begin_sample();
    for (const AgentPool::Answer& each : answers) {
      merger_.add(each);
      std::ranges::find(hosts, each.host, &Host::name)->answered = true;
    }
    merger_.end_sample(hosts, {});
    EXPECT_TRUE(validate(merger_.capture()));
    return merger_.capture();
  }

  std::vector<RunState> history_of(std::size_t process) {
    std::vector<RunState> states;
    for (const ProcessState& state : merger_.capture().processes.at(process).states) states.push_back(state.run);
    return states;
  }

  Merger merger_{Capture{}};
};

TEST_F(Merging, SharesWorldsAndStacksBetweenHostsAndTakesOutClockOffsets) {
  const Capture& capture = sample({answer("a", 1060, {{5, 0}, {6, 1}}), answer("b", 1060, {{5, 2}}, 300)});
  EXPECT_EQ(capture.worlds.rows.size(), 1U);
  EXPECT_EQ(capture.stacks.rows.size(), 1U);
  EXPECT_THAT(capture.processes.at(2).started, Optional(DoubleNear(0, 0.02)));
  EXPECT_THAT(capture.last_sample_time(), Optional(DoubleNear(60, 0.02)));
  EXPECT_EQ(capture.hosts.at(0).clock_offset, 0);
}

TEST_F(Merging, TellsAProcessThatHasGoneFromOneOnASilentHostAndFromItsPidsNextOwner) {
  sample({answer("a", 1060, {{5, 0}}), answer("b", 1060, {{5, 2}})});
  const Capture& capture = sample({answer("a", 1061, {{5, 1, "main", 1060.5}})});
  EXPECT_THAT(history_of(0), ElementsAre(RunState::sleeping, RunState::absent));
  EXPECT_THAT(history_of(1), ElementsAre(RunState::sleeping, RunState::unseen));
  EXPECT_THAT(history_of(2), ElementsAre(RunState::absent, RunState::sleeping));
  EXPECT_EQ(std::tie(capture.gaps.at(0).kind, capture.gaps.at(0).host), std::tuple(GapKind::host_unreachable, "b"));
}

TEST_F(Merging, NumbersAHiddenRankOnlyWhenOneNumberIsLeft) {
  EXPECT_EQ(sample({answer("a", 1060, {{5, 0}, {6, std::nullopt}})}).processes.at(1).rank, std::nullopt);
  EXPECT_EQ(sample({answer("a", 1061, {{5, 0}, {6, std::nullopt}}), answer("b", 1061, {{5, 2}})}).processes.at(1).rank,
            Rank{1});
}

TEST_F(Merging, KeepsTheNumberOfARankThatHasBegunToExit) {
  AgentPool::Answer first = answer("a", 1060, {{5, 1}});
  first.reply.fragment.processes.front().program = first.reply.fragment.programs.add({.name = "app"});
  sample({first});
  EXPECT_EQ(sample({answer("a", 1061, {{5, std::nullopt}})}).processes.at(0).rank, Rank{1});
}

TEST_F(Merging, TellsSpawnedWorldsThatLookAlikeApartByTheOrderOfTheirStarts) {
  std::vector answers{answer("a", 1060, {{5, 0, "read", 1020}}), answer("b", 1060, {{5, 0, "read", 1010}})};
  for (AgentPool::Answer& each : answers) each.reply.fragment.worlds.rows.front().name = "spawn of 1 #1";
  const Capture& capture = sample(answers);
  EXPECT_EQ(capture.worlds[*capture.processes.at(0).world].name, "spawn of 1 #2");
  EXPECT_EQ(capture.worlds[*capture.processes.at(1).world].name, "spawn of 1 #1");
}

TEST_F(Merging, KeepsTheLastStateOfAJobThatHasEnded) {
  sample({answer("a", 1060, {{5, 0}}), answer("b", 1060, {})});
  const Capture& capture = sample({answer("a", 1061, {}), answer("b", 1061, {})});
  EXPECT_TRUE(capture.job.ended);
  EXPECT_THAT(history_of(0), ElementsAre(RunState::sleeping));
}

TEST_F(Merging, DoesNotGrowOverALongWatch) {
  for (int i = 0; i < 500; ++i) {
    if (sample({answer("a", 1060 + i, {{5, 0, "spin" + std::to_string(i)}})}).samples.size() > 3)
      merger_.drop_sample(1);
  }
  const Capture& capture = merger_.capture();
  EXPECT_LT(capture.stacks.rows.size(), 10U);
  EXPECT_EQ(capture.stack_of(capture.processes.at(0)).at(0).function, "spin499");
}

}  // namespace
}  // namespace wireup
