#include "diagnosis/analysis.h"

#include <utility>

#include "base/text.h"
#include "diagnosis/printed.h"
#include "runtimes/libraries.h"
#include "runtimes/torch_frames.h"

namespace wireup {
namespace {

bool is_recorded(const Event& event) {
  return event.origin == Origin::captured && event.command == milestone::kStarted;
}

void note_event(History& history, const Event& event) {
  if (!event.protocol) {
    if (!event.answered && event.operation == Operation::connect) history.pending = &event;  // an MPI call
    if (event.command != milestone::kMpiInit) return;
    history.entered_init = true;
    history.left_init = history.left_init || (event.answered && event.status.value_or(0) == 0);
    return;
  }
  if (event.operation == Operation::finalize) history.finalized = true;
  if (event.operation == Operation::abort) history.aborted = true;
  if (phase_of_operation(event.operation) || history.last == nullptr) history.last = &event;
  if (!event.answered && event.operation != Operation::abort) history.pending = &event;
}

// A static MPI library may still load its fabric and PMI libraries at run time.
bool has_mpi_linked_in(const Program& program) {
  const auto is_mpi = [](const Library& library) {
    return kind_of_library(base_name(library.path)) == LibraryKind::mpi;
  };
  if (program.libraries.empty()) return program.mpi_loaded == true;
  return program.mpi_family != MpiFamily::unknown && std::ranges::none_of(program.libraries, is_mpi);
}

// If the MPI library has no init state that we can read, a rank in its own code looks the same before and after
// MPI_Init. This returns the ranks that must be past MPI_Init all the same. That is so if another rank of the world is
// past it, since MPI_Init contains a barrier. It is also so if no rank is inside start-up and every rank has a
// listening socket, which MPI_Init opens.
Processes silently_past_init(const Analysis& job, const WorldView& world) {
  const auto is_running = [&](const Process* rank) { return job.phase_of(*rank) == Phase::running; };
  const auto is_inside = [&](const Process* rank) { return job.position_of(*rank).in_start_up; };
  const auto listens = [](const Process* rank) {
    return std::ranges::count(rank->sockets, SocketState::listen, &Socket::state) > 0;
  };
  const Processes& ranks = world.processes;
  if (!job.knows_only_live_processes() || world.uses_pytorch) return {};
  if (std::ranges::none_of(ranks, is_running) &&
      (std::ranges::any_of(ranks, is_inside) || !std::ranges::all_of(ranks, listens))) {
    return {};
  }
  Processes past;
  std::ranges::copy_if(ranks, std::back_inserter(past), [&](const Process* rank) {
    return job.phase_of(*rank) == Phase::before_init && rank->state().init != InitState::not_called &&
           job.capture().program_of(*rank).mpi_loaded == true;
  });
  return past;
}

// Adds a rank to the sets of its world.
void count_rank(const Analysis& job, const Process& rank, WorldView& world) {
  if (job.knows_only_live_processes() && rank.state().run == RunState::unseen) return;
  (has_ended(rank) ? world.ended : world.present).insert(*rank.rank);
  if (has_ended(rank)) return;
  const Position position = job.position_of(rank);
  if (position.phase) world.by_phase.at(raw(*position.phase)).insert(*rank.rank);
  if (position.in_start_up) world.in_start_up.insert(*rank.rank);
}

}  // namespace

bool is_activity(const Event& event) {
  return event.protocol || event.command == milestone::kMpiInit || event.operation == Operation::connect;
}

bool has_ended(const Process& process) {
  const RunState state = process.state().run;
  return process.exit || state == RunState::absent || state == RunState::zombie;
}

const Process* WorldView::find(Rank rank) const {
  // If no rank is missing, the rank's number is its index.
  if (const auto place = static_cast<std::size_t>(raw(rank));
      place < processes.size() && processes[place]->rank == rank)
    return processes[place];
  const auto found =
      std::ranges::lower_bound(processes, rank, {}, [](const Process* process) { return *process->rank; });
  return found != processes.end() && (*found)->rank == rank ? *found : nullptr;
}

Analysis::Analysis(const Capture& capture) : capture_{capture}, positions_(capture.processes.size()) {
  has_spawned_ = std::ranges::any_of(capture.worlds.rows, [](const World& world) { return world.parent.has_value(); });
  std::ranges::transform(capture.programs.rows, std::back_inserter(has_mpi_linked_in_), has_mpi_linked_in);
  was_watched_ = capture.started_at || capture.last_sample_time();
  was_recorded_ = std::ranges::any_of(capture.timeline, is_recorded);
  index_hosts();
  index_listeners();
  for (std::uint32_t i = 0; i < capture.worlds.rows.size(); ++i) worlds_.push_back({.id = WorldId{i}});
  read_timeline();
  check_init_states();
  find_pytorch_worlds();
  place_ranks();
  view_worlds();
  place_the_rest();
  find_waits();
  find_started_worlds();
  find_last_progress();
  printed_ = std::make_unique<const Printed>(*this);
}

Analysis::~Analysis() = default;

void Analysis::index_hosts() {
  for (const Host& facts : capture_.hosts) {
    host_by_name_[facts.name] = hosts_.size();
    for (const std::string& alias : facts.aliases) host_by_name_.emplace(alias, hosts_.size());
    for (std::size_t i = 0; facts.network && i < facts.network->interfaces.size(); ++i) {
      for (const std::string& address : facts.network->interfaces[i].addresses) {
        if (!is_loopback(address)) host_by_address_.emplace(split_once(address, "/").first, hosts_.size());
      }
    }
    hosts_.push_back({.name = facts.name, .facts = &facts});
  }
  for (const Process& process : capture_.processes) {
    const auto [place, is_new] = host_by_name_.try_emplace(process.host, hosts_.size());
    if (is_new) hosts_.push_back({.name = process.host});
    HostView& view = hosts_[place->second];
    view.processes.push_back(&process);
    if (process.role == Role::rank) view.ranks.push_back(&process);
    if (process.role == Role::proxy && !has_ended(process)) view.proxies.push_back(&process);
    if (process.role == Role::launcher) launchers_.push_back(&process);
    has_agents_ = has_agents_ || (is_torchrun(capture_, process) && !has_ended(process));
  }
  saw_every_host_ =
      std::ranges::all_of(hosts_, &HostView::answered) && std::ranges::none_of(capture_.gaps, [](const Gap& gap) {
        return gap.kind == GapKind::scheduler_silent || gap.kind == GapKind::process_hidden;
      });
  knows_all_addresses_ = saw_every_host_ && std::ranges::all_of(hosts_, [](const HostView& view) {
                           return view.facts->network.has_value();
                         });
}

void Analysis::read_timeline() {
  histories_.resize(capture_.worlds.rows.size());
  for (const Event& event : capture_.timeline) {
    if (!event.world || event.ranks.empty() || !is_activity(event)) continue;
    std::vector<History>& ranks = histories_[event.world->index];
    ranks.resize(std::max<std::size_t>(ranks.size(), event.ranks.ranges().back().last + 1));
    for (const Rank rank : event.ranks) note_event(ranks[raw(rank)], event);
  }
}

History Analysis::history_of(WorldId world, Rank rank) const {
  const std::vector<History>& ranks = histories_.at(world.index);
  return std::cmp_less(raw(rank), ranks.size()) ? ranks[raw(rank)] : History{};
}

const StackReading& Analysis::reading_of(const Process& process, Id<Stack> stack,
                                         std::optional<Id<PythonStack>> python) const {
  const bool every_frame_counts = (process.program && has_mpi_linked_in_[process.program->index]) ||
                                  process.role == Role::launcher || process.role == Role::proxy ||
                                  process.relation == Relation::step_client;
  const bool is_pytorchs =
      is_torchrun(capture_, process) || (process.world && worlds_[process.world->index].uses_pytorch);
  if (!is_pytorchs) python.reset();
  const auto [place, is_new] = readings_.try_emplace({stack, every_frame_counts, is_pytorchs, python});
  if (is_new) {
    place->second = is_pytorchs ? read_pytorch_stack(capture_.stacks[stack],
                                                     python ? capture_.python_stacks[*python] : PythonStack{})
                                : read_stack(capture_.stacks[stack], every_frame_counts);
  }
  return place->second;
}

const StackReading& Analysis::reading_of(const Process& process) const {
  static const StackReading none;
  const auto stack = process.threads.empty() ? std::nullopt : latest_stack(process.threads.front());
  return stack ? reading_of(process, *stack, latest_python_stack(process.threads.front())) : none;
}

Position Analysis::rank_position(const Process& rank, std::optional<std::size_t> sample) const {
  RankEvidence evidence{.process = rank, .state = sample ? rank.states[*sample] : rank.state()};
  if (rank.world && rank.rank) evidence.history = history_of(*rank.world, *rank.rank);
  if (rank.world && has_false_init_state_[rank.world->index]) evidence.state.init = InitState::unknown;
  evidence.among_spawned = has_spawned_;
  evidence.dialling = unanswered_mpi_connect(rank);
  if (evidence.state.wait) evidence.wait = &capture_.waits[*evidence.state.wait];
  const bool is_worker = rank.world && worlds_[rank.world->index].uses_pytorch;
  // MPI_Init is not always called by the main thread.
  for (const Thread& thread : rank.threads) {
    if (!sample || !thread.stacks[*sample]) continue;
    const auto python = thread.python_stacks.empty() ? std::nullopt : thread.python_stacks[*sample];
    const StackReading& reading = reading_of(rank, *thread.stacks[*sample], python);
    if (&thread != &rank.threads.front() && (reading.call == Call::none || (is_worker && !python))) continue;
    evidence.stack = &reading;
    if (&thread != &rank.threads.front()) evidence.wait = thread.wait ? &capture_.waits[*thread.wait] : nullptr;
    if (reading.call != Call::none) break;
  }
  if (!is_worker) return position_of_rank(evidence);
  const Program& program = capture_.program_of(rank);
  if (evidence.stack == nullptr && sample && awaits_first_peer(rank, *sample)) return {.in_start_up = true};
  return position_of_worker(evidence, program.torch_version || !program.mpi_loaded,
                            sample && has_process_group(capture_, rank, *sample));
}

// No rank can have finished MPI_Init while a barrier inside MPI_Init is open. So if a rank waits in that barrier and
// its init state reads `finished`, we have read the wrong variable, and the init states of its whole world are ignored.
void Analysis::check_init_states() {
  has_false_init_state_.resize(capture_.worlds.rows.size());
  for (const Process& rank : capture_.processes) {
    if (rank.role != Role::rank || !rank.world || !rank.rank || rank.state().init != InitState::finished) continue;
    const Event* pending = history_of(*rank.world, *rank.rank).pending;
    const bool is_in_barrier = pending != nullptr ? pending->operation == Operation::barrier
                                                  : capture_.wait_of(rank).target == WaitTarget::pmi;
    if (is_in_barrier && matches_any(reading_of(rank).call_name, "MPI_Init MPI_Init_thread"))
      has_false_init_state_[rank.world->index] = true;
  }
}

void Analysis::place_ranks() {
  for (const Process& process : capture_.processes) {
    if (process.role != Role::rank) continue;
    std::optional<std::size_t> last;
    for (std::size_t i = 0; i < process.states.size(); ++i) {
      const bool has_stack = !process.threads.empty() && process.threads.front().stacks[i];
      if (process.states[i].is_alive() || has_stack) last = i;
    }
    const Position now = positions_[index_of(process)] = rank_position(process, last);
    if (!last || now.phase == Phase::running) continue;
    // A spinning rank may alternate between two phases,
    // so only the first sample in its current phase counts as progress.
    std::size_t first_here = 0;
    while (first_here < *last &&
           (!process.states[first_here].is_alive() || rank_position(process, first_here) != now)) {
      ++first_here;
    }
    const bool was_elsewhere = first_here > 0 && process.states[first_here - 1].is_alive() &&
                               rank_position(process, first_here - 1).phase && now.phase;
    if (!was_elsewhere) continue;
    progress_sample_ = std::max(progress_sample_.value_or(0), first_here);
    note_progress(process.world, capture_.samples[first_here].time);
  }
}

void Analysis::view_worlds() {
  for (const Process& process : capture_.processes) {
    if (process.role != Role::rank || !process.world) continue;
    WorldView& world = worlds_[process.world->index];
    (process.rank ? world.processes : world.unnumbered).push_back(&process);
  }
  for (WorldView& world : worlds_) {
    // If two processes have the same rank, as after a wrapper script's retry, keep the live one.
    const auto order = [](const Process* process) { return std::pair{*process->rank, has_ended(*process)}; };
    if (!std::ranges::is_sorted(world.processes, {}, order)) std::ranges::stable_sort(world.processes, {}, order);
    const auto twins = std::ranges::unique(world.processes, {}, &Process::rank);
    world.processes.erase(twins.begin(), twins.end());
    if (world.uses_pytorch) place_first_collective(world);
    for (const Process* rank : silently_past_init(*this, world)) positions_[index_of(*rank)].phase = Phase::running;
    for (const Process* rank : world.processes) count_rank(*this, *rank, world);
    place_unrecorded_ranks(world);
    world.uses_mpi =
        world.uses_pytorch || world.processes.empty() || std::ranges::any_of(world.processes, [&](const Process* rank) {
          return capture_.program_of(*rank).mpi_loaded != false || reading_of(*rank).call != Call::none;
        });
    world.unseen = RankSet::below(capture_.worlds[world.id].size.value_or(0)) - world.present - world.ended;
  }
}

// Adds the ranks that have traffic in the timeline but no process in the capture, as in a log.
void Analysis::place_unrecorded_ranks(WorldView& world) const {
  const auto count = static_cast<std::int32_t>(histories_[world.id.index].size());
  if (knows_only_live_processes()) return;
  const Process nobody;
  for (const Rank rank : RankSet::below(count) - world.present - world.ended) {
    const History history = history_of(world.id, rank);
    if (history.last == nullptr && !history.entered_init) continue;
    const Position position = position_of_rank({.process = nobody, .history = history});
    world.present.insert(rank);
    if (position.phase) world.by_phase.at(raw(*position.phase)).insert(rank);
    if (position.in_start_up) world.in_start_up.insert(rank);
  }
}

const HostView* Analysis::host(std::string_view name) const {
  const auto found = host_by_name_.find(name);
  return found != host_by_name_.end() ? &hosts_[found->second] : nullptr;
}

std::vector<const HostView*> Analysis::owners_of(std::string_view address) const {
  std::vector<const HostView*> owners;
  const auto [first, last] = host_by_address_.equal_range(address);
  for (auto owner = first; owner != last; ++owner) owners.push_back(&hosts_[owner->second]);
  std::ranges::sort(owners);
  return owners;
}

bool Analysis::is_outside_job(std::string_view address) const {
  return knows_all_addresses_ && !host_by_address_.contains(address);
}

const Process* Analysis::find(std::string_view host_name, std::optional<Pid> pid) const {
  const HostView* view = host(host_name);
  if (view == nullptr || view->processes.empty() || !pid) return nullptr;
  // A shortcut: most look-ups are for the proxy, which is usually first.
  if (view->processes.front()->pid == pid) return view->processes.front();
  const auto [index, is_new] = process_by_pid_.try_emplace(view);
  if (is_new) {
    for (const Process* process : view->processes) index->second.emplace(process->pid.value_or(Pid{}), process);
  }
  const auto found = index->second.find(*pid);
  return found != index->second.end() ? found->second : nullptr;
}

const Process* Analysis::daemon_above(const Process& process) const {
  constexpr int kMostWrappers = 16;  // The limit also ends a cycle of parents in a damaged capture.
  const Process* above = &process;
  for (int depth = 0; depth < kMostWrappers && above != nullptr; ++depth) {
    above = find(above->host, above->parent);
    if (above != nullptr && (above->role == Role::launcher || above->role == Role::proxy)) return above;
  }
  return nullptr;
}

Processes Analysis::children_of(const Process& parent) const {
  Processes children;
  for (const Process* process : host(parent.host)->processes) {
    if (parent.pid && process->parent == parent.pid) children.push_back(process);
  }
  return children;
}

}  // namespace wireup
