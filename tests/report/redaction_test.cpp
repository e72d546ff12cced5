#include "report/redaction.h"

#include <gmock/gmock.h>

#include <sstream>

#include "model/addresses.h"
#include "model/secret_values.h"

namespace wireup {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Capture known_job() {
  Capture capture{.job = {.user = "ada", .mpi_version = "4.1.2.1"}};
  capture.hosts = {{.name = "gpu-01.hpc.uni.xy"}, {.name = "gpu-02"}, {.name = "main"}};
  capture.programs.add({.name = "solver", .executable = "/home/ada/My Thesis/solver", .directory = "/home/ada/runs"});
  capture.waits.add({.path = "/scratch/wing.dat"});
  return capture;
}

std::string redacted(const std::string& line) {
  Capture capture = known_job();
  capture.output = {{.text = line}};
  return Redactor{}.redact(capture).output.front().text;
}

TEST(Redaction, FindsNamesInsideOtherText) {
  EXPECT_EQ(redacted("prterun-gpu-01-41@1 kvs_7_0_gpu-02 xgpu-02y GPU-02"),
            "prterun-host1-41@1 kvs_7_0_host2 xhost2y host2");
  EXPECT_EQ(redacted("ada@gpu-01.hpc.uni.xy: adapter remains"), "user1@host1.domain1: adapter remains");
  EXPECT_EQ(redacted("on gpu-[01-02] and gpu-[2:1-2]@0(2)"), "on host[1-2] and host[1-2]@0(2)");
}

TEST(Redaction, FindsNamesThatOnlyTheTextHas) {
  EXPECT_EQ(redacted("gpu-77, nfs.hpc.uni.xy, gate.example.edu"), "host4, host5.domain1, host6.domain2");
  EXPECT_EQ(redacted("[zeta:04182] bob@zulu /home/eve"), "[host4:04182] user2@host5 /home/user3");
  EXPECT_EQ(redacted("[proxy:0:1@zeta] [btl_tcp.c:625]"), "[proxy:0:1@host4] [btl_tcp.c:625]");
}

TEST(Redaction, FindsNamesByThePhraseOrOptionBeforeThem) {
  EXPECT_EQ(redacted("Permanently added 'ip-10-2-3-4' (RSA)"), "Permanently added 'host3' (RSA)");
  EXPECT_EQ(redacted("Hello from processor zeta, by ssh -l zoe"), "Hello from processor host4, by ssh -l user2");
  EXPECT_EQ(redacted("rank0.10.9.8.2"), "rank0.240.0.0.2");
  Capture capture{.job = {.command = {"srun", "-w", "alpha,beta", "--uid=zoe", "a.out", "--mesh=cases/wing/a.msh"}},
                  .hosts = {{.name = "001"}}};
  capture = Redactor{}.redact(capture);
  EXPECT_THAT(capture.job.command, ElementsAre("srun", "-w", "host1,host2", "--uid=user1", testing::_,
                                               testing::MatchesRegex("--mesh=path[0-9]/path[0-9]/path[0-9].msh")));
  EXPECT_EQ(capture.hosts.front().name, "host3");
}

TEST(Redaction, ReplacesPathsPartByPart) {
  EXPECT_EQ(redacted("no /home/ada/My Thesis/solver."), "no /home/user1/path2/solver.");
  EXPECT_EQ(redacted("wing.dat, runs/a, I/O and/or ../b"), "path1.dat, path3/path4, I/O and/or ../path5");
  EXPECT_EQ(redacted("-L/opt/x/lib/libmpi.so.12:/usr/bin/env"), "-L/opt/path4/lib/libmpi.so.12:/usr/bin/env");
  EXPECT_EQ(redacted("/dev/shm/vader_segment.gpu-02.1 /dev/shm/mine"), "/dev/shm/vader_segment.host2.1 /dev/shm/path4");
}

TEST(Redaction, KeepsWhatAnAddressMeans) {
  EXPECT_EQ(redacted("127.0.1.1 0.0.0.0 [::1]:80 255.255.0.0"), "127.0.1.1 0.0.0.0 [::1]:80 255.255.0.0");
  EXPECT_EQ(redacted("tcp://10.77.0.1,192.168.3.9:80 10.77.0.1/24"), "tcp://240.0.0.1,241.0.0.9:80 240.0.0.1/24");
  EXPECT_EQ(redacted("10.77.0.1 0000:0000:0000:0000:0000:ffff:0a4d:0001"),
            "240.0.0.1 0000:0000:0000:0000:0000:ffff:f000:0001");
  EXPECT_EQ(redacted("fe80::a:b%eth0 2001:db8::7."), "fe80::10b%eth0 fd00::107.");
  EXPECT_EQ(redacted("0002:c903:00a1:b2c3 0x0002c90300a1b2c3 aa:bb:cc:00:11:22"),
            "0000:0000:0000:0001 0x0000000000000001 00:00:00:00:00:02");
  EXPECT_EQ(redacted("12:30:45 std::abs libx.so.1.2.3.4"), "12:30:45 std::abs libx.so.1.2.3.4");
}

TEST(Redaction, KeepsSubnetsOfEveryLength) {
  StandIns stand_ins;
  const std::vector<std::string> addresses{"10.77.3.1", "10.77.2.200", "10.77.130.1", "10.12.3.1", "172.17.0.1"};
  for (int bits = 8; bits <= 32; ++bits) {
    const auto subnet = [&](const std::string& address) { return subnet_of(address + "/" + std::to_string(bits)); };
    for (const std::string& left : addresses) {
      for (const std::string& right : addresses) {
        EXPECT_EQ(subnet(stand_ins.text(left)) == subnet(stand_ins.text(right)), subnet(left) == subnet(right));
      }
    }
  }
}

TEST(Redaction, HidesTheAddressInAHostId) {
  Capture capture{
      .hosts = {{.identity = Identity{.host_id = "4d0a0200"}}, {.identity = Identity{.host_id = "007f0101"}}}};
  capture.timeline.push_back({.value = Value{.kind = ValueKind::host_id, .text = "4d0a0200 (10.77.0.2)"}});
  capture = Redactor{}.redact(capture);
  EXPECT_EQ(capture.hosts[0].identity->host_id, "00f00200");
  EXPECT_EQ(capture.hosts[1].identity->host_id, "007f0101");
  EXPECT_EQ(capture.timeline[0].value->text, "00f00200 (240.0.0.2)");
}

TEST(Redaction, LeavesFunctionsAndVersionsAlone) {
  Capture capture = known_job();
  capture.stacks.add({{.function = "main", .module = "solver", .file = "/home/ada/runs/solver.c"}});
  capture = Redactor{}.redact(capture);
  EXPECT_EQ(capture.job.mpi_version, "4.1.2.1");
  EXPECT_EQ(capture.stacks.rows[0][0],
            (Frame{.function = "main", .module = "solver", .file = "/home/user1/path2/solver.c"}));
}

TEST(Redaction, NeverGivesARealNameAsAStandIn) {
  const Capture capture =
      Redactor{}.redact({.job = {.user = "user1"}, .hosts = {{.name = "host2"}, {.name = "alpha"}}});
  EXPECT_EQ(capture.job.user, "user-x1");
  EXPECT_EQ(capture.hosts[0].name, "host-x2");
}

TEST(Redaction, KeepsItsStandInsAndListsThem) {
  Redactor redactor;
  EXPECT_EQ(redactor.redact({.hosts = {{.name = "zeta"}}}).hosts[0].name, "host1");
  EXPECT_EQ(redactor.redact({.hosts = {{.name = "zeta"}, {.name = "alpha"}}}).hosts[0].name, "host1");
  std::ostringstream map;
  redactor.write_map(map);
  EXPECT_EQ(map.str(), "host1\tzeta\nhost2\talpha\n");
}

TEST(Redaction, TakesSecretsOutOfACaptureFromAnySource) {
  Capture capture = known_job();
  EXPECT_FALSE(with_secrets_removed(capture));
  capture.job.command = {"mpirun", "-x", "A=b"};
  capture.programs.rows[0].environment = {{"A", "b"}, {"PATH", "/bin"}};
  capture.timeline.push_back({.value = Value{.text = "heap"}});
  capture = with_secrets_removed(capture).value();
  EXPECT_THAT(capture.job.command.back(), HasSubstr("hidden"));
  EXPECT_THAT(capture.programs.rows[0].environment, ElementsAre(testing::Key("PATH")));
  EXPECT_EQ(capture.timeline[0].value->text, "");
}

TEST(Redaction, ReplacesServersUrlPathsAndWhatFollowsAHome) {
  const Capture capture = Redactor{}.redact({.output = {{"mount filer7:/export/genome: filer7 not responding"},
                                                        {"nas:/vol/cohort and PATH /usr/bin:/bin"},
                                                        {"GET https://store:8443/bucket/scan.h5 or s3://clinic/x"},
                                                        {"open ~ada/thesis/wing.dat"},
                                                        {"see https://www.open-mpi.org/faq/"}}});
  const std::string text = join(
      std::vector{capture.output[0].text, capture.output[1].text, capture.output[2].text, capture.output[3].text}, " ");
  for (const char* name :
       {"filer", "genome", "nas", "cohort", "store", "bucket", "scan", "clinic", "ada", "thesis", "wing"})
    EXPECT_THAT(text, testing::Not(testing::HasSubstr(name)));
  EXPECT_THAT(text, testing::AllOf(testing::HasSubstr(" /usr/bin:/bin"), testing::HasSubstr(":8443/path"),
                                   testing::HasSubstr("~user1/")));
  EXPECT_EQ(capture.output[4].text, "see https://www.open-mpi.org/faq/");
}

}  // namespace
}  // namespace wireup
