#include "agent/launchers.h"

#include "base/text.h"

namespace wireup {
namespace {

struct ProgramRow {
  std::string_view names;
  KnownProgram program;
};

constexpr auto kPrograms = std::to_array<ProgramRow>({
    {"mpiexec.hydra* mpiexec.mpich* mpirun.mpich*", {Part::launcher, LauncherKind::hydra}},
    {"hydra_pmi_proxy*", {Part::proxy, LauncherKind::hydra}},
    {"hydra_bstrap_pr* pmi_proxy", {Part::proxy, LauncherKind::intel_hydra}},
    {"orterun* mpirun.openmpi mpiexec.openmpi", {Part::launcher, LauncherKind::orte}},
    {"orted", {Part::proxy, LauncherKind::orte}},
    {"prterun prte ompi-prterun ompi-prte", {Part::launcher, LauncherKind::prrte}},
    {"prted ompi-prted", {Part::proxy, LauncherKind::prrte}},
    {"srun", {Part::launcher, LauncherKind::srun}},
    {"slurmstepd", {Part::step_daemon, LauncherKind::srun}},
    {"mpirun_rsh", {Part::launcher, LauncherKind::mpirun_rsh}},
    {"mpispawn", {Part::proxy, LauncherKind::mpirun_rsh}},
    {"palsd", {Part::proxy, LauncherKind::pals}},
    {"flux-broker*", {Part::launcher, LauncherKind::flux}},
    {"flux-shell", {Part::proxy, LauncherKind::flux}},
    {"mpiexec mpirun aprun", {Part::launcher, LauncherKind::unknown}},
    {"ssh rsh rsh-* qrsh blaunch pbs_tmrsh", {Part::remote_shell}},
});

// Each field lists variables, of which the first that is set counts.
struct VariablesRow {
  LauncherKind server;
  std::string_view rank;
  std::string_view world_size;
  std::string_view local_size;
  std::string_view world_name;
};

constexpr auto kVariables = std::to_array<VariablesRow>({
    {LauncherKind::hydra, "PMI_RANK PMI_ID", "PMI_SIZE", "MPI_LOCALNRANKS", ""},
    {LauncherKind::intel_hydra, "PMI_RANK PMI_ID", "PMI_SIZE", "MPI_LOCALNRANKS", ""},
    {LauncherKind::orte, "OMPI_COMM_WORLD_RANK PMIX_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
     "PMIX_NAMESPACE OMPI_MCA_ess_base_jobid"},
    {LauncherKind::prrte, "PMIX_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "PMIX_NAMESPACE"},
    {LauncherKind::srun, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS SLURM_NTASKS", "", ""},
    {LauncherKind::mpirun_rsh, "MV2_COMM_WORLD_RANK MVP_COMM_WORLD_RANK PMI_ID",
     "MV2_COMM_WORLD_SIZE MVP_COMM_WORLD_SIZE MPISPAWN_GLOBAL_NPROCS",
     "MV2_COMM_WORLD_LOCAL_SIZE MVP_COMM_WORLD_LOCAL_SIZE", "MPISPAWN_MPIRUN_ID"},
    {LauncherKind::pals, "PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_SIZE", "PALS_APID"},
    {LauncherKind::flux, "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "", "FLUX_JOB_ID"},
    {LauncherKind::unknown, "PMIX_RANK PMI_RANK PMI_ID", "OMPI_COMM_WORLD_SIZE PMI_SIZE", "", "PMIX_NAMESPACE"},
});

std::string_view first_set(const proc::Environment& environment, std::string_view names) {
  for (const std::string_view name : words(names)) {
    if (const auto value = environment.find(name)) return *value;
  }
  return {};
}

std::optional<std::int32_t> rank_count(std::string_view text) {
  const auto number = parse_number<std::int32_t>(text);
  return number && *number >= 0 && *number < kMaxRanks ? number : std::nullopt;
}

}  // namespace

KnownProgram recognise_program(std::string_view name) {
  for (const ProgramRow& row : kPrograms) {
    if (matches_any(name, row.names)) return row.program;
  }
  return {};
}

bool is_launcher_script(std::string_view name) { return matches_any(name, "mpirun* mpiexec*"); }

std::optional<RankIdentity> identify_rank(LauncherKind server, const proc::Environment& environment) {
  // Where palsd stays root's, it is not among the processes that we see.
  if (server == LauncherKind::unknown && environment.find("PALS_RANKID")) server = LauncherKind::pals;
  const auto found = std::ranges::find(kVariables, server, &VariablesRow::server);
  const VariablesRow& row = found != kVariables.end() ? *found : kVariables.back();
  const auto rank = rank_count(first_set(environment, row.rank));
  if (!rank) return std::nullopt;
  RankIdentity identity{.rank = Rank{*rank},
                        .world_name = std::string{first_set(environment, row.world_name)},
                        .world_size = rank_count(first_set(environment, row.world_size)),
                        .local_size = rank_count(first_set(environment, row.local_size))};
  if (server == LauncherKind::srun) {
    identity.step = fmt::format("{}.{}", environment.get("SLURM_JOB_ID"), environment.get("SLURM_STEP_ID"));
    identity.world_name = "step " + identity.step;
    if (const auto tasks = environment.find("SLURM_GTIDS")) identity.local_size = words(*tasks, ",").size();
  }
  // The port reads "NAMESPACE.RANK:TAG".
  const std::string_view parent = split_once(environment.get("OMPI_PARENT_PORT"), ":").first;
  identity.parent_world = parent.substr(0, parent.rfind('.'));
  // Open MPI 5 still gives a number there, whose low half is what follows the '@' in the namespace.
  const auto job = parse_number<std::uint32_t>(identity.parent_world);
  if (const auto at = identity.world_name.rfind('@'); job && at != std::string::npos) {
    identity.parent_world = fmt::format("{}@{}", identity.world_name.substr(0, at), *job & 0xffffU);
  }
  return identity;
}

std::string step_of_daemon(const std::vector<std::string>& command) {
  const std::string title = join(command, " ");
  const auto inside = words(split_once(split_once(title, "[").second, "]").first);
  if (inside.empty()) return "";
  const std::string_view number = split_once(split_once(inside.front(), ".").second, "+").first;
  return parse_number<std::uint32_t>(number) ? std::string{inside.front()} : "";
}

}  // namespace wireup
