#include "attach/completion.h"

#include <fmt/core.h>

#include "base/text.h"
#include "runtimes/torch_frames.h"

namespace wireup {
namespace {

const Process* first_launcher(const Capture& capture) {
  const Process* first = nullptr;
  for (const Process& process : capture.processes) {
    if (process.role == Role::launcher && (first == nullptr || process.started < first->started)) first = &process;
  }
  return first;
}

void name_mpi(Capture& capture) {
  std::map<std::pair<MpiFamily, std::string_view>, std::size_t> uses;
  for (const Process& process : capture.processes) {
    const Program& program = capture.program_of(process);
    if (process.role == Role::rank && program.mpi_family != MpiFamily::unknown)
      ++uses[{program.mpi_family, program.mpi_version}];
  }
  Job& job = capture.job;
  if (!uses.empty()) {
    std::tie(job.mpi_family, job.mpi_version) =
        std::ranges::max_element(uses, {}, [](const auto& use) { return use.second; })->first;
  } else if (job.launcher == LauncherKind::orte || job.launcher == LauncherKind::prrte) {
    job.mpi_family = MpiFamily::open_mpi;
  } else if (job.launcher == LauncherKind::intel_hydra) {
    job.mpi_family = MpiFamily::intel_mpi;
  }
}

// A job with an MPI step beside a PyTorch one stays an MPI job.
void name_pytorch(Capture& capture) {
  const auto has_torch = [](const Program& program) { return program.torch_version.has_value(); };
  const auto is_agent = [&](const Process& process) { return is_torchrun(capture, process); };
  const auto program = std::ranges::find_if(capture.programs.rows, has_torch);
  bool is_pytorch = std::ranges::any_of(capture.processes, is_agent);
  if (program == capture.programs.rows.end() && !is_pytorch) return;
  std::vector<std::vector<const Process*>> worlds(capture.worlds.rows.size());
  for (const Process& process : capture.processes) {
    if (process.role == Role::rank && process.world) worlds[process.world->index].push_back(&process);
  }
  bool has_mpi_world = false;
  for (std::size_t i = 0; i < worlds.size(); ++i) {
    const auto has_mpi = [&](const Process* rank) {
      return rank->state().init != InitState::not_called && capture.program_of(*rank).mpi_loaded == true;
    };
    const bool is_of_workers = meet_through_pytorch(capture, worlds[i]);
    is_pytorch = is_pytorch || is_of_workers;
    has_mpi_world = has_mpi_world || (!is_of_workers && std::ranges::any_of(worlds[i], has_mpi));
    if (worlds[i].empty()) capture.worlds.rows[i].size = 0;  // All its tasks have become torchruns or wrappers.
  }
  if (!is_pytorch || has_mpi_world) return;
  capture.job.mpi_family = MpiFamily::pytorch;
  capture.job.mpi_version = program != capture.programs.rows.end() ? *program->torch_version : "";
}

// Whether torchruns on other hosts may have been missed. Without a scheduler, only a known store address leads to them.
bool may_lack_agents(const Capture& capture) {
  bool has_agent_without_store = false;
  std::int64_t unseen = 0;
  for (const World& world : capture.worlds.rows) unseen += world.size.value_or(0);
  for (const Process& process : capture.processes) {
    if (process.role == Role::rank) --unseen;
    if (process.role != Role::launcher) continue;
    if (!is_torchrun(capture, process)) return false;
    has_agent_without_store = has_agent_without_store || !capture.launch_of(process).rendezvous->store;
  }
  return capture.job.scheduler.empty() && has_agent_without_store && unseen > 0;
}

void number_by_elimination(Capture& capture) {
  std::map<WorldId, std::vector<Process*>> unnumbered;
  for (Process& process : capture.processes) {
    if (process.role == Role::rank && process.world && !process.rank) unnumbered[*process.world].push_back(&process);
  }
  for (const auto& [world, processes] : unnumbered) {
    if (processes.size() != 1) continue;
    std::vector<Rank> numbered;
    for (const Process& process : capture.processes) {
      if (process.role == Role::rank && process.world == world && process.rank) numbered.push_back(*process.rank);
    }
    const RankSet left = RankSet::below(capture.worlds[world].size.value_or(0)) - RankSet::of(std::move(numbered));
    if (left.size() != 1) continue;
    processes.front()->rank = left.front();
    processes.front()->rank_inferred = true;
  }
}

bool no_rank_has_mpi(const Capture& capture) {
  const auto is_rank = [](const Process& process) { return process.role == Role::rank && process.state().is_alive(); };
  const auto may_have_mpi = [&](const Process& process) {
    return is_rank(process) && capture.program_of(process).mpi_loaded != false;
  };
  return std::ranges::any_of(capture.processes, is_rank) && std::ranges::none_of(capture.processes, may_have_mpi);
}

// The report merges gaps with the same text, so the host's name is taken out of the message.
Gap silence_of(const Host& host) {
  std::vector<std::string> reasons;
  for (const Route& route : host.routes) {
    std::string message = route.message;
    if (const auto at = message.find(host.name); at != std::string::npos) message.replace(at, host.name.size(), "HOST");
    reasons.push_back(fmt::format("{}: {}", route.via, message));
  }
  if (reasons.empty()) reasons.emplace_back("no route that --via allows was tried in time");
  return {GapKind::host_unreachable, host.name,
          fmt::format("no agent answered ({}); --via and --rsh choose another route", join(reasons, "; "))};
}

}  // namespace

Seconds launch_time(const Capture& capture) {
  const Process* launcher = first_launcher(capture);
  Seconds first = capture.last_sample_time().value_or(unix_time());
  for (const Process& process : capture.processes) first = std::min(first, process.started.value_or(first));
  return launcher != nullptr ? launcher->started.value_or(first) : first;
}

void complete_capture(Capture& capture) {
  if (const Process* launcher = first_launcher(capture)) {
    if (!capture.program_of(*launcher).command.empty()) capture.job.command = capture.program_of(*launcher).command;
    auto& worlds = capture.worlds.rows;
    if (worlds.size() == 1 && !worlds.front().size) worlds.front().size = capture.launch_of(*launcher).job_size;
  } else if (capture.job.launcher != LauncherKind::flux &&  // A Flux job has no launcher.
             std::ranges::count(capture.processes, Role::proxy, &Process::role) > 0) {
    capture.gaps.push_back({GapKind::launcher_not_found, "",
                            "the job's launcher was not found; it has ended, or runs on a host that was not reached"});
  }
  for (World& world : capture.worlds.rows) {
    const auto step = std::ranges::find(capture.job.steps, world.name.substr(world.name.find(' ') + 1), &Step::id);
    if (!world.size && step != capture.job.steps.end()) world.size = step->tasks;
  }
  name_mpi(capture);
  name_pytorch(capture);
  if (may_lack_agents(capture)) {
    capture.gaps.push_back(
        {GapKind::scheduler_silent, "",
         "this torchrun does not say where the others of its job run, so their workers are not seen"});
  }
  if (capture.job.mpi_family != MpiFamily::pytorch && no_rank_has_mpi(capture)) {
    capture.gaps.push_back(
        {GapKind::unknown_runtime, "",
         "no rank has loaded an MPI library or PyTorch so far; if the ranks meet in another way, their "
         "start-up cannot be seen"});
  }
  number_by_elimination(capture);
  for (const Host& host : capture.hosts) {
    if (host.answered != true) capture.gaps.push_back(silence_of(host));
  }
}

}  // namespace wireup
