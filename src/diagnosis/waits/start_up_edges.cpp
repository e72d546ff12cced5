#include "diagnosis/waits/edges.h"

namespace wireup::edges {
namespace {

// Whether ranks must be inside MPI_Init although no stack shows it. Without a stack, a PMIx rank shows only that it has
// connected. But MPI_Init contains a fence, so it cannot have returned while another rank has not called it.
bool has_hidden_waiters(const Analysis& job, const WorldView& world) {
  const auto is_connected = [&](const Process* rank) {
    return rank->channel && rank->channel->kind == ChannelKind::pmix && rank->state().channel == ChannelState::open &&
           !job.phase_of(*rank) && job.capture().stack_of(*rank).empty();
  };
  const bool lacks_a_rank = !world.in(Phase::before_init).empty() || !world.in(Phase::exec).empty() ||
                            !world.ended.empty() || !world.unseen.empty();
  return lacks_a_rank && std::ranges::any_of(world.processes, is_connected);
}

bool waits_inside_mpi(const Analysis& job, const WorldView& world) {
  const auto waits = [&](const Process* rank) { return job.position_of(*rank).in_start_up && !has_ended(*rank); };
  return !world.in_start_up.empty() || std::ranges::any_of(world.unnumbered, waits) || has_hidden_waiters(job, world);
}

bool has_never_been_answered(const Actor& actor, const Wait& wait) {
  const auto socket = std::ranges::find(actor.process->sockets, wait.fd.value_or(-1), &Socket::fd);
  return socket != actor.process->sockets.end() && socket->state != SocketState::listen &&
         socket->state != SocketState::udp && socket->bytes_received == 0;
}

// Whether the rank has been blocked on a lock, pipe or peer for the last two samples. A step without MPI beside MPI
// steps (`may_be_helper`) may be a server or monitor that is meant to wait. It counts only if it waits for a lock, in a
// cycle, or on a connection that has never been answered.
bool is_blocked(const Analysis& job, const WaitGraph& graph, const Process& rank, bool may_be_helper) {
  const WaitChain chain = graph.chain_from({&rank});
  const auto stays = [](const Actor& actor) {
    const auto& states = actor.process->states;
    return states.size() > 1 && states.back().wait && states.back().wait == states[states.size() - 2].wait &&
           !states.back().advances;
  };
  if (chain.basis != Basis::observed || !std::ranges::all_of(chain.actors, stays)) return false;
  const Wait& wait = wait_of(job.capture(), chain.actors.back());
  if (chain.is_cycle || wait.target == WaitTarget::lock) return true;
  if (may_be_helper) return wait.target == WaitTarget::socket && has_never_been_answered(chain.actors.back(), wait);
  constexpr std::array kOthersToEnd{WaitTarget::socket,   WaitTarget::fifo,      WaitTarget::pipe,
                                    WaitTarget::terminal, WaitTarget::semaphore, WaitTarget::mutex};
  return std::ranges::count(kOthersToEnd, wait.target) > 0;
}

// Whether no rank has called MPI_Init, and each waits for a server, a lock or a pipe.
bool waits_before_mpi(const Analysis& job, const WaitGraph& graph, const WorldView& world) {
  const bool may_be_helper = !world.uses_mpi && job.worlds().size() > 1;
  return !world.present.empty() && world.in(Phase::before_init) == world.present &&
         std::ranges::all_of(world.processes, [&](const Process* rank) {
           return has_ended(*rank) || is_blocked(job, graph, *rank, may_be_helper);
         });
}

}  // namespace

void add_start_ups(const Analysis& job, WaitGraph& graph) {
  for (const WorldView& world : job.worlds()) {
    if (waits_inside_mpi(job, world) || waits_before_mpi(job, graph, world)) graph.add_waiter(StartUp{world.id});
    const auto parent = job.capture().worlds[world.id].parent;
    if (!parent) continue;
    if (!world.in(Phase::spawn).empty()) graph.add({StartUp{world.id}, StartUp{*parent}, Basis::inferred});
    if (!job.worlds()[parent->index].in(Phase::spawn).empty())
      graph.add({StartUp{*parent}, StartUp{world.id}, Basis::inferred});
  }
  for (const Process* launcher : job.launchers()) {
    if (job.is_launching(*launcher)) graph.add_waiter(Actor{launcher});
  }
}

}  // namespace wireup::edges
