// What only a log calls for: ranks that are known by their silence or have no number, a system call that never
// returned, a program's own greetings, and advice where the log tells too little.
#include <algorithm>
#include <array>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/output.h"
#include "diagnosis/printed.h"
#include "diagnosis/requests.h"
#include "diagnosis/rules/rules.h"
#include "diagnosis/selection.h"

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
void silent_ranks(const Analysis& job, const WorldView& world, Claims& found) {
  const Event* barrier = open_barrier(job, world);
  Processes silent = world.processes;
  std::erase_if(silent, [&](const Process* rank) {
    return !rank->channel || rank->channel->bytes_sent != 0U || has_ended(*rank) ||
           !job.capture().stack_of(*rank).empty();
  });
  if (barrier == nullptr || silent.empty()) return;
  const Message* crash = job.printed().first(symptom::kRankCrashed);
  const bool has_died = crash != nullptr && crash->ranks.empty();
  Claim claim{.subject = Prerequisite{},
              .cause = has_died ? Cause::rank_exited_early : Cause::rank_not_in_init,
              .phase = Phase::before_init,
              .confidence = Confidence::medium,
              .world = world.id,
              .hosts = hosts_of(silent),
              .evidence = {quote_request(job, *barrier)}};
  const auto is_guess = [&](const Process* rank) { return is_numbered_by_guess(job, *rank); };
  if (std::ranges::none_of(silent, is_guess)) claim.ranks = ranks_of(silent);
  claim.summary = fact::sent_no_request(
      claim.ranks.empty() ? fact::so_many_ranks(silent.size(), claim.hosts) : name_ranks(job, world, claim.ranks),
      has_died);
  claim.waiting = count_waiters(job, silent);
  claim.evidence.push_back(has_died ? quote(job.capture(), *crash) : fact::late_or_exited());
  add_waiters(job, claim);
  found.push_back(std::move(claim));
}

// A client's log has no line of a rank that never called PMIx_Init; nor of one whose lines were not pasted.
void unmentioned_ranks(const Analysis& job, const WorldView& world, Claims& found) {
  const Event* fence = open_barrier(job, world);
  if (fence == nullptr || fence->protocol != Protocol::pmix || fence->sequence != 0 || world.unseen.empty()) return;
  if (world.in(Phase::barrier) != world.present || world.unseen.size() > world.present.size() ||
      !world.unnumbered.empty())
    return;
  Claim claim{.subject = Prerequisite{},
              .cause = Cause::rank_not_in_init,
              .phase = Phase::before_init,
              .confidence = Confidence::low,
              .world = world.id,
              .ranks = world.unseen,
              .summary = fact::unmentioned(world.unseen),
              .evidence = {quote_request(job, *fence)}};
  add_waiters(job, claim);
  found.push_back(std::move(claim));
}

void unnumbered_stacks(const Analysis& job, const WorldView& world, Claims& found) {
  Processes inside;
  Processes late;
  for (const Process* rank : world.unnumbered) {
    if (has_ended(*rank)) continue;
    if (job.position_of(*rank).in_start_up) inside.push_back(rank);
    if (job.phase_of(*rank) == Phase::before_init) late.push_back(rank);
  }
  // A stack of the program's own code may as well be from after MPI_Init, unless another rank is still held in it.
  if (!late.empty() && (!inside.empty() || !world.in_start_up.empty())) {
    found.push_back(blame(job, late, Cause::rank_not_in_init, Phase::before_init, Confidence::medium,
                          fact::outside_mpi(name_process(job, *late.front()))));
  }
  if (inside.empty()) return;
  // Those in a barrier wait for the others.
  std::ranges::stable_sort(inside, {}, [&](const Process* rank) {
    return std::pair{!job.phase_of(*rank), job.phase_of(*rank) == Phase::barrier};
  });
  const auto phase = job.phase_of(*inside.front());
  const std::string& frame = job.reading_of(*inside.front()).phase_frame;
  Claim claim{.subject = Standstill{},
              .cause = Cause::undetermined,
              .phase = phase,
              .confidence = phase && phase != Phase::barrier ? Confidence::medium : Confidence::low,
              .world = world.id,
              .summary = fact::held_in_start_up(phase, frame)};
  if (phase == Phase::barrier) claim.help.push_back(fact::take_all_stacks());
  add_culprits(job, inside, claim);
  found.push_back(std::move(claim));
}

// Nothing is known of the ranks whose stacks were not pasted, so the job as a whole is not called started.
bool stacks_are_past_start_up(const Analysis& job, const WorldView& world, Claims& found) {
  const auto is_running = [&](const Process* rank) { return job.phase_of(*rank) == Phase::running; };
  const auto running = std::ranges::find_if(world.unnumbered, is_running);
  if (running == world.unnumbered.end() || job.something_waits()) return false;
  found.push_back({.phase = Phase::running,
                   .confidence = Confidence::medium,
                   .world = world.id,
                   .summary = fact::left_init(),
                   .evidence = {describe_process(job, **running)},
                   .help = {fact::compare_later_stacks()}});
  return true;
}

void crash_in_start_up(const Analysis& job, Claims& found) {
  for (const Process& process : job.capture().processes) {
    if (!process.exit || !job.position_of(process).in_start_up || job.capture().stack_of(process).empty()) continue;
    // A stack that lies in the library, and shows neither a call nor a phase, may be of any time.
    if (!job.phase_of(process) && job.reading_of(process).call == Call::none) continue;
    Claim& claim = found.emplace_back(blame(job, {&process}, Cause::undetermined, job.phase_of(process),
                                            Confidence::medium, fact::crashed(name_process(job, process))));
    claim.subject = Standstill{};
    claim.fatal = true;
    return;
  }
}

