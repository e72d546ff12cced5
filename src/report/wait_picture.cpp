#include "report/wait_picture.h"

#include "base/text.h"
#include "catalogue/catalogue.h"
#include "diagnosis/after_start/judgement.h"
#include "diagnosis/diagnose.h"
#include "diagnosis/evidence.h"
#include "diagnosis/runs.h"
#include "model/host_list.h"
#include "report/lead.h"
#include "report/wait_sketch.h"
#include "report/wording/sentences.h"

namespace wireup {
namespace {

constexpr std::size_t kStepsDrawn = 4;
constexpr std::size_t kHostListWidth = 60;

// Ranks of one world that wait in the same phase of start-up, or in the same MPI call.
struct RanksInStep {
  WorldId world;
  RankSet ranks;
  WaitBox step;
};

WaitBox box_of_phase(const Analysis& job, std::optional<Phase> phase) {
  if (!phase) return {.kind = BoxKind::step, .name = "start-up"};
  // A PyTorch job goes through the same phases without PMI, so MPI's description of them would be wrong.
  const bool is_described = !job.is_pytorch() || phase == Phase::rendezvous || phase == Phase::connect;
  return {.kind = BoxKind::step, .name = name_of(*phase), .detail = is_described ? entry_of(*phase).headline : ""};
}

// Adds the largest groups, and a box that counts the others. Gives the boxes from which the waits go on.
std::vector<BoxIndex> add_steps(WaitSketch& sketch, std::vector<RanksInStep> groups) {
  std::erase_if(groups, [](const RanksInStep& group) { return group.ranks.empty(); });
  std::ranges::stable_sort(groups, std::greater{}, [](const RanksInStep& group) { return group.ranks.size(); });
  const std::size_t drawn = groups.size() <= kStepsDrawn ? groups.size() : kStepsDrawn - 1;
  std::vector<BoxIndex> steps;
  for (const RanksInStep& group : std::span{groups}.first(drawn))
    steps.push_back(sketch.step_of(sketch.add_waiters(group.world, group.ranks, group.step)));
  std::size_t others = 0;
  for (const RanksInStep& group : std::span{groups}.subspan(drawn)) others += group.ranks.size();
  if (others > 0) steps.push_back(sketch.add({.kind = BoxKind::waiters, .name = count_of(others, "other rank")}));
  return steps;
}

// The processes that the claim blames. A claim about a host may list all the job's ranks as its subject.
Processes blamed_processes(const Analysis& job, const Claim& claim) {
  if (const auto* subject = std::get_if<Processes>(&claim.subject)) {
    Processes blamed = *subject;
    std::erase_if(blamed, [&](const Process* process) {
      return process->role == Role::rank && process->rank && claim.ranks.empty();
    });
    return blamed;
  }
  if (!claim.world) return {};
  const WorldView& world = job.worlds()[claim.world->index];
  return processes_of(world, claim.ranks & world.present);
}

// Blamed ranks that have ended, or that were never seen.
std::optional<BoxIndex> add_absent_ranks(const Analysis& job, WaitSketch& sketch, const Claim& claim) {
  if (!claim.world) return std::nullopt;
  const WorldView& world = job.worlds()[claim.world->index];
  const RankSet absent = claim.ranks - world.present;
  if (absent.empty()) return std::nullopt;
  const bool is_whole_claim = absent == claim.ranks;
  return sketch.add({.name = say(is_whole_claim ? fact::ranks_at(absent, world_to_name(job, world.id), claim.hosts)
                                                : name_ranks(job, world, absent)),
                     .detail = (absent - world.ended).empty() ? "ended" : "not found",
                     .is_culprit = true,
                     .world = world.id,
                     .ranks = absent});
}

// Of the candidates, those that are no culprits themselves and whose own waits lead to one, as through its lock.
Processes waiting_for_culprits(const Analysis& job, const WaitSketch& sketch, Processes candidates) {
  const auto is_culprit = [&](const Actor& actor) { return sketch.is_culprit(*actor.process); };
  std::erase_if(candidates, [&](const Process* rank) {
    return sketch.is_culprit(*rank) || std::ranges::none_of(job.waits().chain_from({rank}).actors, is_culprit);
  });
  std::ranges::sort(candidates, {}, [](const Process* rank) { return std::pair{rank->world, rank->rank}; });
  return candidates;
}

// Adds the culprits, and the ranks that wait for them outside MPI. Gives the boxes that the waiters need.
std::vector<BoxIndex> add_awaited(const Analysis& job, WaitSketch& sketch, const Claim& claim,
                                  const Processes& culprits, const Processes& go_betweens) {
  // A rank's child, or a process outside the job, is needed only by the ranks that wait for it.
  const bool is_needed_directly = go_betweens.empty() || culprits.front()->role != Role::other;
  std::vector<BoxIndex> awaited = sketch.add_processes(culprits);
  if (!is_needed_directly) awaited.clear();
  if (const auto absent = add_absent_ranks(job, sketch, claim)) awaited.push_back(*absent);
  std::ranges::copy(sketch.add_processes(go_betweens), std::back_inserter(awaited));
  if (!awaited.empty() || claim.hosts.empty() || !claim.cause) return awaited;
  return {sketch.add({.kind = BoxKind::hosts,
                      .name = fold_host_list(claim.hosts, kHostListWidth),
                      .detail = in_terms_of(job.capture().job.mpi_family, entry_of(*claim.cause).headline),
                      .is_culprit = true})};
}

void link_all(WaitSketch& sketch, std::span<const BoxIndex> steps, std::span<const BoxIndex> awaited, Basis basis) {
  for (const BoxIndex step : steps) {
    for (const BoxIndex box : awaited) sketch.link(step, box, basis);
  }
}

// Those whose waits lead to the claim's culprits. Every waiter counts for a fault of a host, as in the text report.
Waiters waiters_of_claim(const Analysis& job, const Claim& claim, const Processes& culprits) {
  if (!culprits.empty()) return job.waits().waiters_for(culprits);
  Waiters waiters{.launcher = claim.ranks.empty(), .basis = Basis::inferred};
  if (claim.world) {
    waiters.worlds = job.waits().waiters_for(*claim.world).worlds;
    return waiters;
  }
  for (const WorldView& world : job.worlds()) waiters.worlds.push_back(world.id);
  return waiters;
}

std::vector<RanksInStep> ranks_by_phase(const Analysis& job, const Claim& claim, const Waiters& waiters,
                                        const Processes& go_betweens) {
  std::map<std::optional<WorldId>, RankSet> drawn_elsewhere{{claim.world, claim.ranks}};
  for (const Process* rank : go_betweens) {
    if (rank->rank) drawn_elsewhere[rank->world].insert(*rank->rank);
  }
  std::vector<RanksInStep> groups;
  for (const WorldId id : waiters.worlds) {
    const WorldView& world = job.worlds()[id.index];
    RankSet waiting = world.in_start_up - drawn_elsewhere[id];
    for (const Phase phase : all_of<Phase>()) {
      RankSet here = waiting & world.in(phase);
      waiting = waiting - here;
      if (!here.empty()) groups.push_back({id, std::move(here), box_of_phase(job, phase)});
    }
    groups.push_back({id, std::move(waiting), box_of_phase(job, std::nullopt)});
  }
  return groups;
}

// The launchers that have yet to start their ranks. Of several in different phases, those in the earliest are drawn.
std::optional<BoxIndex> add_launchers(const Analysis& job, WaitSketch& sketch) {
  std::map<std::optional<Phase>, Processes> by_phase;
  for (const Process* launcher : job.launchers()) {
    if (job.waits().is_waiter(Actor{launcher}) && !sketch.is_culprit(*launcher))
      by_phase[job.phase_of(*launcher)].push_back(launcher);
  }
  if (by_phase.empty()) return std::nullopt;
  const auto& [phase, launchers] = *by_phase.begin();
  const BoxIndex waiters = sketch.add({.kind = BoxKind::waiters,
                                       .name = sketch.name(launchers),
                                       .process = launchers.size() == 1 ? launchers.front() : nullptr});
  sketch.link(waiters, sketch.add(box_of_phase(job, phase)), Basis::observed);
  return sketch.step_of(waiters);
}

WaitPicture picture_of_stall(const Analysis& job, const Claim& claim) {
  // Such a claim says only where the job stands, and not for whom it waits.
  if (std::holds_alternative<Standstill>(claim.subject)) return {};
  const Processes culprits = blamed_processes(job, claim);
  WaitSketch sketch{job, culprits};
  const Waiters waiters = waiters_of_claim(job, claim, culprits);
  const Processes go_betweens = waiting_for_culprits(job, sketch, waiters.ranks);
  std::vector<BoxIndex> steps = add_steps(sketch, ranks_by_phase(job, claim, waiters, go_betweens));
  if (const auto step = waiters.launcher ? add_launchers(job, sketch) : std::nullopt) steps.push_back(*step);
  const std::vector<BoxIndex> awaited = add_awaited(job, sketch, claim, culprits, go_betweens);
  if (awaited.empty()) return {};
  // A barrier does not show whom it lacks: that follows from how MPI starts, so it is at best inferred.
  const Basis basis = claim.confidence == Confidence::low ? Basis::assumed : std::min(claim.tie, waiters.basis);
  link_all(sketch, steps, awaited, std::min(basis, Basis::inferred));
  return std::move(sketch).finish();
}

// The smallest group first.
std::vector<RanksInStep> ranks_by_call(const Judgement& found) {
  std::map<std::pair<WorldId, std::string>, RankSet> by_call;
  for (const LikeRanks& group : found.groups) {
    if (group.first.doing == Doing::waits)
      by_call[{*group.first.actor.process->world, group.first.place.call}] |= ranks_of(group.ranks);
  }
  std::vector<RanksInStep> groups;
  groups.reserve(by_call.size());
  for (auto& [key, ranks] : by_call)
    groups.push_back({key.first, std::move(ranks), {.kind = BoxKind::step, .name = key.second}});
  std::ranges::stable_sort(groups, {}, [](const RanksInStep& group) { return group.ranks.size(); });
  return groups;
}

WaitPicture picture_of_held_ranks(const Analysis& job, const Claim& claim, const Judgement& found) {
  WaitSketch sketch{job, found.culprits};
  const std::vector<BoxIndex> steps = add_steps(sketch, ranks_by_call(found));
  const Processes go_betweens = waiting_for_culprits(job, sketch, found.ranks_that(Doing::blocked));
  link_all(sketch, steps, add_awaited(job, sketch, claim, found.culprits, go_betweens), Basis::inferred);
  return std::move(sketch).finish();
}

// The arguments of an MPI call are not read, so its arrow leads to a group only where no other group is possible.
WaitPicture picture_of_deadlock(const Analysis& job, const Claim& claim, const Judgement& found) {
  // The ranks may then be waiting for the network, or for a process outside the job.
  if (found.caveat != Caveat::none) return {};
  const std::vector<RanksInStep> groups = ranks_by_call(found);
  WaitSketch sketch{job, {}};
  std::vector<BoxIndex> sides;
  for (const RanksInStep& group : std::span{groups}.first(std::min(groups.size(), kStepsDrawn))) {
    const bool is_blamed = group.world == claim.world && (group.ranks - claim.ranks).empty();
    sides.push_back(sketch.add_waiters(group.world, group.ranks, group.step, is_blamed));
  }
  std::size_t others = 0;
  for (const RanksInStep& group : std::span{groups}.subspan(sides.size())) others += group.ranks.size();

  std::optional<BoxIndex> any_rank;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    // Ranks that send or receive may be waiting for each other.
    const bool needs_other_side = awaited_by(groups[i].step.name) == Awaits::group || groups[i].ranks.size() == 1;
    const bool is_known = groups.size() == 1 || (groups.size() == 2 && needs_other_side);
    if (!is_known && !any_rank)
      any_rank = sketch.add({.name = "another blocked rank", .detail = "which one cannot be seen"});
    sketch.link(sketch.step_of(sides[i]), is_known ? sides[(i + 1) % sides.size()] : *any_rank, Basis::inferred);
  }
  if (others > 0) {
    const BoxIndex rest = sketch.add({.kind = BoxKind::waiters, .name = count_of(others, "other rank")});
    sketch.link(rest, *any_rank, Basis::inferred);
  }
  return std::move(sketch).finish();
}

}  // namespace

