// Hosts where the daemon came up and the program could not be started.
#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/launch.h"
#include "diagnosis/hazards.h"
#include "diagnosis/rules/rules.h"

namespace wireup::rules {
namespace {

// False for an MPMD job, in which a host need not have the programs of the other hosts.
bool runs_one_program(const Capture& capture) {
  return std::ranges::none_of(capture.job.command, [](const std::string& word) {
    return matches_any(word, ": --multi-prog -configfile --app");
  });
}

bool is_executable_of_a_rank(const Capture& capture, const std::string& path) {
  return std::ranges::count(capture.programs.rows, path, &Program::executable) > 0;
}

std::optional<Hazard> by_missing_file(const Analysis& job, const HostView& host) {
  if (host.facts == nullptr || job.capture().job.exit_status) return std::nullopt;
  const auto check =
      std::ranges::find_if(host.facts->paths, [](const PathCheck& each) { return !each.problem.empty(); });
  if (check == host.facts->paths.end()) return std::nullopt;
  // Only the executable is certainly needed.
  // Most launchers fall back to another directory, and a library may be found elsewhere.
  const bool is_needed = is_executable_of_a_rank(job.capture(), check->path) && runs_one_program(job.capture());
  auto tie = by_lost_ranks(job, host, Phase::exec, is_needed ? Confidence::high : Confidence::medium);
  if (!tie) return std::nullopt;
  tie->evidence = fact::others_use_path(host.name);

  return Hazard{check->problem == kNoAnswer ? Cause::blocked_io : Cause::exec_failed,
                &host,
                fact::path_unusable(check->path, check->problem),
                {},
                tie};
}

std::optional<Hazard> by_exit_status(const Analysis& job, const HostView& host) {
  const auto never_ran = [&](const Process* rank) {
    const bool has_status =
        rank->exit && (rank->exit->code == kCommandNotFound || rank->exit->code == kCommandNotRunnable);
    return has_status && !job.position_of(*rank).in_start_up && job.phase_of(*rank) != Phase::running;
  };
  // All the host's ranks must have failed so. If only one has, a script's own error is more likely than a missing file.
  if (host.ranks.empty() || !std::ranges::all_of(host.ranks, never_ran)) return std::nullopt;
  const Process& first = *host.ranks.front();
  return Hazard{Cause::exec_failed,
                &host,
                fact::program_not_loadable(),
                {},
                Tie{.phase = Phase::exec,
                    .evidence = fact::exited_as_loader(name_process(job, first), *first.exit->code),

                    .fatal = !job.something_waits()}};
}

}  // namespace

void programs(const Analysis& job, Claims& found) {
  Hazards hazards;
  for (const HostView& host : job.hosts()) {
    auto hazard = by_missing_file(job, host);
    if (!hazard) hazard = by_exit_status(job, host);
    if (hazard) hazards.push_back(std::move(*hazard));
  }
  propose(job, hazards, found);
}

}  // namespace wireup::rules
