// A job that has failed, explained by what its hosts showed afterwards. A launcher gives up at the first failure and
// often names no host, or the wrong one.
#include <unordered_map>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/launch.h"
#include "diagnosis/facts/network.h"
#include "diagnosis/hazards.h"
#include "diagnosis/printed.h"
#include "diagnosis/rules/rules.h"
#include "runtimes/command_lines.h"
#include "runtimes/launchers.h"

namespace wireup::rules {
namespace {

// What the job's messages say of hosts and files. It is gathered once, since every host asks.
class Mentions {
 public:
  explicit Mentions(const Analysis& job) {
    for (const Message& message : job.capture().messages) {
      first_.try_emplace(message.host, &message);
      first_.try_emplace(message.subject, &message);
      for (const std::string& peer : message.peers) first_.try_emplace(peer, &message);
      // An error with no row has no fields, and a row keeps only one of the names on its line.
      for (const std::string_view word : words(message.text, " :'\"`(),@[]")) {
        first_.try_emplace(word, &message);
        first_.try_emplace(base_name(word), &message);
      }
      const auto meaning = job.printed().meaning_of(message);
      has_failed_call_back_ = has_failed_call_back_ || (meaning && meaning->phase == Phase::proxy_callback);
    }
  }

  const Message* first_that_names(std::string_view name) const {
    const auto found = first_.find(name);
    return found != first_.end() ? found->second : nullptr;
  }
  bool has_failed_call_back() const { return has_failed_call_back_; }

