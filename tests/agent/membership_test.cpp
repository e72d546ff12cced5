// Which processes are a job's, and what part each plays, on hosts that are made up of process trees alone.
#include <gmock/gmock.h>

#include "agent/roles.h"
#include "base/text.h"
#include "discovery/selection.h"

namespace wireup {
namespace {

using testing::ElementsAre;

class MadeUpHost {
 public:
  // The program's name is the command's first word. "hidden" stands for an environment that cannot be read.
  MadeUpHost& run(int pid, int parent, std::string_view command, std::string variables = "") {
    const auto parts = words(command);
    const std::string name{split_once(parts.front(), ":").first};
    LocalProcess process{.pid = Pid{pid},
                         .stat = {.name = name, .state = 'S', .parent = Pid{parent}, .thread_count = 1},
                         .command = {parts.begin(), parts.end()},
                         .known = recognise_program(name)};
    std::ranges::replace(variables, ' ', '\0');
    if (variables != "hidden") process.environment.emplace(std::move(variables));
    processes_.push_back(std::make_shared<const LocalProcess>(std::move(process)));
    return *this;
  }

  // "PID PART [RANK]" for each member. The program named "app" has an MPI library.
  std::vector<std::string> members(const Selector& selector) const {
    std::vector<JobProcess> found = assign_roles(select_processes(ProcessTable{processes_}, {}, selector, "here", {}));
    std::vector<JobProcess*> pointers;
    std::vector<bool> has_mpi;
    for (JobProcess& member : found) {
      pointers.push_back(&member);
      has_mpi.push_back(member.process->stat.name == "app" && member.process->environment);
    }
    choose_ranks(pointers, has_mpi);
    std::ranges::sort(found, {}, [](const JobProcess& member) { return member.process->pid; });
    std::vector<std::string> lines;
    lines.reserve(found.size());
    for (const JobProcess& member : found) {
      lines.push_back(fmt::format("{} {}{}", member.process->pid,
                                  member.role != Role::other ? name_of(member.role) : name_of(member.relation),
                                  member.identity ? fmt::format(" {}", member.identity->rank) : ""));
    }
    return lines;
  }

