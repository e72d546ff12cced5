// The rules that read traffic. The lab tests show them on real jobs; these hold the cases in which they must be silent,
// and the faults that no MPI in the lab makes.
#include <fmt/core.h>

#include "diagnosis/staged_job.h"

namespace wireup {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// Four ranks on two hosts, recorded from their start.
class Traffic : public testing::Test {
 protected:
  Event& send(int rank, Operation operation, std::string key = "") {
    return job_.capture.timeline.emplace_back(Event{.time = 1,
                                                    .host = job_.rank(rank).host,
                                                    .world = WorldId{0},
                                                    .ranks = {Rank{rank}},
                                                    .protocol = protocol_,
                                                    .operation = operation,
                                                    .command = name_of(operation),
                                                    .key = std::move(key),
                                                    .origin = Origin::captured});
  }

  // Each rank puts "card-RANK", and all but `uncommitted` commit it.
  void exchange(int uncommitted = -1) {
    for (int rank = 0; rank < 4; ++rank) {
      send(rank, Operation::init);
      if (rank == uncommitted) continue;
      send(rank, Operation::commit);
      send(rank, Operation::put, fmt::format("card-{}", rank));
    }
  }

  Event& get(int rank, int owner, std::string key, std::optional<int> status) {
    Event& request = send(rank, Operation::get, std::move(key));
    request.target_rank = Rank{owner};
    request.answered = status.has_value();
    request.status = status;
    return request;
  }

  void fence(std::initializer_list<int> ranks, const Participants& among = {.world_name = "world", .all = true}) {
    for (const int rank : ranks) {
      Event& entry = send(rank, Operation::barrier);
      entry.answered = false;
      entry.participants = {among};
    }
  }

  void put_on_all(const Value& value) {
    for (int rank = 0; rank < 4; ++rank)
      send(rank, Operation::put, fmt::format("P{}-businesscard", rank)).value = value;
  }

  void fail() {
    job_.end("0-3", {.code = 1});
    job_.capture.job.exit_status = 1;
  }

  std::string outcome() const { return gist(job_.verdict()); }

