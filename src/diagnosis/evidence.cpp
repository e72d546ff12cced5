#include "diagnosis/evidence.h"

#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "model/host_list.h"

namespace wireup {
namespace {

constexpr std::size_t kCulpritsShown = 3;
constexpr std::size_t kFramesShown = 5;
constexpr std::size_t kLongestChain = 8;

std::string command_of(const Analysis& job, const Process& process) {
  const Program& program = job.capture().program_of(process);
  return program.command.empty() ? program.name : shortened(shell_join(program.command), 120);
}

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

// The named frames from the innermost one to main, which is all that a headline has room for.
std::vector<std::string> telling_frames(const Stack& stack) {
  std::vector<std::string> names;
  bool has_line = false;
  for (const Frame& frame : stack) {
    if (frame.function.starts_with("__libc_start") || frame.function == "_start") break;
    const bool is_libcs_own = frame.function.starts_with('_') && frame.module.starts_with("libc.so");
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

const Process* first_holder(const Analysis& job, const Process& process) {
  const Wait& wait = job.capture().wait_of(process);
  if (!wait.holders || wait.holders->empty() || wait.target == WaitTarget::pmi) return nullptr;
  return job.find(process.host, wait.holders->front());
}

std::string_view holder_verb(const Wait& wait) {
  switch (wait.target) {
    case WaitTarget::child: return "is the child that it waits for";
    case WaitTarget::lock: return "holds the lock";
    default: return "has the other end";
  }
}

// What the last process of a chain waits on, and what would release it.
void add_dead_end(const Analysis& job, const Process& process, Finding& finding) {
  const Wait& wait = job.capture().wait_of(process);
  const bool has_nobody = wait.holders && wait.holders->empty();
  if (wait.target == WaitTarget::fifo && has_nobody) {
    finding.evidence.push_back(fmt::format("{} is a FIFO that none of your processes on {} has open for {}", wait.path,
                                           process.host, wait.writing ? "reading" : "writing"));
    finding.help.push_back(fmt::format("start the program that {} {}, or use a regular file",
                                       wait.writing ? "reads" : "feeds", shell_quote(wait.path)));
  } else if (wait.target == WaitTarget::lock && has_nobody) {
    finding.evidence.push_back(
        fmt::format("none of your processes on {} holds the lock on {}", process.host, wait.path));
    finding.help.push_back(
        fmt::format("look for the holder of {} on other hosts, with lslocks", shell_quote(wait.path)));
  } else if (wait.fd == 0 && !wait.writing) {
    finding.evidence.emplace_back("it waits for standard input, which launchers give to rank 0 alone");
    finding.help.emplace_back("give the job its input (< FILE), or read it after MPI_Init");
  } else if (process.relation == Relation::outsider) {
    finding.help.push_back(
        fmt::format("let pid {} on {} finish, or end it", process.pid.value_or(Pid{}), process.host));
  }
}

void follow_wait(const Analysis& job, const Process& start, Finding& finding) {
  const Process* waiter = &start;
  for (std::size_t step = 0; step < kLongestChain; ++step) {
    const Process* holder = first_holder(job, *waiter);
    if (holder == nullptr || holder == &start) break;
    finding.evidence.push_back(fmt::format("pid {} ({}) {}{}, and is in {}", holder->pid.value_or(Pid{}),
                                           command_of(job, *holder), holder_verb(job.capture().wait_of(*waiter)),
                                           holder->relation == Relation::outsider ? ", is not part of the job" : "",
                                           describe_stack(job, *holder)));
    waiter = holder;
  }
  add_dead_end(job, *waiter, finding);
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

std::string describe_waiting(const Analysis& job, const WorldView& world, const RankSet& ranks,
                             std::optional<Phase> phase) {
  const auto quiet = job.time_without_progress();
  const std::string duration = quiet ? " for at least " + format_duration(*quiet) : "";
  const History history = job.history_of(world.id, ranks.front());
  if (history.pending != nullptr) return fmt::format("{} unanswered{}", history.pending->command, duration);
  const Process* example = world.find(ranks.front());
  const StackReading none;
  const StackReading& reading = example != nullptr ? job.reading_of(*example) : none;
  const std::string place = phase ? "in phase " + name_of(*phase) : "inside start-up";
  const std::string& frame =
      reading.phase == phase && !reading.phase_frame.empty() ? reading.phase_frame : reading.call_name;
  return fmt::format("{}{}{}", place, frame.empty() ? "" : " (" + frame + ")", duration);
}

std::string world_suffix(const Analysis& job, WorldId world) {
  return job.worlds().size() > 1 ? fmt::format(" of world {}", world.index) : "";
}

}  // namespace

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

std::string waiting_clause(const Analysis& job, const Processes& culprits) {
  std::size_t count = 0;
  for (const WorldView& world : job.worlds()) count += world.in_start_up.size();
  for (const Process* culprit : culprits) {
    const bool is_counted = culprit->role == Role::rank && culprit->rank && !has_ended(*culprit);
    if (is_counted && count > 0 && job.position_of(*culprit).in_start_up) --count;
  }
  if (count == 0) return "";
  return fmt::format("; {} {} for {}", count_of(count, "rank"), agree(count, "waits", "wait"),
                     culprits.size() > 1 ? "them" : "it");
}

std::string describe_stack(const Analysis& job, const Process& process) {
  const Wait& wait = job.capture().wait_of(process);
  std::vector<std::string> frames = telling_frames(job.capture().stack_of(process));
  if (frames.empty()) {
    const std::string& call = wait.syscall.empty() ? wait.kernel_function : wait.syscall;
    return call.empty() ? "state " + name_of(process.state().run) : describe_call(wait, call);
  }
  frames.front() = describe_call(wait, frames.front());
  const auto& stacks = process.threads.front().stacks;
  const auto taken = std::ranges::count_if(stacks, [](auto stack) { return stack.has_value(); });
  const auto same = std::ranges::count(stacks, latest_stack(process.threads.front()));
  return join(frames, " < ") + (taken > 1 ? fmt::format(", in {} of {} samples", same, taken) : "");
}

std::string describe_process(const Analysis& job, const Process& process) {
  std::string place = process.host;
  if (process.pid) place += fmt::format(" pid {}", *process.pid);
  if (process.line) place += fmt::format(" (line {})", *process.line);
  return fmt::format("{}: {}  {}", subject_of(job, process), trim(place), describe_stack(job, process));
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
  add_calls(job, first, finding);
  follow_wait(job, first, finding);
}

void add_waiters(const Analysis& job, Finding& finding) {
  for (const WorldView& world : job.worlds()) {
    RankSet waiting = finding.world == world.id ? world.in_start_up - finding.ranks : world.in_start_up;
    const auto add = [&](const RankSet& ranks, std::optional<Phase> phase) {
      if (ranks.empty()) return;
      finding.evidence.push_back(fmt::format("{}{}: {}", ranks.describe(), world_suffix(job, world.id),
                                             describe_waiting(job, world, ranks, phase)));
    };
    for (const Phase phase : all_of<Phase>()) {
      add(waiting & world.in(phase), phase);
      waiting = waiting - world.in(phase);
    }
    add(waiting, std::nullopt);
  }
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

const Process& end_of_wait(const Analysis& job, const Process& process) {
  const Process* end = &process;
  for (std::size_t step = 0; step < kLongestChain && first_holder(job, *end) != nullptr; ++step)
    end = first_holder(job, *end);
  return *end;
}

}  // namespace wireup
