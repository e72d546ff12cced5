#include "discovery/process_table.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "base/within.h"
#include "runtimes/torchrun.h"

namespace wireup {
namespace {

constexpr Seconds kCensusPatience = 2;
constexpr std::string_view kStepDaemon = "slurmstepd";

// The facts of a process that can be read without blocking, however stuck it is.
LocalProcess outline(Pid pid, proc::Stat stat, bool is_owners) {
  const KnownProgram known = recognise_program(stat.name);
  return {.pid = pid, .stat = std::move(stat), .is_owners = is_owners, .known = known};
}

LocalProcessPtr complete(LocalProcess local) {
  const Pid pid = local.pid;
  local.command = proc::read_command_line(pid).value_or({});
  if (auto executable = read_link(proc::path(pid, "exe"))) {
    local.executable = split_once(*executable, " (deleted)").first;
    const KnownProgram by_file = recognise_program(base_name(local.executable));
    // A script's executable is its interpreter, so the executable normally decides. Two names are kept: a script that
    // stands in for ssh counts as ssh, and a Python that has renamed itself pt_elastic is a torchrun.
    const bool is_agent = local.known.kind == LauncherKind::torchrun && local.stat.name != "torchrun";
    if (by_file.part != Part::none || (local.known.part != Part::remote_shell && !is_agent)) local.known = by_file;
  }
  if (is_torchrun(local.command)) local.known = {Part::launcher, LauncherKind::torchrun};
  if (local.is_owners && local.stat.state != 'Z') {
    if (auto environment = proc::read_environment(pid)) local.environment = std::move(*environment);
  }
  return std::make_shared<const LocalProcess>(std::move(local));
}

std::optional<LocalProcess> outline_if_wanted(Pid pid, uid_t owner) {
  const auto user = owner_of(pid);
  if (user != owner && (user != 0 || trim(read_file(proc::path(pid, "comm")).value_or("")) != kStepDaemon))
    return std::nullopt;
  auto stat = proc::read_stat(pid);
  return stat ? std::optional{outline(pid, std::move(*stat), user == owner)} : std::nullopt;
}

}  // namespace

// Uses /proc/PID itself, which keeps its owner even when the files in it become root's, as for a non-dumpable process.
std::optional<uid_t> owner_of(Pid pid) {
  struct stat status{};
  return ::stat(proc::path(pid, "").c_str(), &status) == 0 ? std::optional{status.st_uid} : std::nullopt;
}

LocalProcessPtr read_local_process(Pid pid, uid_t owner) {
  auto stat = proc::read_stat(pid);
  return stat ? complete(outline(pid, std::move(*stat), owner_of(pid) == owner)) : nullptr;
}

Result<ProcessTable> ProcessTable::take(uid_t owner, Deadline deadline) {
  const std::vector<Pid> pids = proc::list_processes();
  const auto outlines = std::make_shared<std::vector<LocalProcess>>();
  for (auto& found :
       each_within(pids.size(), 2, deadline, [=](std::size_t i) { return outline_if_wanted(pids[i], owner); })) {
    if (!found)
      return error("the processes could not be listed in time; the host may be overloaded, or out of threads");
    if (*found) outlines->push_back(std::move(**found));
  }
  const auto whole =
      each_within(outlines->size(), 2, deadline.or_within(std::max(kCensusPatience, deadline.remaining() / 4)),
                  [outlines](std::size_t i) { return complete((*outlines)[i]); });
  std::vector<LocalProcessPtr> processes;
  processes.reserve(whole.size());
  for (std::size_t i = 0; i < whole.size(); ++i) {
    processes.push_back(whole[i] ? *whole[i] : std::make_shared<const LocalProcess>((*outlines)[i]));
  }
  return ProcessTable{processes};
}

ProcessTable::ProcessTable(const std::vector<LocalProcessPtr>& processes) {
  for (const LocalProcessPtr& local : processes) processes_.emplace(local->pid, local);
  for (const auto& [pid, local] : processes_) {
    if (parent_of(*local)) children_.emplace(local->stat.parent, local);
  }
}

LocalProcessPtr ProcessTable::find(Pid pid) const {
  const auto found = processes_.find(pid);
  return found != processes_.end() ? found->second : nullptr;
}

// A parent cannot be younger than its child.
// If it is, the real parent ended and its id was reused while the table was read.
LocalProcessPtr ProcessTable::parent_of(const LocalProcess& child) const {
  LocalProcessPtr parent = find(child.stat.parent);
  return parent && parent->stat.start_ticks <= child.stat.start_ticks ? parent : nullptr;
}

std::vector<LocalProcessPtr> ProcessTable::children_of(Pid parent) const {
  std::vector<LocalProcessPtr> children;
  const auto [first, last] = children_.equal_range(parent);
  for (auto child = first; child != last; ++child) children.push_back(child->second);
  return children;
}

std::vector<LocalProcessPtr> ProcessTable::family_of(const LocalProcessPtr& root) const {
  std::vector<LocalProcessPtr> family{root};
  for (std::size_t i = 0; i < family.size(); ++i) {
    for (LocalProcessPtr& child : children_of(family[i]->pid)) family.push_back(std::move(child));
  }
  return family;
}

}  // namespace wireup
