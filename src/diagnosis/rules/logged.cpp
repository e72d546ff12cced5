// What only a log calls for: ranks that are known by their silence or have no number, a system call that never
// returned, a program's own greetings, and advice where the log tells too little.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/printed.h"
#include "diagnosis/requests.h"
#include "diagnosis/rules/rules.h"
#include "model/host_list.h"

namespace wireup::rules {
namespace {

const Event* open_barrier(const Analysis& job, const WorldView& world) {
  const RankSet& waiting = world.in(Phase::barrier);
  return waiting.empty() ? nullptr : job.history_of(world.id, waiting.front()).pending;
}

bool is_numbered_by_guess(const Analysis& job, const Process& rank) {
  return std::ranges::any_of(
      job.capture().gaps, [&](const Gap& gap) { return gap.kind == GapKind::unknown_layout && gap.host == rank.host; });
}

// The server's log shows its other ranks from their first request, and nothing of these.
void silent_ranks(const Analysis& job, const WorldView& world, const Printed& printed, Candidates& found) {
  const Event* barrier = open_barrier(job, world);
  Processes silent = world.processes;
  std::erase_if(silent, [&](const Process* rank) {
    return !rank->channel || rank->channel->bytes_sent != 0U || has_ended(*rank) ||
           !job.capture().stack_of(*rank).empty();
  });
  if (barrier == nullptr || silent.empty()) return;
  const Message* crash = printed.first(Symptom::rank_crashed);
  const bool has_died = crash != nullptr && crash->ranks.empty();
  Finding finding{.cause = has_died ? Cause::rank_exited_early : Cause::rank_not_in_init,
                  .phase = Phase::before_init,
                  .confidence = Confidence::medium,
                  .world = world.id,
                  .hosts = hosts_of(silent),
                  .evidence = {quote_request(job, *barrier)}};
  const auto is_guess = [&](const Process* rank) { return is_numbered_by_guess(job, *rank); };
  if (std::ranges::none_of(silent, is_guess)) finding.ranks = ranks_of(silent);
  const std::string who = finding.ranks.empty() ? fmt::format("{} on {}", count_of(silent.size(), "rank"),
                                                              fold_host_list(finding.hosts, 40))
                                                : name_ranks(job, world, finding.ranks);
  finding.summary =
      fmt::format("{} {}{}", who, has_died ? "died before the first PMI request" : "never sent a PMI request",
                  waiting_clause(job, silent));
  finding.evidence.push_back(has_died ? quote(job.capture(), *crash)
                                      : "a log cannot tell a rank that is late from one that has exited");
  add_waiters(job, finding);
  found.push_back({.finding = std::move(finding), .explains = Explains::who});
}

// A client's log has no line of a rank that never called PMIx_Init; nor of one whose lines were not pasted.
void unmentioned_ranks(const Analysis& job, const WorldView& world, Candidates& found) {
  const Event* fence = open_barrier(job, world);
  if (fence == nullptr || fence->protocol != Protocol::pmix || fence->sequence != 0 || world.unseen.empty()) return;
  if (world.in(Phase::barrier) != world.present || world.unseen.size() > world.present.size() ||
      !world.unnumbered.empty())
    return;
  Finding finding{.cause = Cause::rank_not_in_init,
                  .phase = Phase::before_init,
                  .confidence = Confidence::low,
                  .world = world.id,
                  .ranks = world.unseen,
                  .summary = fmt::format("the log has no line of {}, and all other ranks wait in the first fence",
                                         world.unseen.describe(4)),
                  .evidence = {quote_request(job, *fence)}};
  add_waiters(job, finding);
  found.push_back({.finding = std::move(finding), .explains = Explains::who});
}

void unnumbered_stacks(const Analysis& job, const WorldView& world, Candidates& found) {
  Processes inside;
  Processes late;
  for (const Process* rank : world.unnumbered) {
    if (has_ended(*rank)) continue;
    if (job.position_of(*rank).in_start_up) inside.push_back(rank);
    if (job.phase_of(*rank) == Phase::before_init) late.push_back(rank);
  }
  // A stack of the program's own code may as well be from after MPI_Init, unless another rank is still held in it.
  if (!late.empty() && (!inside.empty() || !world.in_start_up.empty())) {
    found.push_back(
        {.finding = blame(job, late, Cause::rank_not_in_init, Phase::before_init, Confidence::medium,
                          name_process(job, *late.front()) + " is outside MPI, and others wait in MPI_Init"),
         .explains = Explains::who});
  }
  if (inside.empty()) return;
  // Those in a barrier wait for the others.
  std::ranges::stable_sort(inside, {}, [&](const Process* rank) {
    return std::pair{!job.phase_of(*rank), job.phase_of(*rank) == Phase::barrier};
  });
  const auto phase = job.phase_of(*inside.front());
  const std::string& frame = job.reading_of(*inside.front()).phase_frame;
  Finding finding{.cause = Cause::undetermined,
                  .phase = phase,
                  .confidence = phase && phase != Phase::barrier ? Confidence::medium : Confidence::low,
                  .world = world.id,
                  .summary = fmt::format("a rank is held in start-up{}{}", phase ? ", in phase " + name_of(*phase) : "",
                                         frame.empty() ? "" : " (" + frame + ")")};
  if (phase == Phase::barrier)
    finding.help.emplace_back("take the stacks of all ranks: the culprit's is the one that differs");
  add_culprits(job, inside, finding);
  found.push_back({.finding = std::move(finding), .explains = Explains::where});
}

// Nothing is known of the ranks whose stacks were not pasted, so the job as a whole is not called started.
bool stacks_are_past_start_up(const Analysis& job, const WorldView& world, Candidates& found) {
  const auto is_running = [&](const Process* rank) { return job.phase_of(*rank) == Phase::running; };
  const auto running = std::ranges::find_if(world.unnumbered, is_running);
  if (running == world.unnumbered.end() || job.something_waits()) return false;
  found.push_back({.finding = {.phase = Phase::running,
                               .confidence = Confidence::medium,
                               .world = world.id,
                               .summary = "this rank has left MPI_Init; if the job hangs, it is not a start-up hang",
                               .evidence = {describe_process(job, **running)}},
                   .explains = Explains::nothing});
  return true;
}

void crash_in_start_up(const Analysis& job, Candidates& found) {
  for (const Process& process : job.capture().processes) {
    if (!process.exit || !job.position_of(process).in_start_up || job.capture().stack_of(process).empty()) continue;
    found.push_back({.finding = blame(job, {&process}, Cause::undetermined, job.phase_of(process), Confidence::medium,
                                      name_process(job, process) + " crashed in start-up"),
                     .explains = Explains::where,
                     .fatal = true});
    return;
  }
}

void aborted(const Analysis& job, Candidates& found) {
  const auto& timeline = job.capture().timeline;
  const auto abort = std::ranges::find(timeline, Operation::abort, &Event::operation);
  if (abort == timeline.end()) return;
  Finding facts{.cause = Cause::undetermined,
                .confidence = Confidence::medium,
                .summary = name_sender(job, *abort) + " aborted the job, and the log does not say why"};
  if (abort->world && !abort->ranks.empty()) {
    const Event* last = job.history_of(*abort->world, abort->ranks.front()).last;
    if (last != nullptr) facts.phase = phase_of_operation(last->operation);
  }
  found.push_back({.finding = blame_sender(job, *abort, std::move(facts)), .explains = Explains::where, .fatal = true});
}

struct Hold {
  std::string_view targets;
  Cause cause;
  std::optional<Phase> phase;
  std::string_view summary;
};

constexpr auto kHolds = std::to_array<Hold>({
    {"127.*:600? ::1:600? */.X11-unix/X*", Cause::x11_probe_hang, Phase::hardware_discovery,
     "hwloc waits for an X11 display, {}, that never answers"},
    {"*nvidia-mps* /dev/nvidia* /dev/kfd", Cause::gpu_init, Phase::hardware_discovery,
     "the GPU driver does not answer at {}"},
    {"*:53", Cause::name_resolution, Phase::launch, "the name server at {} does not answer"},
});

// An strace log ends in a call that has not returned. Of most calls, that does not tell whether start-up is over.
void last_system_call(const Analysis& job, Candidates& found) {
  for (const Process& process : job.capture().processes) {
    const Wait& wait = job.capture().wait_of(process);
    if (wait.path.empty()) continue;
    std::string target = wait.path;
    if (matches_pattern(target, "*:600*") && target[target.size() - 5] == ':') target.back() = '?';  // displays 0 to 9
    const auto* const hold =
        std::ranges::find_if(kHolds, [&](const Hold& row) { return matches_any(target, row.targets); });
    Finding finding{.confidence = Confidence::medium,
                    .summary = fmt::format("the trace ends in {} on {}", wait.syscall, wait.path),
                    .evidence = {describe_process(job, process)}};
    finding.evidence.front().text += " has not returned";
    if (hold != kHolds.end()) {
      finding.cause = hold->cause;
      finding.phase = hold->phase;
      finding.summary = fmt::format(fmt::runtime(hold->summary), wait.path);
    } else if (unanswered_connect(process) != nullptr) {
      finding.cause = Cause::firewall;
      finding.phase = Phase::connect;
      finding.confidence = Confidence::low;
      finding.summary = fmt::format("a connection to {} gets no answer", wait.path);
    }
    const Explains explains = finding.cause ? Explains::why : Explains::nothing;
    found.push_back({.finding = std::move(finding), .explains = explains});
  }
}

void singleton_greetings(const Analysis& job, Candidates& found) {
  const Capture& capture = job.capture();
  const auto hello = std::ranges::find_if(capture.messages, [](const Message& message) {
    return message.symptom == Symptom::greeting && message.number == 1 && message.count > 1;
  });
  if (hello == capture.messages.end() || (hello->world && capture.worlds[*hello->world].size == 1)) return;
  found.push_back({.finding = {.cause = Cause::pmi_mismatch,
                               .phase = Phase::pmi_init,
                               .confidence = Confidence::medium,
                               .world = hello->world,
                               .summary = "every process is rank 0 of 1: launcher and MPI library do not match",
                               .evidence = {quote(capture, *hello)}},
                   .explains = Explains::deeper_why,
                   .fatal = true,
                   .holds_after_init = true});
}

void ask_for_more(const Analysis& job, const Printed& printed, Candidates& found) {
  const auto explains = [](const Candidate& candidate) { return candidate.explains > Explains::where; };
  if (job.has_started() || std::ranges::any_of(found, explains)) return;
  Finding note{.summary = "the log tells too little; run the job again with more output",
               .help = {"with any MPI: `wireup-trace run -- mpiexec ...`, or `wireup-trace attach` while it hangs",
                        "MPICH and MVAPICH: `mpiexec -verbose -l`; Intel MPI: `I_MPI_HYDRA_DEBUG=1 I_MPI_DEBUG=10`; "
                        "Flux: `flux run -o verbose=2`",
                        "Open MPI: `--mca plm_base_verbose 10 --timeout 60 --get-stack-traces`, and `-x` for each of "
                        "`PMIX_MCA_pmix_client_{base,get,fence}_verbose=10`"}};
  if (printed.failure() != nullptr && printed.failed_start_up_call() == nullptr && found.empty()) {
    note.evidence = {quote(job.capture(), *printed.failure()), "nothing shows that this happened in start-up"};
  }
  found.push_back({.finding = std::move(note), .explains = Explains::nothing});
}

}  // namespace

void logged(const Analysis& job, Candidates& found) {
  if (job.capture().source != Source::log) return;
  const Printed printed{job};
  bool is_past_start_up = false;
  for (const WorldView& world : job.worlds()) {
    silent_ranks(job, world, printed, found);
    unmentioned_ranks(job, world, found);
    unnumbered_stacks(job, world, found);
    is_past_start_up |= stacks_are_past_start_up(job, world, found);
  }
  crash_in_start_up(job, found);
  aborted(job, found);
  last_system_call(job, found);
  singleton_greetings(job, found);
  if (!is_past_start_up) ask_for_more(job, printed, found);
}

}  // namespace wireup::rules