void aborted(const Analysis& job, Claims& found) {
  const auto& timeline = job.capture().timeline;
  const auto abort = std::ranges::find(timeline, Operation::abort, &Event::operation);
  if (abort == timeline.end()) return;
  Claim claim{.subject = Standstill{},
              .cause = Cause::undetermined,
              .confidence = Confidence::medium,
              .summary = fact::aborted(name_sender(job, *abort)),
              .fatal = true};
  if (abort->world && !abort->ranks.empty()) {
    const Event* last = job.history_of(*abort->world, abort->ranks.front()).last;
    if (last != nullptr) claim.phase = phase_of_operation(last->operation);
  }
  found.push_back(blame_sender(job, *abort, std::move(claim)));
}

struct Hold {
  std::string_view targets;
  Cause cause;
  std::optional<Phase> phase;
  const fact::KindWith<void(fact::Path)>* summary;
};

constexpr auto kHolds = std::to_array<Hold>({
    {"127.*:600? ::1:600? */.X11-unix/X*", Cause::x11_probe_hang, Phase::hardware_discovery, &fact::display_unanswered},
    {"*nvidia-mps* /dev/nvidia* /dev/kfd", Cause::gpu_init, Phase::hardware_discovery, &fact::gpu_driver_unanswered},
    {"*:53", Cause::name_resolution, Phase::launch, &fact::name_server_unanswered},
});

// An strace log ends in a call that has not returned. Of most calls, that does not tell whether start-up is over.
void last_system_call(const Analysis& job, Claims& found) {
  for (const Process& process : job.capture().processes) {
    const Wait& wait = job.capture().wait_of(process);
    if (wait.path.empty()) continue;
    std::string target = wait.path;
    if (matches_pattern(target, "*:600*") && target[target.size() - 5] == ':') target.back() = '?';  // displays 0 to 9
    const auto* const hold =
        std::ranges::find_if(kHolds, [&](const Hold& row) { return matches_any(target, row.targets); });
    Claim claim{.confidence = Confidence::medium,
                .summary = fact::trace_ends(wait.syscall, wait.path),
                .evidence = {describe_process(job, process)}};
    claim.evidence.front().fact = fact::has_not_returned(claim.evidence.front().fact);
    if (hold != kHolds.end()) {
      claim.cause = hold->cause;
      claim.phase = hold->phase;
      claim.summary = (*hold->summary)(wait.path);
    } else if (unanswered_connect(process) != nullptr) {
      claim.cause = Cause::firewall;
      claim.phase = Phase::connect;
      claim.confidence = Confidence::low;
      claim.summary = fact::connection_unanswered(wait.path);
    }
    if (claim.cause) claim.subject = Prerequisite{};
    found.push_back(std::move(claim));
  }
}

void singleton_greetings(const Analysis& job, Claims& found) {
  const Capture& capture = job.capture();
  const auto hello = std::ranges::find_if(capture.messages, [&](const Message& message) {
    const bool is_alone = (message.symptom == symptom::kGreeting && message.number == 1) ||
                          (message.symptom == symptom::kRunsAlone && message.number.value_or(1) == 1);
    const auto asked_for = message.world ? capture.worlds[*message.world].size : std::nullopt;
    return is_alone && asked_for.value_or(message.count) > 1 && (message.count > 1 || !job.has_started());
  });
  // A workflow runs some of its steps on one process.
  const auto has_company = [](const Message& message) {
    return message.symptom == symptom::kRunsAlone && message.number > 1;
  };
  if (hello == capture.messages.end() || std::ranges::any_of(capture.messages, has_company)) return;
  found.push_back({.subject = Attempt{},
                   .cause = Cause::pmi_mismatch,
                   .phase = Phase::pmi_init,
                   .confidence = Confidence::medium,
                   .world = hello->world,
                   .summary = fact::all_greet_alone(),
                   .evidence = {quote(capture, *hello)},
                   .fatal = true});
}

void ask_for_more(const Analysis& job, Claims& found) {
  if (job.has_started() || job.printed().failed_after_start_up() || std::ranges::any_of(found, says_who_or_why)) return;
  std::vector<EvidenceLine> complaints;
  for (const Message* line : job.printed().complaints()) complaints.push_back(quote(job.capture(), *line));
  const auto is_a_finding = [](const Claim& claim) { return !std::holds_alternative<Aside>(claim.subject); };
  // A finding quotes them itself.
  if (!complaints.empty() && std::ranges::none_of(found, is_a_finding))
    found.push_back({.summary = fact::complaints(), .evidence = std::move(complaints)});
  found.push_back({.summary = fact::log_tells_too_little(),
                   .help = {fact::record_next_run(), fact::make_mpich_verbose(), fact::make_open_mpi_verbose()}});
}

}  // namespace

void logged(const Analysis& job, Claims& found) {
  if (job.was_watched()) return;
  bool is_past_start_up = false;
  for (const WorldView& world : job.worlds()) {
    silent_ranks(job, world, found);
    unmentioned_ranks(job, world, found);
    unnumbered_stacks(job, world, found);
    is_past_start_up |= stacks_are_past_start_up(job, world, found);
  }
  // Where MPI_Init has said that it fails, a traceback is only that of its abort.
  if (!job.printed().phase_of_failure()) crash_in_start_up(job, found);
  aborted(job, found);
  last_system_call(job, found);
  singleton_greetings(job, found);
  if (!is_past_start_up) ask_for_more(job, found);
}

}  // namespace wireup::rules
