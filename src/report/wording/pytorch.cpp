#include "diagnosis/facts/pytorch.h"

#include "report/wording/sentences.h"

namespace wireup {

Sentences sentences_of_pytorch() {
  return {
      // Names
      {fact::agents_at, "{hosts:torchrun/the torchruns} on {hosts}"},
      {fact::wait_like, "{count:/the first: }{stack}"},
      {fact::store_at, "{host}:{port}"},
      {fact::address_setting, "[{is_agent}[{is_static}--master_addr|--rdzv_endpoint]|MASTER_ADDR (or init_method)]"},
      {fact::port_setting, "[{is_agent}[{is_static}--master_port|--rdzv_endpoint]|MASTER_PORT (or init_method)]"},

      // The store
      {fact::store_is_elsewhere, "{who} {who:looks/look} for the store at {dialled}, but it is at {kept}"},
      {fact::store_is_nowhere, "{who} {who:looks/look} for the store at {dialled}, where the job has opened none"},
      {fact::keeps_store, "{who} listens on port {port}"},
      {fact::name_means_own_host, "{name} leads each host to itself"},
      {fact::not_a_host_of_job, "nothing of the job runs on {name}"},
      {fact::name_is_not_own,
       "torchrun on {host} would open it, but does not take {name} for its own host; `--rdzv_conf is_host=1` there "
       "overrides that"},
      {fact::give_store, "on every node, make {address_setting} name {host}[, with port {port}]"},
      {fact::store_name_unknown, "{hosts} cannot resolve {name}, the host of the store"},
      {fact::store_name_is_loopback, "on {hosts} the name of the store's host, {name}, leads to {address}"},
      {fact::store_port_taken, "the store's port, {port} on {host}, is held by a program outside the job"},
      {fact::connected_to_stranger, "{who} {who:is/are} connected to {dialled}, where no process of the job listens"},
      {fact::free_store_port,
       "`ss -ltnp sport = :{port}` on {host} names it: end it if an earlier job left it, or choose another port with "
       "{port_setting}"},
      {fact::store_not_reached,
       "{who} [{is_rejected}cannot connect|{who:has/have} not connected] to the store at {dialled}, though it listens"},
      {fact::attempts_fail_at_once, "no attempt waits for an answer, so they are rejected, as by a packet filter"},
      {fact::may_be_between_attempts,
       "a packet filter may reject its attempts; but it began before the store was there, and PyTorch 2 then pauses "
       "for up to 90 s"},
      {fact::open_store_port,
       "have port {port} on {host} opened to the job's other hosts, or choose an open one with {port_setting}"},

      // Who has come
      {fact::agents_are_loading, "torchrun is still loading, and nothing waits for it yet"},
      {fact::nodes_awaited, "torchrun waits for {expected:#node} (--nnodes), and only {found} {found:runs/run} it"},
      {fact::agent_is_gone,
       "{hosts} {hosts:runs/run} no torchrun, and the others wait for {expected:#node} (--nnodes)"},
      {fact::agent_is_late,
       "{hosts} {hosts:has/have} not come to torchrun's rendezvous, which waits for {expected:#node} (--nnodes)"},
      {fact::step_has_no_more, "step {step} has only {tasks:#task}, so no more will come"},
      {fact::node_ranks_absent, "no torchrun has --node_rank {numbers}"},
      {fact::other_hosts_unknown, "an agent that cannot reach the store would not have been found"},
      {fact::fit_node_count, "run with --nnodes={found}, or start torchrun on {expected:#node}"},
      {fact::find_why_no_agent,
       "look in the job's output for why torchrun on {hosts} has ended; if none was started there, launch it with "
       "srun, one task a node"},
      {fact::name_further_hosts, "if it runs on more hosts, name them to `wireup-trace attach` with --hosts"},
      {fact::sizes_differ, "[{is_agent}--nnodes|the world size] is not the same for all: {sides:clauses}"},
      {fact::size_given_to, "{size} for {who}"},
      {fact::world_size_unfit, "init_process_group was given a world size of {size}, and the job has {found:#rank}"},
      {fact::fit_world_size,
       "make WORLD_SIZE, or the argument world_size, the number of ranks that are started: {found}"},
      {fact::number_shared,
       "{who} {who:was/were} given the same [{is_agent}--node_rank|rank in init_process_group], {number}"},
      {fact::number_too_large,
       "{who} was given [{is_agent}--node_rank|rank] {number}, but the {size} [{is_agent}nodes|ranks] count from 0"},
      {fact::number_each,
       "[{is_agent}give each node a --node_rank of its own, from 0; under srun, let each task expand $SLURM_NODEID "
       "itself|give each worker a rank of its own, from 0; under srun that is $SLURM_PROCID]"},
      {fact::ids_differ,
       "torchrun has --rdzv_id [{id}|none] on {host} and [{other_id}|none] on {other}, so each waits alone"},
      {fact::give_one_id, "give every node the same --rdzv_id, such as $SLURM_JOB_ID"},

      // Gloo and NCCL
      {fact::own_name_is_loopback, "the name of {host} leads to {address} there, and Gloo takes that address"},
      {fact::offers_loopback, "the ranks on {hosts} offer a loopback address, at which no other host can reach them"},
      {fact::offers_stray_interface,
       "the ranks on {hosts} offer an address on {interface}, and no peer has reached them there"},
      {fact::peers_have_given_up, "{ranks} {ranks:has/have} ended since, as a rank does whose connection fails"},
      {fact::choose_torch_interface,
       "set [{is_nccl}NCCL|GLOO]_SOCKET_IFNAME[={interface:shell}| to the interface that joins the hosts]"},
      {fact::agent_has_left, "the torchrun of {ranks} came to the rendezvous, and is no longer connected to the store"},
      {fact::agent_has_no_worker, "torchrun on {host} lives on, with none of its workers left"},
  };
}

}  // namespace wireup
