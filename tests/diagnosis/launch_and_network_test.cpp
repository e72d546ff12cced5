// The rules for hosts that get no proxy, and for links that do not carry what they should.
#include "diagnosis/staged_job.h"

namespace wireup {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

Socket connection(SocketState state, const std::string& from, const std::string& to, std::uint32_t retransmits = 0) {
  return {.state = state, .local = {from, 40000}, .peer = {to, 50000}, .retransmits = retransmits};
}

// On the port that connection() dials.
Socket listener() { return {.state = SocketState::listen, .local = {"0.0.0.0", 50000}}; }

// The launcher on n1 has sent an ssh to n2, where nothing of the job runs.
class BareHost : public testing::Test {
 protected:
  BareHost() {
    std::erase_if(job.capture.processes, [](const Process& process) { return process.host == "n2"; });
    job.add(1, Role::launcher, Relation::none, {.target_hosts = {"n1", "n2"}});
    job.add(1, Role::other, Relation::remote_shell, {.calls_back_to = Endpoint{"n1", 50000}, .target_hosts = {"n2"}});
  }

  Process& ssh() { return *std::ranges::find(job.capture.processes, Relation::remote_shell, &Process::relation); }
  void end_ssh(int status) {
    ssh().exit = Exit{.code = status};
    job.put(ssh(), "", RunState::zombie);
  }

