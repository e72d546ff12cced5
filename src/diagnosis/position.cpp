#include "diagnosis/position.h"

namespace wireup {
namespace {

constexpr Position kRunning{.phase = Phase::running};
constexpr Position kBeforeInit{.phase = Phase::before_init};

Position inside(std::optional<Phase> phase) { return {.phase = phase, .in_start_up = true}; }

bool waits_on_pmi(const RankEvidence& rank) { return rank.wait != nullptr && rank.wait->target == WaitTarget::pmi; }

std::optional<Phase> pending_phase(const History& history) {
  return history.pending != nullptr ? phase_of_operation(history.pending->operation) : std::nullopt;
}

// The position of a rank whose MPI_Init has returned. It is still in start-up only if it is in a spawn, or is opening a
// connection that its library makes on first use.
Position after_init(const RankEvidence& rank) {
  const Call call = rank.stack != nullptr ? rank.stack->call : Call::none;
  if (call == Call::finalize) return kRunning;
  if (call == Call::spawn || pending_phase(rank.history) == Phase::spawn) return inside(Phase::spawn);
  if (call == Call::join && rank.among_spawned) return inside(Phase::spawn);
  const bool may_be_in_mpi = rank.stack == nullptr || rank.stack->in_library;
  // A running job opens connections all the time, so only a SYN that had to be repeated counts.
  if (may_be_in_mpi && rank.dialling != nullptr && rank.dialling->retransmits > 0) return inside(Phase::connect);
  if (may_be_in_mpi && pending_phase(rank.history) == Phase::key_exchange) return inside(Phase::key_exchange);
  return kRunning;
}

std::optional<Phase> phase_by_channel(const RankEvidence& rank) {
  const auto& channel = rank.process.channel;
  if (!channel) return std::nullopt;
  if (rank.state.channel == ChannelState::offered || rank.state.channel == ChannelState::lost) return Phase::pmi_init;
  if (channel->bytes_received == 0U) return Phase::pmi_init;
  if (!waits_on_pmi(rank)) return std::nullopt;
  // A live server answers every PMI-1 request at once, except a barrier.
  return channel->unread_by_server > 0 ? Phase::pmi_init : Phase::barrier;
}

Position within_init(const RankEvidence& rank) {
  const StackReading* stack = rank.stack;
  if (stack != nullptr && (stack->activity == Activity::probing_x11 || stack->activity == Activity::probing_gpu)) {
    return inside(Phase::hardware_discovery);
  }
  if (const auto pending = pending_phase(rank.history)) return inside(pending);
  const bool reads_pmi = waits_on_pmi(rank) && rank.wait->syscall == "read";  // If so, the connect is another thread's.
  if (rank.dialling != nullptr && !reads_pmi) return inside(Phase::connect);
  const auto by_frames = stack != nullptr ? stack->phase : std::nullopt;
  // In a stripped library only outer frames have names, so a wait on the PMI socket says more than those names do.
  const bool frames_explain_the_wait =
      by_frames == Phase::barrier || by_frames == Phase::pmi_init || by_frames == Phase::spawn;
  if (by_frames && (!waits_on_pmi(rank) || frames_explain_the_wait)) return inside(by_frames);
  return inside(phase_by_channel(rank));
}

Position by_stack(const RankEvidence& rank, const StackReading& stack) {
  if (stack.call == Call::start_up) return within_init(rank);
  // A program that uses MPI Sessions keeps the init state "not called",
  // so being in another MPI call overrides that state.
  if (stack.call != Call::none) return after_init(rank);
  if (stack.activity == Activity::loading) return {.phase = Phase::exec};
  if (stack.in_library) {
    const bool is_bare_client = rank.state.init == InitState::unknown && stack.reaches_bottom && !stack.phase;
    return is_bare_client && !waits_on_pmi(rank) ? Position{} : within_init(rank);
  }
  const bool has_met_server =
      rank.state.init == InitState::inside || (rank.state.channel == ChannelState::open && rank.process.channel &&
                                               rank.process.channel->kind != ChannelKind::descriptor);
  if (!stack.reaches_bottom && rank.state.init != InitState::not_called)
    return has_met_server ? within_init(rank) : Position{};
  if (!has_met_server) return rank.history.last == nullptr ? kBeforeInit : Position{};
  // The rank has connected to its server and is back in its own code. With a known init state, it is a running Sessions
  // program. Without one, it is a plain PMIx client, which may or may not have more to exchange.
  return rank.state.init == InitState::unknown ? Position{} : kRunning;
}

Position without_stack(const RankEvidence& rank) {
  const History& history = rank.history;
  if (history.pending != nullptr || waits_on_pmi(rank) || rank.state.init == InitState::inside)
    return within_init(rank);
  if (history.last != nullptr) {
    // The rank is between two requests. The phase of its last request is the best guess, unless that was a barrier.
    const Operation last = history.last->operation;
    return inside(last == Operation::barrier ? std::nullopt : phase_of_operation(last));
  }
  if (history.entered_init) return inside(Phase::pmi_init);
  if (rank.state.init == InitState::not_called || rank.state.channel == ChannelState::offered) return kBeforeInit;
  return {};
}

// The position of a rank whose init state reads `finished`. Its stack and requests override that, because the variable
// may have been misread, and is set a little before MPI_Init returns.
Position by_finished_state(const RankEvidence& rank) {
  const StackReading* stack = rank.stack;
  if (stack != nullptr && stack->call == Call::start_up) return within_init(rank);
  // Without a frame that names the call, the barrier may be that of MPI_Init or that of MPI_Finalize.
  const bool is_in_unknown_call = stack == nullptr || (stack->call == Call::none && stack->in_library);
  return is_in_unknown_call && pending_phase(rank.history) == Phase::barrier ? Position{} : after_init(rank);
}

}  // namespace

Position position_of_rank(const RankEvidence& rank) {
  if (rank.history.finalized) return kRunning;
  if (rank.history.left_init) return after_init(rank);
  if (rank.state.init == InitState::finished) return by_finished_state(rank);
  return rank.stack != nullptr ? by_stack(rank, *rank.stack) : without_stack(rank);
}

Position position_of_worker(const RankEvidence& rank, bool may_have_pytorch, bool has_process_group) {
  const StackReading* stack = rank.stack;
  if (stack != nullptr && stack->call == Call::start_up) return inside(stack->phase);
  // A collective that sets connections up has a phase. NCCL's first one does, and so does new_group.
  if (stack != nullptr && stack->call == Call::other && stack->phase) return inside(stack->phase);
  if (has_process_group || (stack != nullptr && awaited_by(stack->call_name) == Awaits::group)) return after_init(rank);
  if (stack != nullptr && stack->activity == Activity::loading) return {.phase = Phase::exec};
  return !may_have_pytorch || (stack != nullptr && stack->reaches_bottom) ? kBeforeInit : Position{};
}

const Socket* unanswered_connect(const Process& process) {
  const Socket* longest = nullptr;
  for (const Socket& socket : process.sockets) {
    if (socket.state != SocketState::syn_sent || is_loopback(socket.peer.host)) continue;
    if (longest == nullptr || socket.retransmits > longest->retransmits) longest = &socket;
  }
  return longest;
}

std::optional<Phase> phase_of_operation(Operation operation) {
  switch (operation) {
    case Operation::init: return Phase::pmi_init;
    case Operation::put:
    case Operation::commit:
    case Operation::get: return Phase::key_exchange;
    case Operation::barrier: return Phase::barrier;
    case Operation::spawn:
    case Operation::connect:
    case Operation::publish:
    case Operation::lookup: return Phase::spawn;
    case Operation::abort:
    case Operation::finalize:
    case Operation::other: break;
  }
  return std::nullopt;
}

}  // namespace wireup
