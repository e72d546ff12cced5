// Facts about a host's resources, hardware and software. A hazard is worded so that "on HOST" can follow it.
#pragma once

#include "diagnosis/facts/fact.h"

namespace wireup::fact {

// Hazards, and what ties them to a job
WIREUP_FACT(hazard_on, Fact hazard, HostList hosts);
WIREUP_FACT(on_host, HostList hosts, Facts facts);
WIREUP_FACT(more_hazards, Count count);
WIREUP_FACT(died_in_start_up, Fact rank);
WIREUP_FACT(ranks_are_gone, HostName host);
WIREUP_FACT(no_rank_seen, HostName host);
WIREUP_FACT(in_first_collective, Term call);
WIREUP_FACT(none_is_late);

// File systems
WIREUP_FACT(not_answering);
WIREUP_FACT(not_writable, JobText problem);
WIREUP_FACT(full);
WIREUP_FACT(mount_silent, Term type, Path path);
WIREUP_FACT(room, Path path, Bytes free, Bytes size, std::optional<Bytes> stale);
WIREUP_FACT(shm_unusable, Fact fault);
WIREUP_FACT(died_of_bus_error, Fact rank);
WIREUP_FACT(tmpdir_unusable, Path path, Fact fault);
WIREUP_FACT(tmpdir_on_network, Path path);
WIREUP_FACT(tmpdir_too_long, Path path);
WIREUP_FACT(daemon_needs_tmpdir, HostName host);

// Limits
WIREUP_FACT(descriptors_used_up, Role role);
WIREUP_FACT(descriptors_open, Pid pid, Count open, Count limit);
WIREUP_FACT(few_descriptors, Count limit);
WIREUP_FACT(memory_limit_hit);
WIREUP_FACT(killed_for_memory, Count count);
WIREUP_FACT(ports_all_taken);
WIREUP_FACT(proxy_needs_port, HostName host);
WIREUP_FACT(setting, Term variable, JobText value);
WIREUP_FACT(port_bounds, Fact low, Fact high);
WIREUP_FACT(btl_port_range, Count size, JobText first);
WIREUP_FACT(port_range_too_small, Fact setting);
WIREUP_FACT(ranks_need_ports, Count ranks);
WIREUP_FACT(little_locked_memory, Bytes limit);
WIREUP_FACT(no_rdma_in_use);

// RDMA
WIREUP_FACT(port_down, Count port, JobText adapter, Term unless_active);
WIREUP_FACT(physical_state, Term state, bool has_link, bool is_only_port);
WIREUP_FACT(gid_index_unknown, Term variable, int index);
WIREUP_FACT(port_has_gids, JobText port, Count count);
WIREUP_FACT(roce_network, Term type, JobText subnet);
WIREUP_FACT(roce_network_differs);
WIREUP_FACT(gid_in_use, Fact own, Fact usual);
WIREUP_FACT(rdma_unanswered, bool is_roce, HostList hosts);
WIREUP_FACT(queue_pairs_unconnected, Count count);
WIREUP_FACT(port_never_received, JobText port, Count sent);
WIREUP_FACT(port_receives_nothing, JobText port, Count sent);
WIREUP_FACT(counter_rose, JobText counter, JobText port, Count growth);
WIREUP_FACT(counters, Facts each);
WIREUP_FACT(admit_roce);
WIREUP_FACT(check_fabric_path);
WIREUP_FACT(try_pingpong);
WIREUP_FACT(fall_back_to_tcp);

// Hardware discovery and CPUs
WIREUP_FACT(display_silent);
WIREUP_FACT(port_is_display, int port, int display);
WIREUP_FACT(skip_gl_component);
WIREUP_FACT(move_listener, int port, HostName host, int above);
WIREUP_FACT(gpu_driver_silent);
WIREUP_FACT(topology_unending);
WIREUP_FACT(pinned_outside, Term variable);
WIREUP_FACT(cpus_asked, Term asked, Term allowed);
WIREUP_FACT(oversubscribed);
WIREUP_FACT(quota_shared, Count ranks, double cpus);

// Two hosts that are mistaken for one
WIREUP_FACT(same_host_name, HostName name);
WIREUP_FACT(same_host_id, HostId id);
WIREUP_FACT(misleads_mvapich2_only);
WIREUP_FACT(all_await_neighbours);
WIREUP_FACT(await_foreign_neighbours, HostList hosts);
WIREUP_FACT(alone_on_host, Fact rank);
WIREUP_FACT(segment_unshared, HostName host, Count processes, Path path);

// Software
WIREUP_FACT(mpi_build, Term release, Module library, Term identity);
WIREUP_FACT(pml, Term name);
WIREUP_FACT(transport_settings, Facts settings);
WIREUP_FACT(ranks_run_with, HostName host, Facts settings);
WIREUP_FACT(ranks_have, Fact own, Fact usual);
WIREUP_FACT(mpi_differs);
WIREUP_FACT(transport_differs);
WIREUP_FACT(launcher_of_other_release, Term release);
WIREUP_FACT(libraries_in_use, Path of_ranks, Path of_daemon);
WIREUP_FACT(device_missing, Fact setting);
WIREUP_FACT(device_unopened, Module component);

}  // namespace wireup::fact
