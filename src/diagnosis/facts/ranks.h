// Facts about ranks that are late, gone or stuck apart from the rest, and about a job as a whole.
#pragma once

#include "diagnosis/facts/fact.h"

namespace wireup::fact {

// Late
WIREUP_FACT(still_loading, Fact ranks);
WIREUP_FACT(not_in_init, Fact ranks);
WIREUP_FACT(seems_not_in_init, Fact ranks);
WIREUP_FACT(late_and_blocked, Fact lateness, Fact awaited);
WIREUP_FACT(in_task_prolog, Fact ranks);
WIREUP_FACT(await_loading);

// Gone
WIREUP_FACT(ended_early, Fact ranks);
WIREUP_FACT(process_ended, Fact process, Fact how, bool was_in_init);
WIREUP_FACT(host_is_short, HostName host, Count expected, Count found);
WIREUP_FACT(host_is_emptied, HostName host);
WIREUP_FACT(launcher_ended_rest);
WIREUP_FACT(hidepid_may_hide);
WIREUP_FACT(read_before_error);
WIREUP_FACT(find_last_words);

// Odd
WIREUP_FACT(place_in_start_up, std::optional<Phase> phase, Module component);
WIREUP_FACT(stuck_at, Fact ranks, Fact place);
WIREUP_FACT(none_is_behind, Count count, Fact place);
WIREUP_FACT(others_unseen, Count count, Fact place, RankSet unseen, HostList silent);
WIREUP_FACT(check_silent_hosts, HostList hosts);
WIREUP_FACT(already_ended, RankSet ranks);

// The job as a whole
WIREUP_FACT(all_started, Count ranks);
WIREUP_FACT(started_or_ended, Count ranks, Count of);
WIREUP_FACT(started_beside_helpers, Count helpers);
WIREUP_FACT(no_launcher_yet);
WIREUP_FACT(none_in_init_yet);
WIREUP_FACT(under_way, Duration since_progress);
WIREUP_FACT(stalled_unexplained);
WIREUP_FACT(failed_unexplained);
WIREUP_FACT(ended_unseen);
WIREUP_FACT(partly_seen_started, Count ranks, Count of);
WIREUP_FACT(too_little_seen);
WIREUP_FACT(hazards_found, Count count, HostList hosts);
WIREUP_FACT(no_host_probed);
WIREUP_FACT(no_hazard_found, Count hosts, std::optional<Count> silent);
WIREUP_FACT(launch_without_ipv4);

}  // namespace wireup::fact
