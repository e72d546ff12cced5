// The rules, a file for each family of causes. Of findings that rank alike, the earlier rule's wins.
#pragma once

#include "diagnosis/rule.h"

namespace wireup::rules {

void launch(const Analysis& job, Candidates& found);
void unstarted_hosts(const Analysis& job, Candidates& found);
void blocked_output(const Analysis& job, Candidates& found);
void failed_trials(const Analysis& job, Candidates& found);
void addresses(const Analysis& job, Candidates& found);
void network(const Analysis& job, Candidates& found);
void first_connections(const Analysis& job, Candidates& found);
void resources(const Analysis& job, Candidates& found);
void adapters(const Analysis& job, Candidates& found);
void rdma_traffic(const Analysis& job, Candidates& found);
void mounts(const Analysis& job, Candidates& found);
void hardware(const Analysis& job, Candidates& found);
void identity(const Analysis& job, Candidates& found);
void software(const Analysis& job, Candidates& found);
void programs(const Analysis& job, Candidates& found);
void reachability(const Analysis& job, Candidates& found);        // for `probe` alone
void trials_without_job(const Analysis& job, Candidates& found);  // likewise
void messages(const Analysis& job, Candidates& found);
void pmi_link(const Analysis& job, Candidates& found);
void published_values(const Analysis& job, Candidates& found);
void keys(const Analysis& job, Candidates& found);
void fences(const Analysis& job, Candidates& found);
void spawns(const Analysis& job, Candidates& found);
void held_processes(const Analysis& job, Candidates& found);
void late_ranks(const Analysis& job, Candidates& found);
void lost_requests(const Analysis& job, Candidates& found);
void logged(const Analysis& job, Candidates& found);
void odd_ranks(const Analysis& job, Candidates& found);

inline constexpr auto kAll = std::to_array<Rule>({
    launch,    unstarted_hosts, blocked_output,   addresses, network,   failed_trials, first_connections,
    resources, adapters,        rdma_traffic,     hardware,  identity,  software,      programs,
    messages,  pmi_link,        published_values, keys,      fences,    spawns,        held_processes,
    mounts,    late_ranks,      lost_requests,    logged,    odd_ranks,
});

}  // namespace wireup::rules
