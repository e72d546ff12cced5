// A capture with its phases worked out and its processes indexed: what every rule reads. It refers into the
// capture, which must outlive it. Building one takes time linear in the number of processes and events.
#pragma once

#include <unordered_map>

#include "diagnosis/position.h"

namespace wireup {

using Processes = std::vector<const Process*>;

struct WorldView {
  WorldId id;
  Processes processes;  // its ranks that have a number, in order of rank
  Processes unnumbered;
  std::array<RankSet, kCountOf<Phase>> by_phase;  // of the ranks that have not ended
  RankSet present;                                // seen and not ended, whether or not their phase is known
  RankSet in_start_up;                            // of those present
  RankSet ended;                                  // seen, and since gone or a zombie
  RankSet unseen;                                 // the rest of the world: never found, or on a host that is silent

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

  const Capture& capture() const { return capture_; }
  const std::vector<WorldView>& worlds() const { return worlds_; }
  const std::vector<HostView>& hosts() const { return hosts_; }
  const HostView* host(std::string_view name) const;  // by name or alias
  // Whether all answered and hid no process, and the job is not known to have others.
  bool saw_every_host() const { return saw_every_host_; }
  // The hosts that have this address on an interface.
  std::vector<const HostView*> owners_of(std::string_view address) const;
  // Whether it is certain that none has, as of a licence server's address.
  bool is_outside_job(std::string_view address) const;
  const Processes& launchers() const { return launchers_; }
  const Process* find(std::string_view host, std::optional<Pid> pid) const;
  Processes children_of(const Process& parent) const;

  // For a rank that has ended: how far it got.
  Position position_of(const Process& process) const { return positions_[index_of(process)]; }
  std::optional<Phase> phase_of(const Process& process) const { return position_of(process).phase; }
  const StackReading& reading_of(const Process& process) const;  // of the main thread's latest stack
  const StackReading& reading_of(const Process& process, Id<Stack> stack) const;
  History history_of(WorldId world, Rank rank) const;

  // Whether every rank of every MPI world was seen past start-up.
  bool has_started() const;
  // Whether a rank is inside start-up, or a launcher waits for a step, a proxy or ranks.
  bool something_waits() const;
  std::optional<Seconds> last_progress() const { return last_progress_; }
  // Up to the last sample. Not known for most logs.
  std::optional<Seconds> time_without_progress() const;
  // The sample in which some process last entered a phase that it had not been in before.
  std::optional<std::size_t> last_sample_with_progress() const { return progress_sample_; }

 private:
  std::size_t index_of(const Process& process) const { return &process - capture_.processes.data(); }
  Position rank_position(const Process& rank, std::optional<std::size_t> sample) const;
  const Socket* repeated_connect(const Process& rank) const;
  void index_hosts();
  void read_timeline();
  void check_init_states();
  void place_ranks();
  void view_worlds();
  void place_unrecorded_ranks(WorldView& world) const;
  void place_the_rest();
  std::optional<Phase> own_phase(const Process& process) const;
  void find_last_progress();

  const Capture& capture_;
  std::vector<WorldView> worlds_;
  std::vector<HostView> hosts_;
  std::unordered_map<std::string_view, std::size_t> host_by_name_;
  std::unordered_multimap<std::string_view, std::size_t> host_by_address_;
  Processes launchers_;
  bool has_spawned_ = false;
  bool saw_every_host_ = false;
  bool knows_all_addresses_ = false;
  std::vector<Position> positions_;
  std::vector<std::vector<History>> histories_;  // by world and rank
  std::vector<bool> has_false_init_state_;       // by world
  std::vector<bool> has_mpi_linked_in_;          // by program
  mutable std::map<std::pair<Id<Stack>, bool>, StackReading> readings_;
  std::optional<Seconds> last_progress_;
  std::optional<std::size_t> progress_sample_;
};

// A request, or an MPI call that the recorder marks.
bool is_activity(const Event& event);
// Exited, gone or a zombie. A process of a log, which has no state, has not ended unless the log says so.
bool has_ended(const Process& process);

}  // namespace wireup
