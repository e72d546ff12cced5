// What the job printed. An error line is not a failure: each is weighed against what became of the job.
#include <algorithm>
#include <set>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/output.h"
#include "diagnosis/hazards.h"
#include "diagnosis/host_checks.h"
#include "diagnosis/message_groups.h"
#include "diagnosis/printed.h"
#include "diagnosis/rules/rules.h"

namespace wireup::rules {
namespace {

bool every_rank_is_alive(const Analysis& job) {
  return job.was_watched() && !job.capture().job.exit_status && !job.worlds().empty() &&
         std::ranges::all_of(job.worlds(), [](const WorldView& world) {
           return !world.present.empty() && world.ended.empty() && world.unseen.empty();
         });
}

// Libraries that connect on first use fail after MPI_Init. That counts while the ranks are stuck on it, or died of it.
bool first_connection_failed(const Analysis& job) {
  const Capture& capture = job.capture();
  if (job.printed().first(symptom::kCallFailed) != nullptr) return true;
  if (!job.was_watched()) {
    return std::ranges::count(capture.timeline, Operation::finalize, &Event::operation) == 0;
  }
  // A fabric's time-outs are shorter than this. A job that has run for longer had made its connections.
  constexpr Seconds kSoonAfterInit = 120;
  const bool has_given_up = job.printed().failure() != nullptr || capture.job.exit_status.value_or(0) != 0;
  if (has_given_up && !every_rank_is_alive(job) &&
      job.time_without_progress().value_or(kSoonAfterInit) < kSoonAfterInit)
    return std::ranges::count(capture.timeline, Operation::finalize, &Event::operation) == 0;
  const auto is_stuck = [&](const Process* rank) {
    return !has_ended(*rank) && job.reading_of(*rank).call == Call::other;
  };
  return std::ranges::any_of(job.worlds(), [&](const WorldView& world) {
    return !world.processes.empty() && std::ranges::all_of(world.processes, is_stuck);
  });
}

bool job_went_on(const Analysis& job, const MessageGroup& group) {
  const Meaning& meaning = group.meaning;
  if (job.capture().job.exit_status == 0 || job.printed().first(symptom::kJobSucceeded) != nullptr) return true;
  if (meaning.phase == Phase::spawn) return false;
  // Few programs greet from every rank, and one that has left MPI_Init is past all but the first connection.
  const Message* greeting = job.printed().first(symptom::kGreeting);
  const bool one_rank_started = !job.was_watched() && greeting != nullptr && greeting->number != 1;
  if (one_rank_started && meaning.phase < Phase::connect && job.printed().failed_start_up_call() == nullptr)
    return true;
  if (job.printed().failed_after_start_up() && meaning.phase < Phase::connect &&
      (meaning.any_time || std::ranges::none_of(group.messages, &Message::fatal)))
    return true;
  return job.has_started() && !(meaning.phase == Phase::connect && first_connection_failed(job));
}

// Whether the job has given up, in a way that this cause can account for.
bool has_failed_of(const Analysis& job, const MessageGroup& group) {
  const bool spawn_failed = group.meaning.phase == Phase::spawn && job.printed().failure() != nullptr;
  if (every_rank_is_alive(job) && !spawn_failed) return false;  // The output holds the end of an earlier step.
  if (group.meaning.warning) {
    const auto has_died_there = [&](const Message* message) {
      const HostView* host = job.host(message->host);
      if (host == nullptr) return false;
      const Message* failure = job.printed().failure();
      return (job.was_watched() && !job.has_started() && failure != nullptr && job.host(failure->host) == host) ||
             std::ranges::any_of(host->ranks, [&](const Process* rank) { return died_in_start_up(job, *rank); });
    };
    return std::ranges::any_of(group.messages, has_died_there) || job.printed().lacks_a_reason() ||
           std::ranges::any_of(group.messages, &Message::fatal);
  }
  return job.printed().failure() != nullptr || job.capture().job.exit_status.value_or(0) != 0;
}

// That a rank has ended, in a log, does not prove that it did so in start-up and of this cause.
bool may_have_run(const Analysis& job, const MessageGroup& group) {
  return !job.was_watched() && group.meaning.phase > Phase::exec && job.printed().failed_start_up_call() == nullptr &&
         job.printed().failure() != nullptr && job.printed().failure()->symptom == symptom::kRankExited &&
         std::ranges::none_of(group.messages, &Message::fatal);
}

// The errors above the deciding line that nothing else would quote. Those with a cause of their own get a finding, and
// those that are not known are added to every finding later.
std::vector<const Message*> earlier_errors(const Analysis& job, const MessageGroup& group) {
  if (job.was_watched()) return {};
  std::vector<const Message*> errors = job.printed().errors_before(*group.most_telling);
  std::erase_if(errors, [&](const Message* error) {
    const auto meaning = job.printed().meaning_of(*error);
    return std::ranges::count(job.printed().unknown_errors(), error) > 0 ||
           (meaning && meaning->cause != Cause::undetermined && meaning->cause != group.meaning.cause);
  });
  return errors;
}

void add_context(const Analysis& job, const MessageGroup& group, Claim& claim) {
  const Message* failure =
      job.printed().failed_start_up_call() != nullptr ? job.printed().failed_start_up_call() : job.printed().failure();
  const auto is_of_another_group = [&](const Message* message) {
    return message != nullptr && std::ranges::count(group.messages, message) == 0;
  };
  // An error that gives only a phase has no finding of its own beside a cause.
  const Message* first = job.printed().first_error();
  const auto gives_only_a_phase = first != nullptr && first->by_parts && first != failure &&
                                  meaning_of(first->symptom).cause == Cause::undetermined &&
                                  std::ranges::count(job.printed().unknown_errors(), first) == 0;
  std::vector<const Message*> context{gives_only_a_phase ? first : nullptr, failure};
  context.insert(context.end(), group.sequels.begin(), group.sequels.end());
  std::ranges::copy(earlier_errors(job, group), std::back_inserter(context));
  std::vector<const Message*> shown = samples_of(group);
  for (const Message* message : context) {
    if (!is_of_another_group(message) || repeats(*message, shown)) continue;
    shown.push_back(message);
    claim.evidence.push_back(quote(job.capture(), *message));
  }
  const Message* timeout = job.printed().first(symptom::kFenceTimedOut);
  if (group.meaning.phase == Phase::barrier && timeout != nullptr && timeout->number.value_or(0) > 0) {
    claim.confidence = Confidence::low;
    claim.evidence.emplace_back(fact::may_be_later_fence());
  }
  add_waiters(job, claim);
}

Claim weigh(const Analysis& job, const MessageGroup& group) {
  Claim claim = claim_of_group(job, group);
  const bool makes_singletons = std::ranges::count(group.messages, symptom::kMadeSingletons, &Message::symptom) > 0;
  const bool has_failed = makes_singletons || has_failed_of(job, group);
  const bool is_stale = !has_failed && std::ranges::any_of(group.messages, &Message::fatal);
  const bool is_survived = !makes_singletons && job_went_on(job, group);
  if (!is_survived && group.meaning.any_time && !job.printed().shows_start_up()) {
    claim.summary = fact::may_be_after_start_up(claim.summary);
    claim.phase.reset();
    if (claim.cause == Cause::undetermined || group.meaning.warning) claim.cause.reset();
    claim.confidence = std::min(claim.confidence, Confidence::medium);
    return claim;
  }
  if (is_survived || is_stale || (!has_failed && group.meaning.warning)) {
    const auto& caveat = !is_survived                                  ? fact::need_not_be_cause
                         : group.meaning.cause == Cause::out_of_memory ? fact::after_start_up
                                                                       : fact::job_went_on;
    return {.world = claim.world, .summary = caveat(claim.summary), .evidence = std::move(claim.evidence)};
  }
  claim.subject = Attempt{};
  claim.fatal = has_failed;
  if (!has_failed) claim.tie = Basis::assumed;
  if (!has_failed || may_have_run(job, group)) claim.confidence = std::min(claim.confidence, Confidence::medium);
  // On a live job, what was observed comes before what was only printed and not fatal.
  if (!has_failed && job.was_watched())
    claim.confidence =
        std::min(claim.confidence, group.meaning.phase <= Phase::exec || group.meaning.phase == Phase::connect
                                       ? Confidence::medium
                                       : Confidence::low);

  add_context(job, group, claim);
  return claim;
}

// Intel MPI says where it will pin its progress threads, and aborts without a word if it may not.
void threads_pinned_outside(const Analysis& job, Claims& found) {
  const Capture& capture = job.capture();
  if (job.printed().first(symptom::kThreadPinned) == nullptr || job.has_started()) return;
  const auto abort = std::ranges::find(capture.timeline, Operation::abort, &Event::operation);
  if (abort == capture.timeline.end() && job.printed().failure() == nullptr) return;
  for (const Message& message : capture.messages) {
    if (message.symptom != symptom::kThreadPinned || !message.number) continue;
    const auto hosts = job.printed().hosts_of(message);
    CpuSet owned;
    for (const Process* rank :
         hosts.empty() || job.host(hosts[0]) == nullptr ? Processes{} : job.host(hosts[0])->ranks) {
      if (!rank->threads.empty() && rank->threads[0].cpus) owned |= parse_cpus(capture.labels[*rank->threads[0].cpus]);
    }
    if (owned.empty() || owned.contains(Rank{*message.number})) continue;
    Claim claim{.subject = Prerequisite{},
                .cause = Cause::cpu_binding,
                .phase = Phase::hardware_discovery,
                .confidence = Confidence::medium,
                .world = message.world,
                .hosts = {hosts[0]},
                .summary = fact::thread_pinned_outside(hosts[0], *message.number, owned.to_string()),
                .evidence = {quote(capture, message)},
                .fatal = true};
    if (const Message* blind = job.printed().first(symptom::kNoCoresSeen))
      claim.evidence.push_back(quote(capture, *blind));
    if (abort != capture.timeline.end())
      claim.evidence.emplace_back(fact::citation(capture.cite(abort->line)), fact::then_aborted());
    found.push_back(std::move(claim));
    return;
  }
}

void failed_call(const Analysis& job, Claims& found) {
  const Message* call = job.printed().failed_start_up_call();
  const auto phase = job.printed().phase_of_failure();
  if (call == nullptr || job.capture().job.exit_status == 0 || every_rank_is_alive(job)) return;
  Claim claim{.subject = phase == Phase::spawn ? Subject{Attempt{}} : Standstill{},
              .cause = Cause::undetermined,
              .phase = phase,
              .world = call->world,
              .summary = fact::call_failed(call->speaker == speaker::kPyTorch ? "init_process_group" : "MPI_Init",
                                           phase == Phase::spawn),
              .evidence = {quote(job.capture(), *call)},
              .fatal = true};
  if (!call->calls.empty()) claim.evidence.emplace_back(fact::innermost_call(call->calls.front().function));
  found.push_back(std::move(claim));
}

bool counts(const Claim& claim) { return !std::holds_alternative<Aside>(claim.subject); }

bool gives_a_reason(const Claim& claim) {
  return counts(claim) && claim.fatal && claim.cause != Cause::undetermined && claim.confidence > Confidence::low;
}

bool is_sure(const Claim& claim) { return gives_a_reason(claim) && claim.confidence == Confidence::high; }

bool leads(const Claim& claim) { return is_sure(claim) && claim.tie != Basis::assumed; }

// The first error with which a process gave up explains those that follow it. There is a claim for each group.
void tie_later_errors_loosely(const std::vector<MessageGroup>& groups, Claims& claims) {
  bool is_explained = false;
  bool has_own_reason = false;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (is_explained) claims[i].tie = Basis::assumed;
    if (!gives_a_reason(claims[i]) || groups[i].meaning.follows) continue;
    has_own_reason = true;
    is_explained = is_explained || groups[i].messages.front()->fatal;
  }
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (has_own_reason && groups[i].meaning.follows) claims[i].tie = Basis::assumed;
  }
}

