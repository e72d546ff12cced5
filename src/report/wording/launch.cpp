#include "diagnosis/facts/launch.h"

#include "report/wording/sentences.h"

namespace wireup {

Sentences sentences_of_launch() {
  return {
      // Why a host has no proxy
      {fact::login_needs_password, "ssh cannot log in to {hosts} without a password"},
      {fact::host_key_untrusted, "ssh does not know or trust the host key of {hosts}"},
      {fact::ssh_cannot_resolve, "ssh cannot resolve {hosts}"},
      {fact::login_never_ends, "ssh logs in to {hosts}, and the login shell never gets to its command"},
      {fact::ssh_unanswered, "ssh gets no answer from {hosts}"},
      {fact::ssh_refused, "{hosts} refuses ssh's connection"},
      {fact::login_ends_early, "ssh logs in to {hosts}, and the login shell ends without running its command"},
      {fact::login_shell_lingers, "ssh has logged in to {hosts}, and the login shell has not started the proxy"},
      {fact::ssh_prompts, "ssh to {hosts} waits for a password or a host key to be confirmed"},
      {fact::ssh_helper_silent,
       "ssh to {hosts} gets no answer from its key agent, or from the master of its shared connection"},
      {fact::ssh_awaits_name_server, "ssh waits for the name server to resolve {hosts}"},
      {fact::no_proxy_seen, "no proxy was seen on {hosts}"},
      {fact::proxy_not_found, "the shell on {hosts} cannot find or load the proxy"},
      {fact::proxy_never_called, "the proxy for {hosts} never called back, and its ssh has ended"},
      {fact::proxy_ended, "the proxy on {hosts} has ended"},
      {fact::launcher_name_unknown, "{host} cannot resolve the launcher's name, {name}, so its proxy cannot call back"},
      {fact::lookup_fails, "on {host}, the look-up of {name} [{timed_out}gets no answer|finds nothing]"},
      {fact::launcher_name_is_loopback,
       "on {host} the launcher's name, {name}, leads to {address}, so its proxy calls its own host"},
      {fact::address_is_stale, "{host} takes {name} for {dialled}, where nothing answers; {other} knows it as {known}"},
      {fact::map_name, "map {name} to its real address in /etc/hosts on {host}"},
      {fact::ssh_blocked, "ssh from {from} to {to} gets no answer, though that host is up"},
      {fact::admit_ssh, "have ssh admitted from {from} to {to}, or launch with srun"},
      {fact::prompt_is_hidden, "no prompt appears, because the launcher runs ssh in the background"},
      {fact::shell_exited, "{shell} exited with status {status}, and the launcher waits on"},
      {fact::hosts_may_be_spare,
       "only {ended:#remote shell} ended, so some of these hosts may be spare ones of the host list"},
      {fact::own_ssh_failed, "wireup-trace's own ssh to {host} failed: {message}"},
      {fact::runs_no_proxy, "{host} runs no proxy or rank of the job"},
      {fact::remove_ssh_socket,
       "{path:shell} is stale: unset SSH_AUTH_SOCK if it is the agent's, or else remove it, and launch again"},
      // Launchers and proxies
      {fact::awaits_step, "srun (pid {pid} on {host}) waits for Slurm to grant its step"},
      {fact::awaits_controller,
       "srun (pid {pid} on {host}) waits for Slurm's controller, which does not answer wireup-trace either"},
      {fact::awaits_allocation, "srun (pid {pid} on {host}) waits in Slurm's queue, and has no nodes yet"},
      {fact::ask_why_pending, "`squeue --me` gives the reason, and `sinfo -R` lists the nodes that are out of service"},
      {fact::step_holds_resources, "step {step} holds resources on {hosts}"},
      {fact::may_wait_its_turn,
       "another step's tasks are computing; if they are meant to end, this one only waits its turn"},
      {fact::launched_from_mpi, "{launcher} was started by {ancestor}, which has itself called MPI_Init"},
      {fact::proxy_has_not_called, "the proxy on {hosts} has not called back to the launcher"},
      {fact::started_no_rank, "{launcher} has started no rank, and stands in phase {phase}"},
      // Slurm
      {fact::runs_no_process, "{host} runs no process of the job"},
      {fact::prolog_runs, "the job's tasks have not started, as Slurm's Prolog has not ended"},
      {fact::slurmd_runs_script, "slurmd has been running {script} for {time}"},
      {fact::tasks_unstarted, "the job's tasks seem not to have started"},
      {fact::own_step_unstarted, "ssh gets in, and Slurm has not started wireup-trace's own step either"},
      {fact::name_of_host_unknown, "the name {name} does not resolve"},
      // The program
      {fact::path_unusable, "{path} cannot be used ({problem})"},
      {fact::directory_unusable, "the working directory {path} cannot be entered ({problem})"},
      {fact::library_unloadable, "{program} cannot load the library {library}"},
      {fact::others_use_path, "{host} has none of its ranks, and those of other hosts use that path"},
      {fact::program_not_loadable, "the program, or a library that it needs, cannot be loaded"},
      {fact::exited_as_loader, "{rank} exited with status {status}, as a shell or the loader does then"},
  };
}

}  // namespace wireup
