#include "report/host_comparison.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "model/host_list.h"

namespace wireup {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// Healthy hosts, each with the addresses, ids and free space of its own.
Capture cluster_of(int count) {
  Capture capture;
  for (int i = 1; i <= count; ++i) {
    const std::string name = fmt::format("n{}", i);
    const std::string address = fmt::format("10.0.{}.{}", i / 256, i % 256);
    const HcaPort port{.number = 1, .state = "ACTIVE", .link_layer = "InfiniBand", .lid = i, .gids = {{.gid = name}}};
    capture.hosts.push_back(
        {.name = name,
         .identity = Identity{.hostname = name, .host_id = name, .boot_id = name, .kernel = "6.1"},
         .network = Network{.interfaces = {{.name = "eth0", .up = true, .mtu = 1500, .addresses = {address + "/16"}},
                                           {.name = "veth" + name, .up = true, .addresses = {"fe80::1/64"}}},
                            .lookups = {{.name = name, .addresses = {address}}}},
         .shared_memory = SharedMemory{.dev_shm = {.size = 1 << 30, .free = (1 << 29) + i * 4096, .writable = true}},
         .hcas = std::vector<Hca>{{.name = "mlx5_0", .guid = name, .ports = {port}}},
         .cpu = Cpu{.allowed = fmt::format("{}-{}", i, i + 3)},
         .limits = {{"open files", 1024}, {"processes", 100000 + i}}});
  }
  return capture;
}

void add_process(Capture& capture, const std::string& host, Role role, const Program& program = {}) {
  capture.processes.push_back({.host = host, .role = role, .program = capture.programs.add(program)});
}

std::vector<std::string> differences_in(const Capture& capture) {
  std::vector<std::string> lines;
  for (const TopicComparison& topic : compare_hosts(capture).topics) {
    for (const HostDifference& difference : topic.differences) {
      lines.push_back(difference.name);
      for (const auto& [value, hosts] : difference.variants)
        lines.back() += " | " + fold_host_list(hosts) + " " + value;
    }
  }
  return lines;
}

TEST(HostComparison, WhatAlwaysDiffersIsNoDifference) { EXPECT_THAT(differences_in(cluster_of(3)), IsEmpty()); }

TEST(HostComparison, PutsTheMinorityFirstAmongThousands) {
  Capture capture = cluster_of(8192);
  capture.hosts[4999].network->interfaces[0].mtu = 9000;
  EXPECT_THAT(differences_in(capture), ElementsAre("MTU of eth0 | n5000 9000 | n[1-4999,5001-8192] 1500"));
}

TEST(HostComparison, AMissingAdapterIsADifferenceButAFailedProbeIsNot) {
  Capture capture = cluster_of(4);
  capture.hosts[1].hcas->clear();
  capture.hosts[2].hcas.reset();
  EXPECT_THAT(differences_in(capture), ElementsAre("adapters | n2 none | n[1,4] mlx5_0"));
}

TEST(HostComparison, ShowsAFullFileSystemAndANameThatLeadsToLoopback) {
  Capture capture = cluster_of(3);
  capture.hosts[0].network->lookups[0].addresses = {"127.0.1.1"};
  capture.hosts[2].shared_memory->dev_shm.free = 0;
  EXPECT_THAT(differences_in(capture),
              ElementsAre("look-up of own name | n1 a loopback address | n[2-3] a network address",
                          "/dev/shm | n3 full | n[1-2] usable"));
}

TEST(HostComparison, ComparesTheRanksLibrariesAndSettings) {
  Capture capture = cluster_of(2);
  add_process(
      capture, "n1", Role::rank,
      {.libraries = {{"/a/libmpi.so.12.1", "0123456789"}}, .environment = {{"PATH", "/bin"}, {"UCX_TLS", "rc"}}});
  add_process(capture, "n2", Role::rank,
              {.libraries = {{"/a/libmpi.so.12.6", "abcdef0123"}}, .environment = {{"PATH", "/bin"}}});
  EXPECT_THAT(differences_in(capture),
              ElementsAre("libmpi | n1 /a/libmpi.so.12.1 (01234567) | n2 /a/libmpi.so.12.6 (abcdef01)",
                          "UCX_TLS | n1 rc | n2 unset"));
}

TEST(HostComparison, LeavesOutAHostThatOnlyLaunches) {
  Capture capture = cluster_of(3);
  capture.hosts[0].identity->kernel = "5.14";
  add_process(capture, "n1", Role::launcher);
  EXPECT_THAT(compare_hosts(capture).hosts, ElementsAre("n2", "n3"));
  add_process(capture, "n1", Role::rank);
  EXPECT_THAT(differences_in(capture), ElementsAre("kernel | n1 5.14 | n[2-3] 6.1"));
}

TEST(HostComparison, SaysThatHostsAgreeOnlyInWhatWasCollected) {
  Capture capture;
  capture.hosts = {{.name = "n1", .identity = Identity{.kernel = "6.1"}}, {.name = "n2"}};
  EXPECT_EQ(describe_coverage(capture, compare_hosts(capture)), "nothing was collected from n2");
  capture.hosts.push_back({.name = "n3", .identity = Identity{.kernel = "6.1", .os = "Debian"}});
  EXPECT_EQ(describe_coverage(capture, compare_hosts(capture)),
            "no difference in 1 fact collected from each of n[1,3]; 1 fact collected from only some hosts; nothing was "
            "collected from n2");
}

}  // namespace
}  // namespace wireup
