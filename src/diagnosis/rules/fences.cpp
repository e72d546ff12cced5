// Fences that wait for each other: each needs a rank that is waiting in the other.
#include "diagnosis/barriers.h"
#include "diagnosis/evidence.h"
#include "diagnosis/requests.h"
#include "diagnosis/rules/rules.h"

namespace wireup::rules {
namespace {

// Fences are compared in pairs, which takes quadratic time. Only this many are tried as the odd one.
constexpr std::size_t kMostFences = 256;

std::size_t count_entered(const Barrier& fence) {
  std::size_t count = 0;
  for (const BarrierShare& share : fence.shares) count += share.entered.size();
  return count;
}

bool waits_for(const Barrier& fence, const Barrier& other) {
  return std::ranges::any_of(fence.shares, [&](const BarrierShare& share) {
    const auto same = std::ranges::find(other.shares, share.world, &BarrierShare::world);
    return same != other.shares.end() && !(share.missing & same->entered).empty();
  });
}

const BarrierShare& first_entered(const Barrier& fence) {
  return *std::ranges::find_if(fence.shares, [](const BarrierShare& share) { return !share.entered.empty(); });
}

// A rank's memory does not hold its fence's participants. Unless they were recorded or read from the server, the whole
// world is only presumed.
bool has_presumed_participants(const Event& entry) {
  return entry.operation == Operation::barrier && entry.protocol == Protocol::pmix && entry.participants.empty() &&
         entry.origin != Origin::captured;
}

bool has_known_participants(const Analysis& job, const BarrierShare& share) {
  const Event* entry = job.history_of(*share.world, share.entered.front()).pending;
  return entry != nullptr && !has_presumed_participants(*entry);
}

// Notes that every rank waits in a fence whose participants are not known.
// If it were one fence, it would have been released.
void all_in_fences(const Analysis& job, const WorldView& world, Claims& found) {
  const auto is_in_fence = [&](const Process* rank) {
    const Event* pending = job.history_of(world.id, *rank->rank).pending;
    return pending != nullptr && has_presumed_participants(*pending);
  };
  if (world.processes.size() < 2 || world.in(Phase::barrier) != world.present || !world.unseen.empty() ||
      !world.ended.empty() || !std::ranges::all_of(world.processes, is_in_fence)) {
    return;
  }
  found.push_back(blame_ranks(job, world.id, {},
                              {.subject = Standstill{},
                               .cause = Cause::undetermined,
                               .phase = Phase::barrier,
                               .summary = fact::all_in_fences(),
                               .evidence = {fact::participants_unread()},
                               .help = {fact::record_participants()}}));
}

Fact name_participants(const Barrier& fence) {
  Facts shares;
  for (const Participants& part : fence.participants)
    shares.push_back(
        fact::share(part.all ? RankSet{} : part.ranks, fence.participants.size() > 1 ? part.world_name : ""));
  return fact::participants(std::move(shares));
}

Claim mismatch(const Analysis& job, const Barrier& odd, const Barrier& usual) {
  const BarrierShare& few = first_entered(odd);
  const BarrierShare& many = first_entered(usual);
  const bool is_proved = has_known_participants(job, few) && has_known_participants(job, many);
  Claim claim{.subject = Attempt{},
              .cause = Cause::fence_mismatch,
              .phase = Phase::barrier,
              .confidence = is_proved ? Confidence::high : Confidence::medium};
  claim.summary = fact::fences_differ(name_ranks(job, job.worlds()[few.world->index], few.entered),
                                      name_participants(odd), many.entered, name_participants(usual));
  for (const Barrier* fence : {&odd, &usual}) {
    for (const BarrierShare& share : fence->shares) {
      if (share.missing.empty()) continue;
      claim.evidence.emplace_back(fact::fence_lacks(name_participants(*fence), share.missing));
    }
  }
  return blame_ranks(job, few.world, few.entered, std::move(claim));
}

}  // namespace

void fences(const Analysis& job, Claims& found) {
  for (const WorldView& world : job.worlds()) all_in_fences(job, world, found);
  const auto is_open_subset = [](const Event& event) {
    return event.operation == Operation::barrier && !event.answered &&
           (event.participants.size() > 1 || (!event.participants.empty() && !event.participants.front().all));
  };
  if (std::ranges::none_of(job.capture().timeline, is_open_subset)) return;
  std::vector<Barrier> open = find_barriers(job.capture());
  std::erase_if(open, [](const Barrier& fence) { return !fence.open || fence.operation != Operation::barrier; });
  // Blame the fence that fewer ranks entered. If the counts are equal, blame the one that is not for the whole world.
  std::ranges::stable_sort(
      open, {}, [](const Barrier& fence) { return std::pair{count_entered(fence), fence.participants.empty()}; });
  for (std::size_t odd = 0; odd < std::min(open.size(), kMostFences); ++odd) {
    for (std::size_t usual = open.size() - 1; usual > odd; --usual) {
      if (!waits_for(open[odd], open[usual]) || !waits_for(open[usual], open[odd])) continue;
      found.push_back(mismatch(job, open[odd], open[usual]));
      return;
    }
  }
}

}  // namespace wireup::rules
