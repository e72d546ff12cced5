// Facts about processes: their names, what they do, and whom they wait for.
#pragma once

#include "diagnosis/facts/fact.h"

namespace wireup::fact {

// Names
WIREUP_FACT(rank, std::optional<Rank> number);
WIREUP_FACT(daemon, Role role);
WIREUP_FACT(program, JobText name);
WIREUP_FACT(rank_at, std::optional<Rank> number, std::optional<WorldId> world, std::optional<Pid> pid, HostName host);
WIREUP_FACT(daemon_at, Role role, JobText program, HostName host);
WIREUP_FACT(program_at, JobText name, std::optional<Pid> pid, HostName host);
WIREUP_FACT(ranks_at, RankSet ranks, std::optional<WorldId> world, HostList hosts);
WIREUP_FACT(all_of_ranks, RankSet ranks, std::optional<WorldId> world);
WIREUP_FACT(so_many_ranks, Count count, HostList hosts);
WIREUP_FACT(and_more, Fact first, Count more);
WIREUP_FACT(main_thread);
WIREUP_FACT(thread, Tid id);
WIREUP_FACT(command_at, Pid pid, Command command);

// What a process does
WIREUP_FACT(stack, CallStack calls);
WIREUP_FACT(place_and_stack, HostName host, std::optional<Pid> pid, std::optional<Line> line, Fact stack);
WIREUP_FACT(runs, Fact process, Command command, bool has_mpi, bool lacks_mpi);
WIREUP_FACT(number_is_inferred);
WIREUP_FACT(uses_cpu, Duration time);
WIREUP_FACT(working_directory_full, HostName host, Path path);
WIREUP_FACT(system_calls, Count count, Term call, Path path, JobText error);
WIREUP_FACT(made_calls, Fact process, Facts calls);
WIREUP_FACT(find_polled_file, Path path, HostName host);
WIREUP_FACT(exit, std::optional<int> signal, Term signal_name, std::optional<int> code);

// Who waits for a process
WIREUP_FACT(ranks_wait, Count ranks, Count culprits);
WIREUP_FACT(request_unanswered, Operation operation, Term command, std::optional<Duration> time);
WIREUP_FACT(waits_in_phase, std::optional<Phase> phase, Term frame, std::optional<Duration> time);
WIREUP_FACT(more_worlds_wait, Count count);

// What a process waits for
WIREUP_FACT(socket_peer, HostName host, JobText address);
WIREUP_FACT(socket_awaited, Fact peer, bool is_reading);
WIREUP_FACT(fifo, Path path);
WIREUP_FACT(file_lock, Path path);
WIREUP_FACT(semaphore, Path path);
WIREUP_FACT(mutex, Path path);
WIREUP_FACT(loader_lock);
WIREUP_FACT(gil);
WIREUP_FACT(import_lock, JobText module);
WIREUP_FACT(terminal);
WIREUP_FACT(pipe, bool is_standard_input);
WIREUP_FACT(may_be_awaited);
WIREUP_FACT(is_awaited_child);
WIREUP_FACT(is_joined_thread);
WIREUP_FACT(holds_lock);
WIREUP_FACT(holds_mutex);
WIREUP_FACT(holds_loader_lock);
WIREUP_FACT(holds_gil);
WIREUP_FACT(holds_import_lock, JobText module);
WIREUP_FACT(has_other_end, bool is_pipe);
WIREUP_FACT(chain_step, Fact actor, Fact part, bool is_outsider, Fact stack);
WIREUP_FACT(chain_is_cycle, Fact awaited);
WIREUP_FACT(chain_ends_at, bool is_another, Fact awaited);
WIREUP_FACT(fifo_has_no_peer, Path path, HostName host, bool is_writing);
WIREUP_FACT(start_fifo_peer, Path path, bool is_writing);
WIREUP_FACT(lock_has_no_holder, HostName host, Path path);
WIREUP_FACT(find_lock_holder, Path path);
WIREUP_FACT(remove_stale, Fact awaited, HostName host);
WIREUP_FACT(waits_for_input);
WIREUP_FACT(give_input, bool is_before_init);
WIREUP_FACT(release_before_init);
WIREUP_FACT(see_to_outsider, Pid pid, HostName host, bool is_server);
WIREUP_FACT(see_to_service, Fact peer);
WIREUP_FACT(sleeps);

// Processes that cannot run
WIREUP_FACT(stopped, Fact who, Count count);
WIREUP_FACT(traced, Fact who, Count count);
WIREUP_FACT(frozen, Fact who, Count count);
WIREUP_FACT(stuck_in_kernel, Fact who, Count count);
WIREUP_FACT(send_continue, bool is_roots, Pid pid, HostName host);
WIREUP_FACT(bring_to_foreground);
WIREUP_FACT(detach_from_terminal);
WIREUP_FACT(undo_ctrl_z);
WIREUP_FACT(tracer, Pid pid, Command command);
WIREUP_FACT(quit_debugger, Pid pid, HostName host);
WIREUP_FACT(thaw, Pid pid, HostName host);
WIREUP_FACT(kernel_function, Term function);
WIREUP_FACT(report_mount, Path path, HostName host);
WIREUP_FACT(check_file_system, Path path, HostName host);
WIREUP_FACT(suspended, Term scheduler);
WIREUP_FACT(await_resumption, bool is_slurm);
WIREUP_FACT(attach_after_resumption);
WIREUP_FACT(output_blocked, Fact launcher, bool is_terminal);
WIREUP_FACT(release_output, bool is_terminal);
WIREUP_FACT(send_output_to_file);

}  // namespace wireup::fact
