#include "probes/host.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include "base/child_process.h"
#include "base/text.h"
#include "probes/cgroups.h"
#include "probes/cpu.h"
#include "probes/hca.h"
#include "probes/links.h"
#include "probes/mounts.h"
#include "probes/output.h"
#include "probes/paths.h"
#include "probes/shared_memory.h"
#include "support/eventually.h"
#include "support/scratch_directory.h"

namespace wireup {
namespace {

using test::ScratchDirectory;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::Pair;

const Pid kSelf{::getpid()};

// A shell that runs `script` and then sleeps.
ChildProcess sleeper(const std::string& script) {
  ChildProcess child = *ChildProcess::start({.arguments = {"sh", "-c", script + "; exec sleep 100"}});
  EXPECT_TRUE(test::eventually([&] { return proc::read_stat(child.pid())->name == "sleep"; }));
  return child;
}

std::vector<Hca> hcas_of(const std::vector<std::string>& adapters) {
  const ScratchDirectory root;
  for (const std::string& adapter : adapters) {
    Command command{.arguments = {WIREUP_TESTS_SOURCE_DIR "/probes/add-hca", root.path("sys/class")}};
    for (const auto word : words(adapter)) command.arguments.emplace_back(word);
    EXPECT_EQ(run_command(command, Deadline::after(60))->status, 0);
  }
  return probe_hcas({.root = root.path()});
}

TEST(HcaProbe, ReadsAnInfiniBandAdapterAndOneWhosePortIsDown) {
  const auto hcas = hcas_of({"infiniband", "infiniband down"});
  ASSERT_EQ(hcas.size(), 2);
  EXPECT_EQ(hcas[0].model + " " + hcas[0].firmware + " " + hcas[0].driver, "MT4123 20.31.1014 mlx5_core");
  EXPECT_EQ(hcas[0].numa_node, 0);
  const HcaPort& active = hcas[0].ports.at(0);
  EXPECT_EQ(active.state + " " + active.link_layer, "ACTIVE InfiniBand");
  EXPECT_EQ(active.lid, 26);
  EXPECT_EQ(active.subnet_manager_lid, 1);
  EXPECT_EQ(active.gids.size(), 1);
  EXPECT_EQ(hcas[1].ports.at(0).state + " " + hcas[1].ports.at(0).physical_state, "DOWN Polling");
  EXPECT_THAT(hcas[1].device_files, ElementsAre("/dev/infiniband/uverbs1"));
}

TEST(HcaProbe, ReadsTheGidsOfRoceAndTheDeviceOfOmniPath) {
  const auto hcas = hcas_of({"omni-path", "roce active 10.1.2.3"});
  ASSERT_EQ(hcas.size(), 2);
  EXPECT_THAT(hcas[0].model, testing::HasSubstr("Omni-Path"));
  EXPECT_THAT(hcas[0].device_files, Contains("/dev/hfi1_0"));
  const auto& gids = hcas[1].ports.at(0).gids;
  ASSERT_EQ(gids.size(), 4);
  EXPECT_EQ(gids[3].gid + " " + gids[3].type + " " + gids[3].interface,
            "0000:0000:0000:0000:0000:ffff:0a01:0203 RoCE v2 ens1");
}

TEST(CpuModel, OnArmIsNamedOrElseGivenByItsNumbers) {
  EXPECT_EQ(arm_model("processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd4f\n"), "aarch64 Neoverse V2");
  EXPECT_EQ(arm_model("CPU implementer\t: 0x46\nCPU part\t: 0xd4f\n"), "aarch64 implementer 0x46 part 0xd4f");
  EXPECT_EQ(arm_model("processor\t: 0\nvendor_id\t: GenuineIntel\n"), "");
}

TEST(CpuQuota, IsTheTightestOnTheWayUpInEitherVersionOfCgroups) {
  const ScratchDirectory mount;
  mount.write("job/cpu.max", "150000 100000\n");
  mount.write("job/step/cpu.max", "max 100000\n");
  mount.write("cpu,cpuacct/job/cpu.cfs_quota_us", "50000\n");
  mount.write("cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  mount.write("cpu,cpuacct/free/cpu.cfs_quota_us", "-1\n");
  mount.write("cpu,cpuacct/free/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(read_cpu_quota("0::/job/step\n", mount.path()), 1.5);
  EXPECT_EQ(read_cpu_quota("3:cpuset:/job\n2:cpu,cpuacct:/job\n", mount.path()), 0.5);
  EXPECT_EQ(read_cpu_quota("2:cpu,cpuacct:/free\n", mount.path()), std::nullopt);
}

TEST(OomKills, AreThoseOfTheInnermostGroupWithALimit) {
  const ScratchDirectory mount;
  mount.write("job/memory.max", "1000\n");
  mount.write("job/memory.events", "max 9\noom 4\noom_kill 3\noom_group_kill 0\n");
  mount.write("job/step/memory.max", "1000\n");
  mount.write("job/step/memory.events", "max 9\noom 2\noom_kill 1\noom_group_kill 0\n");
  mount.write("job/step/task/memory.max", "max\n");
  mount.write("job/step/task/memory.events", "max 0\noom 0\noom_kill 0\n");
  EXPECT_EQ(read_oom_kills("0::/job/step/task\n", mount.path()), 1U);
  EXPECT_EQ(read_oom_kills("0::/\n", mount.path()), std::nullopt);
}

TEST(NetworkMounts, AreFoundByTheLongestWholePrefix) {
  constexpr std::string_view kTable =
      "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
      "2 1 0:4 / /home rw shared:1 - autofs auto.home rw\n"
      "3 2 0:5 / /home rw - nfs4 filer:/home rw\n"
      "4 3 0:6 / /home/local rw - tmpfs none rw\n"
      "5 1 0:7 / /my\\040data rw - lustre mds:/fs rw\n";
  const auto mounts_of = [&](const std::string& path) {
    const auto mounts = network_mounts_of(kTable, {path, path});
    return mounts.size() == 1 ? mounts.front().type + " " + mounts.front().path : std::to_string(mounts.size());
  };
  EXPECT_EQ(mounts_of("/home/ada/a.out"), "nfs4 /home");
  EXPECT_EQ(mounts_of("/my data"), "lustre /my data");
  for (const char* path : {"/home/local/x", "/homer", "/", "", "10.0.0.1:80"}) EXPECT_EQ(mounts_of(path), "0") << path;
}

TEST(MemoryHeadroom, IsTheLeastOnTheWayUpAndCountsCachedFilesAsFree) {
  const ScratchDirectory mount;
  mount.write("job/memory.max", "1000\n");
  mount.write("job/memory.current", "990\n");
  mount.write("job/memory.stat", "anon 900\nfile 90\nshmem 40\ninactive_file 20\nactive_file 30\n");
  mount.write("job/step/memory.max", "1000\n");
  mount.write("job/step/memory.current", "5\n");
  mount.write("memory/memory.limit_in_bytes", "9223372036854771712\n");
  mount.write("memory/job/memory.limit_in_bytes", "1000\n");
  mount.write("memory/job/memory.usage_in_bytes", "1010\n");
  mount.write("memory/job/memory.stat", "inactive_file 500\ntotal_inactive_file 4\n");
  EXPECT_EQ(read_memory_headroom("0::/job/step\n", mount.path()), 60U);
  EXPECT_EQ(read_memory_headroom("4:memory:/job\n", mount.path()), 0U);
  EXPECT_EQ(read_memory_headroom("4:memory:/\n0::/\n", mount.path()), std::nullopt);
}

TEST(HostProbe, TakesLimitsAndTmpdirFromTheViewpoint) {
  const ChildProcess rank = sleeper("ulimit -n 77; export TMPDIR=/no/such/directory");
  Host host;
  std::vector<Gap> gaps;
  probe_host({.viewpoint = rank.pid(), .names = {"127.0.0.1"}}, Deadline::after(60), host, gaps);
  EXPECT_THAT(gaps, IsEmpty());
  EXPECT_THAT(host.limits, Contains(Pair("open files", 77)));
  EXPECT_EQ(host.shared_memory->tmpdir.path, "/no/such/directory");
  EXPECT_EQ(host.shared_memory->tmpdir.writable, false);
  EXPECT_EQ(host.shared_memory->dev_shm.writable, true);
  EXPECT_EQ(host.cpu->hardware_threads, ::sysconf(_SC_NPROCESSORS_ONLN));
  EXPECT_THAT(host.network->interfaces, Contains(Field(&Interface::addresses, Contains("127.0.0.1/8"))));
  EXPECT_THAT(host.network->lookups, ElementsAre(Field(&NameLookup::name, host.identity->hostname),
                                                 Field(&NameLookup::addresses, ElementsAre("127.0.0.1"))));
}

TEST(SegmentProbe, SaysWhoSharesASegmentAndWhichAreStale) {
  const ScratchDirectory root;
  root.write("dev/shm/used", "12");
  root.write("dev/shm/left", "123");
  const auto mapping = [](std::string_view lines) {
    return std::make_shared<proc::Mappings>(proc::parse_mappings(lines));
  };
  const std::string shared = "1000-3000 rw-s 00000000 00:19 7 /dev/shm/used\n";
  const ProbeScope scope{
      .processes = {{Pid{10}, mapping(shared + "4000-5000 rw-s 00000000 00:01 9 /SYSV0000 (deleted)\n")},
                    {Pid{11}, mapping(shared + "4000-5000 rw-s 00000000 00:05 3 /dev/infiniband/uverbs0")}}};
  const auto segments = probe_segments({.pid = kSelf, .root = root.path()}, scope).segments;
  ASSERT_GE(segments.size(), 3);
  EXPECT_THAT(segments[0],
              AllOf(Field(&Segment::size, 8192), Field(&Segment::mapped_by, ElementsAre(Pid{10}, Pid{11}))));
  EXPECT_EQ(segments[1].path, "SysV id 9");
  EXPECT_THAT(segments, Contains(AllOf(Field(&Segment::path, "/dev/shm/left"), Field(&Segment::stale, true))));
  EXPECT_THAT(segments, Contains(Field(&Segment::path, "/dev/shm/used")).Times(1));
}

TEST(PathProbe, AProgramMustBeExecutableAndALibraryOnlyReadable) {
  const ScratchDirectory scratch;
  scratch.write("data", "");
  scratch.write("libmpi.so.12", "");
  const auto problem = [](const std::string& path) { return probe_paths({path}, Deadline::after(60)).at(0).problem; };
  EXPECT_EQ(problem("/bin/sh") + problem(scratch.path()) + problem(scratch.path("libmpi.so.12")), "");
  EXPECT_EQ(problem(scratch.path("data")), "Permission denied");
  EXPECT_EQ(problem(scratch.path("a.out")), "No such file or directory");
}

TEST(OutputTail, IsTheEndOfAFileOnceThoughBothStreamsGoThere) {
  const ScratchDirectory scratch;
  const ChildProcess job = sleeper(fmt::format("exec >{} 2>&1; seq 100000", scratch.path("out")));
  const auto [lines, gaps] = read_output_tail(job.pid(), Deadline::after(60));
  ASSERT_EQ(lines.size(), 500);
  EXPECT_THAT(gaps, testing::ElementsAre(testing::Field(&Gap::kind, GapKind::truncated)));
  EXPECT_EQ(lines.front().text, "99501");
  EXPECT_EQ(lines.back().text, "100000");
}

TEST(OutputTail, TakesNothingFromAPipe) {
  ChildProcess job = sleeper("echo unread");
  EXPECT_THAT(read_output_tail(job.pid(), Deadline::after(60)).lines, IsEmpty());
  std::string output;
  read_available(job.output(), output);
  EXPECT_EQ(output, "unread\n");
}

std::vector<std::string> called_by_first(const std::vector<LinkPeer>& peers) {
  std::vector<std::string> addresses;
  for (const LinkTarget& target : choose_targets(peers, peers.front().offer)) addresses.push_back(target.address);
  return addresses;
}

TEST(LinkTargets, AreTheNearestInTheListHoweverLongItIs) {
  std::vector<LinkPeer> peers;
  for (int i = 1; i <= 200; ++i) {
    peers.push_back({.addresses = {fmt::format("10.0.0.{}/24", i)}, .offer = {.token = std::to_string(i)}});
  }
  EXPECT_THAT(called_by_first(peers), AllOf(testing::SizeIs(8), Contains("10.0.0.5"), Contains("10.0.0.197")));
  peers.resize(2);
  EXPECT_THAT(called_by_first(peers), ElementsAre("10.0.0.2"));
}

TEST(LinkTargets, AreInSharedSubnetsIfThereAreAnyAndNeverTheCallersOwn) {
  const LinkPeer caller{.addresses = {"10.0.0.1/24", "10.1.0.1/24", "172.17.0.1/16"}, .offer = {.token = "caller"}};
  const LinkPeer near{.addresses = {"192.0.2.2/24", "10.0.0.2/24", "10.1.0.2/24", "172.17.0.1/16", "fd00::2/64"}};
  const LinkPeer routed{.addresses = {"172.17.0.1/16", "10.9.0.2/24", "192.0.2.2/24"}};
  EXPECT_THAT(called_by_first({caller, near}), ElementsAre("10.0.0.2", "10.1.0.2"));
  EXPECT_THAT(called_by_first({caller, routed}), ElementsAre("10.9.0.2"));
}

TEST(LinkTrial, PassesOnlyWithTheListenersOwnToken) {
  auto listener = *LinkListener::start();
  const LinkOffer offer = listener->offer();
  const LinkOffer other{.port = offer.port, .token = std::string(offer.token.size(), '-')};
  const auto outcome = [](const LinkOffer& tried) {
    return try_links({{"peer", "127.0.0.1", tried}}, 20).at(0).outcome;
  };
  EXPECT_EQ(outcome(offer), LinkOutcome::passed);
  EXPECT_EQ(outcome(other), LinkOutcome::wrong_peer);
}

}  // namespace
}  // namespace wireup
