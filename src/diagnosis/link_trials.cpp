#include "diagnosis/link_trials.h"

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "model/host_list.h"

namespace wireup {

bool stays_in_one_call(const Analysis& job, const Process& rank) {
  if (rank.threads.empty() || job.reading_of(rank).call == Call::none) return false;
  const auto is_in_that_call = [&](std::optional<Id<Stack>> id) {
    if (!id) return true;
    // The frames outside the MPI call show which line of the program made it.
    const auto call_site = [&](const Stack& stack) {
      const auto call = std::ranges::find_if(
          stack, [&](const Frame& frame) { return frame.function.ends_with(job.reading_of(rank).call_name); });
      return call == stack.end() ? std::span<const Frame>{} : std::span{call + 1, stack.end()};
    };
    return std::ranges::equal(call_site(job.capture().stacks[*id]), call_site(job.capture().stack_of(rank)));
  };
  const Thread& thread = rank.threads.front();
  const auto is_at_that_line = [&](std::optional<Id<PythonStack>> id) {
    return !id || id == latest_python_stack(thread);
  };
  return std::ranges::all_of(thread.stacks, is_in_that_call) &&
         std::ranges::all_of(thread.python_stacks, is_at_that_line);
}

bool may_use_fabric(const Analysis& job, const Process& rank) {
  return !std::ranges::all_of(job.capture().program_of(rank).devices, [](const std::string& device) {
    return matches_any(device, "/dev/tty /dev/nvidia* /dev/kfd /dev/dri/* /dev/xpmem /dev/knem /dev/fuse");
  });
}

bool seems_unconnected(const Analysis& job, const WorldView& world) {
  // PyTorch connects its workers during start-up, so running workers are connected even if they have sent little.
  if (world.uses_pytorch && world.in(Phase::connect).empty()) return false;
  static constexpr std::uint64_t kFirstMessages = 32 << 10;  // bytes
  const auto is_cut_off = [&](const Process* rank) {
    std::uint64_t sent = 0;
    for (const Socket& socket : rank->sockets) sent += socket.peer.host != socket.local.host ? socket.bytes_sent : 0;
    const bool stays = job.phase_of(*rank) == Phase::connect ||
                       (stays_in_one_call(job, *rank) && job.reading_of(*rank).call != Call::finalize);
    return stays && sent < kFirstMessages && !may_use_fabric(job, *rank) &&
           std::ranges::count(rank->sockets, SocketState::listen, &Socket::state) > 0;
  };
  const bool is_past_barriers = world.present == (world.in(Phase::connect) | world.in(Phase::running));
  return is_past_barriers && world.unseen.empty() && world.ended.empty() && job.capture().samples.size() > 1 &&
         std::ranges::all_of(world.processes, is_cut_off) && hosts_of(world.processes).size() > 1;
}

std::span<const LinkTrial> trials_from(const HostView& host) {
  return host.facts != nullptr && host.facts->network ? std::span{host.facts->network->links}
                                                      : std::span<const LinkTrial>{};
}

bool has_taken_a_call(const Analysis& job, const HostView& callee, const HostView* caller) {
  return std::ranges::any_of(callee.ranks, [&](const Process* rank) {
    std::set<std::uint16_t> ports;
    for (const Socket& socket : rank->sockets) {
      if (socket.state == SocketState::listen) ports.insert(socket.local.port);
    }
    return std::ranges::any_of(rank->sockets, [&](const Socket& socket) {
      const auto is_caller = [&](const HostView* owner) {
        return caller != nullptr ? owner == caller : owner != &callee;
      };
      return socket.state == SocketState::established && ports.contains(socket.local.port) &&
             std::ranges::any_of(job.owners_of(socket.peer.host), is_caller);
    });
  });
}

std::vector<std::string> hosts_closed_to_calls(const Analysis& job) {
  std::map<const HostView*, bool> is_open;
  for (const HostView& host : job.hosts()) {
    for (const LinkTrial& trial : trials_from(host)) {
      if (!host.ranks.empty()) is_open[job.host(trial.peer)] |= trial.outcome == LinkOutcome::passed;
    }
  }
  std::vector<std::string> closed;
  for (const auto& [host, open] : is_open) {
    if (!open && host != nullptr && !host->ranks.empty() && !has_taken_a_call(job, *host, nullptr))
      closed.emplace_back(host->name);
  }
  std::ranges::sort(closed, host_order);
  return closed;
}

std::vector<std::string> hosts_shut_out(const Analysis& job) {
  const auto reaches_ranks = [&](const LinkTrial& trial) {
    const HostView* peer = job.host(trial.peer);
    return trial.outcome == LinkOutcome::passed && peer != nullptr && !peer->ranks.empty();
  };
  std::vector<std::string> shut_out;
  bool some_get_through = false;
  for (const HostView& host : job.hosts()) {
    if (host.ranks.empty() || trials_from(host).empty()) continue;
    const bool gets_through = std::ranges::any_of(trials_from(host), reaches_ranks);
    some_get_through = some_get_through || gets_through;
    if (!gets_through) shut_out.emplace_back(host.name);
  }
  std::ranges::sort(shut_out, host_order);
  return some_get_through ? shut_out : std::vector<std::string>{};
}

bool wants_link_trials(const Analysis& job, const Conclusion& conclusion) {
  // The job's own connections show that a firewall is there, but seldom on which of the two hosts. Trials can tell.
  if (conclusion.cause == Cause::firewall && conclusion.phase == Phase::connect)
    return job.hosts().size() > 2 || conclusion.confidence == Confidence::low;
  if (conclusion.cause.value_or(Cause::undetermined) != Cause::undetermined || conclusion.state == State::starting)
    return false;
  // A launcher that has given up on a proxy seldom knows whether the proxy never started or could not call back.
  const bool has_lost_proxy = job.capture().job.ended && conclusion.phase == Phase::launch;
  return (conclusion.cause && (conclusion.phase == Phase::proxy_callback || has_lost_proxy)) ||
         std::ranges::any_of(job.worlds(), [&](const WorldView& world) { return seems_unconnected(job, world); });
}

}  // namespace wireup
