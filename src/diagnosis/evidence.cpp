#include "diagnosis/evidence.h"

#include <set>

#include "base/text.h"
#include "diagnosis/facts/output.h"
#include "diagnosis/facts/pytorch.h"
#include "diagnosis/host_checks.h"
#include "model/host_list.h"
#include "model/thread_stacks.h"
#include "runtimes/torch_frames.h"

namespace wireup {
namespace {

constexpr std::size_t kCulpritsShown = 3;

Fact short_name(const Analysis& job, const Process& process) {
  if (process.role == Role::rank) return fact::rank(process.rank);
  if (process.role != Role::other) return fact::daemon(process.role);
  return fact::program(job.capture().program_of(process).name);
}

void add_work(const Analysis& job, const Process& process, Claim& claim) {
  constexpr float kBusy = 0.1F;  // seconds; less may be the cost of polling
  if (process.states.size() < 2 || !process.states.front().is_alive() || job.phase_of(process) != Phase::before_init)
    return;
  const float used = process.state().cpu_time - process.states.front().cpu_time;
  if (used >= kBusy) claim.evidence.emplace_back(fact::uses_cpu(used));
}

// Notes a full working directory: a program that cannot write often retries for ever, or dies without a message.
void add_full_disk(const Analysis& job, const Process& process, Claim& claim) {
  const Host* host = job.host(process.host)->facts;
  if (host == nullptr || !host->working_directory || !is_full(*host->working_directory)) return;
  claim.evidence.emplace_back(fact::working_directory_full(process.host, host->working_directory->path));
}

// Adds the system calls that `attach --follow` saw, which show what a polling process is waiting for.
void add_calls(const Analysis& job, const Process& process, Claim& claim) {
  constexpr std::size_t kCallsShown = 4;
  std::vector<CallCount> calls = process.calls;
  std::ranges::stable_partition(calls, [](const CallCount& call) { return !call.path.empty() && call.count > 1; });
  Facts shown;
  for (const CallCount& call : std::span{calls}.first(std::min(calls.size(), kCallsShown)))
    shown.push_back(fact::system_calls(call.count, call.syscall, call.path, call.error));
  if (shown.empty()) return;
  claim.evidence.emplace_back(fact::made_calls(short_name(job, process), shown));
  if (const CallCount& poll = calls.front(); poll.count > 1 && !poll.path.empty() && !poll.error.empty())
    claim.help.push_back(fact::find_polled_file(poll.path, process.host));
}

}  // namespace

fact::Command command_of(const Analysis& job, const Process& process) {
  const Program& program = job.capture().program_of(process);
  return {program.command.empty() && !program.name.empty() ? std::vector{program.name} : program.command};
}

std::optional<WorldId> world_to_name(const Analysis& job, std::optional<WorldId> world) {
  return job.worlds().size() > 1 ? world : std::nullopt;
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

Fact name_process(const Analysis& job, const Process& process) {
  const Program& program = job.capture().program_of(process);
  if (process.role == Role::other) return fact::program_at(program.name, process.pid, process.host);
  if (process.role == Role::rank) {
    return fact::rank_at(process.rank, world_to_name(job, process.world), process.rank ? std::nullopt : process.pid,
                         process.host);
  }
  if (is_torchrun(job.capture(), process)) return fact::agents_at({process.host});
  // The kernel cuts a name at 15 characters, and hides the executable of another user's process.
  return fact::daemon_at(process.role, program.executable.empty() ? program.name : base_name(program.executable),
                         process.host);
}

Fact name_ranks(const Analysis& job, const WorldView& world, const RankSet& ranks) {
  return fact::ranks_at(ranks, world_to_name(job, world.id), hosts_of(processes_of(world, ranks)));
}

Fact stack_of_thread(const Analysis& job, const Process& process, std::size_t thread) {
  fact::CallStack stack{.wait = wait_of(job.capture(), {&process, thread}), .run = process.state().run};
  if (thread >= process.threads.size()) return fact::stack(std::move(stack));
  const ThreadStacks latest = latest_stacks(process.threads[thread]);
  stack.frames = latest.native_in(job.capture());
  stack.python_frames = latest.python_in(job.capture());
  for (std::size_t i = 0; i < process.threads[thread].stacks.size(); ++i) {
    const ThreadStacks stacks = stacks_in_sample(process.threads[thread], i);
    if (stacks) ++stack.samples;
    if (stacks && stacks == latest) ++stack.alike;
  }
  return fact::stack(std::move(stack));
}

EvidenceLine about_ranks(const RankSet& ranks, Fact fact) {
  return {fact::all_of_ranks(ranks, std::nullopt), std::move(fact), ranks};
}

EvidenceLine describe_process(const Analysis& job, const Process& process) {
  return {short_name(job, process),
          fact::place_and_stack(process.host, process.pid, process.line, stack_of_thread(job, process)),
          process.role == Role::rank ? ranks_of({&process}) : RankSet{}};
}

void add_culprits(const Analysis& job, const Processes& culprits, Claim& claim) {
  if (culprits.empty()) return;
  for (std::size_t i = 0; i < std::min(culprits.size(), kCulpritsShown); ++i) {
    claim.evidence.push_back(describe_process(job, *culprits[i]));
  }
  const Process& first = *culprits.front();
  const Program& program = job.capture().program_of(first);
  if (first.role == Role::rank && !command_of(job, first).command.empty()) {
    claim.evidence.emplace_back(fact::runs(short_name(job, first), command_of(job, first),
                                           !job.is_pytorch() && program.mpi_loaded == true,
                                           !job.is_pytorch() && program.mpi_loaded == false));
  }
  if (first.rank_inferred) claim.evidence.emplace_back(fact::number_is_inferred());
  add_work(job, first, claim);
  add_calls(job, first, claim);
  add_wait_chain(job, {&first}, claim);
  add_full_disk(job, first, claim);
}

Claim blame(const Analysis& job, const Processes& culprits, Cause cause, std::optional<Phase> phase,
            Confidence confidence, Fact summary) {
  Claim claim{.subject = culprits,
              .cause = cause,
              .phase = phase,
              .confidence = confidence,
              .world = culprits.empty() ? std::nullopt : culprits.front()->world,
              .ranks = ranks_of(culprits),
              .hosts = hosts_of(culprits),
              .summary = std::move(summary)};
  add_culprits(job, culprits, claim);
  add_waiters(job, claim);
  return claim;
}

}  // namespace wireup