  StagedJob job_;
  Protocol protocol_ = Protocol::pmix;
};

TEST_F(Traffic, AGetFromTheWrongRankNamesTheRightOne) {
  exchange();
  get(0, 0, "card-1", -24);
  fail();
  EXPECT_EQ(outcome(), "failed get-wrong-rank key-exchange n1 high");
  EXPECT_EQ(job_.verdict().summary, "rank 0 on n1 asks itself for the key card-1, which rank 1 put");
}

TEST_F(Traffic, AJobLevelKeyAskedOfARankIsAGetFromTheWrongRank) {
  exchange();
  get(0, 1, "pmix.job.size", -46);
  fail();
  EXPECT_THAT(wording(job_.verdict()), HasSubstr("PMIX_RANK_WILDCARD"));
}

TEST_F(Traffic, MissesThatHealthyJobsMakeAreSilent) {
  exchange();
  get(0, 1, "btl.openib.4.1", -46);
  get(0, 1, "card-1", 0);
  get(1, 0, "pmix.dbg.init", -46);
  get(2, 0, "PMI_mpi_memory_alloc_kinds", 1);
  get(3, 0, "tuning", -46).detail = "optional";
  fail();
  EXPECT_THAT(wording(job_.verdict()), Not(HasSubstr("the key")));
}

TEST_F(Traffic, AMissInAJobThatSucceedsIsSilent) {
  exchange();
  get(0, 0, "card-1", -46);
  job_.finish_init();
  EXPECT_EQ(outcome(), "started");
}

TEST_F(Traffic, BlamesTheAskerForAKeyThatNobodyPut) {
  exchange();
  get(0, 2, "typo", std::nullopt);
  fence({1, 2, 3});
  EXPECT_EQ(outcome(), "stalled key-never-put key-exchange n1 high");
  EXPECT_THAT(wording(job_.verdict()), HasSubstr("rank 2 put card-2"));
}

TEST_F(Traffic, BlamesTheOwnerThatNeverCommitted) {
  exchange(2);
  get(0, 2, "card-2", std::nullopt);
  fence({1, 2, 3});
  EXPECT_EQ(outcome(), "stalled key-never-put key-exchange n2 high");
  EXPECT_EQ(job_.verdict().ranks, RankSet{Rank{2}});
}

TEST_F(Traffic, OfTheRanksThatAreGoneBlamesTheOneThatABareClientAsks) {
  job_.capture.source = Source::attach;
  get(0, 2, "card-2", std::nullopt);
  job_.remove("1-3");
  job_.program(job_.rank(0)).mpi_family = MpiFamily::open_mpi;
  EXPECT_EQ(job_.verdict().cause, Cause::rank_exited_early);
  job_.program(job_.rank(0)).mpi_family = MpiFamily::unknown;
  EXPECT_EQ(job_.verdict().cause, Cause::key_never_put);
  EXPECT_EQ(job_.verdict().confidence, Confidence::medium);
  EXPECT_EQ(job_.verdict().ranks, RankSet{Rank{2}});
}

TEST_F(Traffic, BlamesTheOwnerThatPutInTooNarrowAScope) {
  exchange();
  send(2, Operation::put, "near").scope = Scope::local;
  get(0, 2, "near", std::nullopt);
  fence({1, 2, 3});
  EXPECT_THAT(job_.verdict().summary, StartsWith("rank 2 on n2 put the key near in a scope that rank 0"));
}

TEST_F(Traffic, AGetFromALateRankOnlyWaits) {
  get(0, 3, "card-3", std::nullopt);
  fence({1, 2});
  job_.hold_before_init("3");
  EXPECT_EQ(outcome(), kLateRank);
}

TEST_F(Traffic, FencesThatWaitForEachOtherAreAMismatch) {
  fence({2}, {.world_name = "world", .ranks = {Rank{2}, Rank{3}}});
  fence({0, 1, 3});
  EXPECT_EQ(outcome(), "stalled fence-mismatch barrier n2 high");
  EXPECT_EQ(job_.verdict().ranks, RankSet{Rank{2}});
}

TEST_F(Traffic, FencesThatBothWaitForALateRankAreNoMismatch) {
  fence({2}, {.world_name = "world", .ranks = {Rank{2}, Rank{3}}});
  fence({0, 1});
  job_.hold_before_init("3");
  EXPECT_EQ(outcome(), kLateRank);
}

TEST_F(Traffic, EqualHostIdsFromTwoHostsExplainAStall) {
  put_on_all({.kind = ValueKind::host_id, .text = "007f0101 (127.0.1.1)"});
  job_.put("0-3", "sched_yield@libc.so.6 MPIDI_CH3I_SMP_init MPI_Init", RunState::running);
  EXPECT_EQ(outcome(), "stalled duplicate-host-id shared-memory n[1-2] high");
}

TEST_F(Traffic, ALoopbackCardThatNobodyFetchedAccusesNoJobThatStarted) {
  const Value card{.kind = ValueKind::address, .text = "127.0.1.1:9", .endpoints = {{"127.0.1.1", 9}}};
  put_on_all(card);
  job_.finish_init();
  EXPECT_EQ(outcome(), "started");
  send(0, Operation::get, "P2-businesscard").value = card;
  fail();
  EXPECT_EQ(outcome(), "failed loopback-address connect n[1-2] high");
}

TEST_F(Traffic, AMapIsBadOnlyIfItJoinsRanksOfDifferentHosts) {
  const auto mapped = [this](std::string text) {
    job_.capture.timeline.clear();
    send(0, Operation::get, "PMI_process_mapping").value = {.kind = ValueKind::process_mapping,
                                                            .text = std::move(text)};
    return job_.verdict().cause == Cause::bad_process_map;
  };
  EXPECT_FALSE(mapped("(vector,(0,2,2))"));
  EXPECT_FALSE(mapped("(vector,(0,4,1))"));
  EXPECT_TRUE(mapped("(vector,(0,2,1))"));
}

TEST_F(Traffic, ALongPutThatHasNoReplyIsTooLongForSlurmAndNotForHydra) {
  protocol_ = Protocol::pmi1;
  Event& put = send(2, Operation::put, "bc-2-seg-1/2");
  put.request_bytes = 1070;
  put.answered = false;
  job_.capture.job.launcher = LauncherKind::srun;
  EXPECT_EQ(outcome(), "stalled pmi-value-too-long key-exchange n2 high");
  job_.capture.job.launcher = LauncherKind::hydra;
  EXPECT_NE(job_.verdict().cause, Cause::pmi_value_too_long);
}

TEST_F(Traffic, AnOfferOfPmi1ToAPmi2ClientIsAMismatchUnlessItGoesOn) {
  protocol_ = Protocol::pmi2;
  send(0, Operation::init).detail = "pmi_version=1 pmi_subversion=1";
  EXPECT_EQ(outcome(), "stalled pmi-mismatch pmi-init - high");
  send(0, Operation::put, "card");
  EXPECT_NE(job_.verdict().cause, Cause::pmi_mismatch);
}

TEST_F(Traffic, RanksThatLeftPmixAloneAreSingletonsUnlessTheyCouldHaveFinalized) {
  job_.finish_init();
  for (int rank = 0; rank < 4; ++rank) {
    job_.rank(rank).channel = Channel{.kind = ChannelKind::pmix};
    job_.rank(rank).states.back().channel = ChannelState::offered;
  }
  EXPECT_EQ(outcome(), "failed pmi-mismatch pmi-init - high");
  job_.use_mpi("0-3", MpiFamily::mpich, "4.2", {{"/lib/libmpi.so.12", "a"}, {"/lib/libpmix.so.2", "b"}});
  EXPECT_EQ(outcome(), "started");
}

TEST_F(Traffic, ASpawnThatFindsNoRoomIsAFaultOnlyIfTheJobFails) {
  job_.finish_init();
  Event& spawn = send(0, Operation::spawn);
  spawn.status = -29;
  spawn.status_name = "PMIX_ERR_OUT_OF_RESOURCE";
  EXPECT_EQ(outcome(), "started");
  fail();
  EXPECT_EQ(outcome(), "failed no-slots spawn - high");
}

TEST_F(Traffic, AMergeIsPartOfStartUpOnlyAmongSpawnedWorlds) {
  job_.finish_init("opal_progress MPI_Intercomm_merge");
  job_.put("2-3", "compute@app");
  EXPECT_EQ(outcome(), "started");
  job_.capture.worlds.rows[0].size = 2;
  const WorldId child = job_.capture.worlds.add({.name = "child", .size = 2, .parent = WorldId{0}});
  for (const int rank : {2, 3}) {
    Process& process = job_.rank(rank);
    process.world = child;
    process.rank = Rank{rank - 2};
  }
  EXPECT_EQ(outcome(), "stalled peer-job-missing spawn n2 medium");
  EXPECT_EQ(job_.verdict().world, child);
}

}  // namespace
}  // namespace wireup
