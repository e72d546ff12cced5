// Processes that cannot run: stopped by a signal, a debugger or a frozen cgroup, or stuck in the kernel.
#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/hosts.h"
#include "diagnosis/host_checks.h"
#include "diagnosis/rules/rules.h"
#include "model/thread_stacks.h"

namespace wireup::rules {
namespace {

// Whether the process stays in this state. A moment in it is normal (strace stops its tracee all the time), so the last
// two samples must agree, except for a stop by a signal.
bool stays(const Process& process, RunState state) {
  const auto& states = process.states;
  if (states.empty() || states.back().run != state) return false;
  if (states.size() == 1 || state == RunState::stopped) return true;
  const ProcessState& before = states[states.size() - 2];
  return before.run == state && before.cpu_time == states.back().cpu_time;
}

// Whether the job needs this process to run. A rank's background child may be stopped without harm.
bool is_needed(const Analysis& job, const Process& process) {
  // A stopped process outside the job gets no claim of its own.
  // It is shown at the end of the blocked rank's chain of waits.
  if (process.relation == Relation::outsider && process.state().run == RunState::stopped) return false;
  // An ssh in the background is stopped when it asks for a password. SIGCONT would not help;
  // the launch rule reports it.
  if (process.relation == Relation::remote_shell && job.capture().wait_of(process).target == WaitTarget::terminal)
    return false;
  return process.role != Role::other || !job.waits().waiters_for({&process}).empty();
}

// The phase that the held process blocks: its own if it is a rank, or else that of the ranks that it serves.
std::optional<Phase> blocked_phase(const Analysis& job, const Process& process) {
  if (job.is_starting_program(process)) return Phase::exec;
  if (process.relation == Relation::outsider) {
    const Processes waiting = job.waits().waiters_for({&process}).ranks;
    if (!waiting.empty()) return job.phase_of(*waiting.front());
  }
  if (process.role == Role::rank || process.role == Role::other) return job.phase_of(process);
  std::optional<Phase> earliest;
  for (const Process* rank : job.host(process.host)->ranks) {
    const Position position = job.position_of(*rank);
    if (position.in_start_up && position.phase && (!earliest || position.phase < earliest)) earliest = position.phase;
  }
  return earliest ? earliest : job.phase_of(process);
}

Fact name_all(const Analysis& job, const Processes& held) {
  const Process& first = *held.front();
  if (held.size() == 1) return name_process(job, first);
  if (first.role == Role::rank && first.world && first.rank)
    return name_ranks(job, job.worlds()[first.world->index], ranks_of(held));
  return fact::and_more(name_process(job, first), held.size() - 1);
}

void add_release(const Analysis& job, const Process& process, RunState state, Claim& claim) {
  if (!process.pid) return;
  if (state == RunState::stopped) {
    const bool is_roots = job.capture().program_of(process).name == "slurmstepd";
    claim.help.push_back(fact::send_continue(is_roots, *process.pid, process.host));
    if (job.capture().wait_of(process).target == WaitTarget::terminal) {
      claim.help = {fact::bring_to_foreground(), fact::detach_from_terminal()};
    } else if (process.role == Role::launcher) {
      claim.help.push_back(fact::undo_ctrl_z());
    }
  } else if (state == RunState::traced && process.tracer) {
    const Process* tracer = job.find(process.host, process.tracer);
    claim.evidence.emplace_back(
        fact::tracer(*process.tracer, tracer != nullptr ? command_of(job, *tracer) : fact::Command{}));
    claim.help.push_back(fact::quit_debugger(*process.tracer, process.host));
  } else if (state == RunState::frozen) {
    claim.help.push_back(fact::thaw(*process.pid, process.host));
  }
}

const auto& how_held(RunState state) {
  switch (state) {
    case RunState::stopped: return fact::stopped;
    case RunState::traced: return fact::traced;
    case RunState::frozen: return fact::frozen;
    default: return fact::stuck_in_kernel;
  }
}

// Follows the main thread's waits, and returns the last thread before they leave the process.
Actor last_own_thread(const Analysis& job, const Process& process) {
  const std::vector<Actor> chain = job.waits().chain_from({&process}).actors;
  return *std::prev(std::ranges::find_if(chain, [&](const Actor& actor) { return actor.process != &process; }));
}

// FUSE, NFS, autofs, Lustre and GPFS let a signal end the wait, so a process stuck on them need not be in state D.
bool is_on_file_system(const Wait& wait) {
  return matches_any(wait.kernel_function,
                     "request_wait_answer fuse_* __fuse_* rpc_wait_* autofs_wait ptlrpc_* ldlm_* cxi*Wait*");
}

bool waits_on_file_system(const Analysis& job, const Process& process) {
  const auto is_such = [&](const ProcessState& state) {
    return state.wait && is_on_file_system(job.capture().waits[*state.wait]);
  };
  const auto recent = std::span{process.states}.last(std::min<std::size_t>(2, process.states.size()));
  return !recent.empty() && std::ranges::all_of(recent, is_such) && recent.front().cpu_time == recent.back().cpu_time;
}

bool awaits_stuck_thread(const Analysis& job, const Process& process) {
  if (process.threads.size() < 2) return false;
  const Actor last = last_own_thread(job, process);
  const Thread& thread = process.threads[last.thread];
  return last.thread != 0 && has_kept_its_stacks(thread) && !process.state().advances &&
         (thread.state == RunState::uninterruptible || is_on_file_system(wait_of(job.capture(), last)));
}

bool is_held(const Analysis& job, const Process& process, RunState state) {
  if (state != RunState::uninterruptible) return stays(process, state);
  // The parent of a vfork is uninterruptible too, and only waits for its child.
  if (job.capture().wait_of(process).target == WaitTarget::child) return false;
  return stays(process, state) || waits_on_file_system(job, process) || awaits_stuck_thread(job, process);
}

// Users often put a debugger on a rank because the job hangs. If that rank is already in the barrier and another rank
// is late, the debugger is not the cause.
bool only_waits_for_late_rank(const Analysis& job, const Processes& held) {
  const auto waits = [&](const Process* process) {
    return process->role == Role::rank && job.phase_of(*process) == Phase::barrier;
  };
  const auto world = held.front()->world;
  return world && std::ranges::all_of(held, waits) && !job.worlds()[world->index].in(Phase::before_init).empty();
}

// The scheduler was asked only once, and may have resumed the job since, so no rank may be running.
bool is_suspended(const Capture& capture) {
  const auto runs = [](const Process& process) {
    const RunState state = process.state().run;
    return process.role == Role::rank && (state == RunState::running || state == RunState::sleeping);
  };
  return capture.job.suspended && std::ranges::none_of(capture.processes, runs);
}

Claim suspension(const Job& job) {
  const bool is_slurms = job.scheduler == "Slurm" || job.scheduler.empty();
  return {.subject = Prerequisite{},
          .cause = Cause::process_stopped,
          .confidence = Confidence::high,
          .summary = fact::suspended(is_slurms ? "Slurm" : job.scheduler),
          .help = {fact::await_resumption(is_slurms), fact::attach_after_resumption()}};
}

}  // namespace

Claim blame_held(const Analysis& job, const Processes& held, RunState state) {
  const Process& first = *held.front();
  const bool is_io = state == RunState::uninterruptible;
  const bool is_assumed = is_io && job.waits().chain_from({&first}).basis == Basis::assumed;
  const bool is_proved = state == RunState::stopped || (job.capture().samples.size() > 1 && !is_assumed);
  Claim claim =
      blame(job, held, is_io ? Cause::blocked_io : Cause::process_stopped, blocked_phase(job, first),
            is_proved ? Confidence::high : Confidence::medium, how_held(state)(name_all(job, held), held.size()));
  claim.waiting = count_waiters(job, held);
  const Wait& wait = wait_of(job.capture(), last_own_thread(job, first));
  if (is_io && !wait.kernel_function.empty()) claim.evidence.emplace_back(fact::kernel_function(wait.kernel_function));
  const Host* host = job.host(first.host)->facts;
  if (is_io && host != nullptr && !host->silent_mounts.empty()) {
    for (const FileSystem& mount : host->silent_mounts)
      claim.evidence.emplace_back(fact::on_host({first.host}, {fact::mount_silent(mount.type, mount.path)}));
    claim.help.push_back(fact::report_mount(host->silent_mounts.front().path, first.host));
  } else if (is_io && !wait.path.empty()) {
    claim.help.push_back(fact::check_file_system(wait.path, first.host));
  }
  add_release(job, first, state, claim);
  return claim;
}

void held_processes(const Analysis& job, Claims& found) {
  if (is_suspended(job.capture())) {
    found.push_back(suspension(job.capture().job));
    return;
  }
  for (const RunState state : {RunState::stopped, RunState::traced, RunState::frozen, RunState::uninterruptible}) {
    std::map<std::pair<Role, std::optional<WorldId>>, Processes> groups;
    for (const Process& process : job.capture().processes) {
      if (is_held(job, process, state) && is_needed(job, process))
        groups[{process.role, process.world}].push_back(&process);
    }
    for (const auto& [kind, held] : groups) {
      found.push_back(blame_held(job, held, state));
      // While nothing waits, a process in state D may just be reading from a slow disk.
      // A stopped one will hold the job up.
      const bool is_only_slow = state == RunState::uninterruptible && !job.something_waits();
      if (is_only_slow || only_waits_for_late_rank(job, held)) found.back().subject = Aside{};
    }
  }
}

}  // namespace wireup::rules
