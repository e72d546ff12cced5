// The part of an Analysis that gives a phase to PyTorch's workers and agents (torchruns),
// and says when their waits began.
#include "base/text.h"
#include "diagnosis/analysis.h"
#include "runtimes/command_lines.h"
#include "runtimes/torch_frames.h"
#include "runtimes/torchrun.h"

namespace wireup {
namespace {

// With --nnodes=MIN:MAX, torchrun waits 30 s for more nodes once MIN have come; PyTorch calls this the last call.
// Returns when that wait should be over, allowing another minute for PyTorch to load.
std::optional<Seconds> end_of_last_call(const Analysis& job, const Process& agent) {
  constexpr Seconds kLastCall = 90;
  const Capture& capture = job.capture();
  if (!contains(option_value(capture.program_of(agent).command, "--nnodes"), ":") || !agent.started)
    return std::nullopt;
  const auto agents = std::ranges::count_if(
      job.launchers(), [&](const Process* other) { return is_torchrun(capture, *other) && !has_ended(*other); });
  if (capture.launch_of(agent).rendezvous->size > agents || !job.worlds().empty()) return std::nullopt;
  return std::min<std::optional<Seconds>>(*agent.started + kLastCall, capture.last_sample_time());
}

}  // namespace

void Analysis::find_pytorch_worlds() {
  const auto has_torch = [](const Program& program) { return program.torch_version.has_value(); };
  if (!is_pytorch() && std::ranges::none_of(capture_.programs.rows, has_torch)) return;
  std::vector<Processes> ranks(worlds_.size());
  for (const Process& process : capture_.processes) {
    if (process.role == Role::rank && process.world) ranks[process.world->index].push_back(&process);
  }
  for (WorldView& world : worlds_) world.uses_pytorch = meet_through_pytorch(capture_, ranks[world.id.index]);
}

// For a worker with no stack: whether its sockets show that it has reached the store and listens for peers,
// but no peer has connected.
bool Analysis::awaits_first_peer(const Process& worker, std::size_t sample) const {
  const auto has = [&](SocketState state, bool of_store) {
    return std::ranges::any_of(worker.sockets, [&](const Socket& socket) {
      return socket.state == state && belongs_to_store(socket, worker.sockets, capture_.launch_of(worker)) == of_store;
    });
  };
  return capture_.worlds[*worker.world].size > 1 && has(SocketState::established, true) &&
         has(SocketState::listen, false) && !has(SocketState::established, false) &&
         !has_process_group(capture_, worker, sample);
}

// NCCL connects in the first collective. If some rank is running and has not made that call yet, the ranks inside the
// call only wait for it, as in any later collective. They then count as running.
void Analysis::place_first_collective(const WorldView& world) {
  const auto is_at = [this](Phase phase) {
    return [this, phase](const Process* rank) { return phase_of(*rank) == phase && !has_ended(*rank); };
  };
  if (std::ranges::none_of(world.processes, is_at(Phase::running)) ||
      std::ranges::any_of(world.processes, is_at(Phase::before_init)))
    return;
  for (const Process* rank : world.processes) {
    if (reading_of(*rank).call == Call::other && unanswered_mpi_connect(*rank) == nullptr)
      positions_[index_of(*rank)] = {.phase = Phase::running};
  }
}

// An agent with live workers has no phase of its own: it takes theirs.
std::optional<Phase> Analysis::phase_of_agent(const Process& agent) const {
  const auto is_worker = [](const Process* child) { return child->rank && !has_ended(*child); };
  if (std::ranges::any_of(children_of(agent), is_worker)) return std::nullopt;
  if (const auto phase = phase_of_torchrun(capture_.stack_of(agent), capture_.python_stack_of(agent))) return phase;
  if (!worlds_.empty()) return std::nullopt;
  const bool has_loaded = capture_.program_of(agent).torch_version && agent.state().run == RunState::sleeping;
  return agent.sockets.empty() && !has_loaded ? Phase::launch : Phase::rendezvous;
}

// Loading PyTorch takes many seconds, so an agent that is still loading counts as held up only if it uses no CPU.
bool Analysis::is_agent_held_up(const Process& agent) const {
  const auto phase = has_ended(agent) ? std::nullopt : phase_of_agent(agent);
  if (phase != Phase::launch) return phase == Phase::rendezvous;
  const auto& states = agent.states;
  return states.size() > 1 && states.back().run != RunState::running &&
         states.back().cpu_time == states[states.size() - 2].cpu_time;
}

// When the process began to wait at the store. An idle connection to the store shows that time. A process that polls
// the store, or keeps reconnecting, leaves no such trace, so its wait counts from the first sample that saw it waiting.
std::optional<Seconds> Analysis::start_of_wait_at_store(const Process& waiter) const {
  const auto last_call = waiter.role == Role::launcher ? end_of_last_call(*this, waiter) : std::nullopt;
  if (capture_.samples.size() < 2 || last_call > capture_.samples.front().time) return last_call;
  std::size_t first = 0;
  if (waiter.role == Role::launcher && !waiter.threads.empty()) {
    const auto& python = waiter.threads.front().python_stacks;
    for (std::size_t i = 0; i + 1 < python.size(); ++i) {
      if (python[i] && phase_of_torchrun({}, capture_.python_stacks[*python[i]]) != Phase::rendezvous) first = i + 1;
    }
  }
  constexpr Seconds kLongestPoll = 3;  // An agent polls the store once a second.
  std::optional<Seconds> since;
  for (const Socket& socket : waiter.sockets) {
    // The process that hosts the store polls it until all others have come, so it has waited since it began to listen.
    if (socket.state == SocketState::listen && socket.still_since && reading_of(waiter).phase == Phase::rendezvous)
      return std::min(socket.still_since, capture_.samples[first].time);
    since = std::max(since, socket.still_since);
  }
  const std::optional<Seconds> first_seen = capture_.samples[first].time;
  return since && *since + kLongestPoll < first_seen ? since : first_seen;
}

}  // namespace wireup