// A log that gives two different reasons proves neither.
void doubt_rival_causes(const std::vector<MessageGroup>& groups, Claims& claims) {
  std::set<std::optional<Cause>> causes;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (gives_a_reason(claims[i]) && !groups[i].meaning.follows) causes.insert(claims[i].cause);
  }
  if (causes.size() < 2) return;
  // The surest still comes first, unless an earlier error explains it.
  const bool has_leader = std::ranges::any_of(claims, leads);
  for (Claim& claim : claims) {
    if (has_leader && !leads(claim)) claim.tie = Basis::assumed;
    claim.confidence = std::min(claim.confidence, Confidence::medium);
  }
}

// The claim that was the surest still comes first.
void doubt_unproved_causes(Claims& claims) {
  const bool has_leader = std::ranges::any_of(claims, leads);
  for (Claim& claim : claims) {
    if (has_leader && !leads(claim)) claim.tie = Basis::assumed;
    if (meaning_of(claim.symptom).unproved_in_log) claim.confidence = std::min(claim.confidence, Confidence::medium);
  }
}

// Where no message gives a reason, any line that says that something is amiss may be the one that matters. Where one
// does, only the last of them above the first error may.
void quote_complaints(const Analysis& job, Claims& claims) {
  if (job.has_started() || std::ranges::any_of(claims, is_sure)) return;
  std::vector<const Message*> lines = job.printed().complaints();
  if (std::ranges::any_of(claims, gives_a_reason))
    std::erase_if(lines, [&](const Message* line) { return std::next(line) != job.printed().first_error(); });
  for (Claim& claim : claims) {
    if (!counts(claim)) continue;
    for (const Message* line : lines) claim.evidence.push_back(quote(job.capture(), *line));
  }
}