  StagedJob job;
};

TEST_F(BareHost, AnSshStoppedAtItsPromptIsNotToBeContinued) {
  job.put(ssh(), "tcsetattr@libc.so.6", RunState::stopped);
  job.wait_on(ssh(), {.syscall = "ioctl", .target = WaitTarget::terminal, .path = "/dev/tty"});
  job.program(ssh()).devices = {"/dev/tty"};
  EXPECT_EQ(gist(job.verdict()), "stalled ssh-auth launch n2 high");
  EXPECT_THAT(notes(job.verdict()), IsEmpty());
  EXPECT_THAT(wording(job.verdict()), HasSubstr("ssh -o BatchMode=yes n2 true"));
}

TEST_F(BareHost, OurOwnRouteTellsWhatStoppedTheJobs) {
  end_ssh(255);
  job.host(2).answered = false;
  job.host(2).routes = {{.via = "ssh", .outcome = RouteOutcome::host_key_refused}};
  EXPECT_EQ(gist(job.verdict()), "stalled ssh-auth launch n2 high");
  job.host(2).routes.front().outcome = RouteOutcome::timed_out;
  EXPECT_EQ(gist(job.verdict()), "stalled node-unresponsive launch n2 medium");
}

TEST_F(BareHost, ThatRefusesOnlyUsIsNotAccusedOfRefusingTheJob) {
  job.host(2).answered = false;
  job.host(2).routes = {{.via = "ssh", .outcome = RouteOutcome::login_refused}};
  EXPECT_EQ(job.verdict().confidence, Confidence::low);
  job.finish_init();
  EXPECT_EQ(gist(job.verdict()), "unknown");
}

TEST_F(BareHost, AmongSpareOnesIsNotNamedWithCertainty) {
  job.capture.hosts.push_back({.name = "n3", .answered = false, .routes = {{"ssh", RouteOutcome::login_refused}}});
  job.add(1, Role::launcher, Relation::none, {.target_hosts = {"n2", "n3"}});
  end_ssh(127);
  ssh().launch.reset();
  EXPECT_EQ(gist(job.verdict()), "stalled daemon-not-found launch n[2-3] medium");
}

TEST_F(BareHost, IsNotBlamedForANameThatTheJobDoesNotUse) {
  end_ssh(255);
  job.add(1, Role::launcher);
  job.capture.launch_parts.rows[ssh().launch->index].calls_back_to->host = "192.0.2.1";
  job.host(2).network->lookups.push_back({.name = "n1", .result = LookupResult::not_found});
  EXPECT_EQ(job.verdict().cause, Cause::undetermined);
}

TEST_F(BareHost, WhereOurSshWorksTheStatusIsTheProxys) {
  end_ssh(127);
  EXPECT_EQ(gist(job.verdict()), "stalled daemon-not-found launch n2 high");
  end_ssh(255);
  EXPECT_EQ(gist(job.verdict()), "stalled undetermined proxy-callback n2 medium");
  job.host(2).network->lookups.push_back({.name = "n1", .addresses = {"127.0.1.1"}});
  EXPECT_EQ(gist(job.verdict()), "stalled loopback-address proxy-callback n2 high");
}

TEST_F(BareHost, WhoseSshEndedWellHasLostItsRanks) {
  end_ssh(0);
  ssh().launch.reset();
  EXPECT_EQ(gist(job.verdict()), "stalled rank-exited-early before-init n2 high");
  EXPECT_EQ(job.verdict().ranks.to_string(), "2-3");
}

TEST_F(BareHost, ADroppedCallBackIsOneFindingInTheLaunchersOwnWords) {
  Process& proxy = job.add(2, Role::proxy);
  job.put(proxy, "connect@libc.so.6 HYDU_sock_connect@proxy");
  proxy.sockets = {connection(SocketState::syn_sent, "192.0.2.2", "192.0.2.1", 3)};
  job.capture.job = {.launcher = LauncherKind::orte, .mpi_family = MpiFamily::open_mpi};
  EXPECT_EQ(gist(job.verdict()), "stalled firewall proxy-callback n[1-2] high");
  EXPECT_THAT(notes(job.verdict()), IsEmpty());
  EXPECT_THAT(wording(job.verdict()), HasSubstr("--mca oob_tcp"));
}

TEST_F(BareHost, ThatLosesOurLargePacketsTooIsStillAnMtuMismatch) {
  job.host(2) = {.name = "n2", .answered = false, .routes = {{.via = "ssh", .outcome = RouteOutcome::failed}}};
  Process& launcher = *std::ranges::find(job.capture.processes, Role::launcher, &Process::role);
  Socket& control = launcher.sockets.emplace_back(connection(SocketState::established, "192.0.2.1", "192.0.2.2"));
  control.fd = 6;
  control.mss = 8948;
  control.bytes_received = 260;
  job.wait_on(launcher, {.syscall = "read", .target = WaitTarget::socket, .fd = 6});
  EXPECT_EQ(gist(job.verdict()), "stalled mtu-mismatch barrier n[1-2] medium");

  control.send_queue = 2218;
  control.retransmits = 5;
  EXPECT_EQ(gist(job.verdict()), "stalled mtu-mismatch barrier n[1-2] medium");
  job.host(2).routes.front().outcome = RouteOutcome::unreachable;
  EXPECT_THAT(gist(job.verdict()), testing::StartsWith("stalled node-unresponsive"));
}

TEST(Launcher, StartedByAProcessPastInitIsANestedLaunch) {
  StagedJob job{1, 1};
  job.finish_init("wait4@libc.so.6 system@libc.so.6");
  Process& launcher = job.add(1, Role::launcher);
  launcher.parent = job.rank(0).pid;
  job.put(launcher, "poll@libc.so.6 HYD_bstrap_setup@mpiexec");
  EXPECT_EQ(gist(job.verdict()), "stalled nested-launch launch n1 medium");
}

TEST(LaunchThatDied, IsPutOnTheHostWhoseTmpdirCannotBeWritten) {
  StagedJob job{2, 0};
  job.capture.source = Source::run;
  job.capture.job = {.ended = true, .exit_status = 213};
  job.host(2).shared_memory->tmpdir.writable = false;
  EXPECT_EQ(gist(job.verdict()), "failed tmpdir-unusable launch n2 medium");
  job.capture.messages = {{.symptom = symptom::kTmpdirUnusable, .role = Role::launcher}};
  EXPECT_EQ(gist(job.verdict()), "failed tmpdir-unusable launch n2 high");
}

TEST(UnansweredConnect, AccusesAJobPastInitOnlyOnceItIsRepeated) {
  StagedJob job;
  job.finish_init("poll@libc.so.6 MPI_Allreduce");
  job.rank(2).sockets = {listener()};
  job.rank(0).sockets = {connection(SocketState::syn_sent, "192.0.2.1", "192.0.2.2")};
  EXPECT_EQ(gist(job.verdict()), "started");
  job.rank(0).sockets.push_back(connection(SocketState::syn_sent, "192.0.2.1", "192.0.2.2", 1));
  EXPECT_EQ(gist(job.verdict()), "starting");
  job.rank(0).sockets.back().retransmits = 3;
  EXPECT_EQ(gist(job.verdict()), "stalled firewall connect n[1-2] high");
}

TEST(UnansweredConnect, ThatIsTooYoungToJudgeIsShownWithTheAdviceToAttachAgain) {
  StagedJob job;
  for (const int rank : {0, 1, 2, 3}) job.rank(rank).sockets = {listener()};
  job.finish_init("poll@libc.so.6 MPI_Allreduce");
  EXPECT_THAT(wording(job.verdict()), testing::Not(HasSubstr("look again")));
  job.rank(1).sockets.push_back(connection(SocketState::syn_sent, "192.0.2.1", "192.0.2.2"));
  EXPECT_EQ(gist(job.verdict()), "stalled undetermined connect n[1-2] medium");
  EXPECT_THAT(wording(job.verdict()), HasSubstr("rank 1 on n1 has just dialled 192.0.2.2"));
  EXPECT_THAT(wording(job.verdict()), HasSubstr("look again"));
  job.rank(1).sockets.back().retransmits = 3;
  EXPECT_EQ(gist(job.verdict()), "stalled firewall connect n[1-2] high");
}

TEST(UnansweredConnect, ThatLeavesTheJobAccusesNeitherAJobThatRunsNorARankThatWaits) {
  StagedJob job;
  job.rank(0).sockets = {connection(SocketState::syn_sent, "192.0.2.1", "203.0.113.9", 4)};
  job.wait_on(job.rank(0), {.syscall = "read", .target = WaitTarget::pmi});
  job.hold_before_init("3");
  EXPECT_EQ(gist(job.verdict()), kLateRank);
  job.finish_init("poll@libc.so.6 MPI_Allreduce");
  EXPECT_EQ(gist(job.verdict()), "started");
}

TEST(UnansweredConnect, ToAnAddressThatAlsoWorksIsAFirewallOnAnyInterface) {
  StagedJob job;
  job.host(2).network->interfaces.push_back({.name = "ib0", .up = true, .addresses = {"198.51.100.2/24"}});
  job.proxy(2).sockets = {connection(SocketState::established, "192.0.2.2", "192.0.2.1")};
  job.rank(2).sockets = {listener()};
  job.rank(0).sockets = {connection(SocketState::established, "198.51.100.1", "198.51.100.2"),
                         connection(SocketState::syn_sent, "198.51.100.1", "198.51.100.2", 3)};
  EXPECT_EQ(gist(job.verdict()), "stalled firewall connect n[1-2] high");
}

TEST(UnansweredConnect, BlamesTheEndThatAllBlockedLinksShare) {
  StagedJob job{3, 1};
  job.rank(2).sockets = {listener()};
  job.rank(0).sockets = {connection(SocketState::syn_sent, "192.0.2.1", "192.0.2.3", 3)};
  job.rank(1).sockets = {connection(SocketState::syn_sent, "192.0.2.2", "192.0.2.3", 3)};
  EXPECT_EQ(gist(job.verdict()), "stalled firewall connect n3 high");
}

TEST(UnansweredConnect, ToAnotherInterfaceThanTheOneThatWorksIsNoFirewall) {
  StagedJob job;
  job.rank(2).sockets = {listener()};
  job.host(2).network->interfaces.push_back({.name = "br7", .up = true, .addresses = {"198.51.100.2/24"}});
  job.proxy(2).sockets = {connection(SocketState::established, "192.0.2.2", "192.0.2.1")};
  job.rank(0).sockets = {connection(SocketState::syn_sent, "198.51.100.1", "198.51.100.2", 3)};
  EXPECT_EQ(gist(job.verdict()), "stalled wrong-interface connect n[1-2] high");
  EXPECT_THAT(wording(job.verdict()), HasSubstr("UCX_NET_DEVICES=eth0"));
}

TEST(UnansweredConnect, OfARanksOwnCodeIsNotMpis) {
  StagedJob job;
  job.put("3", "connect@libc.so.6 check_licence@app");
  job.rank(3).sockets = {connection(SocketState::syn_sent, "192.0.2.2", "203.0.113.9", 4)};
  EXPECT_EQ(gist(job.verdict()), "stalled rank-not-in-init before-init n2 high");
}

TEST(StuckTransfer, OfLargeSegmentsToAHostThatAnswersIsAnMtuMismatch) {
  StagedJob job;
  Socket stuck = connection(SocketState::established, "192.0.2.1", "192.0.2.2", 4);
  stuck.send_queue = 6000;
  stuck.mss = 8948;
  job.proxy(1).sockets = {stuck};
  EXPECT_EQ(gist(job.verdict()), "stalled mtu-mismatch barrier n[1-2] high");
}

TEST(SharedAddress, ExplainsACollectiveWithNoConnectionButNotAReceive) {
  StagedJob job;
  for (const int host : {1, 2})
    job.host(host).network->interfaces.push_back({.name = "br7", .up = true, .addresses = {"198.51.100.1/24"}});
  for (const int rank : {0, 1, 2, 3})
    job.rank(rank).sockets = {{.state = SocketState::listen, .local = {"0.0.0.0", 1}}};
  job.finish_init("poll@libc.so.6 MPI_Allreduce");
  EXPECT_EQ(gist(job.verdict()), "stalled wrong-interface connect n[1-2] high");
  EXPECT_THAT(notes(job.verdict()), IsEmpty());
  job.set("0-3", "OMPI_MCA_btl_tcp_if_include", "eth0");
  EXPECT_EQ(gist(job.verdict()), "stalled undetermined connect n[1-2] medium");
  job.finish_init("poll@libc.so.6 MPI_Recv");
  EXPECT_EQ(gist(job.verdict()), "started");
}

}  // namespace
}  // namespace wireup