 private:
  std::unordered_map<std::string_view, const Message*> first_;
  bool has_failed_call_back_ = false;
};

bool was_to_get_ranks(const Analysis& job, const HostView& host) {
  const auto lists_it = [&](const Process* launcher) {
    const auto& targets = job.capture().launch_of(*launcher).target_hosts;
    return std::ranges::any_of(targets, [&](const std::string& name) { return job.host(name) == &host; });
  };
  return !host.ranks.empty() || std::ranges::any_of(job.launchers(), lists_it);
}

// The launcher may have ended a rank before the loader gave up on it, but none may have shown a sign of life.
bool ran_no_program(const Analysis& job, const HostView& host) {
  return std::ranges::none_of(host.ranks, [&](const Process* rank) {
    const auto code = rank->exit ? rank->exit->code : std::nullopt;
    return job.position_of(*rank).in_start_up || job.phase_of(*rank) == Phase::running ||
           (code && code != kCommandNotFound && code != kCommandNotRunnable);
  });
}

template <class Test>
std::size_t count_hosts_where(const Analysis& job, const std::string& path, Test test) {
  return std::ranges::count_if(job.capture().hosts, [&](const Host& host) {
    const auto check = std::ranges::find(host.paths, path, &PathCheck::path);
    return check != host.paths.end() && test(*check);
  });
}

// Of a file that is nowhere a program, the job may have wanted the data.
bool is_program(const Analysis& job, const std::string& path) {
  return count_hosts_where(job, path, [](const PathCheck& check) { return check.is_program; }) > 0;
}

// Only the agent beside the launcher has the user's library path, so one other host must show that none is needed.
bool loads_elsewhere(const Analysis& job, const std::string& path) {
  const auto loads = [](const PathCheck& check) { return check.is_program && check.unloadable_library.empty(); };
  return count_hosts_where(job, path, loads) > 1;
}

// A file is surely needed only if the job names it, as a host may find a copy in another place.
std::optional<Hazard> by_unusable_program(const Analysis& job, const Mentions& mentions, const HostView& host,
                                          const PathCheck& check) {
  const bool lacks_library = check.problem.empty();
  if (lacks_library && check.unloadable_library.empty()) return std::nullopt;
  const Message* line = mentions.first_that_names(base_name(lacks_library ? check.unloadable_library : check.path));
  const bool is_suspect = host.ranks.empty() && (!lacks_library || loads_elsewhere(job, check.path));
  if ((line == nullptr && !is_suspect) || !is_program(job, check.path)) return std::nullopt;
  const bool is_proxy = recognise_program(base_name(check.path)).part == Part::proxy;
  if (is_proxy && !host.ranks.empty()) return std::nullopt;
  return Hazard{.cause = check.problem == kNoAnswer ? Cause::blocked_io
                         : is_proxy                 ? Cause::daemon_not_found
                                                    : Cause::exec_failed,
                .host = &host,
                .fact = lacks_library ? fact::library_unloadable(check.path, check.unloadable_library)
                                      : fact::path_unusable(check.path, check.problem),
                .tie = Tie{.phase = is_proxy ? Phase::launch : Phase::exec,
                           .evidence = line != nullptr ? quote(job.capture(), *line) : fact::no_rank_seen(host.name),
                           .confidence = line != nullptr ? Confidence::high : Confidence::medium,
                           .basis = line != nullptr ? Basis::observed : Basis::assumed,
                           .fatal = true}};
}

// A host list may name hosts that the job did not need, so a failed login is sure only if the job names that host.
std::optional<Hazard> by_failed_login(const Analysis& job, const Mentions& mentions, const HostView& host) {
  const auto lacks_ranks = [](const WorldView& world) { return !world.unseen.empty(); };
  if (!host.ranks.empty() || !(job.worlds().empty() || std::ranges::any_of(job.worlds(), lacks_ranks)))
    return std::nullopt;
  auto hazard = hazard_of_own_login(host);
  if (!hazard) return std::nullopt;
  if (hazard->cause == Cause::name_resolution && !job.launchers().empty()) {  // The host that looks it up is at fault.
    hazard->host = job.host(job.launchers().front()->host);
    hazard->fact = fact::name_of_host_unknown(host.name);
  }
  const Message* line = mentions.first_that_names(host.name);
  const bool is_sure = line != nullptr && hazard->cause != Cause::node_unresponsive;
  hazard->tie = {.evidence = line != nullptr ? quote(job.capture(), *line) : fact::no_rank_seen(host.name),
                 .confidence = is_sure ? Confidence::high : Confidence::medium,
                 .basis = line != nullptr ? Basis::observed : Basis::assumed,
                 .fatal = true};
  return hazard;
}

// Under Slurm a launcher starts its proxies with srun, and hides what that says. Ours has taken the same way.
std::optional<Hazard> by_failed_step(const Analysis& job, const HostView& host) {
  if (!host.ranks.empty() || job.printed().failed_start_up_call() != nullptr) return std::nullopt;
  auto hazard = hazard_of_own_step(host);
  const Basis basis = hazard ? Basis::observed : Basis::assumed;  // Our step may only have been slow.
  if (!hazard && job.worlds().empty() && starts_no_steps(job, host))
    hazard = {Cause::node_unresponsive, &host, fact::tasks_unstarted(), fact::own_step_unstarted()};
  if (hazard) hazard->tie = {.evidence = fact::no_rank_seen(host.name), .basis = basis, .fatal = true};
  return hazard;
}

// Some launchers die of this without a word. Others go on in the home directory, unless this one was asked for.
std::optional<Hazard> by_unusable_directory(const Analysis& job, const HostView& host) {
  if (!host.ranks.empty() || job.launchers().empty()) return std::nullopt;
  const Program& launcher = job.capture().program_of(*job.launchers().front());
  const std::string directory = directory_of_ranks(launcher.command, launcher.directory);
  const auto check = std::ranges::find(host.facts->paths, directory, &PathCheck::path);
  if (check == host.facts->paths.end() || check->problem.empty()) return std::nullopt;
  return Hazard{.cause = check->problem == kNoAnswer ? Cause::blocked_io : Cause::exec_failed,
                .host = &host,
                .fact = fact::directory_unusable(directory, check->problem),
                .tie = Tie{.phase = Phase::exec,
                           .evidence = fact::no_rank_seen(host.name),
                           .basis = directory != launcher.directory ? Basis::observed : Basis::assumed,
                           .fatal = true}};
}

// Many jobs run in spite of this, so it only gives the places of an error that the job has printed. The first name
// that a host looks up is its own, and any other is the launcher's.
std::optional<Hazard> by_unknown_name(const Mentions& mentions, const HostView& host) {
  if (!host.facts->network) return std::nullopt;
  const std::vector<NameLookup>& lookups = host.facts->network->lookups;
  const auto unknown =
      std::ranges::find_if(lookups, [](const NameLookup& each) { return each.result != LookupResult::resolved; });
  if (unknown == lookups.end()) return std::nullopt;
  if (unknown == lookups.begin()) return Hazard{Cause::name_resolution, &host, fact::name_unknown("")};
  if (!mentions.has_failed_call_back()) return std::nullopt;
  return Hazard{Cause::name_resolution, &host, fact::name_unknown(unknown->name)};
}

}  // namespace

void failed_launch(const Analysis& job, Claims& found) {
  if (job.capture().job.exit_status.value_or(0) == 0) return;
  const Mentions mentions{job};
  Hazards hazards;
  const auto add = [&](std::optional<Hazard> hazard) {
    if (hazard) hazards.push_back(std::move(*hazard));
  };
  for (const HostView& host : job.hosts()) {
    if (host.facts == nullptr || !was_to_get_ranks(job, host)) continue;
    add(by_failed_login(job, mentions, host));
    add(by_failed_step(job, host));
    add(by_unusable_directory(job, host));
    add(by_unknown_name(mentions, host));
    if (!ran_no_program(job, host)) continue;
    // The proxies are checked first, and without one the program is never tried.
    std::optional<Hazard> first;
    for (auto check = host.facts->paths.begin(); !first && check != host.facts->paths.end(); ++check)
      first = by_unusable_program(job, mentions, host, *check);
    add(std::move(first));
  }
  propose(job, hazards, found);
}

}  // namespace wireup::rules
