// The pool's hosts: which routes each has, and how far those got.
#include "attach/agent_pool.h"
#include "model/host_list.h"
#include "runtimes/command_lines.h"

namespace wireup {
namespace {

constexpr std::string_view kStepWithheld =
    "not tried, as Slurm does not show that the job has memory to spare; `--via srun` is safe if it has 2 MiB";

bool is_this_host(std::string_view name) {
  return name == "localhost" || name == "127.0.0.1" || same_host_name(name, own_host_name());
}

}  // namespace

std::deque<Transport> AgentPool::routes_to(const RemoteHost& remote) const {
  const Via via = options_.via;
  const bool has_rsh = !options_.rsh.empty() && via != Via::local && via != Via::srun;
  std::deque<Transport> routes;
  if (has_rsh) routes.push_back(Transport::rsh);
  if (remote.is_here) {
    routes.push_back(Transport::local);
    return routes;
  }
  // Slurm's own part of a step is charged to the job before anything of ours can look at the job's memory.
  const auto room = remote.allocation != nullptr ? std::optional{remote.allocation->room} : std::nullopt;
  if (room && (via == Via::srun || (via == Via::automatic && room == StepRoom::enough)))
    routes.push_back(Transport::srun);
  if (!has_rsh && (via == Via::automatic || via == Via::ssh)) routes.push_back(Transport::ssh);
  if (via == Via::automatic && room == StepRoom::unknown) routes.push_back(Transport::srun);
  return routes;
}

void AgentPool::add_allocation(const Allocation& allocation) {
  const std::lock_guard lock{mutex_};
  if (std::ranges::find(allocations_, allocation.slurm_job_id, &Allocation::slurm_job_id) != allocations_.end()) return;
  allocations_.push_back(allocation);
  for (const std::string& host : allocation.hosts) allocation_of_.emplace(host, &allocations_.back());
}

bool AgentPool::add_host(const std::string& name) {
  const std::lock_guard lock{mutex_};
  if (by_name_.contains(name) || remotes_.size() >= kMaxHosts || (!is_host_name(name) && !is_this_host(name)))
    return false;
  if (is_this_host(name)) {
    const auto here = std::ranges::find_if(remotes_, &RemoteHost::is_here);
    if (here != remotes_.end()) {
      by_name_[here->aliases.emplace_back(name)] = &*here;
      return false;
    }
  }
  RemoteHost& remote = remotes_.emplace_back(RemoteHost{.name = name, .is_here = is_this_host(name)});
  if (const auto found = allocation_of_.find(name); found != allocation_of_.end()) remote.allocation = found->second;
  remote.untried = routes_to(remote);
  remote.logs_in_as_owner = is_root_for_user_ && remote.allocation == nullptr && !trusted_hosts_.contains(name);
  if (options_.via == Via::automatic && !remote.is_here && remote.allocation != nullptr &&
      remote.allocation->room == StepRoom::doubtful) {
    remote.routes[Transport::srun] = {name_of(Transport::srun), RouteOutcome::no_room, std::string{kStepWithheld}};
  }
  by_name_[name] = &remote;
  if (remotes_.size() == kMostLoginsAtOnce) raise_descriptor_limit();  // Each ssh costs three.
  return true;
}

std::vector<std::string> AgentPool::host_names() {
  const std::lock_guard lock{mutex_};
  std::vector<std::string> names;
  for (const RemoteHost& remote : remotes_) {
    if (!remote.is_alias) names.push_back(remote.name);
  }
  return names;
}

std::size_t AgentPool::count_agents() {
  const std::lock_guard lock{mutex_};
  return std::ranges::count_if(remotes_, &RemoteHost::has_agent);
}

std::vector<Host> AgentPool::describe() {
  const std::lock_guard lock{mutex_};
  std::map<Connection*, Route> silences;
  std::vector<Host> hosts;
  for (const RemoteHost& remote : remotes_) {
    if (remote.is_alias) continue;
    std::map<Transport, Route> routes = remote.routes;
    for (Connection* connection : remote.attempts) {
      if (remote.answered) break;
      const Transport transport = connection->pipe.transport();
      if (connection == remote.agent) {
        routes[transport].message = "its agent started, and did not report in time";
        continue;
      }
      if (!silences.contains(connection)) silences[connection] = connection->pipe.failure();
      routes[transport] = silences[connection];
    }
    if (auto relayed = route_by_relay(remote)) routes[login_transport()] = std::move(*relayed);
    Host& host = hosts.emplace_back(Host{.name = remote.name, .answered = remote.answered, .aliases = remote.aliases});
    for (auto& [transport, route] : routes) host.routes.push_back(std::move(route));
  }
  return hosts;
}

}  // namespace wireup
