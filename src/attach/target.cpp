#include "attach/target.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "attach/schedulers/scheduler.h"
#include "base/child_process.h"
#include "base/text.h"
#include "base/within.h"
#include "discovery/selection.h"
#include "model/host_list.h"
#include "model/secrets.h"
#include "runtimes/command_lines.h"

namespace wireup {
namespace {

constexpr Seconds kLocalPatience = 2;

Target target_of_launcher(const LauncherPlace& place, Account owner) {
  return {.job = {.id = fmt::format("{}:{}", place.host, place.pid), .user = user_name(owner.user)},
          .selector = {.owner = owner.user, .group = owner.group, .launchers = {place}},
          .hosts = {place.host},
          .trusted_hosts = {place.host}};
}

// The launcher below a wrapper such as salloc, timeout or a script; nothing unless there is exactly one.
std::optional<Pid> launcher_below(Pid wrapper) {
  const auto owner = owner_of(wrapper);
  if (!owner) return std::nullopt;
  const auto table = ProcessTable::take(*owner, Deadline::after(kLocalPatience));
  std::vector<Pid> launchers;
  for (std::vector<Pid> parents{wrapper}; table && !parents.empty();) {
    const std::vector<LocalProcessPtr> children = table->children_of(parents.back());
    parents.pop_back();
    for (const LocalProcessPtr& child : children)
      (child->known.part == Part::launcher ? launchers : parents).push_back(child->pid);
  }
  return launchers.size() == 1 ? std::optional{launchers.front()} : std::nullopt;
}

Result<Target> find_local_launcher(Pid pid) {
  const auto owner = owner_of(pid);
  const LocalProcessPtr process =
      owner ? within(Deadline::after(kLocalPatience), [=] { return read_local_process(pid, *owner); }).value_or(nullptr)
            : nullptr;
  if (!owner || (process && process->stat.state == 'Z')) {
    return Error{fmt::format("no process {} runs on this host; `wireup-trace list` shows what can be attached to", pid),
                 ESRCH};
  }
  // If the process is too stuck to be read, accept it and let the agent decide.
  if (process && process->known.part != Part::launcher && !is_launcher_script(process->stat.name)) {
    return error(
        "pid {} ({}) is not an MPI launcher such as mpiexec, mpirun or srun, nor torchrun; `wireup-trace list` shows "
        "yours",
        pid, process->stat.name);
  }
  const auto account = account_of_process(pid);
  if (!account) return account.error();
  Target target = target_of_launcher({own_host_name(), pid}, *account);
  if (const auto owned = check_owner(fmt::format("pid {}", pid), account->user, target.job.user); !owned)
    return owned.error();
  return target;
}

// The target if the scheduler does not answer.
// The job's processes may still be found on this host, or on hosts that the user names.
Result<Target> without_scheduler(const Scheduler& scheduler, std::string_view id, const Error& silence) {
  const auto mark = scheduler.mark_of(id);
  if (!mark) return error("{}; name the job's launcher with --pid HOST:PID", silence.message);
  const auto pid = parse_number<Pid>(id);
  const std::string advice = pid && find_local_launcher(*pid)
                                 ? fmt::format("if you mean your launcher with that PID, say --pid {}", id)
                                 : "name the job's hosts with --hosts, or its launcher with --pid HOST:PID";
  return Target{
      .job = {.id = std::string{id}, .scheduler = std::string{scheduler.name}, .user = user_name(::geteuid())},
      .selector = {.owner = ::geteuid(), .marks = {*mark}},
      .hosts = {own_host_name()},
      .gaps = {{GapKind::scheduler_silent, "", silence.message + "; " + advice}}};
}

// Whether the launcher belongs to a scheduler's job that is already listed, and so should not be listed again.
bool is_listed(const LocalProcess& launcher, const std::vector<Listing>& jobs) {
  const auto has_job_of = [&](const Scheduler& scheduler) {
    return std::ranges::count(jobs, scheduler.name, &Listing::scheduler) > 0;
  };
  if (launcher.known.kind == LauncherKind::srun) return has_job_of(kSlurm);
  if (launcher.known.kind == LauncherKind::flux) return has_job_of(kFlux);
  return std::ranges::any_of(kSchedulers, [&](const Scheduler* scheduler) {
    return has_job_of(*scheduler) && !launcher.variable(scheduler->job_variable).empty();
  });
}

Listing listing_of(const LocalProcess& launcher, const ProcessTable& table, const std::string& user) {
  Listing listing{.id = fmt::format("{}", launcher.pid),
                  .state = "running",
                  .name = shell_join(without_secrets(launcher.command)),
                  .age = unix_time() - proc::unix_time_of(launcher.stat.start_ticks),
                  .user = user};
  for (const LocalProcessPtr& child : table.children_of(launcher.pid)) {
    const auto host = child->known.part == Part::remote_shell ? remote_shell_target(child->command) : own_host_name();
    if (host && child->stat.state != 'Z' && std::ranges::find(listing.hosts, *host) == listing.hosts.end())
      listing.hosts.push_back(*host);
  }
  return listing;
}

std::set<uid_t> users_of_this_host() {
  std::set<uid_t> users;
  for (const Pid pid : proc::list_processes()) {
    if (const auto owner = owner_of(pid)) users.insert(*owner);
  }
  return users;
}

}  // namespace

std::string own_host_name() {
  utsname system{};
  ::uname(&system);
  return &system.nodename[0];
}

void Target::add_trusted_hosts(const std::vector<std::string>& more) {
  hosts.insert(hosts.end(), more.begin(), more.end());
  trusted_hosts.insert(more.begin(), more.end());
}

Result<> check_owner(std::string_view what, std::uint32_t owner, std::string_view owner_name) {
  if (::geteuid() == 0 || ::geteuid() == owner) return {};
  return error("{} belongs to another user, {}; only its owner or root can attach to it", what, owner_name);
}

Listings list_jobs(Whose whose, Deadline deadline) {
  const bool is_everyones = whose == Whose::attachable && ::geteuid() == 0;
  Listings listings;
  // Read the local processes first, because a scheduler that does not answer uses up the deadline.
  std::map<uid_t, ProcessTable> tables;
  for (const uid_t user : is_everyones ? users_of_this_host() : std::set{::geteuid()}) {
    auto taken = ProcessTable::take(user, deadline);
    if (!taken) {
      listings.gaps.push_back({GapKind::process_unreadable, "", taken.error().message});
      break;
    }
    tables[user] = std::move(*taken);
  }
  for (const Scheduler* scheduler : kSchedulers) {
    if (!is_on_path(scheduler->program)) continue;
    const auto jobs = scheduler->list(is_everyones, deadline);
    if (jobs) listings.jobs.insert(listings.jobs.end(), jobs->begin(), jobs->end());
    if (!jobs && jobs.error().code != ENOENT)
      listings.gaps.push_back({GapKind::scheduler_silent, "", jobs.error().message});
  }
  for (const auto& [user, table] : tables) {
    for (const LocalProcessPtr& launcher : outermost_launchers(table)) {
      if (!is_listed(*launcher, listings.jobs)) listings.jobs.push_back(listing_of(*launcher, table, user_name(user)));
    }
  }
  std::ranges::stable_partition(listings.jobs, [](const Listing& job) { return job.state == "running"; });
  return listings;
}

std::string own_job_id() {
  for (const Scheduler* scheduler : kSchedulers) {
    if (std::string id = own_variable(std::string{scheduler->job_variable}.c_str()); !id.empty()) return id;
  }
  return "";
}

Result<Target> find_job(std::string_view id, Deadline deadline) {
  std::string asked;
  for (const Scheduler* scheduler : kSchedulers) {
    if (!scheduler->is_job_id(id) || !is_on_path(scheduler->program)) continue;
    auto target = scheduler->find(id, deadline);
    if (!target && target.error().code == ETIMEDOUT) return without_scheduler(*scheduler, id, target.error());
    if (target || (target.error().code != ESRCH && target.error().code != ENOENT)) return target;
    if (target.error().code == ESRCH) asked = scheduler->name;
  }
  const auto pid = parse_number<Pid>(id);
  if (!pid && contains(id, ":")) return find_launcher(id);
  auto launcher = pid && *pid > Pid{} ? find_local_launcher(*pid) : Error{"", ESRCH};
  if (launcher || (asked.empty() && !launcher.error().message.empty())) return launcher;
  if (asked.empty())
    return error(
        "'{}' is neither a PID nor a job id of a scheduler that is installed here; `wireup-trace list` shows yours",
        id);
  if (launcher.error().code != ESRCH) return error("{} knows no job {}, and {}", asked, id, launcher.error().message);
  return error(
      "{} knows no job {}; `wireup-trace list` shows yours, and `wireup-trace analyze` reads the output of one that "
      "has ended",
      asked, id);
}

Result<Target> find_job_of(std::string_view scheduler, std::string_view id, Deadline deadline) {
  const auto* const named = std::ranges::find(kSchedulers, scheduler, &Scheduler::name);
  if (named == kSchedulers.end() || !(*named)->is_job_id(id))
    return Error{fmt::format("'{}' is no job id of {}", shortened(id, 40), scheduler), ESRCH};
  return (*named)->find(id, deadline);
}

Result<Target> find_launcher(std::string_view place) {
  const auto colon = place.rfind(':');
  const std::string host{colon != std::string_view::npos ? place.substr(0, colon) : "localhost"};
  const auto pid = parse_number<Pid>(place.substr(colon + 1));
  if (!pid || *pid <= Pid{} || !is_host_name(host))
    return error("'{}' is not a PID or HOST:PID, such as 4182 or login2:4182", place);
  if (host != "localhost" && !same_host_name(host, own_host_name()))
    return target_of_launcher({host, *pid}, own_account());
  auto target = find_local_launcher(*pid);
  const auto below = target ? std::nullopt : launcher_below(*pid);
  return below ? find_local_launcher(*below) : target;
}

Target target_of_child(Pid pid) { return target_of_launcher({own_host_name(), pid, true}, own_account()); }

Target target_of_hosts(std::vector<std::string> hosts) {
  if (hosts.empty()) hosts.push_back(own_host_name());
  return {.job = {.user = user_name(::geteuid())}, .selector = {.owner = ::geteuid()}, .hosts = std::move(hosts)};
}

}  // namespace wireup
