// RDMA ports and the traffic over them, in a job and in a probe.
#include <fmt/core.h>

#include "diagnosis/staged_job.h"

namespace wireup {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

HcaPort infiniband(const char* state) {
  return {.number = 1, .state = state, .link_layer = "InfiniBand", .lid = state == std::string_view{"ACTIVE"} ? 7 : 0};
}

HcaPort roce(const char* ipv4_in_hex) {
  const Gid gid{.index = 3, .gid = fmt::format("0000:0000:0000:0000:0000:ffff:{}", ipv4_in_hex), .type = "RoCE v2"};
  return {.number = 1, .state = "ACTIVE", .link_layer = "Ethernet", .gids = {gid}};
}

StagedJob job_with_ports(const std::vector<HcaPort>& ports) {
  StagedJob job{static_cast<int>(ports.size())};
  for (std::size_t i = 0; i < ports.size(); ++i)
    job.capture.hosts[i].hcas = {{{.name = "mlx5_0", .ports = {ports[i]}}}};
  return job;
}

constexpr std::string_view kOpensAdapter = "ibv_open_device@libibverbs.so.1 MPI_Init";

TEST(HcaPort, WhenDownItExplainsRanksStuckOnTheAdapter) {
  StagedJob job = job_with_ports({infiniband("ACTIVE"), infiniband("DOWN")});
  job.put("2-3", kOpensAdapter);
  EXPECT_EQ(gist(job.verdict()), "stalled hca-port-down fabric-init n2 high");
  EXPECT_THAT(wording(job.verdict()), HasSubstr("port 1 of mlx5_0 is DOWN on n2"));
}

TEST(HcaPort, WithALinkAndNoLidItLacksASubnetManager) {
  StagedJob job = job_with_ports({infiniband("ACTIVE"), infiniband("INIT")});
  job.put("0-3", "rdma_get_cm_event@librdmacm.so.1 MPI_Init");
  EXPECT_EQ(gist(job.verdict()), "stalled hca-port-down connect n2 high");
  EXPECT_THAT(wording(job.verdict()), HasSubstr("subnet manager"));
}

TEST(HcaPort, IsANoteBesideALateRank) {
  StagedJob job = job_with_ports({infiniband("ACTIVE"), infiniband("DOWN")});
  job.hold_before_init("3");
  EXPECT_EQ(gist(job.verdict()), kLateRank);
  EXPECT_THAT(notes(job.verdict()), ElementsAre("hca-port-down n2"));
}

TEST(HcaPort, OneThatNoHostHasCabledOrThatTheJobLeavesOutIsNotMentioned) {
  StagedJob spare = job_with_ports({infiniband("ACTIVE"), infiniband("ACTIVE")});
  for (Host& host : spare.capture.hosts) host.hcas->push_back({.name = "mlx5_1", .ports = {infiniband("DOWN")}});
  spare.finish_init();
  EXPECT_THAT(notes(spare.verdict()), IsEmpty());

  StagedJob unused = job_with_ports({infiniband("ACTIVE"), infiniband("DOWN")});
  unused.set("0-3", "UCX_NET_DEVICES", "eth0");
  unused.finish_init();
  EXPECT_THAT(notes(unused.verdict()), IsEmpty());
}

TEST(LockedMemory, ALowLimitExplainsAQueueThatIsNotMadeOnlyWhereThereIsAnAdapter) {
  StagedJob job = job_with_ports({infiniband("ACTIVE"), infiniband("ACTIVE")});
  for (const int rank : {2, 3}) job.program(job.rank(rank)).limits["locked memory"] = 64 << 10;
  job.put("2-3", "ibv_create_cq@libibverbs.so.1 MPI_Init");
  EXPECT_EQ(gist(job.verdict()), "stalled memlock-limit fabric-init n2 high");

  for (Host& host : job.capture.hosts) host.hcas->clear();
  EXPECT_NE(job.verdict().cause, Cause::memlock_limit);
}

TEST(Roce, AnAddressOnAnotherNetworkMattersOnlyToRanksThatConnect) {
  StagedJob job = job_with_ports({roce("0a01:0001"), roce("0a02:0002"), roce("0a01:0003")});
  job.hold_before_init("3");
  EXPECT_EQ(gist(job.verdict()), kLateRank);
  EXPECT_THAT(notes(job.verdict()), ElementsAre("roce-address n2"));
  job.put("0-5", "ibv_create_ah@libibverbs.so.1 MPI_Init");
  EXPECT_EQ(gist(job.verdict()), "stalled roce-address connect n2 medium");
}

TEST(Roce, AGidIndexThatDoesNotExistIsNamed) {
  StagedJob job = job_with_ports({roce("0a01:0001"), roce("0a01:0002")});
  job.set("0-3", "UCX_IB_GID_INDEX", "5");
  job.put("0-3", kOpensAdapter);
  EXPECT_EQ(gist(job.verdict()), "stalled roce-address fabric-init n[1-2] high");
  EXPECT_THAT(wording(job.verdict()), HasSubstr("UCX_IB_GID_INDEX=5"));
}

TEST(HcaPort, ARangeInTheSettingsNamesEachOfItsDevices) {
  StagedJob job = job_with_ports({infiniband("ACTIVE"), infiniband("ACTIVE")});
  job.use_mpi("0-3", MpiFamily::mpich, "4.2", {{"/lib/libmpi.so.12", "aaaa"}, {"/lib/libucp.so.0", "bbbb"}});
  job.set("0-3", "UCX_NET_DEVICES", "mlx5_[0-1]:1");
  job.end("3", {.code = 1});
  EXPECT_EQ(job.verdict().cause, Cause::rank_exited_early);
  job.set("0-3", "UCX_NET_DEVICES", "mlx5_[1-2]:1");
  EXPECT_EQ(job.verdict().cause, Cause::provider_unusable);
}

// Each host has an adapter for each of its ports: mlx5_0, mlx5_1.
StagedJob probe_of(const std::vector<std::vector<HcaPort>>& hosts) {
  StagedJob job = StagedJob::probed(static_cast<int>(hosts.size()));
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    auto& hcas = *job.capture.hosts[i].hcas;
    for (const HcaPort& port : hosts[i]) hcas.push_back({.name = fmt::format("mlx5_{}", hcas.size()), .ports = {port}});
  }
  return job;
}