bool WaitPicture::has_arrow(Basis basis) const {
  return std::ranges::any_of(
      boxes, [&](const WaitBox& box) { return std::ranges::count(box.arrows, basis, &WaitArrow::basis) > 0; });
}

WaitPicture picture_of_waits(const Analysis& job, const Conclusion& conclusion) {
  // Each run of such a log is diagnosed in a capture of its own, to which its claims refer.
  if (has_several_runs(job)) return {};
  if (conclusion.state == State::stalled && !conclusion.claims.empty())
    return picture_of_stall(job, conclusion.claims.front());
  const std::optional<AfterStartClaim>& after = conclusion.after_start;
  if (after && after->state == AfterStartState::held)
    return picture_of_held_ranks(job, after->claim, judge_after_start(job));
  if (after && after->state == AfterStartState::deadlocked)
    return picture_of_deadlock(job, after->claim, judge_after_start(job));
  return {};
}

WaitPicture picture_of_waits(const Capture& capture, const Verdict& verdict) {
  const AfterStart* hang = later_hang(verdict);
  if (verdict.state != State::stalled && hang == nullptr) return {};
  const Analysis job{capture};
  const Conclusion conclusion = diagnose(job);
  const std::optional<AfterStartClaim>& after = conclusion.after_start;
  const bool agrees = hang != nullptr ? after && after->claim.cause == hang->cause && after->claim.ranks == hang->ranks
                                      : conclusion.cause == verdict.cause && conclusion.ranks == verdict.ranks;
  return agrees ? picture_of_waits(job, conclusion) : WaitPicture{};
}

std::string_view basis_name(Basis basis) {
  return basis == Basis::observed ? "observed" : basis == Basis::inferred ? "inferred" : "assumed";
}

std::string_view arrow_words(const WaitBox& from, const WaitBox& to) {
  if (to.kind == BoxKind::step) return "waiting in";
  if (to.kind == BoxKind::hosts) return "held up by";
  if (from.kind == BoxKind::lock) return "held by";
  return from.kind == BoxKind::resource ? "served by" : "waiting for";
}

}  // namespace wireup