 private:
  std::vector<LocalProcessPtr> processes_;
};

const Selector kByCallback{.endpoints = {{"login.example", 4001}}};
const Selector kBySlurmJob{.marks = {{{{"SLURM_JOB_ID", "7"}}}}, .steps = {"7.0"}};

TEST(Membership, SrunsTasksAreRanksEvenWhereTheirStepDaemonIsHidden) {
  MadeUpHost host;
  host.run(10, 9, "sh", "SLURM_JOB_ID=7 SLURM_TASK_PID=10 SLURM_PROCID=0")
      .run(20, 19, "sh", "SLURM_JOB_ID=7 SLURM_TASK_PID=20 SLURM_STEP_ID=0 SLURM_PROCID=3");
  EXPECT_THAT(host.members(kBySlurmJob), ElementsAre("10 script", "20 rank 3"));
}

TEST(Membership, TheRankIsTheOutermostProcessWithAnMpiLibrary) {
  MadeUpHost host;
  host.run(10, 1, "hydra_pmi_proxy --control-port login:4001")
      .run(11, 10, "sh wrapper", "PMI_RANK=4")
      .run(12, 11, "app", "PMI_RANK=4")
      .run(13, 12, "app", "PMI_RANK=4")
      .run(14, 10, "sh wrapper", "PMI_RANK=5")
      .run(15, 14, "sleep 9", "PMI_RANK=5")
      .run(16, 10, "app", "hidden");
  EXPECT_THAT(host.members(kByCallback),
              ElementsAre("10 proxy", "11 wrapper 4", "12 rank 4", "13 child 4", "14 rank 5", "15 child 5", "16 rank"));
}

TEST(Membership, AnotherLaunchersProxyIsLeftOutAndALoginShellIsNot) {
  MadeUpHost host;
  host.run(10, 1, "hydra_pmi_proxy --control-port login:4002")
      .run(11, 10, "app", "PMI_RANK=0")
      .run(20, 1, "bash -c hydra_pmi_proxy --control-port login:4001")
      .run(21, 20, "sleep 9");
  EXPECT_THAT(host.members(kByCallback), ElementsAre("20 login-shell", "21 child"));
}

TEST(Membership, RanksAreNumberedByTheirNearestServerAndOurOwnStepIsLeftOut) {
  MadeUpHost host;
  host.run(10, 1, "slurmstepd: [7.batch]", "hidden")
      .run(11, 10, "sh script", "SLURM_JOB_ID=7 SLURM_PROCID=0")
      .run(12, 11, "mpiexec.hydra app", "SLURM_JOB_ID=7 SLURM_PROCID=0")
      .run(13, 12, "srun hydra_pmi_proxy --control-port here:1", "SLURM_JOB_ID=7")
      .run(14, 13, "srun hydra_pmi_proxy --control-port here:1", "SLURM_JOB_ID=7")
      .run(20, 1, "slurmstepd: [7.0]", "hidden")
      .run(21, 20, "hydra_pmi_proxy --control-port here:1", "SLURM_JOB_ID=7 SLURM_PROCID=0")
      .run(22, 21, "app", "SLURM_JOB_ID=7 SLURM_PROCID=0 PMI_RANK=3")
      .run(30, 1, "slurmstepd: [7.1]", "hidden")
      .run(31, 30, "wireup-trace serve-agent", "SLURM_JOB_ID=7 SLURM_PROCID=0")
      .run(40, 1, "slurmstepd: [8.0]", "hidden")
      .run(41, 40, "app", "SLURM_JOB_ID=8 SLURM_PROCID=0");
  EXPECT_THAT(host.members(kBySlurmJob),
              ElementsAre("11 script", "12 launcher", "13 step-client", "21 proxy", "22 rank 3"));
}

TEST(Membership, AnMpiProgramThatNoLauncherStartedIsARank) {
  MadeUpHost host;
  host.run(11, 1, "sh script", "SLURM_JOB_ID=7")
      .run(12, 11, "app", "SLURM_JOB_ID=7")
      .run(13, 12, "app", "SLURM_JOB_ID=7");
  EXPECT_THAT(host.members(kBySlurmJob), ElementsAre("11 script", "12 rank 0", "13 child"));
}

TEST(Membership, ALaunchersPidCountsOnlyOnItsHostAndOnlyWhileItIsALauncher) {
  MadeUpHost host;
  host.run(10, 1, "orterun app").run(11, 10, "app", "PMIX_RANK=0").run(20, 1, "vim notes");
  EXPECT_THAT(host.members({.launchers = {{"here", Pid{10}}}}), ElementsAre("10 launcher", "11 rank 0"));
  EXPECT_THAT(host.members({.launchers = {{"there", Pid{10}}, {"here", Pid{20}}}}), ElementsAre());
}

TEST(Membership, ANamedScriptBringsInItsOwnFamilyAndNotTheStepThatItRunsIn) {
  MadeUpHost host;
  host.run(10, 1, "slurmstepd: [7.0]")
      .run(11, 10, "bash")
      .run(12, 11, "orterun app")
      .run(13, 12, "app", "PMIX_RANK=0")
      .run(20, 11, "sh job.sh")
      .run(21, 20, "orterun app");
  EXPECT_THAT(host.members({.launchers = {{"here", Pid{20}, true}}}), ElementsAre("20 script", "21 launcher"));
}

TEST(Membership, AProgramWhoseNameHoldsOurAgentsCommandIsStillTheJobs) {
  MadeUpHost host;
  host.run(10, 1, "mpiexec.hydra ./observe-agents /data/serve-agent/in");
  EXPECT_THAT(host.members({.launchers = {{"here", Pid{10}}}}), ElementsAre("10 launcher"));
}

}  // namespace
}  // namespace wireup
