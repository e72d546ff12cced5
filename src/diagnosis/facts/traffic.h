// Facts about PMI and PMIx requests, and about the values that they carry.
#pragma once

#include "diagnosis/facts/fact.h"

namespace wireup::fact {

// Requests
WIREUP_FACT(request, Event event, JobText citation);
WIREUP_FACT(request_unreadable, Fact sender, Term command, JobText why);
WIREUP_FACT(put_too_long, Fact sender, JobText key, Count bytes);
WIREUP_FACT(pmi_downgraded);
WIREUP_FACT(pmi_version_refused);
WIREUP_FACT(no_pmi_offered);
WIREUP_FACT(pmi_offered_to_open_mpi);
WIREUP_FACT(no_pmix_client);
WIREUP_FACT(no_byte_passed);
WIREUP_FACT(some_are_singletons, Fact who);
WIREUP_FACT(singletons, Count size);
WIREUP_FACT(started_without_variables, Count count);
WIREUP_FACT(keep_variables);
WIREUP_FACT(met_no_rank);
WIREUP_FACT(program_uses, Term mpi);
WIREUP_FACT(pmi_socket_lost, Fact ranks);
WIREUP_FACT(wrapper_between, Fact wrapper);
WIREUP_FACT(handshake_lost, Fact ranks);
WIREUP_FACT(server_is_idle, Fact server);

// Fences
WIREUP_FACT(participants, Facts shares);
WIREUP_FACT(share, RankSet unless_all, JobText world);
WIREUP_FACT(all_in_fences);
WIREUP_FACT(participants_unread);
WIREUP_FACT(record_participants);
WIREUP_FACT(fences_differ, Fact few, Fact odd, RankSet many, Fact usual);
WIREUP_FACT(fence_lacks, Fact participants, RankSet missing);

// Keys
WIREUP_FACT(key, JobText name);
WIREUP_FACT(asks_wrong_rank, Fact asker, std::optional<Rank> unless_itself, Fact key, RankSet owners);
WIREUP_FACT(ask_right_rank, JobText key, RankSet owners);
WIREUP_FACT(not_committed, Fact owner, RankSet askers, Fact key);
WIREUP_FACT(no_commit, Rank owner, bool holds_puts);
WIREUP_FACT(commit, Rank owner, bool has_ended);
WIREUP_FACT(owner_ended, Rank owner, Fact asker, Fact key);
WIREUP_FACT(commit_unseen);
WIREUP_FACT(never_put, Fact asker, std::optional<Rank> owner, Fact key, bool saw_puts);
WIREUP_FACT(key_name, JobText name);
WIREUP_FACT(keys_put, Rank owner, Facts keys);
WIREUP_FACT(puts_unseen);
WIREUP_FACT(out_of_scope, Fact owner, Fact key, Fact asker);
WIREUP_FACT(put_globally, JobText key);

// Values
WIREUP_FACT(mapped_together, Rank one, Rank other, HostName host, HostName other_host);
WIREUP_FACT(publish_same_id, HostList hosts, JobText id);
WIREUP_FACT(publish_loopback, HostList hosts, JobText address);
WIREUP_FACT(lack_transport, HostList hosts, JobText transport);
WIREUP_FACT(offer_no_transport);
WIREUP_FACT(allow_transport);
WIREUP_FACT(key_release, Term release);

// Spawns
WIREUP_FACT(spawn_refused, bool lacks_room, Fact sender);
WIREUP_FACT(call_unmatched, Fact waiters, Term call, Fact absent, bool has_ended);
WIREUP_FACT(odd_in_meeting, Count worlds, Fact ranks, Term call, Module component);
WIREUP_FACT(exclude_component, JobText framework, JobText component);

// A good run beside a bad one
WIREUP_FACT(run_from, JobText citation);
WIREUP_FACT(run_started, Fact run);
WIREUP_FACT(in_run, Fact run, Fact summary);
WIREUP_FACT(runs_differ, Fact how, Fact good, Fact bad);
WIREUP_FACT(cited, Fact what, JobText citation);
WIREUP_FACT(value, JobText text);
WIREUP_FACT(opaque_value, Count bytes, Hash hash);
WIREUP_FACT(host_puts, HostName host, Fact value);
WIREUP_FACT(values, Facts each);
WIREUP_FACT(loopback_in_bad_run, JobText key);
WIREUP_FACT(equal_in_one_run, bool are_host_ids, JobText key, bool in_bad);
WIREUP_FACT(mapping_differs);
WIREUP_FACT(traffic_step, Operation operation, JobText key, bool is_unanswered, bool fails);
WIREUP_FACT(no_request, bool is_first);
WIREUP_FACT(runs_part, RankSet ranks, std::optional<Count> barriers);
WIREUP_FACT(keys_in_one_run, bool in_good);
WIREUP_FACT(some_keys, Facts keys, bool has_more);
WIREUP_FACT(not_put);

}  // namespace wireup::fact
