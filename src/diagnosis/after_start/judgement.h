// Decides whether a job that has started moves or hangs, and who is to blame. A hang needs proof for every rank: if one
// rank may still act, the others may only be waiting for it.
#pragma once

#include "diagnosis/after_start/rank_status.h"

namespace wireup {

// Why the state is unknown.
enum class Doubt : std::uint8_t {
  none,
  not_sampled,      // The job has ended, or the capture has none of its ranks.
  ranks_unseen,     // Some rank is missing, has no stack, or could not be compared between samples.
  nobody_waits,     // No rank waits in an MPI call.
  ranks_sleep,      // Some ranks sleep, and will wake by themselves.
  all_finalize,     // All ranks are in MPI_Finalize and wait for the launcher, which may only be slow.
  packets_lost,     // The ranks may wait for the network.
  messages_hidden,  // Messages may be passing where we cannot count them.
  too_brief,
  short_of_cpu,
};

// Why a deadlock may not be the program's fault.
enum class Caveat : std::uint8_t { none, same_call, outside_peer, unconnected };

// Ranks of one world that do the same thing, at the same place in the program.
struct LikeRanks {
  RankStatus first;
  Processes ranks;
};

struct Judgement {
  AfterStartState state = AfterStartState::unknown;
  Doubt doubt = Doubt::none;
  Caveat caveat = Caveat::none;
  bool needs_more_samples = false;
  std::optional<Cause> cause;
  Confidence confidence = Confidence::low;
  std::optional<Seconds> still_for;
  std::vector<LikeRanks> groups;  // sorted by Doing, and then the smallest first
  std::optional<WorldId> world;   // of the culprits
  Processes culprits;
  RankSet gone;  // culprits that have ended or were not found

  Processes ranks_that(Doing doing) const;
};

// Judges each group of connected worlds, and returns the gravest judgement.
Judgement judge_after_start(const Analysis& job);

}  // namespace wireup
