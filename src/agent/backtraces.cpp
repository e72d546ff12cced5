#include "agent/backtraces.h"

#include <unistd.h>

#include <set>

#include "base/files.h"
#include "base/text.h"
#include "base/within.h"
#include "pmi-sniffer/recorder/format.h"

namespace wireup {
namespace {

constexpr Seconds kTracingPatience = 5;
constexpr std::size_t kThreadsInBatch = 16;

bool is_essential(const Observation& seen) {
  return seen.member.role != Role::other || seen.member.relation == Relation::step_client;
}

// Owns what its threads refer to, since the worker that has it may be left behind.
struct Batch {
  std::vector<std::shared_ptr<const ProcessImage>> images;
  std::vector<ThreadToTrace> threads;
  std::vector<std::pair<std::size_t, std::size_t>> places;  // the observation and its thread
};

// A batch holds a few processes of one program, so that one whose files hang holds up no other program. Running threads
// make one batch: each stops only when it is next given a CPU, and those waits should overlap.
std::vector<Batch> plan(const std::vector<Observation>& observations, bool may_stop) {
  std::vector<Batch> batches(1);
  for (std::size_t i = 0; i < observations.size(); ++i) {
    const Observation& seen = observations[i];
    if (!seen.image) continue;
    const auto image = std::make_shared<const ProcessImage>(*seen.image);
    const bool is_alike = i > 0 && seen.program.executable == observations[i - 1].program.executable;
    if (batches.size() == 1 || !is_alike || batches.back().threads.size() >= kThreadsInBatch) batches.emplace_back();
    for (std::size_t j = 0; j < seen.threads.size(); ++j) {
      const ThreadObservation& thread = seen.threads[j];
      if (thread.state == RunState::zombie) continue;
      const bool would_report =
          thread.state == RunState::running || thread.state == RunState::sleeping || thread.state == RunState::stopped;
      Batch& batch = thread.syscall ? batches.back() : batches.front();
      batch.images.push_back(image);
      batch.threads.push_back(
          {image.get(), thread.tid, thread.syscall, may_stop && would_report && is_essential(seen)});
      batch.places.emplace_back(i, j);
    }
  }
  return batches;
}

// The kernel refuses a process that has begun to exit, which has no memory left.
bool is_leaving(std::string_view status) { return proc::field(status, "VmSize").empty(); }

// Under scope 1 a process can waive the protection. Some MPI libraries do so in MPI_Init, and the recorder at once.
std::string what_yama_hides(const Observation& seen, int scope) {
  const std::string_view lift = scope < 3 ? "ask an administrator for `sysctl kernel.yama.ptrace_scope=0`"
                                          : "only a reboot with a lower setting can lift that";
  const std::string_view whose =
      scope > 1        ? "no process shows its stack, its open call or its MPI state"
      : seen.is_rank() ? "a rank shows its stack, open call and MPI state only if its MPI library permits it"
                       : "the launcher and its proxies show no stack or open call";
  const bool can_be_recorded = scope == 1 && seen.is_rank() && seen.process().variable(WIREUP_RECORD_VARIABLE).empty();
  return fmt::format("Yama refuses ptrace (kernel.yama.ptrace_scope is {}), so {}; {}{}", scope, whose,
                     can_be_recorded ? "to see all ranks, start the job with `wireup-trace run`, or " : "", lift);
}

std::string why_refused(const Observation& seen, std::string_view status) {
  if (const auto tracer = parse_number<int>(proc::field(status, "TracerPid")); tracer > 0) {
    return "a debugger or another tool traces the process already, so its stack may be cut short; end that tool for a "
           "whole one";
  }
  const auto groups = words(proc::field(status, "Gid"), " \t");
  if (!groups.empty() && parse_number<gid_t>(groups.front()) != ::getegid()) {
    return fmt::format(
        "the process runs under group {} and the agent does not, so its rank, stack and descriptors are "
        "hidden; start the agents in that group: with srun, or after newgrp for this host",
        groups.front());
  }
  if (!seen.process().environment) {
    return "the process is not dumpable (it is set-uid, has capabilities, or has turned that off), so its rank, stack "
           "and descriptors are hidden; run it as a plain program, or have it call prctl(PR_SET_DUMPABLE, 1)";
  }
  const auto scope = parse_number<int>(trim(read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("")));
  if (scope > 0) return what_yama_hides(seen, *scope);
  if (proc::field(read_file("/proc/self/status").value_or(""), "Seccomp") == "2") {
    return "a seccomp filter around the agent refuses ptrace, as containers' do, so there are no stacks; allow ptrace "
           "and process_vm_readv (docker: --cap-add SYS_PTRACE), or attach from outside";
  }
  return fmt::format(
      "ptrace was refused ({}), so there are no stacks; a security module or a user namespace may be the "
      "reason, which an administrator can lift",
      std::generic_category().message(seen.refusal->code));
}

// Empty for a refusal, which why_refused() explains, and where a pause would not have shown more.
std::string why_incomplete(const ThreadTrace& trace, bool may_stop) {
  if (!may_stop) return "with --no-stop, running threads have no stack, and others may be cut short";
  if (trace.is_late) return "some threads did not pause within a second, so their stacks are missing or cut short";
  if (trace.refusal) return "";
  if (trace.is_elusive) {
    return "some stacks are missing: their threads could not be paused without disturbing them, and woke too often to "
           "be read otherwise";
  }
  if (trace.backtrace.lacks_frame_pointer_at || trace.backtrace.lacks_link_register)
    return "some stacks are cut short: their threads could not be paused without disturbing them";
  return "";
}

}  // namespace

std::vector<Gap> take_backtraces(std::vector<Observation>& observations, const std::shared_ptr<Backtracer>& backtracer,
                                 bool may_stop, Deadline deadline) {
  const auto batches = std::make_shared<const std::vector<Batch>>(plan(observations, may_stop));
  const Deadline end = deadline.or_within(kTracingPatience);
  // A worker mostly waits for a thread to be woken and stopped.
  auto results = each_within(batches->size(), 2 * few_threads(), end,
                             [=](std::size_t i) { return backtracer->trace((*batches)[i].threads, end); });
  backtracer->forget_unused();

  std::set<Gap> gaps;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!results[i])
      gaps.insert({GapKind::stack_incomplete, "",
                   "some stacks were not read in time; a file system that holds the job's libraries may hang"});
    for (std::size_t j = 0; results[i] && j < results[i]->size(); ++j) {
      ThreadTrace& trace = (*results[i])[j];
      const auto [process, thread] = (*batches)[i].places[j];
      Observation& seen = observations[process];
      seen.threads[thread].stack = std::move(trace.backtrace.frames);
      seen.threads[thread].frame_states = std::move(trace.backtrace.states);
      seen.threads[thread].was_paused = trace.pause || trace.is_late;
      if (trace.refusal &&
          (trace.refusal->code == EPERM || trace.refusal->code == EACCES || trace.refusal->code == ENOSYS))
        seen.refusal = trace.refusal;
      if (trace.backtrace.complete || !is_essential(seen)) continue;
      if (std::string why = why_incomplete(trace, may_stop); !why.empty())
        gaps.insert({GapKind::stack_incomplete, "", std::move(why)});
    }
  }
  for (const Observation& seen : observations) {
    if (!seen.refusal || !is_essential(seen)) continue;
    const std::string status = read_file(proc::path(seen.pid(), "status")).value_or("");
    if (!is_leaving(status)) gaps.insert({GapKind::ptrace_refused, "", why_refused(seen, status)});
  }
  return {gaps.begin(), gaps.end()};
}

}  // namespace wireup
