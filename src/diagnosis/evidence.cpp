#include "diagnosis/evidence.h"

#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "diagnosis/host_checks.h"
#include "model/host_list.h"

namespace wireup {
namespace {

constexpr std::size_t kCulpritsShown = 3;
constexpr std::size_t kFramesShown = 5;

std::string subject_of(const Analysis& job, const Process& process) {
  if (process.role == Role::rank) return process.rank ? fmt::format("rank {}", *process.rank) : "a rank";
  if (process.role != Role::other) return name_of(process.role);
  const std::string& name = job.capture().program_of(process).name;
  return name.empty() ? "process" : name;
}

std::string describe_call(const Wait& wait, std::string name) {
  if (wait.target == WaitTarget::pmi) return fmt::format("{}(PMI socket)", name);
  return wait.path.empty() ? std::move(name) : fmt::format("{}(\"{}\")", name, wait.path);
}

bool is_in_libc(const Frame& frame) { return frame.module.starts_with("libc.so"); }

// libc waits in helpers of its own, which have no names without debug symbols. Since glibc 2.41 most calls do.
std::span<const Frame> from_libcs_entry(const Stack& stack) {
  const auto entry = std::ranges::find_if(stack, [](const Frame& frame) {
    return !is_in_libc(frame) ||
           (!frame.function.empty() && frame.function.find("syscall_cancel") == std::string::npos);
  });
  return {entry != stack.end() && is_in_libc(*entry) ? entry : stack.begin(), stack.end()};
}

// The named frames from the innermost one to main, which is all that a headline has room for.
std::vector<std::string> telling_frames(const Stack& stack) {
  std::vector<std::string> names;
  bool has_line = false;
  for (const Frame& frame : from_libcs_entry(stack)) {
    if (frame.function.starts_with("__libc_start") || frame.function == "_start") break;
    const bool is_libcs_own = frame.function.starts_with('_') && is_in_libc(frame);
    if ((frame.function.empty() || is_libcs_own) && !names.empty()) continue;
    std::string name = shortened(frame_name(frame), 60) + (frame.inferred ? "?" : "");
    const bool is_last = frame.function == "main";
    // The innermost line is where to look.
    if (frame.line && (is_last || !std::exchange(has_line, true)))
      name += fmt::format(" ({}:{})", base_name(frame.file), *frame.line);
    names.push_back(std::move(name));
    if (is_last) break;
  }
  if (names.size() > kFramesShown) {
    names.erase(names.begin() + kFramesShown - 2, names.end() - 2);
    names.insert(names.end() - 2, "...");
  }
  return names;
}

void add_work(const Analysis& job, const Process& process, Finding& finding) {
  constexpr float kBusy = 0.1F;  // seconds; less may be the cost of polling
  if (process.states.size() < 2 || !process.states.front().is_alive() || job.phase_of(process) != Phase::before_init)
    return;
  const float used = process.state().cpu_time - process.states.front().cpu_time;
  if (used >= kBusy)
    finding.evidence.push_back(
        fmt::format("it computes or spins: it used {} of CPU time while it was watched", format_duration(used)));
}

// A program that cannot write often tries again for ever, or dies without a word.
void add_full_disk(const Analysis& job, const Process& process, Finding& finding) {
  const Host* host = job.host(process.host)->facts;
  if (host == nullptr || !host->working_directory || fault_of(*host->working_directory) != "full") return;
  finding.evidence.push_back(fmt::format("on {}, the file system of the working directory {} is full", process.host,
                                         host->working_directory->path));
}

// What a process that polls keeps asking for, from `attach --follow`.
void add_calls(const Analysis& job, const Process& process, Finding& finding) {
  constexpr std::size_t kCallsShown = 4;
  std::vector<CallCount> calls = process.calls;
  std::ranges::stable_partition(calls, [](const CallCount& call) { return !call.path.empty() && call.count > 1; });
  std::vector<std::string> shown;
  for (const CallCount& call : std::span{calls}.first(std::min(calls.size(), kCallsShown))) {
    shown.push_back(fmt::format("{} x {}{}", call.count, describe_call({.path = call.path}, call.syscall),
                                call.error.empty() ? "" : fmt::format(" ({})", call.error)));
  }
  if (shown.empty()) return;
  finding.evidence.push_back(
      fmt::format("while it was followed, {} made {}", subject_of(job, process), join(shown, ", ")));
  if (const CallCount& poll = calls.front(); poll.count > 1 && !poll.path.empty() && !poll.error.empty()) {
    finding.help.push_back(fmt::format("it polls for {}: see why that is not there on {}", poll.path, process.host));
  }
}

}  // namespace

std::string command_of(const Analysis& job, const Process& process) {
  const Program& program = job.capture().program_of(process);
  return program.command.empty() ? program.name : shortened(shell_join(program.command), 120);
}

std::string world_suffix(const Analysis& job, WorldId world) {
  return job.worlds().size() > 1 ? fmt::format(" of world {}", world.index) : "";
}

std::vector<std::string> hosts_of(const Processes& processes) {
  std::set<std::string_view> names;
  for (const Process* process : processes) {
    if (!process->host.empty()) names.insert(process->host);
  }
  std::vector<std::string> hosts{names.begin(), names.end()};
  std::ranges::sort(hosts, host_order);
  return hosts;
}

std::vector<std::string> shared_ends(const std::set<std::set<std::string_view>>& pairs) {
  std::map<std::string_view, std::size_t> ends;
  for (const auto& pair : pairs) {
    for (const std::string_view end : pair) ++ends[end];
  }
  const bool one_is_shared = std::ranges::any_of(ends, [&](const auto& end) { return end.second == pairs.size(); });
  std::vector<std::string> hosts;
  for (const auto& [name, count] : ends) {
    if (!one_is_shared || count == pairs.size()) hosts.emplace_back(name);
  }
  std::ranges::sort(hosts, host_order);
  return hosts;
}

RankSet ranks_of(const Processes& processes) {
  std::vector<Rank> ranks;
  for (const Process* process : processes) {
    if (process->rank && process->world == processes.front()->world) ranks.push_back(*process->rank);
  }
  return RankSet::of(std::move(ranks));
}

Processes processes_of(const WorldView& world, const RankSet& ranks) {
  Processes found;
  for (const Rank rank : ranks) {
    if (const Process* process = world.find(rank)) found.push_back(process);
  }
  return found;
}

std::string name_process(const Analysis& job, const Process& process) {
  std::string name = subject_of(job, process);
  if (process.role == Role::launcher || process.role == Role::proxy) {
    // The kernel cuts a name at 15 characters, and hides the executable of another user's process.
    const Program& program = job.capture().program_of(process);
    const std::string_view own = program.executable.empty() ? program.name : base_name(program.executable);
    name = own.empty() ? "the " + name : fmt::format("the {} ({})", name, own);
  }
  if (process.role == Role::rank && process.world) name += world_suffix(job, *process.world);
  const bool needs_pid = process.role == Role::other || (process.role == Role::rank && !process.rank);
  if (needs_pid && process.pid) name += fmt::format(" (pid {})", *process.pid);
  return process.host.empty() ? name : name + " on " + process.host;
}

std::string name_ranks(const Analysis& job, const WorldView& world, const RankSet& ranks) {
  const auto hosts = hosts_of(processes_of(world, ranks));
  return ranks.describe(4) + world_suffix(job, world.id) + (hosts.empty() ? "" : " on " + fold_host_list(hosts, 40));
}

std::string_view agree(std::size_t count, std::string_view one, std::string_view many) {
  return count == 1 ? one : many;
}

std::string describe_stack(const Analysis& job, const Process& process, std::size_t thread) {
  const Wait& wait = wait_of(job.capture(), {&process, thread});
  const auto latest = thread < process.threads.size() ? latest_stack(process.threads[thread]) : std::nullopt;
  std::vector<std::string> frames = telling_frames(latest ? job.capture().stacks[*latest] : Stack{});
  if (frames.empty()) {
    const std::string& call = wait.syscall.empty() ? wait.kernel_function : wait.syscall;
    return call.empty() ? "state " + name_of(process.state().run) : describe_call(wait, call);
  }
  frames.front() = describe_call(wait, frames.front());
  const auto& stacks = process.threads[thread].stacks;
  const auto taken = std::ranges::count_if(stacks, [](auto stack) { return stack.has_value(); });
  const auto same = std::ranges::count(stacks, latest);
  return join(frames, " < ") + (taken > 1 ? fmt::format(", in {} of {} samples", same, taken) : "");
}

Evidence describe_process(const Analysis& job, const Process& process) {
  std::string place = process.host;
  if (process.pid) place += fmt::format(" pid {}", *process.pid);
  if (process.line) place += fmt::format(" (line {})", *process.line);
  return Evidence::about(subject_of(job, process), fmt::format("{}  {}", trim(place), describe_stack(job, process)),
                         process.role == Role::rank ? ranks_of({&process}) : RankSet{});
}

void add_culprits(const Analysis& job, const Processes& culprits, Finding& finding) {
  if (culprits.empty()) return;
  for (std::size_t i = 0; i < std::min(culprits.size(), kCulpritsShown); ++i) {
    finding.evidence.push_back(describe_process(job, *culprits[i]));
  }
  const Process& first = *culprits.front();
  const Program& program = job.capture().program_of(first);
  if (first.role == Role::rank && !command_of(job, first).empty()) {
    const std::string_view library = !program.mpi_loaded   ? ""
                                     : *program.mpi_loaded ? " (MPI is loaded)"
                                                           : " (no MPI library is loaded)";
    finding.evidence.push_back(fmt::format("{} runs {}{}", subject_of(job, first), command_of(job, first), library));
  }
  if (first.rank_inferred)
    finding.evidence.emplace_back("its number could not be read, and is the one that no other rank has");
  add_work(job, first, finding);
  add_calls(job, first, finding);
  add_wait_chain(job, {&first}, finding);
  add_full_disk(job, first, finding);
}

Finding blame(const Analysis& job, const Processes& culprits, Cause cause, std::optional<Phase> phase,
              Confidence confidence, std::string summary) {
  Finding finding{.cause = cause,
                  .phase = phase,
                  .confidence = confidence,
                  .world = culprits.empty() ? std::nullopt : culprits.front()->world,
                  .ranks = ranks_of(culprits),
                  .hosts = hosts_of(culprits),
                  .summary = std::move(summary)};
  add_culprits(job, culprits, finding);
  add_waiters(job, finding);
  return finding;
}

}  // namespace wireup
