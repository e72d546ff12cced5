// Facts about a launch that does not get as far as starting its ranks.
#pragma once

#include "diagnosis/facts/fact.h"

namespace wireup::fact {

// Why a host has no proxy
WIREUP_FACT(login_needs_password, HostList hosts);
WIREUP_FACT(host_key_untrusted, HostList hosts);
WIREUP_FACT(ssh_cannot_resolve, HostList hosts);
WIREUP_FACT(login_never_ends, HostList hosts);
WIREUP_FACT(ssh_unanswered, HostList hosts);
WIREUP_FACT(ssh_refused, HostList hosts);
WIREUP_FACT(login_ends_early, HostList hosts);
WIREUP_FACT(login_shell_lingers, HostList hosts);
WIREUP_FACT(ssh_prompts, HostList hosts);
WIREUP_FACT(ssh_helper_silent, HostList hosts);
WIREUP_FACT(ssh_awaits_name_server, HostList hosts);
WIREUP_FACT(no_proxy_seen, HostList hosts);
WIREUP_FACT(proxy_not_found, HostList hosts);
WIREUP_FACT(proxy_never_called, HostList hosts);
WIREUP_FACT(proxy_ended, HostList hosts);
WIREUP_FACT(launcher_name_unknown, HostName host, HostName name);
WIREUP_FACT(lookup_fails, HostName host, HostName name, bool timed_out);
WIREUP_FACT(launcher_name_is_loopback, HostName host, HostName name, JobText address);
WIREUP_FACT(address_is_stale, HostName host, HostName name, JobText dialled, HostName other, JobText known);
WIREUP_FACT(map_name, HostName name, HostName host);
WIREUP_FACT(ssh_blocked, HostName from, HostName to);
WIREUP_FACT(admit_ssh, HostName from, HostName to);
WIREUP_FACT(prompt_is_hidden);
WIREUP_FACT(shell_exited, Fact shell, int status);
WIREUP_FACT(hosts_may_be_spare, Count ended);
WIREUP_FACT(own_ssh_failed, HostName host, JobText message);
WIREUP_FACT(runs_no_proxy, HostName host);
WIREUP_FACT(remove_ssh_socket, Path path);

// Launchers and proxies
WIREUP_FACT(awaits_step, Pid pid, HostName host);
WIREUP_FACT(awaits_controller, Pid pid, HostName host);
WIREUP_FACT(awaits_allocation, Pid pid, HostName host);
WIREUP_FACT(ask_why_pending);
WIREUP_FACT(step_holds_resources, Step step, HostList hosts);
WIREUP_FACT(may_wait_its_turn);
WIREUP_FACT(launched_from_mpi, Fact launcher, Fact ancestor);
WIREUP_FACT(proxy_has_not_called, HostList hosts);
WIREUP_FACT(started_no_rank, Fact launcher, Phase phase);

// Slurm
WIREUP_FACT(runs_no_process, HostName host);
WIREUP_FACT(prolog_runs);
WIREUP_FACT(slurmd_runs_script, Command script, Duration time);
WIREUP_FACT(tasks_unstarted);
WIREUP_FACT(own_step_unstarted);
WIREUP_FACT(name_of_host_unknown, HostName name);

// The program
WIREUP_FACT(path_unusable, Path path, JobText problem);
WIREUP_FACT(directory_unusable, Path path, JobText problem);
WIREUP_FACT(library_unloadable, Path program, Path library);
WIREUP_FACT(others_use_path, HostName host);
WIREUP_FACT(program_not_loadable);
WIREUP_FACT(exited_as_loader, Fact rank, int status);

}  // namespace wireup::fact
