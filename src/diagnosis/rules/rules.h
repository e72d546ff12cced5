// The rules, with a file for each family of causes. If two claims rank equally, the rule that is listed first wins.
#pragma once

#include "diagnosis/rule.h"

namespace wireup::rules {

void missing_proxies(const Analysis& job, Claims& found);
void waiting_launchers(const Analysis& job, Claims& found);
void failed_launch(const Analysis& job, Claims& found);
void unstarted_hosts(const Analysis& job, Claims& found);
void blocked_output(const Analysis& job, Claims& found);
void store(const Analysis& job, Claims& found);
void head_count(const Analysis& job, Claims& found);
void offered_addresses(const Analysis& job, Claims& found);
void failed_trials(const Analysis& job, Claims& found);
void addresses(const Analysis& job, Claims& found);
void network(const Analysis& job, Claims& found);
void first_connections(const Analysis& job, Claims& found);
void resources(const Analysis& job, Claims& found);
void adapters(const Analysis& job, Claims& found);
void rdma_traffic(const Analysis& job, Claims& found);
void mounts(const Analysis& job, Claims& found);
void hardware(const Analysis& job, Claims& found);
void identity(const Analysis& job, Claims& found);
void software(const Analysis& job, Claims& found);
void programs(const Analysis& job, Claims& found);
void reachability(const Analysis& job, Claims& found);        // only for `probe`
void trials_without_job(const Analysis& job, Claims& found);  // only for `probe`
void messages(const Analysis& job, Claims& found);
void pmi_link(const Analysis& job, Claims& found);
void published_values(const Analysis& job, Claims& found);
void keys(const Analysis& job, Claims& found);
void fences(const Analysis& job, Claims& found);
void spawns(const Analysis& job, Claims& found);
void held_processes(const Analysis& job, Claims& found);
void late_ranks(const Analysis& job, Claims& found);
void lost_requests(const Analysis& job, Claims& found);
void logged(const Analysis& job, Claims& found);
void odd_ranks(const Analysis& job, Claims& found);

// The claim about processes that are stopped, traced, frozen or uninterruptible, with what would release them.
Claim blame_held(const Analysis& job, const Processes& held, RunState state);

// PyTorch has no PMI, and an MPI library that it has loaded takes no part in its start-up.
enum class Jobs : std::uint8_t { all, mpi, pytorch };

struct ListedRule {
  Rule rule = nullptr;
  Jobs applies_to = Jobs::all;
};

inline constexpr auto kAll = std::to_array<ListedRule>({
    {missing_proxies},
    {waiting_launchers},
    {failed_launch},
    {unstarted_hosts},
    {blocked_output},
    {store, Jobs::pytorch},
    {addresses},
    {network},
    {offered_addresses, Jobs::pytorch},
    {failed_trials},
    {first_connections, Jobs::mpi},
    {resources, Jobs::mpi},
    {adapters, Jobs::mpi},
    {rdma_traffic, Jobs::mpi},
    {hardware, Jobs::mpi},
    {identity, Jobs::mpi},
    {software, Jobs::mpi},
    {programs},
    {messages},
    {pmi_link, Jobs::mpi},
    {published_values, Jobs::mpi},
    {keys, Jobs::mpi},
    {fences, Jobs::mpi},
    {spawns, Jobs::mpi},
    {held_processes},
    {mounts},
    {head_count, Jobs::pytorch},
    {late_ranks},
    {lost_requests, Jobs::mpi},
    {logged},
    {odd_ranks},
});

}  // namespace wireup::rules
