#include <set>

#include "diagnosis/meetings.h"
#include "diagnosis/waits/edges.h"
#include "runtimes/torch_frames.h"

namespace wireup::edges {
namespace {

bool is_daemon(const Process& process) { return process.role == Role::launcher || process.role == Role::proxy; }

class DaemonTies {
 public:
  DaemonTies(const Analysis& job, WaitGraph& graph) : job_{job}, graph_{graph} {
    for (const Process* launcher : job.launchers()) {
      for (const Socket& socket : launcher->sockets) launcher_at_.emplace(socket.local, launcher);
    }
  }

  // Adds edges from the world to the proxies that started its ranks, and from each proxy to its launcher. The launcher
  // is the proxy's ancestor, or the other end of one of its connections.
  void tie(const WorldView& world) {
    std::set<const Process*> servers;
    const Process* previous = nullptr;
    for (const Process* rank : world.processes) {
      if (previous == nullptr || rank->parent != previous->parent || rank->host != previous->host)
        servers.insert(job_.daemon_above(*rank));
      previous = rank;
    }
    servers.erase(nullptr);
    for (const Process* server : servers) {
      graph_.add({StartUp{world.id}, Actor{server}, Basis::inferred});
      if (tied_.insert(server).second) tie_to_launcher(*server);
    }
  }

  bool is_tied(const Process& daemon) const { return tied_.contains(&daemon); }

 private:
  void tie_to_launcher(const Process& server) {
    const Process* launcher = server.role == Role::proxy ? job_.daemon_above(server) : nullptr;
    for (const Socket& socket : server.sockets) {
      const auto found = launcher_at_.find(socket.peer);
      if (found != launcher_at_.end() && server.role == Role::proxy) launcher = found->second;
    }
    if (launcher == nullptr) return;
    graph_.add({Actor{&server}, Actor{launcher}, Basis::inferred});
    tied_.insert(launcher);
  }

  const Analysis& job_;
  WaitGraph& graph_;
  std::map<Endpoint, const Process*> launcher_at_;
  std::set<const Process*> tied_;
};

// An ssh, srun or login shell that starts a proxy, or a proxy's child that is yet to become a rank.
bool carries_launch(const Analysis& job, const Process& process) {
  return process.relation == Relation::remote_shell || process.relation == Relation::step_client ||
         process.relation == Relation::login_shell || job.is_starting_program(process);
}

}  // namespace

void add_daemons(const Analysis& job, WaitGraph& graph) {
  if (!graph.has_waiters()) return;
  // With only one launcher, every proxy must belong to it. With several, that is an assumption.
  const auto is_whole_launch = [&](const Process* launcher) { return !is_torchrun(job.capture(), *launcher); };
  const Basis of_untied =
      std::ranges::count_if(job.launchers(), is_whole_launch) > 1 ? Basis::assumed : Basis::inferred;
  DaemonTies ties{job, graph};
  for (const WorldView& world : job.worlds()) {
    ties.tie(world);
    graph.add({StartUp{world.id}, UntiedDaemons{}, of_untied});
  }
  for (const Process* launcher : job.launchers()) {
    if (job.is_launching(*launcher)) graph.add({Actor{launcher}, UntiedDaemons{}, of_untied});
  }
  for (const Process* task : tasks_without_agent(job)) graph.add({UntiedDaemons{}, Actor{task}, Basis::inferred});
  for (const Process& process : job.capture().processes) {
    if (is_daemon(process) && !ties.is_tied(process)) graph.add({UntiedDaemons{}, Actor{&process}, Basis::inferred});
    if (process.role != Role::other || !carries_launch(job, process)) continue;
    const Process* owner = job.daemon_above(process);
    graph.add({owner != nullptr ? WaitNode{Actor{owner}} : UntiedDaemons{}, Actor{&process}, Basis::inferred});
  }
}

}  // namespace wireup::edges
