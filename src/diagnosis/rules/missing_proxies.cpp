// Hosts where the launcher's login has failed or hangs, or where its proxy ended before it called back.
#include <set>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/launch.h"
#include "diagnosis/hazards.h"
#include "diagnosis/ip_paths.h"
#include "diagnosis/rules/rules.h"

namespace wireup::rules {
namespace {

constexpr int kSshFailed = 255;

// A host that should have a proxy and has none.
struct BareHost {
  const HostView* host;
  // The ssh that went there; may be null, since a dead ssh has lost the command line that named its host.
  const Process* shell;
};

struct Reason {
  Cause cause;
  Confidence confidence;
  const fact::KindWith<void(fact::HostList)>* summary;
  Phase phase = Phase::launch;

  auto order() const { return std::tuple{cause, confidence, summary->name(), phase}; }
  bool operator<(const Reason& other) const { return order() < other.order(); }
};

bool has_relation(const Process& process, Relation relation) {
  return process.role == Role::other && process.relation == relation;
}

Processes dead_shells(const Analysis& job) {
  Processes dead;
  for (const Process& process : job.capture().processes) {
    if (has_relation(process, Relation::remote_shell) && process.exit && process.exit->code != 0)
      dead.push_back(&process);
  }
  return dead;
}

const Route* failed_ssh_route(const HostView& host) {
  if (host.facts == nullptr) return nullptr;
  const auto found = std::ranges::find_if(host.facts->routes, [](const Route& route) {
    return route.via == "ssh" && route.outcome != RouteOutcome::answered;
  });
  return found != host.facts->routes.end() ? &*found : nullptr;
}

// Whether the launcher has a connection from an address that no known host has. It may come from the proxy of a host
// that we could not reach.
bool has_unknown_caller(const Analysis& job, const Process& launcher) {
  return std::ranges::any_of(launcher.sockets, [&](const Socket& socket) {
    return socket.state == SocketState::established && !is_loopback(socket.peer.host) &&
           job.owners_of(socket.peer.host).empty();
  });
}

// If a login script exits, or execs another shell, the job's ssh succeeds without starting the proxy,
// and the launcher waits for ever.
bool login_skips_command(const HostView& host) {
  const Route* route = failed_ssh_route(host);
  return route != nullptr && !host.answered() &&
         (route->outcome == RouteOutcome::login_ended || route->outcome == RouteOutcome::login_blocked);
}

std::vector<BareHost> bare_hosts(const Analysis& job) {
  std::map<const HostView*, const Process*> targets;
  const bool a_shell_died = !dead_shells(job).empty();
  for (const Process& process : job.capture().processes) {
    const bool is_shell = has_relation(process, Relation::remote_shell) && !process.rank;
    if (!is_shell && process.role != Role::launcher) continue;
    const bool awaits_calls = !is_shell && !has_ended(process) && !has_unknown_caller(job, process);
    for (const std::string& name : job.capture().launch_of(process).target_hosts) {
      const HostView* host = job.host(name);
      if (host == nullptr || !host->proxies.empty() || !host->ranks.empty()) continue;
      // A host list may name more hosts than the job needs. A host that is only listed counts once some ssh has failed,
      // or if its login skips commands.
      if (!is_shell && !a_shell_died && !(awaits_calls && login_skips_command(*host))) continue;
      const Process*& shell = targets[host];
      if (is_shell) shell = &process;
    }
  }
  std::vector<BareHost> bare;
  bare.reserve(targets.size());
  for (const auto& [host, shell] : targets) bare.push_back({host, shell});
  return bare;
}

// We log in to the host in the same way as the job, so what stopped our ssh has probably stopped the job's.
std::optional<Reason> reason_by_route(const HostView& host) {
  const Route* route = failed_ssh_route(host);
  switch (route != nullptr ? route->outcome : RouteOutcome::answered) {
    case RouteOutcome::login_refused: return Reason{Cause::ssh_auth, Confidence::high, &fact::login_needs_password};
    case RouteOutcome::host_key_refused: return Reason{Cause::ssh_auth, Confidence::high, &fact::host_key_untrusted};
    case RouteOutcome::name_not_resolved:
      return Reason{Cause::name_resolution, Confidence::high, &fact::ssh_cannot_resolve};
    case RouteOutcome::login_blocked:
      return Reason{Cause::login_script_blocked, Confidence::high, &fact::login_never_ends};
    case RouteOutcome::connection_refused: return Reason{Cause::no_sshd, Confidence::medium, &fact::ssh_refused};
    case RouteOutcome::login_ended:
      return Reason{Cause::login_script_blocked, Confidence::medium, &fact::login_ends_early};
    case RouteOutcome::unreachable:
    case RouteOutcome::timed_out: return Reason{Cause::node_unresponsive, Confidence::medium, &fact::ssh_unanswered};
    default: return std::nullopt;
  }
}

const Process* login_shell_on(const HostView& host) {
  const auto found = std::ranges::find(host.processes, Relation::login_shell, &Process::relation);
  return found != host.processes.end() && !has_ended(**found) ? *found : nullptr;
}

bool asks_local_helper(const Analysis& job, const Process& shell) {
  const Wait& wait = job.capture().wait_of(shell);
  return wait.target == WaitTarget::socket && wait.path.starts_with('/') && !wait.writing;
}

std::optional<Reason> reason_by_shell(const Analysis& job, const BareHost& bare) {
  if (login_shell_on(*bare.host) != nullptr) {
    return Reason{Cause::login_script_blocked, Confidence::high, &fact::login_shell_lingers};
  }
  if (bare.shell == nullptr || has_ended(*bare.shell)) return std::nullopt;
  const auto& devices = job.capture().program_of(*bare.shell).devices;
  if (std::ranges::find(devices, "/dev/tty") != devices.end()) {
    return Reason{Cause::ssh_auth, Confidence::high, &fact::ssh_prompts};
  }
  if (asks_local_helper(job, *bare.shell)) {
    return Reason{Cause::ssh_auth, Confidence::medium, &fact::ssh_helper_silent};
  }
  if (job.reading_of(*bare.shell).activity == Activity::resolving_name) {
    return Reason{Cause::name_resolution, Confidence::high, &fact::ssh_awaits_name_server};
  }
  return std::nullopt;
}

Reason reason_for(const Analysis& job, const BareHost& bare, const Processes& dead) {
  if (const auto reason = reason_by_shell(job, bare)) return *reason;
  // Our own ssh's failure says little if the job's ssh is still running. It says nothing if every dead ssh of the job
  // exited with "command not found", since those did log in.
  const bool is_alive = bare.shell != nullptr && !has_ended(*bare.shell);
  const auto ssh_failed = [](const Process* shell) { return shell->exit->code != kCommandNotFound; };
  if (auto reason = reason_by_route(*bare.host);
      reason && (is_alive || dead.empty() || std::ranges::any_of(dead, ssh_failed))) {
    if (is_alive && (reason->cause == Cause::ssh_auth || reason->cause == Cause::name_resolution))
      reason->confidence = Confidence::low;
    return *reason;
  }
  const Process* shell = bare.shell != nullptr || dead.empty() ? bare.shell : dead.front();
  if (shell == nullptr || !shell->exit) return {Cause::undetermined, Confidence::low, &fact::no_proxy_seen};
  if (shell->exit->code == kCommandNotFound) return {Cause::daemon_not_found, Confidence::high, &fact::proxy_not_found};
  // A proxy that gives up exits with 255, as a failed ssh does. If our own ssh got in, the proxy was what failed.
  if (shell->exit->code == kSshFailed) {
    const bool ssh_works = bare.host->answered() && failed_ssh_route(*bare.host) == nullptr;
    return {Cause::undetermined, Confidence::medium, &fact::proxy_never_called,
            ssh_works ? Phase::proxy_callback : Phase::launch};
  }
  return {Cause::undetermined, Confidence::medium, &fact::proxy_ended};
}

// Checks whether the launcher's name fails to resolve on the host, or resolves to loopback. A proxy that gave up at
// once for that reason leaves no other trace.
std::optional<Claim> unusable_launcher_name(const Analysis& job, const HostView& host) {
  if (host.facts == nullptr || !host.facts->network) return std::nullopt;
  // If no command line shows which name the proxies call back to, assume the launcher's host name.
  const bool is_known = std::ranges::any_of(job.capture().launch_parts.rows,
                                            [](const LaunchPart& part) { return part.calls_back_to.has_value(); });
  for (const Process& process : job.capture().processes) {
    const auto& callback = job.capture().launch_of(process).calls_back_to;
    if (is_known ? !callback : process.role != Role::launcher) continue;
    const std::string& name = callback ? callback->host : process.host;
    const auto lookup = std::ranges::find(host.facts->network->lookups, name, &NameLookup::name);
    if (lookup == host.facts->network->lookups.end() || job.host(name) == &host) continue;
    Claim claim{.subject = Prerequisite{},
                .phase = Phase::proxy_callback,
                .confidence = is_known ? Confidence::high : Confidence::medium,
                .hosts = {std::string{host.name}}};
    if (lookup->result != LookupResult::resolved) {
      claim.cause = Cause::name_resolution;
      claim.summary = fact::launcher_name_unknown(host.name, name);
      claim.evidence.emplace_back(fact::lookup_fails(host.name, name, lookup->result == LookupResult::timed_out));
    } else if (!lookup->addresses.empty() && is_loopback(lookup->addresses.front())) {
      claim.cause = Cause::loopback_address;
      claim.summary = fact::launcher_name_is_loopback(host.name, name, lookup->addresses.front());
      claim.help.push_back(fact::map_name(name, host.name));
    } else {
      continue;
    }
    add_waiters(job, claim);
    return claim;
  }
  return std::nullopt;
}

// The job's ssh gets no answer from a host that is up: our agent has reached it from elsewhere, or by another route.
std::optional<Claim> blocked_login(const Analysis& job, const BareHost& bare) {
  const Socket* socket = bare.shell != nullptr ? unanswered_connect(*bare.shell) : nullptr;
  if (socket == nullptr || socket->retransmits == 0 ||
      std::ranges::count(job.owners_of(socket->peer.host), bare.host) == 0)
    return std::nullopt;
  const IpPath path{job.host(bare.shell->host), socket->local.host, bare.host, socket->peer.host};
  Claim claim =
      fault_of_path(job, path).value_or(Claim{.cause = Cause::firewall,
                                              .confidence = is_direct(path) ? Confidence::high : Confidence::medium,
                                              .hosts = shared_ends({{bare.shell->host, bare.host->name}}),
                                              .summary = fact::ssh_blocked(bare.shell->host, bare.host->name),
                                              .help = {fact::admit_ssh(bare.shell->host, bare.host->name)}});
  claim.subject = Prerequisite{};
  claim.phase = Phase::launch;
  claim.evidence.push_back(describe_process(job, *bare.shell));
  add_waiters(job, claim);
  return claim;
}

bool share_a_subnet(const Network& network, std::string_view one, std::string_view other) {
  return std::ranges::any_of(network.interfaces, [&](const Interface& interface) {
    return std::ranges::any_of(interface.addresses, [&](const std::string& own) {
      return subnet_holds(own, one) && subnet_holds(own, other);
    });
  });
}

// The job's ssh gets no answer from an address, and another host resolves the same name to a different address.
std::optional<Claim> stale_address(const Analysis& job, const BareHost& bare) {
  const Socket* socket = bare.shell != nullptr ? unanswered_connect(*bare.shell) : nullptr;
  if (socket == nullptr || socket->retransmits == 0 || bare.host->answered()) return std::nullopt;
  const std::string& dialled = socket->peer.host;
  for (const Host& other : job.capture().hosts) {
    if (!other.network || other.name == bare.shell->host) continue;
    const auto lookup = std::ranges::find(other.network->lookups, bare.host->name, &NameLookup::name);
    if (lookup == other.network->lookups.end() || lookup->addresses.empty()) continue;
    // A host may rightly have another address on another network, so only one in the same subnet is suspect.
    const std::string& known = lookup->addresses.front();
    if (std::ranges::count(lookup->addresses, dialled) > 0 || !share_a_subnet(*other.network, known, dialled)) break;
    return Claim{.subject = Prerequisite{},
                 .cause = Cause::name_resolution,
                 .phase = Phase::launch,
                 .confidence = Confidence::medium,
                 .hosts = {bare.shell->host},
                 .summary = fact::address_is_stale(bare.shell->host, bare.host->name, dialled, other.name, known),
                 .evidence = {describe_process(job, *bare.shell)},
                 .help = {fact::map_name(bare.host->name, bare.shell->host)}};
  }
  return std::nullopt;
}

Claim blame_bare_hosts(const Analysis& job, const Reason& reason, const std::vector<BareHost>& hosts,
                       const Processes& dead) {
  Claim claim{.subject = Prerequisite{}, .cause = reason.cause, .phase = reason.phase, .confidence = reason.confidence};
  for (const BareHost& bare : hosts) claim.hosts.emplace_back(bare.host->name);
  claim.summary = (*reason.summary)(claim.hosts);
  claim.waiting = count_waiters(job, {});
  claim.lasts = reason.cause != Cause::login_script_blocked;
  const BareHost& first = hosts.front();
  if (const Process* login = login_shell_on(*first.host)) {
    add_culprits(job, {login}, claim);
    claim.help.clear();  // What would release a rank, such as input for the job, does not reach a login shell.
  }
  if (first.shell != nullptr && !has_ended(*first.shell)) claim.evidence.push_back(describe_process(job, *first.shell));
  if (first.shell != nullptr && first.shell->state().run == RunState::stopped && reason.cause == Cause::ssh_auth)
    claim.evidence.emplace_back(fact::prompt_is_hidden());
  if (!dead.empty()) {
    claim.evidence.emplace_back(
        fact::shell_exited(name_process(job, *dead.front()), dead.front()->exit->code.value_or(-1)));
  }
  if (first.shell == nullptr && hosts.size() > dead.size()) {
    claim.confidence = std::min(claim.confidence, Confidence::medium);
    if (!dead.empty()) claim.evidence.emplace_back(fact::hosts_may_be_spare(dead.size()));
  }
  if (const Route* route = failed_ssh_route(*first.host))
    claim.evidence.emplace_back(fact::own_ssh_failed(first.host->name, route->message));
  if (first.host->answered()) claim.evidence.emplace_back(fact::runs_no_proxy(first.host->name));
  if (reason.cause == Cause::name_resolution && !job.launchers().empty()) claim.hosts = {job.launchers().front()->host};
  if (first.shell != nullptr && asks_local_helper(job, *first.shell)) {
    claim.hosts = {first.shell->host};
    claim.help = {fact::remove_ssh_socket(job.capture().wait_of(*first.shell).path)};
  }
  add_waiters(job, claim);
  return claim;
}

}  // namespace

void missing_proxies(const Analysis& job, Claims& found) {
  if (job.has_started()) return;
  const Processes dead = dead_shells(job);
  std::map<Reason, std::vector<BareHost>> by_reason;
  // A host that we cannot reach may still be running its ranks. A connection from it to the launcher proves that.
  std::set<std::string_view> connected;
  for (const Process* launcher : job.launchers()) {
    for (const Socket& socket : launcher->sockets) connected.insert(socket.peer.host);
  }
  // A rank that has left MPI_Init proves it too, since MPI_Init waits for all ranks.
  const auto has_met = [](const WorldView& world) { return !world.in(Phase::running).empty(); };
  const auto may_lack_a_host = [&](const WorldView& world) { return !world.unseen.empty() && !has_met(world); };
  const bool all_have_met =
      std::ranges::any_of(job.worlds(), has_met) && std::ranges::none_of(job.worlds(), may_lack_a_host);
  for (const BareHost& bare : bare_hosts(job)) {
    if (!bare.host->answered() && all_have_met) continue;
    const auto has_called_back = [&](const Socket& socket) {
      return connected.contains(socket.peer.host) && !socket.peer.host.empty();
    };
    if (!bare.host->answered() && bare.shell != nullptr && std::ranges::any_of(bare.shell->sockets, has_called_back))
      continue;
    auto on_the_way = blocked_login(job, bare);
    if (!on_the_way) on_the_way = stale_address(job, bare);
    if (on_the_way) {
      found.push_back(std::move(*on_the_way));
      continue;
    }
    const Reason reason = reason_for(job, bare, dead);
    auto by_name =
        reason.cause == Cause::undetermined && !dead.empty() ? unusable_launcher_name(job, *bare.host) : std::nullopt;
    if (by_name) {
      found.push_back(std::move(*by_name));
    } else {
      by_reason[reason].push_back(bare);
    }
  }
  for (const auto& [reason, hosts] : by_reason) found.push_back(blame_bare_hosts(job, reason, hosts, dead));
}

}  // namespace wireup::rules
