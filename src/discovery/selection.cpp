#include "discovery/selection.h"

#include "base/proc_descriptors.h"
#include "base/text.h"
#include "runtimes/command_lines.h"
#include "runtimes/torchrun.h"

namespace wireup {
namespace {

bool is_agent_or_its_carrier(const LocalProcess& process) {
  // The site's TaskProlog also runs before the tasks of our own step.
  if (process.variable("SLURM_JOB_NAME") == kOwnStepName && !process.variable("SLURM_SCRIPT_CONTEXT").empty())
    return true;
  // The agent's subcommand may be inside a longer argument, as with `sh -c`.
  return std::ranges::any_of(process.command, [](const std::string& argument) {
    return contains(argument, kAgentCommand) && std::ranges::count(words(argument, " ;'\"\\"), kAgentCommand) > 0;
  });
}

std::set<Pid> our_processes(const ProcessTable& table) {
  std::set<Pid> ours;
  for (const auto& [pid, process] : table.processes()) {
    // Only the process itself: under `run`, its children are the job.
    if (process->stat.name == kOwnStepName) ours.insert(pid);
    if (!is_agent_or_its_carrier(*process)) continue;
    for (const LocalProcessPtr& member : table.family_of(process)) ours.insert(member->pid);
    // While a TaskProlog runs, slurmstepd has forked a copy of itself, so there are two to leave out.
    for (LocalProcessPtr above = table.parent_of(*process);
         above && above->known.part == Part::step_daemon && table.children_of(above->pid).size() == 1;
         above = table.parent_of(*above))
      ours.insert(above->pid);
  }
  return ours;
}

LocalProcessPtr nearest_server_above(const ProcessTable& table, const LocalProcess& process) {
  LocalProcessPtr ancestor = table.parent_of(process);
  while (ancestor && !ancestor->known.is_server()) ancestor = table.parent_of(*ancestor);
  return ancestor;
}

class Matcher {
 public:
  Matcher(const Selector& selector, const SocketTable& sockets, std::string_view host)
      : selector_{selector}, sockets_{sockets}, host_{host} {}

  bool is_named_launcher(const LocalProcess& process) const {
    return std::ranges::any_of(selector_.launchers, [&](const LauncherPlace& place) {
      const bool can_launch =
          process.known.part == Part::launcher || is_launcher_script(process.stat.name) || place.is_any_program;
      return place.pid == process.pid && place.host == host_ && can_launch;
    });
  }

  bool is_marked(const LocalProcess& process) const {
    return process.environment &&
           std::ranges::any_of(selector_.marks, [&](const JobMark& mark) { return mark.is_in(*process.environment); });
  }

  bool is_step_daemon(const LocalProcess& process) const {
    return process.known.part == Part::step_daemon &&
           std::ranges::find(selector_.steps, step_of_daemon(process.command)) != selector_.steps.end();
  }

  // Whether the process was given one of the job's addresses to call back to. That is true of a proxy, of the login
  // shell that will start it, and of a rank that was started here with its proxy's address.
  bool calls_back(const LocalProcess& process) const {
    if (selector_.endpoints.empty()) return false;
    std::vector<Endpoint> callbacks = callbacks_in(process.command);
    const auto [server, port] = split_once(process.variable("PMI_PORT"), ":");
    if (const auto number = parse_number<std::uint16_t>(port)) callbacks.push_back({std::string{server}, *number});
    if (const auto number = parse_number<std::uint16_t>(process.variable("MPISPAWN_CHECKIN_PORT")))
      callbacks.push_back({std::string{process.variable("MPISPAWN_MPIRUN_HOST")}, *number});
    // Intel's proxy has no address on its command line. It inherits the connection, so look at its sockets.
    if (callbacks.empty() && process.known.part == Part::proxy)
      std::ranges::transform(sockets_of(process), std::back_inserter(callbacks), &Socket::peer);
    return std::ranges::any_of(callbacks, [this](const Endpoint& each) { return is_jobs(each); });
  }

