#include "diagnosis/selection.h"

#include "diagnosis/evidence.h"
#include "diagnosis/facts/output.h"
#include "model/host_list.h"

namespace wireup {
namespace {

template <class Kind>
bool is_about(const Claim& claim) {
  return std::holds_alternative<Kind>(claim.subject);
}

// These causes say who is missing from start-up, and leave open why.
bool gives_reason(const Claim& claim) {
  return claim.cause && claim.cause != Cause::undetermined && claim.cause != Cause::rank_not_in_init &&
         claim.cause != Cause::rank_exited_early;
}

Reach reach_if_awaited(const Claim& claim) {
  if (is_about<Aside>(claim) || is_about<NextJob>(claim)) return Reach::aside;
  const bool is_vague = claim.cause == Cause::undetermined && claim.confidence == Confidence::low;
  if (is_about<Standstill>(claim) || is_vague) return Reach::where;
  const bool is_guess = claim.tie == Basis::assumed || claim.confidence == Confidence::low;
  return gives_reason(claim) && !is_guess ? Reach::why : Reach::who;
}

Waiters waiters_for(const Analysis& job, const Claim& claim) {
  if (const auto* processes = std::get_if<Processes>(&claim.subject)) return job.waits().waiters_for(*processes);
  if (!claim.world) return {};
  const Waiters of_world = job.waits().waiters_for(*claim.world);
  return !of_world.empty() ? of_world
                           : job.waits().waiters_for(processes_of(job.worlds()[claim.world->index], claim.ranks));
}

bool is_awaited_by(const Analysis& job, const Claim& claim, const Waiters& waiters) {
  if (is_about<Attempt>(claim)) return true;
  if (job.has_started()) return false;
  const bool world_has_started = claim.world && job.worlds()[claim.world->index].has_started;
  if (claim.fatal && !world_has_started) return true;
  if (waiters.empty()) {
    // If nothing waits yet, the fault will hold up whoever comes. But if something waits and its waits do not lead
    // here, a claim about one process or one world is not the reason.
    const bool is_one_part = is_about<Processes>(claim) || (claim.world && job.worlds().size() > 1);
    return !world_has_started && !(is_one_part && job.something_waits());
  }
  // If the job has stalled, the claim must concern a part that has stalled. Another step may only be slow.
  const auto has_stalled = [&](WorldId id) { return is_stalled(job, job.time_without_progress(id)); };
  return !is_stalled(job, job.time_without_progress()) || waiters.launcher ||
         std::ranges::any_of(waiters.worlds, has_stalled);
}

// Completes the hosts of a fatal cause. An error message often names no host, or only the first that failed. The hosts
// are then taken from another claim with the same cause, or from a claim about ranks that are gone.
void take_place_from_others(std::vector<RankedClaim>& ranked) {
  if (ranked.empty() || !ranked.front().claim.fatal) return;
  Claim& cause = ranked.front().claim;
  const auto shows_where = [&](const Claim& other) {
    const bool is_harmless = other.cause == cause.cause && is_about<Aside>(other);
    if (is_harmless || other.hosts.size() <= cause.hosts.size()) return false;
    if (!cause.hosts.empty()) {
      return other.cause == cause.cause && !cause.symptom.empty() && other.symptom.empty() && cause.ranks.empty() &&
             std::ranges::includes(other.hosts, cause.hosts, host_order);
    }
    if (other.cause == cause.cause) return cause.cause != Cause::undetermined;
    const bool is_of_those_ranks = cause.ranks.empty() ? !other.fatal : cause.ranks == other.ranks;
    return other.cause == Cause::rank_exited_early && cause.phase >= Phase::exec && is_of_those_ranks;
  };
  const auto place = std::ranges::find_if(ranked, shows_where, &RankedClaim::claim);
  if (place == ranked.end()) return;
  cause.hosts = place->claim.hosts;
  if (place->claim.cause == cause.cause) cause.evidence.emplace_back(place->claim.summary);
}

bool repeats(const RankedClaim& later, const Claim& earlier, bool is_the_cause) {
  const Claim& claim = later.claim;
  // A note that the job is past start-up would contradict the cause, such as a failed first connection.
  if (!claim.cause && claim.phase == Phase::running) return is_the_cause;
  if (later.reach == Reach::where)
    return is_the_cause || (claim.world && earlier.world == claim.world && earlier.cause);
  // A job fails only once, so a second fatal error with the same cause adds nothing.
  if (is_the_cause && earlier.fatal && claim.fatal && is_about<Attempt>(claim) && claim.cause == earlier.cause)
    return true;
  const auto is_named = [&](const std::string& host) { return std::ranges::count(earlier.hosts, host) > 0; };
  const bool has_same_culprits =
      std::ranges::all_of(claim.hosts, is_named) && (earlier.ranks.empty() || (claim.ranks - earlier.ranks).empty());
  const bool is_its_effect =
      later.reach == Reach::who && is_the_cause &&
      (claim.cause == Cause::undetermined || (claim.cause == Cause::rank_not_in_init && !earlier.ranks.empty()));
  return claim.cause && (earlier.cause == claim.cause || is_its_effect) && has_same_culprits;
}

// Moves a quoted line of output from a dropped claim to the cause, because that line often names the file or port.
void quote_in_cause(const Claim& repeat, Claim& cause) {
  const auto is_quote = [](const EvidenceLine& line) { return line.about.kind == &fact::citation; };
  const auto quote = std::ranges::find_if(repeat.evidence, is_quote);
  if (repeat.cause == cause.cause && cause.cause != Cause::undetermined && quote != repeat.evidence.end() &&
      std::ranges::none_of(cause.evidence, is_quote))
    cause.evidence.push_back(*quote);
}

}  // namespace

std::vector<RankedClaim> follow_waits(const Analysis& job, Claims claims) {
  std::vector<RankedClaim> ranked;
  ranked.reserve(claims.size());
  for (Claim& claim : claims) {
    const Waiters waiters = waiters_for(job, claim);
    // If the waits reach the subject only through an assumed edge, the claim is a guess too.
    if (is_about<Processes>(claim) && !waiters.empty() && waiters.basis == Basis::assumed) {
      claim.tie = Basis::assumed;
      claim.confidence = std::min(claim.confidence, Confidence::medium);
    }
    const Reach reach = is_awaited_by(job, claim, waiters) ? reach_if_awaited(claim) : Reach::aside;
    ranked.push_back({std::move(claim), reach});
  }
  std::ranges::stable_sort(ranked, std::greater{},
                           [](const RankedClaim& each) { return std::pair{each.reach, each.claim.confidence}; });
  take_place_from_others(ranked);
  return ranked;
}

Claims without_repeats(std::vector<RankedClaim> ranked, bool has_cause) {
  Claims kept;
  std::map<std::optional<WorldId>, std::vector<std::size_t>> by_world;  // so that many steps take linear time
  for (RankedClaim& each : ranked) {
    Claim& claim = each.claim;
    const auto says_it = [&](std::size_t index) { return repeats(each, kept[index], has_cause && index == 0); };
    const auto has_said_it = [&](const auto& world) { return std::ranges::any_of(world.second, says_it); };
    const bool is_repeat = claim.world ? std::ranges::any_of(by_world[claim.world], says_it) ||
                                             std::ranges::any_of(by_world[std::nullopt], says_it)
                                       : std::ranges::any_of(by_world, has_said_it);
    if (is_repeat && has_cause) quote_in_cause(claim, kept.front());
    if (is_repeat) continue;
    // The standard advice for a missing rank would mislead when the cause already says why the rank is missing.
    if (has_cause && !kept.empty() && each.reach == Reach::who && claim.hosts == kept.front().hosts)
      claim.takes_usual_fixes = false;
    by_world[claim.world].push_back(kept.size());
    kept.push_back(std::move(claim));
  }
  return kept;
}

bool says_who_or_why(const Claim& claim) { return reach_if_awaited(claim) > Reach::where; }

bool is_stalled(const Analysis& job, std::optional<Seconds> quiet) {
  return !quiet || *quiet >= job.capture().stall_timeout;
}

}  // namespace wireup
