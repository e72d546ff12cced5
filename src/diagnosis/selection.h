// Chooses the claim that is the cause. Rules do not rank their own claims: the choice follows from where the waits
// lead, and from each claim's subject.
#pragma once

#include "diagnosis/analysis.h"
#include "diagnosis/conclusion.h"

namespace wireup {

// How much of the hang a claim explains, from least to most.
enum class Reach : std::uint8_t {
  aside,  // No stalled wait leads to its subject.
  where,  // It names only the phase in which start-up is stuck.
  who,    // It names whom the job waits for, such as a late or missing rank, and at most guesses why.
  why,    // It names the reason too, such as the full /dev/shm that killed the rank.
};

struct RankedClaim {
  Claim claim;
  Reach reach = Reach::aside;
};

// Sorts the claims by reach, the greatest first, and then by confidence. Equal claims keep the order of their rules.
std::vector<RankedClaim> follow_waits(const Analysis& job, Claims claims);

// Drops each claim that only repeats an earlier claim, or shows one of its effects.
// If `has_cause`, the first claim is the cause.
Claims without_repeats(std::vector<RankedClaim> ranked, bool has_cause);

// Whether the claim would have the reach `who` or `why` if a wait led to its subject.
bool says_who_or_why(const Claim& claim);

// Whether a wait has lasted for the stall time-out, or for a time that is not known.
bool is_stalled(const Analysis& job, std::optional<Seconds> quiet);

}  // namespace wireup
