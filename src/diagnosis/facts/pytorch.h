// Facts about PyTorch's store, the processes that have reached it, and the connections of Gloo and NCCL.
#pragma once

#include "diagnosis/facts/fact.h"

namespace wireup::fact {

// Names
WIREUP_FACT(agents_at, HostList hosts);
WIREUP_FACT(wait_like, Fact stack, Count count);
WIREUP_FACT(store_at, HostName host, Count port);
WIREUP_FACT(address_setting, bool is_agent, bool is_static);
WIREUP_FACT(port_setting, bool is_agent, bool is_static);

// The store
WIREUP_FACT(store_is_elsewhere, Fact who, Fact dialled, Fact kept);
WIREUP_FACT(store_is_nowhere, Fact who, Fact dialled);
WIREUP_FACT(keeps_store, Fact who, Count port);
WIREUP_FACT(name_means_own_host, HostName name);
WIREUP_FACT(not_a_host_of_job, HostName name);
WIREUP_FACT(name_is_not_own, HostName host, HostName name);
WIREUP_FACT(give_store, Fact address_setting, HostName host, std::optional<Count> port);
WIREUP_FACT(store_name_unknown, HostList hosts, HostName name);
WIREUP_FACT(store_name_is_loopback, HostList hosts, HostName name, JobText address);
WIREUP_FACT(store_port_taken, HostName host, Count port);
WIREUP_FACT(connected_to_stranger, Fact who, Fact dialled);
WIREUP_FACT(free_store_port, HostName host, Count port, Fact port_setting);
WIREUP_FACT(store_not_reached, Fact who, Fact dialled, bool is_rejected);
WIREUP_FACT(attempts_fail_at_once);
WIREUP_FACT(may_be_between_attempts);
WIREUP_FACT(open_store_port, HostName host, Count port, Fact port_setting);

// Who has reached the store
WIREUP_FACT(agents_are_loading);
WIREUP_FACT(nodes_awaited, Count expected, Count found);
WIREUP_FACT(agent_is_gone, HostList hosts, Count expected);
WIREUP_FACT(agent_is_late, HostList hosts, Count expected);
WIREUP_FACT(step_has_no_more, JobText step, Count tasks);
WIREUP_FACT(node_ranks_absent, Term numbers);
WIREUP_FACT(other_hosts_unknown);
WIREUP_FACT(fit_node_count, Count expected, Count found);
WIREUP_FACT(find_why_no_agent, HostList hosts);
WIREUP_FACT(name_further_hosts);
WIREUP_FACT(sizes_differ, bool is_agent, Facts sides);
WIREUP_FACT(size_given_to, Count size, Fact who);
WIREUP_FACT(world_size_unfit, Count size, Count found);
WIREUP_FACT(fit_world_size, Count found);
WIREUP_FACT(number_shared, Fact who, bool is_agent, Count number);
WIREUP_FACT(number_too_large, Fact who, bool is_agent, Count number, Count size);
WIREUP_FACT(number_each, bool is_agent);
WIREUP_FACT(ids_differ, HostName host, JobText id, HostName other, JobText other_id);
WIREUP_FACT(give_one_id);

// Gloo and NCCL
WIREUP_FACT(own_name_is_loopback, HostName host, JobText address);
WIREUP_FACT(offers_loopback, HostList hosts);
WIREUP_FACT(offers_stray_interface, HostList hosts, JobText interface);
WIREUP_FACT(peers_have_given_up, RankSet ranks);
WIREUP_FACT(choose_torch_interface, JobText interface, bool is_nccl);
WIREUP_FACT(agent_has_left, RankSet ranks);
WIREUP_FACT(agent_has_no_worker, HostName host);

}  // namespace wireup::fact