const HcaPort kDeadEthernet{.number = 1, .state = "DOWN", .link_layer = "Ethernet"};

TEST(ProbedPorts, EfaNeedsNoLid) {
  const HcaPort efa{.number = 1, .state = "ACTIVE", .link_layer = "Unknown", .lid = 0};
  EXPECT_THAT(notes(probe_of({{efa}, {efa}}).verdict()), IsEmpty());
}

TEST(ProbedPorts, AManagementPortNeitherHidesADeadFabricNorFailsASoundOne) {
  const HcaPort up = infiniband("ACTIVE");
  const HcaPort down = infiniband("DOWN");
  const HcaPort rack_1 = roce("0a01:0001");
  const HcaPort rack_2 = roce("0a02:0001");
  EXPECT_THAT(notes(probe_of({{rack_1, down}, {rack_1, down}}).verdict()), ElementsAre("hca-port-down n[1-2]"));
  EXPECT_THAT(notes(probe_of({{rack_1, up}, {rack_1, up}, {rack_2, up}}).verdict()), IsEmpty());
  EXPECT_THAT(notes(probe_of({{rack_1, up}, {rack_1, up}, {kDeadEthernet, up}}).verdict()), IsEmpty());
}

TEST(ProbedPorts, WhatAJobWouldSurviveIsANoteWithNoCause) {
  const HcaPort up = infiniband("ACTIVE");
  EXPECT_THAT(notes(probe_of({{up, up}, {up, up}, {up, infiniband("DOWN")}}).verdict()), ElementsAre("- n3"));
  EXPECT_THAT(notes(probe_of({{roce("0a01:0001")}, {roce("0a01:0002")}, {roce("0a02:0003")}}).verdict()),
              ElementsAre("- n3"));
  StagedJob with_default_limit = probe_of({{roce("0a01:0001")}});
  with_default_limit.host(1).limits["locked memory"] = 8 << 20;
  EXPECT_THAT(notes(with_default_limit.verdict()), ElementsAre("- n1"));
}

TEST(ProbedPorts, TheCallersSettingsChooseThem) {
  StagedJob job = probe_of({{roce("0a01:0001"), infiniband("DOWN")}, {kDeadEthernet, infiniband("DOWN")}});
  job.capture.job.settings = {{"UCX_NET_DEVICES", "mlx5_0:1"}};
  EXPECT_THAT(notes(job.verdict()), ElementsAre("hca-port-down n2"));
  job.capture.job.settings = {{"UCX_TLS", "tcp,sm,self"}};
  EXPECT_THAT(notes(job.verdict()), IsEmpty());
}

// Every rank spins in its first collective, with a connection begun since before the first sample.
StagedJob connecting_over_roce() {
  StagedJob job = job_with_ports({roce("0a01:0001"), roce("0a01:0002")});
  job.finish_init("ucp_worker_progress@libucp.so.0 MPI_Allreduce");
  for (const int rank : {0, 1, 2, 3}) job.rank(rank).queue_pairs = {{"mlx5_0:1", "RC", "INIT", 1, 60}};
  return job;
}

TEST(RdmaTraffic, QueuePairsThatStayUnconnectedAreAStall) {
  EXPECT_EQ(gist(connecting_over_roce().verdict()), "stalled firewall connect n[1-2] medium");
}

TEST(RdmaTraffic, NotWhileTheyChangeOrAPeerIsOutsideMpiOrThePortIsBusy) {
  StagedJob changing = connecting_over_roce();
  for (const int rank : {0, 2}) changing.rank(rank).queue_pairs.front().since = 61;
  EXPECT_EQ(changing.verdict().state, State::started);

  StagedJob computing = connecting_over_roce();
  computing.put("3", "compute@app");
  EXPECT_EQ(computing.verdict().state, State::started);

  StagedJob busy = connecting_over_roce();
  busy.host(1).port_counters = {{"mlx5_0:1", std::string{kPacketsReceived}, 9'000'000, 500'000}};
  EXPECT_EQ(busy.verdict().state, State::started);
}

TEST(RdmaTraffic, WithoutConnectionsAPortThatOnlySendsShowsIt) {
  StagedJob job = connecting_over_roce();
  for (const int rank : {0, 1, 2, 3}) job.rank(rank).queue_pairs = {{"mlx5_0:1", "UD", "RTS", 1, 60}};
  job.host(1).port_counters = {{"mlx5_0:1", std::string{kPacketsSent}, 900, 0},
                               {"mlx5_0:1", std::string{kPacketsReceived}, 800, 0}};
  EXPECT_EQ(job.verdict().state, State::started);
  job.host(1).port_counters.front().growth = 20;
  EXPECT_EQ(gist(job.verdict()), "stalled firewall connect n1 medium");
}

}  // namespace
}  // namespace wireup
