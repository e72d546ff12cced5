#include "agent/channel.h"

#include <gtest/gtest.h>

#include "agent/pending.h"

namespace wireup {
namespace {

// A rank and its proxy. This process stands in for both, so each has "last run" at the moment of a sample.
class WaitingRank : public testing::Test {
 protected:
  enum class Caught : std::uint8_t { reading, receiving, awake };

  Observation sample(Caught caught, std::uint64_t bytes_read, std::uint64_t bytes_written) {
    const Pid pid{::getpid()};
    const auto process = std::make_shared<const LocalProcess>(LocalProcess{.pid = pid});
    ThreadObservation thread{.tid = main_thread_of(pid), .state = RunState::running};
    if (caught != Caught::awake) {
      thread.syscall.emplace();
      thread.wait = Wait{.syscall = caught == Caught::reading ? "read" : "recvfrom", .target = WaitTarget::pmi};
    }
    std::vector<Observation> seen{{.member = {.process = process, .role = Role::rank},
                                   .threads = {thread},
                                   .bytes_read = bytes_read,
                                   .bytes_written = bytes_written,
                                   .channel_state = ChannelState::open,
                                   .channel = Channel{.server = pid, .unread_by_server = 0}}};
    clock_.date_channels(seen);
    return seen.front();
  }

  static Seconds quiet_since(const Observation& rank) { return rank.channel.value().quiet_since.value(); }

  static bool keeps_its_request(const Observation& rank) {
    std::set<Gap> gaps;
    return !pending_requests({rank}, Deadline::after(10), gaps).front().has_value();
  }

 private:
  QuietClock clock_;
};

TEST_F(WaitingRank, ThatAnotherTracerWakesHasMadeNoProgress) {
  const Seconds since = quiet_since(sample(Caught::reading, 100, 50));
  for (const Caught caught : {Caught::awake, Caught::awake, Caught::reading}) {
    const Observation rank = sample(caught, 100, 50);
    EXPECT_EQ(quiet_since(rank), since);
    EXPECT_TRUE(keeps_its_request(rank));
  }
}

TEST_F(WaitingRank, ThatWasAwakeInTheFirstSampleHasMadeNoProgressEither) {
  const Seconds since = quiet_since(sample(Caught::awake, 100, 50));
  EXPECT_EQ(quiet_since(sample(Caught::reading, 100, 50)), since);
}

TEST_F(WaitingRank, ThatHasReadItsReplyHasMadeProgress) {
  const Seconds since = quiet_since(sample(Caught::reading, 100, 50));
  const Observation rank = sample(Caught::awake, 116, 50);
  EXPECT_GT(quiet_since(rank), since);
  EXPECT_FALSE(keeps_its_request(rank));
}

TEST_F(WaitingRank, WhoseCallsTheKernelDoesNotCountMayHaveItsReply) {
  sample(Caught::receiving, 100, 50);
  EXPECT_FALSE(keeps_its_request(sample(Caught::awake, 100, 50)));
}

}  // namespace
}  // namespace wireup
