#include "attach/ticket_facts.h"

#include <gmock/gmock.h>

namespace wireup {
namespace {

TEST(LaunchLines, AreTheDirectivesModulesAndLaunchCommands) {
  EXPECT_THAT(
      launch_lines_in("#!/bin/bash\n#SBATCH -N 2  # two\n# srun ./old\nmodule load openmpi/4.1\ncd run\n"
                      "time /usr/bin/srun -n 4 \\\n    ./app in.dat >out\necho done\n"),
      testing::ElementsAre("#SBATCH -N 2", "module load openmpi/4.1", "time /usr/bin/srun -n 4 ./app in.dat >out"));
}

TEST(LaunchLines, HoldNoSecretThatAnyLineOfTheScriptNames) {
  const std::vector<std::string> lines =
      launch_lines_in("export API_TOKEN='t0ps3cretvalue'\nmpiexec ./app t0ps3cretvalue --password hunter2hunter2\n");
  ASSERT_EQ(lines.size(), 1);
  EXPECT_EQ(lines[0], "mpiexec ./app <hidden> --password <hidden>");
}

TEST(LaunchLines, StayFewAndKeepTheLaunchBehindALongPreamble) {
  std::string script;
  for (int i = 0; i < 500; ++i) script += "module load m\n";
  for (int i = 0; i < 500; ++i) script += "srun ./app\n";
  const std::vector<std::string> lines = launch_lines_in(script);
  EXPECT_EQ(lines.size(), 41);
  EXPECT_THAT(lines, testing::Contains("srun ./app"));
  EXPECT_EQ(lines.back(), "...");
}

}  // namespace
}  // namespace wireup
