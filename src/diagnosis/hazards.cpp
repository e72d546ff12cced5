#include "diagnosis/hazards.h"

#include <csignal>
#include <set>
#include <utility>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/network.h"
#include "model/host_list.h"

namespace wireup {
namespace {

constexpr std::size_t kHostsShown = 3;

Claim fold(const Analysis& job, const std::vector<const Hazard*>& alike) {
  const Hazard& first = *alike.front();
  Claim claim{.cause = first.cause, .confidence = Confidence::high};
  for (const Hazard* hazard : alike) {
    if (!claim.hosts.empty() && claim.hosts.back() == hazard->host->name) continue;
    claim.hosts.emplace_back(hazard->host->name);
    if (hazard->detail && claim.hosts.size() <= kHostsShown)
      claim.evidence.emplace_back(fact::on_host({claim.hosts.back()}, {hazard->detail}));
  }
  std::ranges::sort(claim.hosts, host_order);
  claim.summary = fact::hazard_on(first.fact, claim.hosts);
  if (std::ranges::any_of(alike, &Hazard::stops_jobs)) claim.subject = NextJob{};
  if (!first.tie) return claim;

  const auto strength = [](const Hazard* hazard) { return std::pair{hazard->tie->basis, hazard->tie->confidence}; };
  const Tie& tie = *(*std::ranges::max_element(alike, {}, strength))->tie;
  claim.subject = tie.subject;
  claim.phase = tie.phase;
  claim.confidence = tie.confidence;
  claim.tie = tie.basis;
  claim.fatal = tie.fatal;
  claim.evidence.push_back(tie.evidence);
  add_waiters(job, claim);
  return claim;
}

// Whether the job runs under a scheduler and none of its steps uses this host. A capture also holds the host that the
// job was submitted from, and allocated hosts that are idle.
bool is_left_out_of_steps(const Job& job, std::string_view host) {
  const auto uses_it = [&](const Step& step) { return std::ranges::count(step.hosts, host) > 0; };
  return !job.scheduler.empty() && std::ranges::none_of(job.steps, uses_it);
}

// Whether ranks that should be on this host are missing. Ranks that died before `attach` came leave no other trace.
bool lacks_ranks(const Analysis& job, const HostView& host) {
  const auto misses_ranks = [](const WorldView& world) { return !world.unseen.empty() && !world.in_start_up.empty(); };
  if (!host.answered() || !std::ranges::any_of(job.worlds(), misses_ranks) || starts_no_steps(job, host)) return false;
  if (!host.ranks.empty()) {
    const auto expected = job.capture().launch_of(*host.ranks.front()).local_size;
    return expected && std::cmp_less(host.ranks.size(), *expected);
  }
  if (host.proxies.empty() && is_left_out_of_steps(job.capture().job, host.name)) return false;
  const auto is_dialling = [&](const Process* proxy) { return job.phase_of(*proxy) == Phase::proxy_callback; };
  const bool only_launches =
      host.proxies.empty() && std::ranges::count(host.processes, Role::launcher, &Process::role) > 0;
  return !only_launches && std::ranges::none_of(host.proxies, is_dialling);
}

// Whether a failed job started no rank on a host that it was given. Under `run`, every rank that starts is recorded.
bool started_no_ranks(const Analysis& job, const HostView& host) {
  const auto misses_ranks = [](const WorldView& world) { return !world.unseen.empty(); };

  const auto is_target = [&](const LaunchPart& part) { return std::ranges::count(part.target_hosts, host.name) > 0; };
  const auto names_it = [&](const std::string& word) { return contains(word, host.name); };
  return job.capture().job.exit_status.value_or(0) != 0 && host.answered() && host.processes.empty() &&
         std::ranges::any_of(job.worlds(), misses_ranks) &&
         (std::ranges::any_of(job.capture().launch_parts.rows, is_target) ||
          std::ranges::any_of(job.capture().job.command, names_it));
}

}  // namespace

void propose(const Analysis& job, const Hazards& hazards, Claims& found) {
  // A fact that names a host differs for every host, so there can be thousands. Nobody reads more than a screenful.
  constexpr std::size_t kMostFacts = 16;
  std::map<std::pair<bool, std::string>, std::vector<const Hazard*>> by_fact;
  for (const Hazard& hazard : hazards) by_fact[{!hazard.tie, folding_key(hazard.fact)}].push_back(&hazard);
  std::map<std::optional<Cause>, std::size_t> counts;
  std::map<std::optional<Cause>, std::size_t> firsts;  // the index in `found` of each cause's first claim
  for (const auto& [fact, alike] : by_fact) {
    if (++counts[alike.front()->cause] <= kMostFacts) {
      firsts.try_emplace(alike.front()->cause, found.size());
      found.push_back(fold(job, alike));
    }
  }
  for (const auto& [cause, count] : counts) {
    if (count > kMostFacts) found[firsts[cause]].evidence.emplace_back(fact::more_hazards(count - kMostFacts));
  }
}

void HostTally::add(const Fact& value, const HostView& host) {
  shares_.try_emplace(folding_key(value), Share{value}).first->second.hosts.push_back(&host);
}

const HostTally::Share* HostTally::largest() const {
  const Share* largest = nullptr;
  std::size_t most = 0;
  for (const auto& [key, share] : shares_) {
    if (share.hosts.size() >= most) largest = share.hosts.size() > most ? &share : nullptr;
    most = std::max(most, share.hosts.size());
  }
  return largest;
}

Fact HostTally::usual() const { return largest() != nullptr ? largest()->value : Fact{}; }

std::vector<std::pair<Fact, const HostView*>> HostTally::odd_ones() const {
  std::vector<std::pair<Fact, const HostView*>> odd;
  const Share* common = largest();
  for (const auto& [key, share] : shares_) {
    if (&share == common) continue;
    for (const HostView* host : share.hosts) odd.emplace_back(share.value, host);
  }
  return odd;
}

Processes ranks_in(const Analysis& job, const HostView& host, std::initializer_list<Phase> phases) {
  Processes found;
  std::ranges::copy_if(host.ranks, std::back_inserter(found), [&](const Process* rank) {
    const Position position = job.position_of(*rank);
    return !has_ended(*rank) && position.in_start_up && std::ranges::count(phases, position.phase) > 0;
  });
  return found;
}

const SiteScript* lasting_site_script(const Analysis& job, const HostView& host) {
  constexpr Seconds kLeeway = 2;  // Hosts start their parts at nearly the same time.
  if (host.facts == nullptr || host.facts->site_scripts.empty() || job.capture().samples.empty()) return nullptr;
  const Seconds probed = job.capture().samples.front().time.value_or(0);
  const Seconds least = job.last_progress() ? probed - *job.last_progress() - kLeeway : job.capture().stall_timeout;
  const auto oldest = std::ranges::max_element(host.facts->site_scripts, {}, &SiteScript::age);
  return oldest->age >= least ? &*oldest : nullptr;
}

bool starts_no_steps(const Analysis& job, const HostView& host) {
  if (!host.answered() || !host.proxies.empty() || !host.ranks.empty()) return false;
  const auto srun_has = [](const HostView& other, RouteOutcome outcome) {
    return other.facts != nullptr && std::ranges::any_of(other.facts->routes, [&](const Route& route) {
             return route.via == "srun" && route.outcome == outcome;
           });
  };
  const auto took_our_step = [&](const HostView& other) { return srun_has(other, RouteOutcome::answered); };
  if (took_our_step(host)) return false;
  return lasting_site_script(job, host) != nullptr ||
         (srun_has(host, RouteOutcome::timed_out) && std::ranges::any_of(job.hosts(), took_our_step));
}

bool lacks_proxy(const Analysis& job, const HostView& host) {
  const auto is_whole = [](const WorldView& world) { return world.unseen.empty(); };
  const bool all_ranks_exist = !job.worlds().empty() && std::ranges::all_of(job.worlds(), is_whole);
  return job.something_waits() && !all_ranks_exist && host.answered() && host.proxies.empty() && host.ranks.empty() &&
         std::ranges::count(host.processes, Role::launcher, &Process::role) == 0 &&
         !is_left_out_of_steps(job.capture().job, host.name);
}

bool lost_its_proxy(const Analysis& job, const HostView& host) {
  const auto names_it = [&](const Message& message) {
    return message.role != Role::rank &&
           (message.host == host.name || std::ranges::count(message.peers, host.name) > 0);
  };
  return job.capture().job.exit_status.value_or(0) != 0 && host.answered() && host.processes.empty() &&
         std::ranges::any_of(job.capture().messages, names_it);
}

bool answers_no_route(const HostView& host) {
  const auto got_nowhere = [](const Route& route) {
    return route.outcome == RouteOutcome::timed_out || route.outcome == RouteOutcome::unreachable;
  };
  return host.facts != nullptr && !host.facts->routes.empty() && host.processes.empty() &&
         std::ranges::all_of(host.facts->routes, got_nowhere);
}

std::optional<Hazard> hazard_of_own_step(const HostView& host) {
  const auto route = std::ranges::find(host.facts->routes, "srun", &Route::via);
  if (route == host.facts->routes.end()) return std::nullopt;
  if (route->outcome == RouteOutcome::login_refused)
    return Hazard{Cause::scheduler_fault, &host, fact::own_step_rejected(), fact::route_said(route->message)};
  if (route->outcome == RouteOutcome::unreachable || route->outcome == RouteOutcome::connection_refused)
    return Hazard{Cause::node_unresponsive, &host, fact::own_step_unanswered(), fact::route_said(route->message)};
  return std::nullopt;
}

std::optional<Hazard> hazard_of_own_login(const HostView& host) {
  const std::vector<Route>& routes = host.facts->routes;
  const bool is_route_left_out = std::ranges::count(routes, RouteOutcome::no_room, &Route::outcome) > 0;
  if (host.answered() || routes.empty() || is_route_left_out) return std::nullopt;
  if (auto of_step = hazard_of_own_step(host); of_step && routes.size() == 1) return of_step;
  const auto hazard = [&](Cause cause, Fact what) {
    const std::string& message = routes.back().message;
    return Hazard{cause, &host, std::move(what), message.empty() ? Fact{} : fact::route_said(message)};
  };
  switch (routes.back().outcome) {
    case RouteOutcome::login_refused: return hazard(Cause::ssh_auth, fact::own_login_refused());
    case RouteOutcome::host_key_refused: return hazard(Cause::ssh_auth, fact::own_host_key_refused());
    case RouteOutcome::login_blocked: return hazard(Cause::login_script_blocked, fact::own_login_blocked());
    case RouteOutcome::login_ended: return hazard(Cause::login_script_blocked, fact::own_login_ended());
    case RouteOutcome::connection_refused: return hazard(Cause::no_sshd, fact::own_connection_refused());
    case RouteOutcome::name_not_resolved: return hazard(Cause::name_resolution, fact::own_name_unresolved());
    case RouteOutcome::unreachable:
    case RouteOutcome::timed_out: return hazard(Cause::node_unresponsive, fact::own_login_unanswered());
    default: return std::nullopt;
  }
}

Tie by_stuck_process(const Analysis& job, const Process& process, Phase phase, Confidence confidence, Basis basis) {
  return {Processes{&process}, phase, describe_process(job, process), confidence, basis};
}

bool died_in_start_up(const Analysis& job, const Process& rank) {
  if (!has_ended(rank) || job.phase_of(rank) == Phase::running) return false;
  if (!rank.exit || (!rank.exit->code && !rank.exit->signal)) return job.position_of(rank).in_start_up;
  const auto signal = rank.exit->signal;
  return rank.exit->code != 0 && signal != SIGKILL && signal != SIGTERM && signal != SIGINT &&
         (job.position_of(rank).in_start_up || !job.phase_of(rank));
}

std::optional<Tie> by_lost_ranks(const Analysis& job, const HostView& host, Phase phase, Confidence confidence) {
  Tie tie{.phase = phase, .confidence = confidence};
  const auto dead = std::ranges::find_if(host.ranks, [&](const Process* rank) { return died_in_start_up(job, *rank); });
  if (dead != host.ranks.end()) {
    tie.evidence = fact::died_in_start_up(name_process(job, **dead));
    tie.fatal = std::ranges::all_of(job.worlds(), [](const WorldView& world) { return world.present.empty(); });
  } else if (lacks_ranks(job, host)) {
    tie.evidence = fact::ranks_are_gone(host.name);
  } else if (started_no_ranks(job, host)) {
    return Tie{.phase = Phase::exec, .evidence = fact::no_rank_seen(host.name), .fatal = true};
  } else {
    return std::nullopt;
  }
  // Another rank on this host has reached the barrier despite the hazard, so the lost rank may have had another reason.
  if (!ranks_in(job, host, {Phase::barrier}).empty()) tie.confidence = std::min(confidence, Confidence::medium);
  return tie;
}

std::optional<Tie> by_first_collective(const Analysis& job) {
  constexpr std::uint64_t kSetUpBytes = 32 << 10;
  for (const WorldView& world : job.worlds()) {
    if (world.processes.empty() || !world.unseen.empty()) continue;
    const std::string& call = job.reading_of(*world.processes.front()).call_name;
    bool has_talked = false;
    const auto is_in_it = [&](const Process* rank) {
      std::uint64_t sent = 0;
      for (const Socket& socket : rank->sockets) sent += is_loopback(socket.peer.host) ? 0 : socket.bytes_sent;
      has_talked = has_talked || sent > 0;
      const auto is_hierarchical = [](const Frame& frame) {
        return contains(frame.function + frame.module, "mca_coll_han");
      };
      return sent < kSetUpBytes && job.reading_of(*rank).call_name == call &&
             std::ranges::any_of(job.capture().stack_of(*rank), is_hierarchical);
    };
    if (!std::ranges::all_of(world.processes, is_in_it) || !has_talked) continue;
    return Tie{Attempt{}, Phase::connect, about_ranks(world.present, fact::in_first_collective(call))};
  }
  return std::nullopt;
}

bool is_quiet(const Analysis& job) {
  const auto quiet = job.time_without_progress();
  return !quiet || *quiet >= job.capture().stall_timeout;
}

std::vector<const Program*> programs_on(const Analysis& job, const HostView& host) {
  std::set<Id<Program>> ids;
  for (const Process* rank : host.ranks) {
    if (rank->program) ids.insert(*rank->program);
  }
  std::vector<const Program*> programs;
  programs.reserve(ids.size());
  for (const Id<Program> id : ids) programs.push_back(&job.capture().programs[id]);
  return programs;
}

std::string_view setting(const Program& program, const std::string& name) {
  const auto found = program.environment.find(name);
  return found != program.environment.end() ? std::string_view{found->second} : "";
}

Facts settings_like(const Program& program, std::string_view patterns) {
  Facts found;
  for (const auto& [name, value] : program.environment) {
    if (!value.empty() && matches_any(name, patterns)) found.push_back(fact::setting(name, value));
  }
  return found;
}

const Library* find_library(const Program& program, std::string_view patterns) {
  const auto found = std::ranges::find_if(
      program.libraries, [&](const Library& library) { return matches_any(base_name(library.path), patterns); });
  return found != program.libraries.end() ? &*found : nullptr;
}

std::optional<std::uint64_t> limit_on(const Analysis& job, const HostView& host, const std::string& name) {
  std::optional<std::uint64_t> lowest;
  bool is_known = false;
  const auto take = [&](const std::map<std::string, std::uint64_t>& limits) {
    is_known = is_known || !limits.empty();
    if (const auto found = limits.find(name); found != limits.end())
      lowest = std::min(found->second, lowest.value_or(found->second));
  };
  for (const Program* program : programs_on(job, host)) take(program->limits);
  if (!is_known && host.facts != nullptr) take(host.facts->limits);
  return lowest;
}

}  // namespace wireup
