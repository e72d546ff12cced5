// Facts about a job that has started.
#pragma once

#include "diagnosis/facts/fact.h"

namespace wireup::fact {

// Where ranks are
WIREUP_FACT(ranks_in_call, RankSet named, std::optional<WorldId> world, Count count, bool is_first, Term call);
WIREUP_FACT(stays_at, Fact stack, std::optional<Duration> time);

// A job that moves
WIREUP_FACT(job_moves, Fact how, Facts waiting);
WIREUP_FACT(calls_change);
WIREUP_FACT(messages_pass);
WIREUP_FACT(at_work, Fact who, bool moves_data);

// Ranks that are held
WIREUP_FACT(blocked_outside, Fact who, Fact awaited, Path file, std::optional<Line> line);
WIREUP_FACT(own_output);
WIREUP_FACT(gone_after_start, Fact who);
WIREUP_FACT(wait_in_calls, Count ranks, Count culprits, Facts calls);
WIREUP_FACT(call_name, Term name);
WIREUP_FACT(find_why_gone);
WIREUP_FACT(release_before_call, Fact holder, Fact awaited);

// Deadlocks
WIREUP_FACT(calls_differ, Facts sides);
WIREUP_FACT(all_blocked, Facts sides, Count count, Term only_call);
WIREUP_FACT(nothing_moved, Duration time);
WIREUP_FACT(all_in_same_call);
WIREUP_FACT(has_outside_peer);
WIREUP_FACT(hosts_unconnected);

// Why the state is unknown
WIREUP_FACT(not_seen_after_start);
WIREUP_FACT(no_rank_in_call);
WIREUP_FACT(no_proof_of_hang, Facts sides, Fact why);
WIREUP_FACT(motion_unseen);
WIREUP_FACT(may_wake, Fact who);
WIREUP_FACT(launcher_may_be_slow);
WIREUP_FACT(packets_are_lost);
WIREUP_FACT(messages_are_hidden);
WIREUP_FACT(watched_too_briefly);
WIREUP_FACT(ranks_short_of_cpu);

}  // namespace wireup::fact
