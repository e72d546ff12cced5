// Where ranks stand, and the rules for those that are late, gone or held.
#include "diagnosis/staged_job.h"

namespace wireup {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

void set_init(Process& rank, InitState init) {
  for (ProcessState& sample : rank.states) sample.init = init;
}

TEST(LateRank, IsBlamedAndNotTheNeighbourThatSpinsForIt) {
  StagedJob job;
  job.hold_before_init("3");
  job.put("2", "sched_yield@libc.so.6 MPIDI_POSIX_comm_bootstrap MPI_Init", RunState::running);
  const Verdict verdict = job.verdict();
  EXPECT_EQ(gist(verdict), kLateRank);
  EXPECT_EQ(verdict.summary, "rank 3 on n2 has not called MPI_Init; 3 ranks wait for it");
}

TEST(LateRank, IsNotAccusedWhileNobodyWaitsOrBeforeTheTimeOut) {
  StagedJob all_late;
  all_late.hold_before_init("0-3");
  EXPECT_EQ(gist(all_late.verdict()), "starting");

  StagedJob young;
  young.hold_before_init("3");
  young.rank(3).started = 59;
  EXPECT_EQ(gist(young.verdict()), "starting");
}

TEST(LateRank, CannotHideBehindAFunctionOfItsOwnWithAnMpiName) {
  StagedJob job;
  job.put("3", "sleep@libc.so.6 MPIR_pmi_barrier@app");
  EXPECT_EQ(gist(job.verdict()), kLateRank);
}

TEST(LateRank, IsShownInTheCallThatItMadeAndNotInTheHelpersOfLibc) {
  for (const std::string helpers : {"@libc.so.6 @libc.so.6", "__syscall_cancel_arch@libc.so.6"}) {
    StagedJob job;
    job.put("3", helpers + " pause@libc.so.6 load@app");
    EXPECT_THAT(wording(job.verdict()), HasSubstr("  pause < load < main"));
  }
}

TEST(LateRank, IsFoundInAStaticProgramThatLoadsItsFabric) {
  StagedJob job;
  job.use_mpi("0-3", MpiFamily::mpich, "4.2", {{"/lib/libfabric.so.1", "aaaa"}});
  job.put("0-2", "read@libc.so.6 MPIR_pmi_barrier@app MPI_Init@app");
  job.hold_before_init("3");
  EXPECT_EQ(gist(job.verdict()), kLateRank);
}

TEST(LateRank, HasItsWaitFollowedOutOfTheJob) {
  StagedJob job;
  Process& holder = job.add(2, Role::other, Relation::outsider);
  holder.pid = Pid{900};
  job.hold_before_init("3");
  job.wait_on(job.rank(3),
              {.syscall = "flock", .target = WaitTarget::lock, .path = "/in.lock", .holders = {{Pid{900}}}});
  EXPECT_THAT(job.verdict().findings.front().help, ElementsAre("let pid 900 on n2 finish, or end it"));
}

TEST(RankWithNoReadableState, IsPastInitIfAPeerIs) {
  StagedJob job;
  job.put("0-2", "poll@libc.so.6 MPI_Finalize");
  job.hold_before_init("3");
  EXPECT_EQ(gist(job.verdict()), "started");
  set_init(job.rank(3), InitState::not_called);
  EXPECT_EQ(gist(job.verdict()), "starting");
}

TEST(RankWithNoReadableState, IsPastInitIfAllListenAndNoneWaits) {
  StagedJob job;
  job.hold_before_init("0-3");
  for (const int number : {0, 1, 2, 3}) job.rank(number).sockets = {{.state = SocketState::listen}};
  EXPECT_EQ(gist(job.verdict()), "started");
  job.put("0-2", "read@libc.so.6 MPIR_pmi_barrier MPI_Init");
  EXPECT_EQ(gist(job.verdict()), kLateRank);
}

TEST(GoneRank, IsNamedByEliminationOnlyIfEveryHostAnswered) {
  StagedJob job;
  job.remove("3");
  EXPECT_EQ(gist(job.verdict()), "stalled rank-exited-early before-init n2 high");
  EXPECT_EQ(job.verdict().ranks.to_string(), "3");

  job.remove("2");
  job.host(2).answered = false;
  EXPECT_EQ(gist(job.verdict()), "stalled undetermined barrier - low");
}

TEST(GoneRank, IsNotProvedGuiltyByRanksThatOnlyWaitForAKey) {
  StagedJob job;
  job.remove("3");
  job.put("0-2", "pthread_cond_wait@libc.so.6 PMIx_Get@libpmix.so.2");
  EXPECT_EQ(gist(job.verdict()), "stalled rank-exited-early before-init n2 medium");
}

TEST(GoneRank, IsNotPickedFromAmongRanksThatWereAllKilled) {
  StagedJob job;
  job.capture.source = Source::run;
  job.capture.job.exit_status = 137;
  for (const int number : {0, 1, 2, 3}) {
    job.end(std::to_string(number), {.time = 9.0 - number});
    set_init(job.rank(number), InitState::inside);
  }
  EXPECT_EQ(gist(job.verdict()), "failed undetermined - - low");
}

TEST(GoneRank, LendsItsHostToItsLastWords) {
  StagedJob job;
  job.remove("3");
  job.capture.messages = {{.symptom = symptom::kPmiDescriptorLost, .fatal = true}};
  EXPECT_EQ(gist(job.verdict()), "stalled pmi-fd-lost pmi-init n2 high");
}

TEST(GoneRank, ThatBlamesASoundDevShmIsNotBelievedOverItsOwnLimit) {
  StagedJob job;
  job.end("3", {.code = 1});
  job.capture.messages = {{.symptom = symptom::kShmFailed, .host = "n2", .fatal = true}};
  for (const int number : {2, 3}) job.program(job.rank(number)).limits["open files"] = 16;
  job.host(2).limits["open files"] = 16;
  EXPECT_EQ(job.verdict().cause, Cause::fd_limit);
}

TEST(HeldRank, IsPlacedByAStackThatEndsInItsOwnCodeAndGetsOneFinding) {
  StagedJob job;
  job.put("3", "usleep@libc.so.6 prepare@app", RunState::traced);
  job.capture.stacks[*job.rank(3).threads.front().stacks.back()].pop_back();
  set_init(job.rank(3), InitState::not_finished);
  EXPECT_EQ(gist(job.verdict()), "stalled process-stopped before-init n2 high");
  EXPECT_THAT(notes(job.verdict()), IsEmpty());
}

TEST(HeldRank, LeavesAnotherLateRankAsANote) {
  StagedJob job;
  job.put("3", "sleep@libc.so.6", RunState::frozen);
  job.hold_before_init("0");
  EXPECT_THAT(job.verdict().summary, HasSubstr("rank 3 on n2 is frozen by a cgroup"));
  EXPECT_THAT(notes(job.verdict()), ElementsAre("rank-not-in-init n[1-2]"));
}

TEST(HeldRank, MustStayHeldForTwoSamples) {
  StagedJob job;
  job.put("3", "read@libc.so.6", RunState::uninterruptible);
  EXPECT_EQ(gist(job.verdict()), "stalled blocked-io before-init n2 high");
  job.rank(3).states.back().cpu_time = 1;
  EXPECT_EQ(gist(job.verdict()), kLateRank);
}

TEST(HeldProxy, IsBlamedAndOnlyRootCanReleaseSlurms) {
  StagedJob job;
  job.put(job.proxy(2), "poll@libc.so.6", RunState::stopped);
  job.put("2-3", "recv@libc.so.6 PMIx_Init MPI_Init");
  EXPECT_EQ(gist(job.verdict()), "stalled process-stopped pmi-init n2 high");
  EXPECT_THAT(wording(job.verdict()), Not(HasSubstr("administrator")));
  job.program(job.proxy(2)).name = "slurmstepd";
  EXPECT_THAT(wording(job.verdict()), HasSubstr("have an administrator let it go on"));
}

TEST(JobThatStarted, IsNotAccusedOfADeadlockOrAStoppedRank) {
  StagedJob job;
  job.finish_init("poll@libc.so.6 MPI_Recv");
  EXPECT_EQ(gist(job.verdict()), "started");
  EXPECT_THAT(job.verdict().after_start->summary, HasSubstr("4 ranks are in MPI_Recv, which is no proof of a hang"));
  job.put("3", "compute@app", RunState::stopped);
  EXPECT_EQ(gist(job.verdict()), "started");
}

TEST(HeldRank, InTheBarrierIsANoteBesideARankThatIsLate) {
  StagedJob job;
  job.put("0", "read@libc.so.6 MPIR_pmi_barrier MPI_Init", RunState::traced);
  job.hold_before_init("3");
  EXPECT_EQ(gist(job.verdict()), kLateRank);
  EXPECT_THAT(notes(job.verdict()), testing::ElementsAre("process-stopped n1"));
}

TEST(RanksInTheLoader, AreTheHeadlineWhenAllAreThere) {
  StagedJob job;
  job.add(1, Role::launcher);
  job.put("0-3", "open@ld-linux-x86-64.so.2 dl_main@ld-linux-x86-64.so.2");
  EXPECT_EQ(job.verdict().summary, "ranks 0-3 on n[1-2] are still being loaded");
}

TEST(AJobThatStarted, SaysThatARankHasGone) {
  StagedJob job;
  job.finish_init();
  job.remove("3");
  EXPECT_EQ(job.verdict().summary, "3 of 4 ranks are past start-up; the rest have ended");
}

TEST(RanksThatAreGone, AreNotTheWholeCauseIfTheySaidThatInitFailed) {
  StagedJob job;
  job.remove("3");
  EXPECT_EQ(job.verdict().confidence, Confidence::high);
  job.capture.messages = {{.symptom = symptom::kCallFailed,
                           .text = "Fatal error in MPI_Init",
                           .role = Role::rank,
                           .subject = "MPI_Init",
                           .fatal = true}};
  EXPECT_EQ(job.verdict().confidence, Confidence::medium);
  EXPECT_THAT(wording(job.verdict()), testing::HasSubstr("Fatal error in MPI_Init"));
}

TEST(JobThatEndsDuringAttach, IsStalledOnlyIfTwoSamplesOrACauseSaySo) {
  const auto state_after = [](StagedJob job, std::size_t samples) {
    job.capture.job.ended = true;
    job.capture.samples.erase(job.capture.samples.begin(), job.capture.samples.end() - static_cast<long>(samples));
    for (Process& process : job.capture.processes) process.states.resize(samples);
    return job.verdict().state;
  };
  EXPECT_EQ(state_after(StagedJob{}, 1), State::unknown);
  EXPECT_EQ(state_after(StagedJob{}, 2), State::stalled);
  StagedJob late;
  late.hold_before_init("3");
  EXPECT_EQ(state_after(late, 1), State::stalled);
}

void read_as_finished(Process& rank) {
  for (ProcessState& sample : rank.states) sample.init = InitState::finished;
}

TEST(InitState, DoesNotOutvoteAStackInMpiInit) {
  StagedJob job;
  for (const int rank : {0, 1, 2, 3}) read_as_finished(job.rank(rank));
  EXPECT_EQ(job.verdict().state, State::stalled);
}

TEST(InitState, IsNotBelievedOfAnyRankOnceAnOpenBarrierContradictsIt) {
  StagedJob job;
  job.hold_before_init("3");
  for (const int rank : {0, 1, 2, 3}) read_as_finished(job.rank(rank));
  job.wait_on(job.rank(0), {.syscall = "read", .target = WaitTarget::pmi});
  EXPECT_EQ(gist(job.verdict()), kLateRank);
}

TEST(UnseenRanks, HaveNotEndedIfTheJobMayHaveMoreHosts) {
  StagedJob job;
  job.finish_init();
  job.remove("2-3");
  EXPECT_EQ(job.verdict().state, State::started);
  job.capture.gaps.push_back({GapKind::scheduler_silent, "", "Slurm shows no step"});
  EXPECT_EQ(job.verdict().state, State::unknown);
}

TEST(Suspension, IsNamedOnlyWhileNoRankRuns) {
  StagedJob job;
  job.capture.job.suspended = true;
  job.hold_before_init("3");
  EXPECT_EQ(gist(job.verdict()), kLateRank);
  job.put("0-3", "read@libc.so.6 MPI_Init", RunState::stopped);
  EXPECT_THAT(job.verdict().summary, testing::HasSubstr("has suspended the job"));
  EXPECT_THAT(wording(job.verdict()), testing::Not(testing::HasSubstr("kill -CONT")));
}

}  // namespace
}  // namespace wireup
