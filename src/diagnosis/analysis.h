// A capture with its phases worked out and its processes indexed: what every rule reads. It refers into the
// capture, which must outlive it. Building one takes time linear in the number of processes and events.
#pragma once

#include <memory>
#include <set>
#include <unordered_map>

#include "diagnosis/position.h"
#include "diagnosis/waits/graph.h"

namespace wireup {

class Printed;

struct WorldView {
  WorldId id;
  Processes processes;  // its ranks that have a number, in order of rank
  Processes unnumbered;
  std::array<RankSet, kCountOf<Phase>> by_phase;  // of the ranks that have not ended
  RankSet present;            // the ranks that were seen and have not ended, whether or not their phase is known
  RankSet in_start_up;        // the present ranks that are inside start-up
  RankSet ended;              // seen, and since gone or a zombie
  RankSet unseen;             // the rest of the world: never found, or on a host that does not answer
  bool uses_mpi = true;       // False for a step without MPI, such as a monitor: it has no start-up to finish.
  bool uses_pytorch = false;  // If so, init_process_group takes the place of MPI_Init.
  bool has_started = false;   // Every rank was seen past start-up.
  std::optional<Seconds> last_progress;

  const RankSet& in(Phase phase) const { return by_phase.at(raw(phase)); }
  const Process* find(Rank rank) const;
};

struct HostView {
  std::string_view name;
  const Host* facts = nullptr;
  Processes processes;
  Processes proxies;  // alive
  Processes ranks;    // alive or not

  bool answered() const { return facts != nullptr && facts->answered == true; }
};

class Analysis {
 public:
  explicit Analysis(const Capture& capture);
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;
  ~Analysis();

  const Capture& capture() const { return capture_; }
  const std::vector<WorldView>& worlds() const { return worlds_; }
  const std::vector<HostView>& hosts() const { return hosts_; }
  const HostView* host(std::string_view name) const;  // by name or alias
  // Whether the capture is of a live job, and so has times.
  // False for a log, whose silence about an event proves nothing.
  bool was_watched() const { return was_watched_; }
  // Whether the job was sampled live but not recorded by `run`.
  // A rank that ended before the samples has then left no trace.
  bool knows_only_live_processes() const { return was_watched_ && !was_recorded_; }
  // Whether every host answered and hid no process, and the scheduler answered too, so that no host can be missing.
  bool saw_every_host() const { return saw_every_host_; }
  // The hosts that have this address on an interface.
  std::vector<const HostView*> owners_of(std::string_view address) const;
  // Whether it is certain that no host of the job has this address, as for a licence server.
  bool is_outside_job(std::string_view address) const;
  bool is_pytorch() const { return capture_.job.mpi_family == MpiFamily::pytorch; }
  const Processes& launchers() const { return launchers_; }
  const Process* find(std::string_view host, std::optional<Pid> pid) const;
  Processes children_of(const Process& parent) const;
  // The launcher or proxy that started the process, directly or through wrappers.
  const Process* daemon_above(const Process& process) const;

  // The process's place in start-up. For a rank that has ended, how far it got.
  Position position_of(const Process& process) const { return positions_[index_of(process)]; }
  std::optional<Phase> phase_of(const Process& process) const { return position_of(process).phase; }
  const StackReading& reading_of(const Process& process) const;  // of the main thread's latest stack
  const StackReading& reading_of(const Process& process, Id<Stack> stack,
                                 std::optional<Id<PythonStack>> python = {}) const;
  History history_of(WorldId world, Rank rank) const;

  // The phase of a torchrun ("agent" in PyTorch's terms) itself. Nothing while it has live workers.
  std::optional<Phase> phase_of_agent(const Process& agent) const;
  // Whether the launcher is still waiting for a step, a proxy or its ranks to start.
  bool is_launching(const Process& launcher) const;
  // Whether the process is a child of a proxy or launcher that is still in chdir or execve,
  // on its way to becoming a rank.
  bool is_starting_program(const Process& process) const;
  // Of the connections that the rank's MPI library is opening, the one that has gone unanswered for the longest.
  const Socket* unanswered_mpi_connect(const Process& rank) const;
  // Whether a connection that is being opened is MPI's, and not the program's own.
  bool is_mpi_connect(const Process& rank, const Socket& socket) const;

