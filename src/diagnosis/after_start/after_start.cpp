#include "diagnosis/after_start/after_start.h"

#include "base/text.h"
#include "diagnosis/after_start/judgement.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/after_start.h"
#include "diagnosis/rules/rules.h"
#include "model/thread_stacks.h"

namespace wireup {
namespace {

constexpr std::size_t kCallsInHeadline = 4;
constexpr std::size_t kGroupsShown = 8;
constexpr std::string_view kLanguageLibraries = "libc.so* libc-2.* libpthread* libstdc++* libgfortran* *python*";

struct CallSide {
  WorldId world;
  std::string call;
  RankSet ranks;
};

// Groups the ranks by the MPI call that they are in. Each group is a side; the smallest comes first.
std::vector<CallSide> sides_in_calls(const Judgement& found) {
  std::map<std::pair<WorldId, std::string>, RankSet> by_call;
  for (const LikeRanks& group : found.groups) {
    const RankStatus& first = group.first;
    const bool is_itself_held = first.doing == Doing::stopped || first.doing == Doing::blocked;
    if (first.place.call.empty() || first.doing == Doing::moves || is_itself_held) continue;
    RankSet& ranks = by_call[{*first.actor.process->world, first.place.call}];
    ranks = ranks | ranks_of(group.ranks);
  }
  std::vector<CallSide> sides;
  sides.reserve(by_call.size());
  for (auto& [key, ranks] : by_call) sides.push_back({key.first, key.second, std::move(ranks)});
  std::ranges::stable_sort(sides, {}, [](const CallSide& side) { return side.ranks.size(); });
  return sides;
}

void cut_for_headline(Facts& list) {
  if (list.size() <= kCallsInHeadline) return;
  const std::size_t more = list.size() - kCallsInHeadline;
  list.resize(kCallsInHeadline);
  list.back() = fact::and_more(list.back(), more);
}

// The largest side is given as a count of ranks, and the others by their rank numbers.
Facts describe_sides(const Analysis& job, const std::vector<CallSide>& sides) {
  Facts described;
  for (const CallSide& side : sides) {
    const bool is_counted = side.ranks.size() > 1 && &side == &sides.back() &&
                            (sides.size() == 1 || sides[sides.size() - 2].ranks.size() < side.ranks.size());
    described.push_back(fact::ranks_in_call(is_counted ? RankSet{} : side.ranks, world_to_name(job, side.world),
                                            side.ranks.size(), described.empty(), side.call));
  }
  cut_for_headline(described);
  return described;
}

Fact name_group(const Analysis& job, const Processes& ranks) {
  return name_ranks(job, job.worlds()[ranks.front()->world->index], ranks_of(ranks));
}

// Shows the stack from the MPI call outwards. The frames inside the call differ by chance from sample to sample.
EvidenceLine describe_call_site(const Analysis& job, const LikeRanks& group, const Judgement& found) {
  const RankStatus& first = group.first;
  const Process& rank = *first.actor.process;
  const Thread& thread = rank.threads[first.actor.thread];
  const Stack& stack = job.capture().stack_of(thread);
  fact::CallStack site{.frames = {Frame{.function = first.place.call}}};
  // Python's frames are read a moment after the native ones, so for a moving rank the two may not match. Show neither.
  if (first.doing != Doing::moves || job.capture().python_stack_of(thread).empty()) {
    site.frames.insert(site.frames.end(), stack.begin() + static_cast<std::ptrdiff_t>(*first.place.caller),
                       stack.end());
    site.python_frames = job.capture().python_stack_of(thread);
    // A PyTorch call is itself a Python frame, and must not be shown twice.
    if (!site.python_frames.empty() && site.python_frames.front().function == first.place.call)
      site.frames.erase(site.frames.begin());
  }
  const RankSet ranks = ranks_of(group.ranks);
  return {fact::all_of_ranks(ranks, world_to_name(job, rank.world)),
          fact::stays_at(fact::stack(std::move(site)), found.cause ? found.still_for : std::nullopt),
          rank.world == found.world ? ranks : RankSet{}};
}

void add_groups(const Analysis& job, const Judgement& found, Claim& claim) {
  for (const LikeRanks& group : std::span{found.groups}.first(std::min(found.groups.size(), kGroupsShown))) {
    const Process& example = *group.first.actor.process;
    const bool has_its_line = found.state == AfterStartState::held && std::ranges::count(found.culprits, &example) > 0;
    if (has_its_line) continue;
    claim.evidence.push_back(group.first.place.call.empty() ? describe_process(job, example)
                                                            : describe_call_site(job, group, found));
  }
}

// The first lock, pipe, socket or other named thing along the rank's chain of waits.
Fact first_awaited(const Analysis& job, const Process& rank) {
  for (const Actor& actor : job.waits().chain_from({&rank}).actors) {
    const Wait& wait = wait_of(job.capture(), actor);
    const bool is_relayed = !wait.holders && wait.target != WaitTarget::fifo;
    if (is_relayed && wait.fd == 0 && !wait.writing) return fact::pipe(true);
    if (is_relayed && (wait.fd == 1 || wait.fd == 2) && wait.writing) return fact::own_output();
    if (Fact awaited = name_awaited(job, wait)) return awaited;
  }
  return {};
}

// The file and line in the user's own code at which a rank stands.
Frame own_place(const Capture& capture, const Process& rank) {
  if (const PythonFrame* frame = telling_frame(capture.python_stack_of(rank)))
    return {.file = frame->file, .line = frame->line};
  const Stack& stack = capture.stack_of(rank);
  const auto own = std::ranges::find_if(
      stack, [](const Frame& frame) { return frame.line && !matches_any(frame.module, kLanguageLibraries); });
  return own != stack.end() ? *own : Frame{};
}

Claim blame_blocked(const Analysis& job, const Judgement& found) {
  const Process& first = *found.culprits.front();
  const Capture& capture = job.capture();
  const Fact awaited = first_awaited(job, first);
  const bool are_alike = std::ranges::all_of(found.culprits, [&](const Process* rank) {
    return capture.stack_of(*rank) == capture.stack_of(first) &&
           capture.python_stack_of(*rank) == capture.python_stack_of(first) &&
           folding_key(first_awaited(job, *rank)) == folding_key(awaited);
  });
  const Frame place = are_alike ? own_place(capture, first) : Frame{};
  Claim claim = blame(job, found.culprits, *found.cause, Phase::running, found.confidence,
                      fact::blocked_outside(name_group(job, found.culprits), are_alike ? awaited : Fact{},
                                            base_name(place.file), place.line));
  const Process& holder = *job.waits().chain_from({&first}).actors.back().process;
  const WaitTarget target = job.capture().wait_of(first).target;
  if ((target == WaitTarget::lock || target == WaitTarget::mutex) && &holder != &first &&
      std::ranges::count(found.ranks_that(Doing::waits), &holder) > 0)
    claim.help = {fact::release_before_call(name_process(job, holder), awaited)};
  return claim;
}

Claim blame_gone(const Analysis& job, const Judgement& found) {
  const WorldView& world = job.worlds()[found.world->index];
  return {.ranks = found.gone,
          .hosts = hosts_of(processes_of(world, found.gone)),
          .summary = fact::gone_after_start(name_ranks(job, world, found.gone)),
          .help = {fact::find_why_gone()}};
}

Claim claim_held(const Analysis& job, const Judgement& found, const std::vector<CallSide>& sides) {
  Claim claim = found.culprits.empty()                   ? blame_gone(job, found)
                : found.cause == Cause::rank_not_in_call ? blame_blocked(job, found)
                : found.cause == Cause::blocked_io
                    ? rules::blame_held(job, found.culprits, RunState::uninterruptible)
                    : rules::blame_held(job, found.culprits, found.culprits.front()->state().run);
  Facts calls;
  std::size_t waiters = 0;
  std::set<std::string_view> named;
  for (const CallSide& side : sides) {
    waiters += side.ranks.size();
    if (named.insert(side.call).second) calls.push_back(fact::call_name(side.call));
  }
  cut_for_headline(calls);
  claim.waiting = fact::wait_in_calls(waiters, claim.ranks.size(), calls);
  return claim;
}

Claim claim_deadlock(const Analysis& job, const Judgement& found, const std::vector<CallSide>& sides) {
  Claim claim{.ranks = ranks_of(found.culprits), .hosts = hosts_of(found.culprits)};
  const bool is_all = sides.size() == 1 && job.worlds().size() == 1;
  claim.summary =
      found.cause == Cause::collective_mismatch
          ? fact::calls_differ(describe_sides(job, sides))
          : fact::all_blocked(describe_sides(job, sides), sides.front().ranks.size(), is_all ? sides.front().call : "");
  claim.evidence.emplace_back(fact::nothing_moved(*found.still_for));
  if (found.caveat == Caveat::same_call) claim.evidence.emplace_back(fact::all_in_same_call());
  if (found.caveat == Caveat::outside_peer) claim.evidence.emplace_back(fact::has_outside_peer());
  if (found.caveat == Caveat::unconnected) claim.evidence.emplace_back(fact::hosts_unconnected());
  return claim;
}

Fact how_it_moves(const Analysis& job, const Judgement& found) {
  const auto change = [](const LikeRanks& group) {
    return group.first.doing == Doing::moves ? group.first.change : Change::none;
  };
  const LikeRanks& group = *std::ranges::max_element(found.groups, {}, change);
  if (change(group) == Change::call) return fact::calls_change();
  if (change(group) == Change::messages) return fact::messages_pass();
  return fact::at_work(name_group(job, group.ranks), change(group) == Change::data);
}

Fact why_unproved(const Analysis& job, const Judgement& found) {
  switch (found.doubt) {
    case Doubt::ranks_sleep: return fact::may_wake(name_group(job, found.ranks_that(Doing::sleeps)));
    case Doubt::all_finalize: return fact::launcher_may_be_slow();
    case Doubt::packets_lost: return fact::packets_are_lost();
    case Doubt::messages_hidden: return fact::messages_are_hidden();
    case Doubt::too_brief: return fact::watched_too_briefly();
    case Doubt::short_of_cpu: return fact::ranks_short_of_cpu();
    default: return fact::motion_unseen();
  }
}

Claim claim_of(const Analysis& job, const Judgement& found) {
  if (found.doubt == Doubt::not_sampled) return {.summary = fact::not_seen_after_start()};
  const std::vector<CallSide> sides = sides_in_calls(found);
  Claim claim;
  if (found.state == AfterStartState::held) {
    claim = claim_held(job, found, sides);
  } else if (found.state == AfterStartState::deadlocked) {
    claim = claim_deadlock(job, found, sides);
  } else if (found.state == AfterStartState::moving) {
    claim.summary = fact::job_moves(how_it_moves(job, found), describe_sides(job, sides));
  } else {
    claim.summary = sides.empty() ? fact::no_rank_in_call()
                                  : fact::no_proof_of_hang(describe_sides(job, sides), why_unproved(job, found));
  }
  if (!sides.empty()) add_groups(job, found, claim);
  return claim;
}

}  // namespace

void conclude_after_start(const Analysis& job, Conclusion& conclusion) {
  const Judgement found = judge_after_start(job);
  Claim claim = claim_of(job, found);
  claim.subject = Aside{};
  claim.cause = found.cause;
  claim.phase = Phase::running;
  claim.confidence = found.confidence;
  claim.world = found.world;
  std::erase_if(conclusion.claims, [&](const Claim& note) {
    const bool says_gone = !found.gone.empty() && !note.cause && note.phase == Phase::running;
    const bool says_held = note.cause && note.cause == claim.cause && note.ranks == claim.ranks;
    return note.world == claim.world && (says_gone || says_held);
  });
  conclusion.after_start = {.state = found.state,
                            .claim = std::move(claim),
                            .waiting_seconds = found.still_for,
                            .needs_more_samples = found.needs_more_samples};
}

}  // namespace wireup
