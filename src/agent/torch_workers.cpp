#include "agent/torch_workers.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "runtimes/torch_frames.h"
#include "runtimes/torchrun.h"
#include "tracer/memory.h"

namespace wireup {
namespace {

constexpr std::size_t kMostVariables = 4096;
constexpr std::size_t kLongestSetting = 320;  // a name and a host name

// /proc shows only the variables that a process was started with. libc has those that it has set since.
std::optional<proc::Environment> read_current_variables(const Observation& seen) {
  if (!seen.image) return std::nullopt;
  std::optional<Address> list;
  // A program that uses `environ` has the copy that counts, and libc's stays empty.
  for (const auto& module :
       {seen.image->module_at_path(seen.program.executable), seen.image->find_module("libc.so* libc-2.*")}) {
    const auto variable = module ? module->address_of("environ") : std::nullopt;
    if (variable && list.value_or(Address{}) == Address{}) list = read_value<Address>(seen.pid(), *variable);
  }
  if (list.value_or(Address{}) == Address{}) return std::nullopt;
  const std::string pointers = read_memory(seen.pid(), *list, kMostVariables * sizeof(Address)).value_or("");
  std::string block;
  for (std::size_t at = 0; value_at<Address>(pointers, at).value_or(Address{}) != Address{}; at += sizeof(Address)) {
    const std::string bytes = read_memory(seen.pid(), *value_at<Address>(pointers, at), kLongestSetting).value_or("");
    const std::size_t end = bytes.find('\0');
    if (end != std::string::npos) block.append(bytes, 0, end + 1);
  }
  return proc::Environment{std::move(block)};
}

const PythonFrame* find_library_frame(const Observation& seen, std::string_view function) {
  const PythonStack& python = seen.threads.front().python_stack;
  const auto found = std::ranges::find_if(
      python, [&](const PythonFrame& frame) { return frame.in_library && frame.function == function; });
  return found != python.end() ? &*found : nullptr;
}

// Arguments win over variables. Their defaults are -1, and "env://".
void take_arguments(Observation& seen) {
  const ThreadObservation& thread = seen.threads.front();
  if (thread.python_stack.empty() || place_in_pytorch(thread.stack, thread.python_stack).call != kTorchInit) return;
  std::vector<std::string> arguments = thread.init_arguments;
  arguments.resize(kTorchInitArguments);  // It has none if the script opens a store itself.
  Rendezvous told = seen.launch.rendezvous.value_or(Rendezvous{});
  if (const auto rank = count_of_processes(arguments[kInitRank])) told.number = rank;
  if (const auto size = count_of_processes(arguments[kInitWorldSize])) told.size = size;
  const auto [scheme, place] = split_once(arguments[kInitMethod], "://");
  if (scheme != "env") told.store = scheme == "tcp" ? parse_store(split_once(place, "?").first) : std::nullopt;
  seen.launch.rendezvous = std::move(told);
}

bool is_under_torchrun(const JobProcess& member) {
  return member.server && member.server->known.kind == LauncherKind::torchrun;
}

// The workers that one task, or one script, has started.
struct Brood {
  std::vector<Observation*> workers;
  std::optional<RankIdentity> task;
  bool is_spawned = false;  // by torch.multiprocessing
};

class WorkerFinder {
 public:
  explicit WorkerFinder(std::vector<Observation>& observations) {
    for (Observation& seen : observations) by_pid_[seen.pid()] = &seen;
    for (Observation& seen : observations) add(seen);
  }

  void make_ranks() {
    for (auto& [key, brood] : broods_) {
      const bool is_task_itself =
          brood.task && brood.task->world_size > 1 && brood.workers.size() == 1 && !brood.is_spawned;
      for (std::size_t i = 0; i < brood.workers.size() && !is_task_itself; ++i) make_rank(brood, i);
    }
  }

 private:
  Observation* parent_of(const Observation& seen) const {
    const auto parent = by_pid_.find(seen.process().stat.parent);
    return parent != by_pid_.end() ? parent->second : nullptr;
  }
  static bool spawns_workers(const Observation& seen) {
    return seen.program.torch_version && find_library_frame(seen, "start_processes") != nullptr;
  }
  static std::optional<std::int32_t> number_of(const Observation& seen) {
    return seen.launch.rendezvous ? seen.launch.rendezvous->number : std::nullopt;
  }

  // A worker's own children, such as a DataLoader's, have its frames and variables too.
  void add(Observation& seen) {
    const JobProcess& member = seen.member;
    if (is_under_torchrun(member) || member.process->known.is_server() || member.relation == Relation::outsider) return;
    const Observation* parent = parent_of(seen);
    const bool is_below_worker = parent != nullptr && in_workers_.contains(parent->pid());
    const bool is_spawned = parent != nullptr && spawns_workers(*parent) && !is_below_worker &&
                            !contains(join(seen.program.command, " "), "resource_tracker");
    const bool is_numbered = number_of(seen) && seen.launch.rendezvous->size > 1 && !spawns_workers(seen) &&
                             (!is_below_worker || (number_of(*parent) && number_of(seen) != number_of(*parent)));
    if (is_below_worker || is_spawned || is_numbered) in_workers_.insert(seen.pid());
    if (!is_spawned && !is_numbered) return;
    const bool is_in_task = member.identity && !member.world_name.starts_with(kSingleton);
    Brood& brood =
        broods_[is_in_task ? std::pair{member.world_name, member.identity->rank} : std::pair{std::string{}, Rank{}}];
    brood.workers.push_back(&seen);
    if (is_in_task) brood.task = member.identity;
    brood.is_spawned = brood.is_spawned || is_spawned;
  }

