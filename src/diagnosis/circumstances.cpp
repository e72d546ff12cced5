#include "diagnosis/circumstances.h"

#include "base/text.h"
#include "model/addresses.h"
#include "model/host_list.h"
#include "runtimes/command_lines.h"

namespace wireup {
namespace {

bool has_only_ipv6(const HostView& host) {
  if (host.facts == nullptr || !host.facts->network) return false;
  return std::ranges::none_of(host.facts->network->interfaces, [](const Interface& interface) {
    return std::ranges::any_of(interface.addresses, [](const std::string& address) {
      return !contains(address, ":") && !is_loopback(address);
    });
  });
}

// One job may have ranks in several languages, and the advice is about the culprit's code.
bool is_about_python(const Analysis& job, const Claim& lead) {
  const Capture& capture = job.capture();
  const auto runs_python = [&](const Process& process) {
    return process.role == Role::rank &&
           (!capture.python_stack_of(process).empty() || capture.program_of(process).name.starts_with("python"));
  };
  if (lead.world && lead.world->index < job.worlds().size() && !lead.ranks.empty()) {
    const Process* culprit = job.worlds()[lead.world->index].find(lead.ranks.front());
    if (culprit != nullptr && culprit->program) return runs_python(*culprit);
  }
  return std::ranges::any_of(capture.processes, runs_python) ||
         std::ranges::count(capture.messages, "Python", &Message::speaker) > 0;
}

bool is_under_slurm(const Capture& capture) {
  return capture.job.scheduler == "Slurm" || capture.job.launcher == LauncherKind::srun || !capture.job.steps.empty() ||
         std::ranges::count(capture.messages, speaker::kSlurm, &Message::speaker) > 0;
}

// Nobody can leave out the host on which the launch is typed. Only a scheduler has others in place of all the rest.
bool can_avoid(const Analysis& job, const std::vector<std::string>& blamed, bool is_scheduled) {
  constexpr std::size_t kMostHosts = 16;
  if (blamed.empty() || blamed.size() > kMostHosts) return false;
  const auto only_launches = [&](const HostView& host) {
    return host.ranks.empty() && host.proxies.empty() &&
           std::ranges::count(host.processes, Role::launcher, &Process::role) > 0;
  };
  const auto is_needed = [&](const std::string& name) {
    const HostView* host = job.host(name);
    return !is_host_name(name) || is_numeric_address(name) || names_own_host(name) ||
           (host != nullptr && only_launches(*host));
  };
  const auto is_spare = [&](const HostView& host) {
    return !only_launches(host) && std::ranges::count(blamed, host.name) == 0;
  };
  return std::ranges::none_of(blamed, is_needed) && (is_scheduled || std::ranges::any_of(job.hosts(), is_spare));
}

}  // namespace

Circumstances circumstances_of(const Analysis& job, const Conclusion& conclusion) {
  const Capture& capture = job.capture();
  const LauncherKind launcher = capture.job.launcher;
  // Before any rank runs, only the launcher tells which options Open MPI takes.
  const char* const by_launcher = launcher == LauncherKind::orte ? "4" : launcher == LauncherKind::prrte ? "5" : "";
  const Claim none;
  const Claim* blaming = conclusion.leading_claim(capture.source);
  const Claim& lead = blaming != nullptr ? *blaming : none;
  const bool has_slurm = is_under_slurm(capture);
  // A log names the host that is called back, and does not show that the launcher needs it.
  const bool may_blame_launcher = !job.was_watched() && lead.phase == Phase::proxy_callback;
  const auto has_trials = [](const Host& host) { return host.network && !host.network->links.empty(); };
  return {.mpi_family = capture.job.mpi_family,
          .mpi_version = capture.job.mpi_version.empty() ? by_launcher : capture.job.mpi_version,
          .source = capture.source,
          .launcher_lacks_ipv4 = launcher == LauncherKind::hydra && std::ranges::any_of(job.hosts(), has_only_ipv6),
          .is_python = is_about_python(job, lead),
          .is_under_slurm = has_slurm,
          .has_ended = capture.job.ended || capture.job.exit_status,
          .has_gaps = !capture.gaps.empty(),
          .has_tried_links = std::ranges::any_of(capture.hosts, has_trials),
          .can_avoid_hosts =
              !may_blame_launcher && can_avoid(job, lead.hosts, has_slurm || !capture.job.scheduler.empty())};
}

}  // namespace wireup
