// The part of an Analysis that tells MPI's connections from a rank's own, as to a licence server or a metrics service.
#include "diagnosis/analysis.h"

namespace wireup {

void Analysis::index_listeners() {
  const auto dials = [](const Process& process) { return unanswered_connect(process) != nullptr; };
  if (std::ranges::none_of(capture_.processes, dials)) return;
  for (const HostView& view : hosts_) {
    for (const Process* process : view.processes) {
      for (const Socket& socket : process->sockets) {
        if (socket.state != SocketState::listen || process->role == Role::other) continue;
        listeners_[socket.local.port].insert(&view);
      }
    }
  }
}

// Whether a process of the job listens at this endpoint. If no host has the address, the port alone decides: the
// address may be a NAT's, or a wrong one that a host published.
bool Analysis::is_listener(const Endpoint& place) const {
  const auto found = listeners_.find(place.port);
  if (found == listeners_.end()) return false;
  const auto owners = owners_of(place.host);
  return owners.empty() ||
         std::ranges::any_of(owners, [&](const HostView* owner) { return found->second.contains(owner); });
}

bool Analysis::is_mpi_connect(const Process& rank, const Socket& socket) const {
  if (is_listener(socket.peer)) return true;
  const StackReading& reading = reading_of(rank);
  if (reading.in_library && capture_.wait_of(rank).fd == socket.fd) return true;
  // No listener was found. That proves nothing if the peer's host does not answer or its ranks have ended, so there a
  // stack that shows MPI connecting is enough.
  const bool is_past_init = rank.state().init == InitState::finished && reading.call != Call::start_up;
  const auto owners = owners_of(socket.peer.host);
  const auto shows_its_ranks = [](const HostView* owner) {
    return owner->answered() && !owner->ranks.empty() &&
           std::ranges::none_of(owner->ranks, [](const Process* each) { return has_ended(*each); });
  };
  return !is_past_init && reading.phase == Phase::connect && !is_outside_job(socket.peer.host) &&
         std::ranges::none_of(owners, shows_its_ranks);
}

const Socket* Analysis::unanswered_mpi_connect(const Process& rank) const {
  const Socket* longest = nullptr;
  for (const Socket& socket : rank.sockets) {
    if (socket.state != SocketState::syn_sent || is_loopback(socket.peer.host) || !is_mpi_connect(rank, socket))
      continue;
    if (longest == nullptr || socket.retransmits > longest->retransmits) longest = &socket;
  }
  return longest;
}

}  // namespace wireup