  // A worker that has yet to say its rank is taken to follow the custom: each task numbers its own in turn.
  static RankIdentity identity_in(const Brood& brood, std::size_t index) {
    const Observation& worker = *brood.workers[index];
    const std::int32_t tasks = brood.task ? brood.task->world_size.value_or(1) : 1;
    const auto count = static_cast<std::int32_t>(brood.workers.size());
    const std::int32_t first = brood.task ? raw(brood.task->rank) * count : 0;
    RankIdentity identity{.rank = Rank{number_of(worker).value_or(first + static_cast<std::int32_t>(index))},
                          .world_name = std::string{kTorchWorld}};
    if (tasks > 1) {
      identity.step = brood.task->step;
      identity.world_name += ":" + identity.step;
      identity.world_size = tasks * count;
    }
    return identity;
  }

  void make_rank(const Brood& brood, std::size_t index) {
    Observation& worker = *brood.workers[index];
    const RankIdentity identity = identity_in(brood, index);
    const std::string task_world = worker.member.world_name;
    for (auto& [pid, other] : by_pid_) {
      JobProcess& member = other->member;
      if (!member.identity || member.world_name != task_world ||
          member.identity->rank != (brood.task ? brood.task->rank : Rank{}) || in_workers_.contains(pid) ||
          task_world.starts_with(kTorchWorld))
        continue;
      member = {.process = member.process,
                .relation = member.role == Role::rank ? Relation::wrapper : member.relation,
                .server = member.server};
    }
    for (auto& [pid, other] : by_pid_) {
      if (!is_own_part_of(*other, worker)) continue;
      other->member.role = other == &worker ? Role::rank : Role::other;
      other->member.relation = other == &worker ? Relation::none : Relation::child;
      other->member.identity = identity;
      other->member.world_name = identity.world_name;
      other->launch.local_size.reset();
    }
  }

  bool is_own_part_of(const Observation& seen, const Observation& worker) const {
    const Observation* above = &seen;
    while (above != nullptr && above != &worker) above = parent_of(*above);
    return above != nullptr;
  }

  std::map<Pid, Observation*> by_pid_;
  std::set<Pid> in_workers_;  // the workers, and all below them
  std::map<std::pair<std::string, Rank>, Brood> broods_;
};

// The store starts a thread as it begins to listen.
std::optional<Seconds> start_of_youngest_thread(const Observation& seen) {
  std::optional<Seconds> latest;
  for (const ThreadObservation& thread : seen.threads) {
    if (const auto stat = proc::read_stat(seen.pid(), thread.tid))
      latest = std::max<std::optional<Seconds>>(latest, proc::unix_time_of(stat->start_ticks));
  }
  return latest;
}

}  // namespace

std::optional<Rendezvous> read_rendezvous(const Observation& seen) {
  const LocalProcess& process = seen.process();
  if (!process.environment || !matches_any(base_name(process.executable), "python* pypy*")) return std::nullopt;
  const auto current = seen.program.torch_version ? read_current_variables(seen) : std::nullopt;
  const Rendezvous told = rendezvous_of_worker(current ? *current : *process.environment);
  return told.store ? std::optional{told} : std::nullopt;
}

void settle_workers(std::vector<Observation>& observations) {
  const auto is_concerned = [](const Observation& seen) {
    return seen.program.torch_version || seen.launch.rendezvous;
  };
  if (std::ranges::none_of(observations, is_concerned)) return;
  for (Observation& seen : observations) {
    if (seen.program.torch_version && seen.member.role != Role::launcher) take_arguments(seen);
  }
  WorkerFinder{observations}.make_ranks();
  // Like workers then share one row of the capture.
  for (Observation& seen : observations) {
    auto& told = seen.launch.rendezvous;
    if (told && seen.member.identity && told->number == raw(seen.member.identity->rank)) told->number.reset();
  }
}

void date_store_sockets(std::vector<Observation>& observations, const SocketTable& sockets, Seconds time) {
  for (Observation& seen : observations) {
    if (!seen.launch.rendezvous || !seen.launch.rendezvous->store || !seen.descriptors) continue;
    const std::uint16_t port = seen.launch.rendezvous->store->port;
    for (Socket& socket : seen.sockets) {
      if (socket.state == SocketState::listen && socket.local.port == port)
        socket.still_since = start_of_youngest_thread(seen);
      if (socket.state != SocketState::established || socket.peer.port != port) continue;
      const auto entry = sockets.inet.find(proc::inode_of(seen.target_of(socket.fd), "socket").value_or(0));
      if (entry != sockets.inet.end() && entry->second.silent_for)
        socket.still_since = time - *entry->second.silent_for;
    }
  }
}

}  // namespace wireup
