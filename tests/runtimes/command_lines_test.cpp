#include "runtimes/command_lines.h"

#include <gmock/gmock.h>

#include "base/text.h"

namespace wireup {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> line(std::string_view text) {
  const auto parts = words(text);
  return {parts.begin(), parts.end()};
}

LauncherArguments arguments_of(std::string_view text) {
  return read_launcher_arguments(line(text),
                                 [](std::string_view word) { return matches_any(word, "*/* ssh python3"); });
}

TEST(CommandLines, ReadsEachProxysCallback) {
  EXPECT_THAT(callbacks_in(line("hydra_pmi_proxy --control-port login:4001 --pgid 0")),
              ElementsAre(Endpoint{"login", 4001}));
  EXPECT_THAT(callbacks_in(line("hydra_bstrap_proxy --upstream-host a.b --upstream-port 7")),
              ElementsAre(Endpoint{"a.b", 7}));
  const std::vector<std::string> shell{"bash", "-c",
                                       R"(prted --prtemca prte_hnp_uri "p@0.0;tcp://127.0.0.1,10.0.0.9:51:8,24")"};
  EXPECT_THAT(callbacks_in(shell), ElementsAre(Endpoint{"10.0.0.9", 51}, Endpoint{"127.0.0.1", 51}));
  EXPECT_THAT(callbacks_in(line("hydra_pmi_proxy --control-port login:99999")), IsEmpty());
}

TEST(CommandLines, FindsTheHostBehindSshsOptions) {
  EXPECT_EQ(remote_shell_target(line("ssh -x -o BatchMode=yes -qp 22 -oFoo=p me@node7 proxy")), "node7");
  EXPECT_EQ(remote_shell_target(line("ssh $(reboot) proxy")), std::nullopt);
}

TEST(CommandLines, ReadsHostsThatHydraHasCutUpAndStopsAtTheProgram) {
  const auto found = arguments_of("mpiexec -launcher ssh -n 4 -hosts node1 2 node2 2 python3 run.py -n 99 : -n 1 ./b");
  EXPECT_THAT(found.hosts, ElementsAre("node1", "node2"));
  EXPECT_EQ(found.job_size, 5);
  EXPECT_EQ(arguments_of("mpirun --mca plm_rsh_agent ssh --hostfile=list ./a -f other").host_file, "list");
  EXPECT_THAT(arguments_of("mpirun -H a:2,b,a ./a").hosts, ElementsAre("a", "b"));
}

TEST(CommandLines, ReadsAHostFileAsPeopleSaveIt) {
  EXPECT_THAT(hosts_in_file("\xef\xbb\xbf"
                            "a:4\r\n\r\n  # spare\r\nme@b slots=2 # fast\r\na\r\n-oProxyCommand=x\nc"),
              ElementsAre("a", "b", "c"));
}

TEST(CommandLines, TakesANameWithAndWithoutItsDomainForOneHost) {
  EXPECT_TRUE(same_host_name("n1.cluster", "n1"));
  EXPECT_FALSE(same_host_name("n1", "n10"));
  EXPECT_FALSE(same_host_name("10.0.0", "10.0.0.1"));
}

}  // namespace
}  // namespace wireup
