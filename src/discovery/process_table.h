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
  std::optional<proc::Environment> environment;  // not of a zombie, or of a process that hides it
  KnownProgram known;

  std::string_view variable(std::string_view name) const { return environment ? environment->get(name) : ""; }
  // Process ids are used again; this is not.
  std::pair<Pid, std::uint64_t> identity() const { return {pid, stat.start_ticks}; }
};
using LocalProcessPtr = std::shared_ptr<const LocalProcess>;

class ProcessTable {
 public:
  // Fails if any process may have been overlooked, which would then be taken for gone.
  static Result<ProcessTable> take(uid_t owner, Deadline deadline);
  ProcessTable() = default;
  explicit ProcessTable(const std::vector<LocalProcessPtr>& processes);

  const std::map<Pid, LocalProcessPtr>& processes() const { return processes_; }
  LocalProcessPtr find(Pid pid) const;
  LocalProcessPtr parent_of(const LocalProcess& child) const;
  std::vector<LocalProcessPtr> children_of(Pid parent) const;
  // The process and all below it, parents first.
  std::vector<LocalProcessPtr> family_of(const LocalProcessPtr& root) const;

 private:
  std::map<Pid, LocalProcessPtr> processes_;
  std::multimap<Pid, LocalProcessPtr> children_;
};

// Null if there is no such process. This blocks while the process holds its memory lock.
LocalProcessPtr read_local_process(Pid pid, uid_t owner);
std::optional<uid_t> owner_of(Pid pid);

}  // namespace wireup