// They go to the claims that cannot say why, or else into a note.
void quote_unknown_errors(const Analysis& job, const std::vector<MessageGroup>& groups, Claims& claims) {
  if (job.has_started() || job.capture().job.exit_status == 0) return;
  // A sure cause explains all that follow it.
  const auto sure = static_cast<std::size_t>(std::ranges::find_if(claims, is_sure) - claims.begin());
  const auto is_explained = [&](const Message* error) {
    return sure < groups.size() && error > groups[sure].most_telling && error != job.printed().first_error();
  };
  std::vector<EvidenceLine> lines;
  for (const Message* error : job.printed().unknown_errors()) {
    const Message* call = job.printed().failed_start_up_call();
    const bool is_quoted = error == call || (call != nullptr && repeats(*error, {call}));
    if (!is_quoted && !is_explained(error)) lines.push_back(quote(job.capture(), *error));
  }
  for (Claim& claim : claims) {
    if (counts(claim)) claim.evidence.insert(claim.evidence.end(), lines.begin(), lines.end());
  }
  if (!lines.empty() && std::ranges::none_of(claims, counts))
    claims.push_back({.summary = fact::unknown_errors(), .evidence = std::move(lines)});
}

}  // namespace

void messages(const Analysis& job, Claims& found) {
  if (job.capture().messages.empty()) return;
  threads_pinned_outside(job, found);
  const std::vector<MessageGroup> groups = group_by_cause(job);
  Claims claims;
  for (const MessageGroup& group : groups) claims.push_back(weigh(job, group));
  tie_later_errors_loosely(groups, claims);
  if (!job.was_watched()) {
    doubt_rival_causes(groups, claims);
    doubt_unproved_causes(claims);
  }
  failed_call(job, claims);
  quote_unknown_errors(job, groups, claims);
  quote_complaints(job, claims);
  std::ranges::move(claims, std::back_inserter(found));
}

}  // namespace wireup::rules
