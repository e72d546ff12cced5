#include "runtimes/launchers.h"

#include "base/text.h"
#include "runtimes/runtime.h"

namespace wireup {
namespace {

const runtimes::RankVariables& variables_of(LauncherKind server) {
  for (const runtimes::Runtime& runtime : runtimes::all()) {
    const auto found = std::ranges::find(runtime.variables, server, &runtimes::RankVariables::server);
    if (found != runtime.variables.end()) return *found;
  }
  return runtimes::all().front().variables.front();
}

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
  return runtimes::look_up(&runtimes::Runtime::programs, name).value_or(KnownProgram{});
}

bool is_launcher_script(std::string_view name) { return matches_any(name, "mpirun* mpiexec*"); }

std::optional<RankIdentity> identify_rank(LauncherKind server, const proc::Environment& environment) {
  // palsd may run as root, and is then not among the processes that we see.
  if (server == LauncherKind::unknown && environment.find("PALS_RANKID")) server = LauncherKind::pals;
  const runtimes::RankVariables& row = variables_of(server);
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
  // OMPI_PARENT_PORT has the form "NAMESPACE.RANK:TAG".
  const std::string_view parent = split_once(environment.get("OMPI_PARENT_PORT"), ":").first;
  identity.parent_world = parent.substr(0, parent.rfind('.'));
  // Open MPI 5 gives a job number instead of the namespace. Its low 16 bits are what follows the '@' in the namespace.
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
