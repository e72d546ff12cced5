// One user's processes on this host, and Slurm's step daemons, as they were at one moment.
#pragma once

#include <memory>

#include "runtimes/launchers.h"

namespace wireup {

struct LocalProcess {
  Pid pid{};
  proc::Stat stat;
  bool is_owners = true;
  std::string executable;
  std::vector<std::string> command;
  std::optional<proc::Environment> environment;  // absent for a zombie, or if it cannot be read
  KnownProgram known;

  std::string_view variable(std::string_view name) const { return environment ? environment->get(name) : ""; }
  // The kernel reuses process ids, but not this pair of id and start time.
  std::pair<Pid, std::uint64_t> identity() const { return {pid, stat.start_ticks}; }
};
using LocalProcessPtr = std::shared_ptr<const LocalProcess>;

class ProcessTable {
 public:
  // Fails if a process may have been overlooked, because the caller would take that process for gone.
  static Result<ProcessTable> take(uid_t owner, Deadline deadline);
  ProcessTable() = default;
  explicit ProcessTable(const std::vector<LocalProcessPtr>& processes);

  const std::map<Pid, LocalProcessPtr>& processes() const { return processes_; }
  LocalProcessPtr find(Pid pid) const;
  LocalProcessPtr parent_of(const LocalProcess& child) const;
  std::vector<LocalProcessPtr> children_of(Pid parent) const;
  // The process and all its descendants, parents first.
  std::vector<LocalProcessPtr> family_of(const LocalProcessPtr& root) const;

 private:
  std::map<Pid, LocalProcessPtr> processes_;
  std::multimap<Pid, LocalProcessPtr> children_;
};

// Null if there is no such process. This can block, for as long as the process holds its mmap lock.
LocalProcessPtr read_local_process(Pid pid, uid_t owner);
std::optional<uid_t> owner_of(Pid pid);

}  // namespace wireup
