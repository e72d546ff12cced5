// Facts about the lines that a job printed, and about logs.
#pragma once

#include "diagnosis/facts/fact.h"

namespace wireup::fact {

// Lines
WIREUP_FACT(citation, JobText place);
WIREUP_FACT(message, Message line, std::optional<Count> times);
WIREUP_FACT(meaning, Term pattern, Fact on, Fact peers, JobText subject);
WIREUP_FACT(printed_on, HostList hosts);
WIREUP_FACT(named_peers, HostList peers);
WIREUP_FACT(first_error, Message line, bool is_after_start_up);
WIREUP_FACT(unknown_errors);
WIREUP_FACT(complaints);
WIREUP_FACT(need_not_be_cause, Fact meaning);
WIREUP_FACT(after_start_up, Fact meaning);
WIREUP_FACT(may_be_after_start_up, Fact meaning);
WIREUP_FACT(job_went_on, Fact meaning);
WIREUP_FACT(may_be_later_fence);
WIREUP_FACT(thread_pinned_outside, HostName host, int cpu, Term owned);
WIREUP_FACT(then_aborted);
WIREUP_FACT(call_failed, Term call, bool is_spawn);
WIREUP_FACT(innermost_call, Term function);

// Logs
WIREUP_FACT(sent_no_request, Fact ranks, bool has_died);
WIREUP_FACT(late_or_exited);
WIREUP_FACT(unmentioned, RankSet ranks);
WIREUP_FACT(outside_mpi, Fact rank);
WIREUP_FACT(held_in_start_up, std::optional<Phase> phase, Term frame);
WIREUP_FACT(take_all_stacks);
WIREUP_FACT(left_init);
WIREUP_FACT(compare_later_stacks);
WIREUP_FACT(crashed, Fact process);
WIREUP_FACT(aborted, Fact sender);
WIREUP_FACT(trace_ends, Term call, Path target);
WIREUP_FACT(has_not_returned, Fact call);
WIREUP_FACT(display_unanswered, Path display);
WIREUP_FACT(gpu_driver_unanswered, Path device);
WIREUP_FACT(name_server_unanswered, Path address);
WIREUP_FACT(connection_unanswered, Path address);
WIREUP_FACT(all_greet_alone);
WIREUP_FACT(log_tells_too_little);
WIREUP_FACT(record_next_run);
WIREUP_FACT(make_mpich_verbose);
WIREUP_FACT(make_open_mpi_verbose);

}  // namespace wireup::fact