  const Printed& printed() const { return *printed_; }
  const WaitGraph& waits() const { return waits_; }
  bool something_waits() const { return waits_.has_waiters(); }
  // Whether every MPI world has started, and no other world waits.
  bool has_started() const { return has_started_; }
  // When the waiting world that has been still for the longest last moved. If no world waits, when the job last moved.
  std::optional<Seconds> last_progress() const { return last_progress_; }
  // The time from the last progress to the last sample. Not known for most logs.
  std::optional<Seconds> time_without_progress() const { return time_since(last_progress_); }
  std::optional<Seconds> time_without_progress(WorldId world) const {
    return time_since(worlds_[world.index].last_progress);
  }
  // The sample in which some process last entered a phase that it had not been in before.
  std::optional<std::size_t> last_sample_with_progress() const { return progress_sample_; }

 private:
  std::size_t index_of(const Process& process) const { return &process - capture_.processes.data(); }
  Position rank_position(const Process& rank, std::optional<std::size_t> sample) const;
  std::optional<Seconds> time_since(std::optional<Seconds> time) const;
  bool is_listener(const Endpoint& place) const;
  void index_listeners();
  void index_hosts();
  void read_timeline();
  void check_init_states();
  void find_pytorch_worlds();
  bool awaits_first_peer(const Process& worker, std::size_t sample) const;
  bool is_agent_held_up(const Process& agent) const;
  void place_first_collective(const WorldView& world);
  std::optional<Seconds> start_of_wait_at_store(const Process& waiter) const;
  void place_ranks();
  void view_worlds();
  void place_unrecorded_ranks(WorldView& world) const;
  void place_the_rest();
  std::optional<Phase> own_phase(const Process& process) const;
  void find_waits();
  void find_started_worlds();
  void note_progress(std::optional<WorldId> world, std::optional<Seconds> time);
  void note_progress_of(const Process& process);
  void find_last_progress();

  const Capture& capture_;
  std::vector<WorldView> worlds_;
  std::vector<HostView> hosts_;
  std::unordered_map<std::string_view, std::size_t> host_by_name_;
  std::unordered_multimap<std::string_view, std::size_t> host_by_address_;
  // The hosts that listen on each port; filled only if some connect is unanswered.
  std::map<std::uint16_t, std::set<const HostView*>> listeners_;
  mutable std::map<const HostView*, std::unordered_map<Pid, const Process*>> process_by_pid_;
  Processes launchers_;
  WaitGraph waits_;
  std::unique_ptr<const Printed> printed_;
  bool was_watched_ = false;
  bool was_recorded_ = false;
  bool has_started_ = false;
  bool has_spawned_ = false;
  bool has_agents_ = false;  // A torchrun is alive.
  bool saw_every_host_ = false;
  bool knows_all_addresses_ = false;
  std::vector<Position> positions_;
  std::vector<std::vector<History>> histories_;  // by world and rank
  std::vector<bool> has_false_init_state_;       // by world
  std::vector<bool> has_mpi_linked_in_;          // by program
  mutable std::map<std::tuple<Id<Stack>, bool, bool, std::optional<Id<PythonStack>>>, StackReading> readings_;
  std::optional<Seconds> last_progress_;
  std::optional<Seconds> last_launch_progress_;  // the progress of processes that belong to no world, such as proxies
  std::optional<std::size_t> progress_sample_;
};

// Whether the event is a PMI request, or an MPI call that the recorder logs.
bool is_activity(const Event& event);
// Exited, gone or a zombie. A process of a log, which has no state, has not ended unless the log says so.
bool has_ended(const Process& process);

}  // namespace wireup
