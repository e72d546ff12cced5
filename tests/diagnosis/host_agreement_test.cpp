// The rules for what a job's hosts must agree in, or differ in: identity, software and network.
#include "diagnosis/staged_job.h"

namespace wireup {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr std::string_view kSpinsForNeighbours = "sched_yield@libc.so.6 MPIDI_CH3I_SMP_init MPI_Init";

StagedJob job_with_one_host_id(const std::string& mvapich_version) {
  StagedJob job;
  job.use_mpi("0-3", MpiFamily::mvapich, mvapich_version, {{"/lib/libmpi.so.12", "aaaa"}});
  for (Host& host : job.capture.hosts) host.identity->host_id = "007f0101";
  job.put("0-3", kSpinsForNeighbours, RunState::running);
  return job;
}

TEST(HostId, ExplainsAStallOnlyForALibraryThatGoesByIt) {
  EXPECT_EQ(gist(job_with_one_host_id("2.1").verdict()), "stalled duplicate-host-id shared-memory n[1-2] high");
  EXPECT_NE(job_with_one_host_id("4.1").verdict().cause, Cause::duplicate_host_id);
}

TEST(HostId, IsANoteWhenTheRanksThatSpinWaitForALateOne) {
  StagedJob job = job_with_one_host_id("2.1");
  job.hold_before_init("3");
  EXPECT_EQ(gist(job.verdict()), kLateRank);
  EXPECT_THAT(notes(job.verdict()), ElementsAre("duplicate-host-id n[1-2]"));
}

TEST(HostId, TwoNamesOfOneMachineAreNoTwins) {
  StagedJob job = StagedJob::probed(2);
  job.host(2).identity = job.host(1).identity;
  job.host(2).network = job.host(1).network;
  EXPECT_THAT(notes(job.verdict()), IsEmpty());
}

void enter_collective(StagedJob& job, std::uint64_t bytes_sent) {
  job.finish_init("opal_progress mca_coll_han_comm_create_new MPI_Allreduce");
  for (int rank = 0; rank < 4; ++rank) {
    job.rank(rank).sockets = {
        {.state = SocketState::established, .peer = {"192.0.2.9", 1024}, .bytes_sent = bytes_sent}};
  }
}

TEST(HostName, ExplainsAFirstHierarchicalCollectiveButNotALaterOne) {
  StagedJob job;
  for (Host& host : job.capture.hosts) host.identity->hostname = "localhost";
  enter_collective(job, 300);
  EXPECT_EQ(gist(job.verdict()), "stalled duplicate-host-name connect n[1-2] medium");
  enter_collective(job, 1 << 20);
  EXPECT_EQ(gist(job.verdict()), "started");
}

TEST(ProcessMap, RanksThatAreAloneAndWaitForNeighboursWereToldWrongly) {
  StagedJob job{2, 1};
  job.put("0-1", kSpinsForNeighbours, RunState::running);
  EXPECT_EQ(gist(job.verdict()), "stalled bad-process-map shared-memory n[1-2] medium");
  job.capture.launch_parts.rows.front().local_size = 2;
  EXPECT_EQ(gist(job.verdict()), "stalled bad-process-map shared-memory n[1-2] high");
}

TEST(ProcessMap, IsNotBlamedWhereEachHostHasTheRanksItWasPromised) {
  StagedJob job;
  job.put("0-3", kSpinsForNeighbours, RunState::running);
  EXPECT_EQ(job.verdict().cause, Cause::undetermined);
}

TEST(Builds, TheHostWithAnotherReleaseIsBlamedForARankThatDied) {
  StagedJob job{3};
  job.use_mpi("2-3", MpiFamily::mpich, "5.0", {{"/lib/libmpi.so.12", "bbbb"}});
  job.end("0", {.code = 1});
  EXPECT_EQ(gist(job.verdict()), "stalled version-mismatch key-exchange n2 medium");
  job.end("1", {.code = 1});
  EXPECT_EQ(gist(job.verdict()), "stalled version-mismatch key-exchange n2 high");
  EXPECT_THAT(wording(job.verdict()), HasSubstr("the others have MPICH 4.2"));
}

TEST(Builds, ThatDifferAreANoteBesideALateRankOrInAJobThatStarted) {
  StagedJob job{3};
  job.use_mpi("2-3", MpiFamily::mpich, "5.0", {{"/lib/libmpi.so.12", "bbbb"}});
  job.hold_before_init("3");
  EXPECT_EQ(gist(job.verdict()), kLateRank);
  job.finish_init();
  EXPECT_EQ(gist(job.verdict()), "started");
  EXPECT_THAT(notes(job.verdict()), ElementsAre("version-mismatch n2"));
}

TEST(Builds, ADaemonOfAnotherOpenMpiExplainsAFirstCollective) {
  StagedJob job;
  job.use_mpi("0-3", MpiFamily::open_mpi, "5.0.3", {{"/5/libmpi.so.40"}, {"/5/libopen-pal.so.80.0.3"}});
  enter_collective(job, 300);
  EXPECT_EQ(gist(job.verdict()), "started");
  for (const int host : {1, 2}) job.program(job.proxy(host)).libraries = {{"/4/libopen-pal.so.40.30.2"}};
  EXPECT_EQ(gist(job.verdict()), "stalled version-mismatch connect n[1-2] medium");
}

TEST(Transports, TheHostThatChoseAnotherPmlIsBlamed) {
  StagedJob job{3};
  job.use_mpi("0-5", MpiFamily::open_mpi, "4.1.4", {{"/lib/libmpi.so.40"}, {"/lib/mca_pml_ucx.so"}});
  job.program(job.rank(2)).libraries.back().path = "/lib/mca_pml_ob1.so";
  job.put("0-5", "mca_pml_ucx_add_procs MPI_Init");
  EXPECT_EQ(gist(job.verdict()), "stalled transport-mismatch connect n2 medium");
}

TEST(Provider, ASettingThatNamesNoDeviceOfTheHostExplainsLostRanks) {
  StagedJob job;
  job.use_mpi("0-3", MpiFamily::mpich, "4.2", {{"/lib/libmpi.so.12"}, {"/lib/libucp.so.0"}});
  job.end("3", {.code = 1});
  job.set("0-3", "FI_PROVIDER", "verbs");  // No rank has libfabric.
  job.set("0-3", "UCX_NET_DEVICES", "ib0,eth0");
  EXPECT_EQ(job.verdict().cause, Cause::rank_exited_early);
  job.set("0-3", "UCX_TLS", "rc,sm,self");
  EXPECT_THAT(gist(job.verdict()), StartsWith("stalled provider-unusable fabric-init"));
  EXPECT_THAT(wording(job.verdict()), HasSubstr("UCX_TLS=rc,sm,self"));
}

TEST(Provider, IsSuspectedWhereEveryRankOfAHostSleepsInIt) {
  StagedJob job;
  job.put("2-3", "usleep@libc.so.6 hfi_wait_for_device@libpsm2.so.2 MPI_Init");
  EXPECT_EQ(gist(job.verdict()), "stalled provider-unusable fabric-init n2 medium");
}

TEST(Program, OneThatAHostLacksExplainsItsMissingRanks) {
  StagedJob job;
  job.remove("2-3");
  job.program(job.rank(0)).executable = "/tmp/a.out";
  job.host(2).paths = {{"/tmp/a.out", ""}};
  EXPECT_EQ(job.verdict().cause, Cause::rank_exited_early);
  job.host(2).paths = {{"/tmp/a.out", "No such file or directory"}};
  EXPECT_EQ(gist(job.verdict()), "stalled exec-failed exec n2 high");
  job.host(2).paths = {{"/tmp/a.out", std::string{kNoAnswer}}};
  EXPECT_EQ(gist(job.verdict()), "stalled blocked-io exec n2 high");
}

TEST(Program, TheLoadersExitStatusCountsOnlyIfEveryRankOfTheHostHasIt) {
  StagedJob job;
  job.end("3", {.code = 127});
  EXPECT_EQ(job.verdict().cause, Cause::rank_exited_early);
  job.end("2", {.code = 127});
  EXPECT_EQ(gist(job.verdict()), "stalled exec-failed exec n2 medium");
}

TEST(Runtime, IsSuspectedOnlyWhenASoundServerLeavesOneHandshakeUnanswered) {
  StagedJob job;
  job.put("3", "recv@libc.so.6 PMIx_Init@libpmix.so.2 MPI_Init");
  for (const int rank : {2, 3}) {
    job.rank(rank).channel = Channel{.kind = ChannelKind::pmix, .server = job.proxy(2).pid};
    job.rank(rank).states.back().channel = ChannelState::open;
  }
  EXPECT_EQ(gist(job.verdict()), "stalled runtime-bug pmi-init n2 low");
  job.rank(3).channel->unread_by_server = 40;
  EXPECT_EQ(job.verdict().cause, Cause::undetermined);
}

TEST(ProbedNames, ThoseThatLeadNowhereOrHomeAreHazards) {
  StagedJob job = StagedJob::probed(3);
  job.host(2).network->lookups.push_back({.name = "login", .result = LookupResult::not_found});
  job.host(3).network->lookups.front().addresses = {"127.0.1.1"};
  EXPECT_THAT(notes(job.verdict()), ElementsAre("loopback-address n3", "name-resolution n2"));

  StagedJob laptop = StagedJob::probed(1);
  laptop.host(1).network->lookups.front().addresses = {"127.0.1.1"};
  EXPECT_THAT(notes(laptop.verdict()), IsEmpty());
}

TEST(ProbedInterfaces, AnOddMtuAndASharedAddressAreHazards) {
  StagedJob job = StagedJob::probed(3);
  job.host(3).network->interfaces.front().mtu = 9000;
  for (const int host : {1, 2}) {
    job.host(host).network->interfaces.push_back({.name = "docker0", .up = true, .addresses = {"172.17.0.1/16"}});
  }
  EXPECT_THAT(notes(job.verdict()), ElementsAre("wrong-interface n[1-2]", "mtu-mismatch n3"));
}

TEST(ProbedLinks, TheEndThatAllFailedTrialsShareIsBlamed) {
  for (const auto& [outcome, note] :
       {std::pair{LinkOutcome::timed_out, "firewall n2"}, std::pair{LinkOutcome::large_lost, "mtu-mismatch n2"}}) {
    StagedJob job = StagedJob::probed(3);
    job.host(1).network->links = {{"n2", "192.0.2.2", outcome}, {"n3", "192.0.2.3", LinkOutcome::passed}};
    job.host(3).network->links = {{"n2", "192.0.2.2", outcome}};
    EXPECT_THAT(notes(job.verdict()), ElementsAre(note));
  }
}

TEST(ProbedLinks, ADeadAddressBesideOneThatWorksIsNoFirewall) {
  StagedJob job = StagedJob::probed(2);
  job.host(1).network->links = {{"n2", "192.0.2.2", LinkOutcome::passed},
                                {"n2", "172.17.0.2", LinkOutcome::unreachable}};
  EXPECT_THAT(notes(job.verdict()), ElementsAre("wrong-interface n[1-2]"));
}

TEST(ProbedRoutes, WhatStoppedOurSshWouldStopTheLaunchers) {
  StagedJob job = StagedJob::probed(2);
  job.host(2) = {
      .name = "n2", .answered = false, .routes = {{"ssh", RouteOutcome::login_refused, "Permission denied"}}};
  EXPECT_THAT(notes(job.verdict()), ElementsAre("ssh-auth n2"));
}

TEST(Probe, DoesNotFailForWhatManyHealthyHostsShare) {
  StagedJob job = StagedJob::probed(2);
  for (Host& host : job.capture.hosts) {
    host.network->interfaces.push_back({.name = "usb0", .up = true, .addresses = {"169.254.1.2/24"}});
    host.identity->host_id = "007f0101";
  }
  EXPECT_THAT(notes(job.verdict()), testing::ElementsAre("- n[1-2]", "- n[1-2]"));
  for (Host& host : job.capture.hosts) host.identity->host_id = "00000000";
  EXPECT_THAT(notes(job.verdict()), testing::ElementsAre("- n[1-2]"));
}

}  // namespace
}  // namespace wireup
