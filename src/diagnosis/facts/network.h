// Facts about names, addresses, routes and connections.
#pragma once

#include "diagnosis/facts/fact.h"

namespace wireup::fact {

// Connections
WIREUP_FACT(just_dialled, Fact process, JobText address);
WIREUP_FACT(no_answer_yet, Fact process, Fact peer);
WIREUP_FACT(call_back_dropped, Fact process, Fact peer);
WIREUP_FACT(connect_dropped, Fact process, Fact peer);
WIREUP_FACT(in_syn_sent, Fact peer, Count attempts);
WIREUP_FACT(more_in_syn_sent, Count count);
WIREUP_FACT(owner_is_inferred);
WIREUP_FACT(address_is_foreign, JobText address);
WIREUP_FACT(other_port_works);
WIREUP_FACT(path_is_in_order);
WIREUP_FACT(router_not_ruled_out);
WIREUP_FACT(dials_stray_interface, Fact process, HostName host, JobText interface);
WIREUP_FACT(dials_from_stray_interface, Fact process, JobText address, JobText interface);
WIREUP_FACT(working_interface, HostName host, JobText interface);
WIREUP_FACT(choose_btl_interface, JobText interface);
WIREUP_FACT(choose_ofi_interface, JobText interface);
WIREUP_FACT(choose_interface, JobText interface);
WIREUP_FACT(packets_lost, bool only_large, HostName host, Fact peer);
WIREUP_FACT(has_half_a_message, Fact process, Count segment_size);
WIREUP_FACT(resends, Fact process, Count bytes, Count times, Count segment_size);
WIREUP_FACT(small_packets_pass);
WIREUP_FACT(peer_may_be_down, HostName host);

// Ranks with no connection
WIREUP_FACT(listen_on_loopback, HostList hosts);
WIREUP_FACT(set_to_loopback, Term variable);
WIREUP_FACT(unset_loopback, Term variable);
WIREUP_FACT(offer_decoy, JobText interface);
WIREUP_FACT(launcher_uses, JobText interface);
WIREUP_FACT(share_address, HostName one, HostName other, JobText address, JobText interface);
WIREUP_FACT(none_connected);
WIREUP_FACT(attach_after_resend);
WIREUP_FACT(in_call_unconnected, Term call);

// Routes and neighbours
WIREUP_FACT(no_route, HostName host, Fact peer);
WIREUP_FACT(route_discards, HostName host, Fact peer);
WIREUP_FACT(route_passes_link, HostName host, Fact peer, JobText gateway, JobText interface, JobText link);
WIREUP_FACT(route_overlaps, HostName host, Fact peer, JobText interface, JobText link);
WIREUP_FACT(gateway_silent, HostName host, Fact peer, JobText gateway);
WIREUP_FACT(netmasks_differ, HostName host, Fact peer, JobText gateway, HostName other);
WIREUP_FACT(policy_route, Count table);
WIREUP_FACT(ask_about_route, HostName host, JobText destination, JobText address);
WIREUP_FACT(wrong_neighbour, HostName host, HostName owner, JobText address);
WIREUP_FACT(card_differs, HostName host, JobText address, HostName owner);
WIREUP_FACT(card_belongs_to, HostName host);

// Names and addresses
WIREUP_FACT(awaits_name, Fact process);
WIREUP_FACT(name_server_silent, JobText address);
WIREUP_FACT(add_to_hosts_file, HostName name, HostList hosts);
WIREUP_FACT(name_is_stale, HostName name, JobText address);
WIREUP_FACT(should_lead_to, JobText address);
WIREUP_FACT(has_not_called_back, HostName host, HostName launcher);
WIREUP_FACT(address_is_borrowed, JobText address, HostName owner);
WIREUP_FACT(dials_own_host, HostName host, JobText address);
WIREUP_FACT(lookups_unanswered);
WIREUP_FACT(no_answer_for, HostName name);
WIREUP_FACT(name_unknown, HostName unless_own);
WIREUP_FACT(name_is_loopback, HostName unless_own);
WIREUP_FACT(name_leads_to, HostName name, JobText address);
WIREUP_FACT(mtu_differs, JobText subnet);
WIREUP_FACT(mtu, Count bytes);
WIREUP_FACT(address_is_shared, JobText interface, JobText address);

// Our own logins and trials
WIREUP_FACT(own_login_refused);
WIREUP_FACT(own_host_key_refused);
WIREUP_FACT(own_login_blocked);
WIREUP_FACT(own_name_unresolved);
WIREUP_FACT(own_login_unanswered);
WIREUP_FACT(own_login_ended);
WIREUP_FACT(own_connection_refused);
WIREUP_FACT(own_step_rejected);
WIREUP_FACT(own_step_unanswered);
WIREUP_FACT(route_said, JobText message);
WIREUP_FACT(trials_lose_large_packets, HostList hosts);
WIREUP_FACT(trials_blocked, HostList hosts);
WIREUP_FACT(trials_go_astray, HostList hosts);
WIREUP_FACT(trial, HostName from, HostName to, JobText address, Fact outcome);
WIREUP_FACT(trial_refused);
WIREUP_FACT(trial_unreachable);
WIREUP_FACT(trial_timed_out);
WIREUP_FACT(trial_reached_other);
WIREUP_FACT(trial_lost_large);
WIREUP_FACT(trial_failed);
WIREUP_FACT(trials_in_all, Count count);
WIREUP_FACT(closed_to_trials, HostList hosts);
WIREUP_FACT(shut_out_in_trials, HostList hosts);
WIREUP_FACT(trials_are_ours);

}  // namespace wireup::fact