  // Whether the process is a torchrun that connects to the job's store, or hosts it under any name for its own host.
  bool joins_meeting(const LocalProcess& process) const {
    if (selector_.meetings.empty() || process.known.kind != LauncherKind::torchrun || !process.environment)
      return false;
    const Rendezvous told = rendezvous_of_agent(process.command, *process.environment);
    return told.store && std::ranges::any_of(selector_.meetings, [&](const Rendezvous& known) {
             if (told.store->port != known.store->port || told.id != known.id) return false;
             const auto is_store = [&](const Socket& socket) {
               return listens_everywhere(socket) && socket.local.port == told.store->port;
             };
             const auto leads_there = [&](const Socket& socket) { return socket.peer == known.store; };
             const std::string_view dialled = names_own_host(told.store->host) ? host_ : told.store->host;
             return same_host_name(known.store->host, dialled) ||
                    std::ranges::any_of(sockets_of(process), leads_there) ||
                    (same_host_name(known.store->host, host_) && std::ranges::any_of(sockets_of(process), is_store));
           });
  }
  bool takes_calls(const LocalProcess& process) const {
    if (selector_.launcher_ports.empty() || process.known.part != Part::launcher) return false;
    return std::ranges::any_of(sockets_of(process), [this](const Socket& socket) {
      return socket.state == SocketState::listen && std::ranges::count(selector_.launcher_ports, socket.local.port) > 0;
    });
  }

 private:
  bool is_jobs(const Endpoint& endpoint) const {
    return std::ranges::any_of(selector_.endpoints, [&](const Endpoint& known) {
      return known.port == endpoint.port && same_host_name(known.host, endpoint.host);
    });
  }

  std::vector<Socket> sockets_of(const LocalProcess& process) const {
    std::vector<Socket> own;
    for (const auto& [fd, target] : proc::read_descriptors(process.pid).value_or({})) {
      const auto socket = sockets_.inet.find(proc::inode_of(target, "socket").value_or(0));
      if (socket != sockets_.inet.end()) own.push_back(socket->second.socket);
    }
    return own;
  }

  const Selector& selector_;
  const SocketTable& sockets_;
  std::string_view host_;
};

// The ancestor whose whole family is selected when `process` matches. It may be the proxy above a rank, since under ssh
// only the ranks have the scheduler's variables. It may also be the mpiexec above an srun that only starts proxies.
LocalProcessPtr root_for(const ProcessTable& table, const LocalProcessPtr& process) {
  const LocalProcessPtr server = nearest_server_above(table, *process);
  if (!server) return process;
  if (process->known.kind == LauncherKind::srun && process->known.part == Part::launcher) {
    const bool is_helper = server->known.part == Part::launcher && !callbacks_in(process->command).empty();
    return is_helper ? server : process;
  }
  if (process->known.is_server()) return process;
  const bool serves_ranks = server->known.part == Part::proxy ||
                            (server->known.part == Part::step_daemon && !step_of_daemon(server->command).empty());
  return serves_ranks ? server : process;
}

}  // namespace

std::vector<LocalProcessPtr> select_processes(const ProcessTable& table, const SocketTable& sockets,
                                              const Selector& selector, std::string_view host,
                                              const ProcessIdentities& before) {
  const Matcher matcher{selector, sockets, host};
  const std::set<Pid> ours = our_processes(table);
  std::set<Pid> chosen;
  for (const auto& [pid, process] : table.processes()) {
    if (ours.contains(pid) || chosen.contains(pid)) continue;
    // A script that the user named is its own root.
    // It may run in a step, as under `srun --pty`, that holds other jobs too.
    const bool is_named = matcher.is_named_launcher(*process);
    const bool is_root = (is_named && !process->known.is_server()) || before.contains(process->identity());
    if (!is_root && !is_named && !matcher.is_marked(*process) && !matcher.is_step_daemon(*process) &&
        !matcher.calls_back(*process) && !matcher.takes_calls(*process) && !matcher.joins_meeting(*process))
      continue;
    for (const LocalProcessPtr& member : table.family_of(is_root ? process : root_for(table, process))) {
      if (!ours.contains(member->pid)) chosen.insert(member->pid);
    }
  }
  std::vector<LocalProcessPtr> selected;
  for (const auto& [pid, process] : table.processes()) {
    if (table.parent_of(*process)) continue;
    for (LocalProcessPtr& member : table.family_of(process)) {
      if (chosen.contains(member->pid)) selected.push_back(std::move(member));
    }
  }
  return selected;
}

std::vector<LocalProcessPtr> outermost_launchers(const ProcessTable& table) {
  const std::set<Pid> ours = our_processes(table);
  std::vector<LocalProcessPtr> launchers;
  for (const auto& [pid, process] : table.processes()) {
    if (process->known.part != Part::launcher || process->stat.state == 'Z' || ours.contains(pid)) continue;
    const LocalProcessPtr server = nearest_server_above(table, *process);
    if (!server || server->known.part == Part::step_daemon) launchers.push_back(process);
  }
  return launchers;
}

}  // namespace wireup
