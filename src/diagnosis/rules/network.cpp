// Network faults in the job's own sockets: unanswered connects, stuck transfers,
// and a name server that does not answer.
#include "diagnosis/facts/network.h"

#include <fmt/core.h>

#include <functional>
#include <set>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/hosts.h"
#include "diagnosis/facts/pytorch.h"
#include "diagnosis/hazards.h"
#include "diagnosis/ip_paths.h"
#include "diagnosis/link_trials.h"
#include "diagnosis/meetings.h"
#include "diagnosis/rules/rules.h"
#include "diagnosis/working_addresses.h"
#include "runtimes/torch_frames.h"

namespace wireup::rules {
namespace {

constexpr std::uint16_t kSshPort = 22;
constexpr std::uint16_t kDnsPort = 53;
constexpr std::uint32_t kEthernetMss = 1460;
constexpr std::uint64_t kFirstMessages = 65536;  // bytes; a connection that has carried more is past start-up

struct TcpConnection {
  const Process* process;
  const Socket* socket;
  const HostView* peer;  // null if no host of the job is known to have that address
};

// Guesses which silent host has this address, since a host that did not answer has told us none. Either the job's ssh
// to that host is connected to the address, or only one host is silent.
const HostView* silent_host_at(const Analysis& job, std::string_view address) {
  for (const Process& process : job.capture().processes) {
    const auto& targets = job.capture().launch_of(process).target_hosts;
    const auto leads_there = [&](const Socket& socket) { return socket.peer.host == address; };
    if (process.relation == Relation::remote_shell && !targets.empty() &&
        std::ranges::any_of(process.sockets, leads_there))
      return job.host(targets.front());
  }
  const auto is_silent = [](const HostView& host) { return !host.answered(); };
  if (std::ranges::count_if(job.hosts(), is_silent) != 1) return nullptr;
  return &*std::ranges::find_if(job.hosts(), is_silent);
}

template <class Test>
std::vector<TcpConnection> connections_where(const Analysis& job, Test test) {
  std::vector<TcpConnection> connections;
  for (const Process& process : job.capture().processes) {
    // A rank's own connections, to a licence server say, are not MPI's.
    const bool is_mpi = process.role == Role::rank
                            ? job.reading_of(process).in_library || job.position_of(process).in_start_up
                            : process.role != Role::other;
    if (!is_mpi || has_ended(process)) continue;
    for (const Socket& socket : process.sockets) {
      if (is_loopback(socket.peer.host) || !test(process, socket)) continue;
      const auto owners = job.owners_of(socket.peer.host);
      connections.push_back({&process, &socket, owners.size() == 1 ? owners.front() : nullptr});
    }
  }
  const auto is_inside = [&](const TcpConnection& connection) {
    return !job.is_outside_job(connection.socket->peer.host);
  };
  if (std::ranges::any_of(connections, is_inside)) std::erase_if(connections, std::not_fn(is_inside));
  return connections;
}

// Lowers the claim's confidence where the connection is weak evidence. A connection to an address outside the job may
// be a profiler's or a licence check's. Unless it is a proxy's call-back, it ranks as a guess, so a rank that is proved
// to be late wins. For a rank that is not in the phase `connect`, it is only a note.
Claim weigh(const Analysis& job, const TcpConnection& connection, Claim claim) {
  const auto phase = job.phase_of(*connection.process);
  const bool calls_back = connection.process->role == Role::proxy && phase == Phase::proxy_callback;
  if (connection.socket->inferred) {
    claim.confidence = std::min(claim.confidence, Confidence::medium);
    claim.evidence.emplace_back(fact::owner_is_inferred());
  }
  if (connection.socket->retransmits == 0) claim.confidence = Confidence::low;  // Every connection starts in SYN_SENT.
  claim.subject = Prerequisite{};
  if (!job.is_outside_job(connection.socket->peer.host) || calls_back) return claim;
  claim.tie = Basis::assumed;
  claim.confidence = std::min(claim.confidence, Confidence::medium);
  claim.evidence.emplace_back(fact::address_is_foreign(connection.socket->peer.host));
  const bool may_hold_it_up = connection.process->role != Role::rank || phase == Phase::connect;
  if (!may_hold_it_up) claim.subject = Aside{};
  return claim;
}

std::vector<std::string> hosts_at_fault(const std::vector<TcpConnection>& connections) {
  std::set<std::set<std::string_view>> pairs;
  for (const TcpConnection& connection : connections)
    pairs.insert(
        {connection.process->host, connection.peer != nullptr ? connection.peer->name : connection.process->host});
  return shared_ends(pairs);
}

Fact name_peer(const TcpConnection& connection) {
  const std::string address = fmt::format("{}:{}", connection.socket->peer.host, connection.socket->peer.port);
  return fact::socket_peer(connection.peer != nullptr ? connection.peer->name : "", address);
}

bool leads_to_store(const Analysis& job, const TcpConnection& connection) {
  const auto& store = rendezvous_of(job, *connection.process).store;
  return store && store->port == connection.socket->peer.port;
}

Phase phase_blocked_by(const Analysis& job, const TcpConnection& connection) {
  if (leads_to_store(job, connection)) return Phase::rendezvous;
  if (connection.process->role == Role::rank) return Phase::connect;
  const bool dials_bare_host =
      connection.peer != nullptr && connection.peer->answered() && connection.peer->processes.empty();
  if (dials_bare_host) return Phase::launch;
  const bool is_calling_back =
      job.host(connection.process->host)->ranks.empty() && connection.process->role == Role::proxy;
  return is_calling_back || job.worlds().empty() ? Phase::proxy_callback : Phase::barrier;
}

IpPath path_of(const Analysis& job, const TcpConnection& connection) {
  return {job.host(connection.process->host), connection.socket->local.host, connection.peer,
          connection.socket->peer.host};
}

std::optional<Claim> first_fault_of_paths(const Analysis& job, const std::vector<TcpConnection>& connections) {
  constexpr std::size_t kMostPaths = 64;
  for (const TcpConnection& connection : std::span{connections}.first(std::min(connections.size(), kMostPaths))) {
    if (connection.peer == nullptr || connection.socket->retransmits == 0) continue;
    if (auto fault = fault_of_path(job, path_of(job, connection))) return fault;
  }
  return std::nullopt;
}

bool joins_same_addresses(const Analysis& job, const Socket& failed) {
  const auto is_such = [&](const Socket& socket) {
    return socket.state == SocketState::established && socket.retransmits == 0 &&
           std::minmax(socket.local.host, socket.peer.host) == std::minmax(failed.local.host, failed.peer.host);
  };
  return std::ranges::any_of(job.capture().processes,
                             [&](const Process& process) { return std::ranges::any_of(process.sockets, is_such); });
}

void blame_filter(const Analysis& job, const TcpConnection& connection, Claim& claim) {
  const Fact who = name_process(job, *connection.process);
  if (connection.socket->retransmits == 0) {
    claim.summary = fact::no_answer_yet(who, name_peer(connection));
    return;
  }
  claim.summary = claim.phase == Phase::proxy_callback ? fact::call_back_dropped(who, name_peer(connection))
                                                       : fact::connect_dropped(who, name_peer(connection));
  claim.confidence = Confidence::high;
  if (joins_same_addresses(job, *connection.socket)) {
    claim.evidence.emplace_back(fact::other_port_works());
  } else if (connection.peer != nullptr && is_direct(path_of(job, connection))) {
    claim.evidence.emplace_back(fact::path_is_in_order());
  } else {
    claim.confidence = Confidence::medium;
    claim.evidence.emplace_back(fact::router_not_ruled_out());
  }
}

// Uses the trials to find which hosts have the firewall. All ranks may connect to one host first, so the job's own
// connections would blame that host even if every host has the same filter.
void locate_filter(const Analysis& job, const std::vector<TcpConnection>& connections, Claim& claim) {
  const std::vector<std::string> closed = hosts_closed_to_calls(job);
  const auto leads_there = [&](const TcpConnection& connection) {
    return connection.peer != nullptr && std::ranges::count(closed, connection.peer->name) > 0;
  };
  const std::vector<std::string> shut_out = hosts_shut_out(job);
  const auto comes_from_there = [&](const TcpConnection& connection) {
    return std::ranges::count(shut_out, connection.process->host) > 0;
  };
  if (claim.phase != Phase::connect) return;
  if (std::ranges::all_of(connections, leads_there)) {
    claim.hosts = closed;
    claim.evidence.emplace_back(fact::closed_to_trials(closed));
  } else if (std::ranges::all_of(connections, comes_from_there)) {
    claim.hosts = shut_out;
    claim.evidence.emplace_back(fact::shut_out_in_trials(shut_out));
  }
}

// Blames the interface if either end of the connection is on another interface than its host's working connections.
bool blame_stray_end(const Analysis& job, const WorkingAddresses& working, const TcpConnection& connection,
                     Claim& claim) {
  const Socket& socket = *connection.socket;
  const HostView* own = job.host(connection.process->host);
  for (const auto& [host, address] :
       {std::pair{connection.peer, &socket.peer.host}, std::pair{own, &socket.local.host}}) {
    const Interface* used = host != nullptr ? interface_with(*host, *address) : nullptr;
    const Interface* good = host != nullptr ? working.interface_of(*host) : nullptr;
    if (used == nullptr || good == nullptr || used == good || working.contains(*address)) continue;
    const Fact who = name_process(job, *connection.process);
    claim.cause = Cause::wrong_interface;
    claim.confidence = Confidence::high;
    claim.summary = host != own ? fact::dials_stray_interface(who, host->name, used->name)
                                : fact::dials_from_stray_interface(who, *address, used->name);
    claim.evidence.emplace_back(fact::working_interface(host->name, good->name));
    if (connection.process->role == Role::rank) claim.help.push_back(interface_fix(job, *good));
    return true;
  }
  return false;
}

// The host that the connection leads to, if our own attempts to reach that host got no answer either.
const HostView* dead_host_at(const Analysis& job, const TcpConnection& connection) {
  const HostView* host = connection.peer == nullptr ? silent_host_at(job, connection.socket->peer.host) : nullptr;
  return host != nullptr && answers_no_route(*host) ? host : nullptr;
}

void unanswered_connects(const Analysis& job, Claims& found) {
  auto connections = connections_where(job, [&](const Process& process, const Socket& socket) {
    return socket.state == SocketState::syn_sent && socket.peer.port != kSshPort &&
           (process.role != Role::rank || job.is_mpi_connect(process, socket));
  });
  if (connections.empty()) return;
  const WorkingAddresses working{job};
  const TcpConnection first = *std::ranges::max_element(
      connections, {}, [](const TcpConnection& connection) { return connection.socket->retransmits; });
  Claim claim{.cause = Cause::firewall, .phase = phase_blocked_by(job, first), .hosts = hosts_at_fault(connections)};
  claim.evidence.push_back(describe_process(job, *first.process));
  claim.evidence.emplace_back(fact::in_syn_sent(name_peer(first), first.socket->retransmits + 1));
  if (connections.size() > 1) claim.evidence.emplace_back(fact::more_in_syn_sent(connections.size()));

  const bool is_stray = blame_stray_end(job, working, first, claim);
  const bool may_be_path = !is_stray && !joins_same_addresses(job, *first.socket);
  if (auto fault = may_be_path ? first_fault_of_paths(job, connections) : std::nullopt) {
    fault->evidence.insert(fault->evidence.begin(), claim.evidence.begin(), claim.evidence.end());
    fault->phase = claim.phase;
    claim = std::move(*fault);
  } else if (const HostView* dead = dead_host_at(job, first);
             dead != nullptr && first.process->role == Role::launcher) {
    claim.cause = Cause::node_unresponsive;
    claim.phase = Phase::launch;
    claim.confidence = Confidence::medium;
    claim.hosts = {std::string{dead->name}};
    claim.summary = fact::hazard_on(fact::own_login_unanswered(), claim.hosts);
  } else if (!is_stray) {
    blame_filter(job, first, claim);
    locate_filter(job, connections, claim);
    // torchrun may choose a new store port for its workers in each run, so there is no fixed port to open for them.
    const Process* above = job.daemon_above(*first.process);
    if (leads_to_store(job, first) && first.peer != nullptr &&
        (above == nullptr || !is_torchrun(job.capture(), *above))) {
      const Fact setting =
          fact::port_setting(first.process->role != Role::rank, rendezvous_of(job, *first.process).number.has_value());
      claim.help.push_back(fact::open_store_port(first.peer->name, first.socket->peer.port, setting));
    }
  }
  add_waiters(job, claim);
  if (first.process->role == Role::rank) claim.world = first.process->world;
  if (first.socket->retransmits > 0 || !job.has_started()) found.push_back(weigh(job, first, std::move(claim)));
}

// Whether the peer is up, so that only large packets can be lost. Our agent's messages are large too. So with jumbo
// frames, a host that does not answer counts as up unless a route found it unreachable.
bool passes_small_packets(const TcpConnection& connection) {
  if (connection.peer == nullptr || connection.peer->facts == nullptr) return false;
  if (connection.peer->answered()) return true;
  return connection.socket->mss > kEthernetMss &&
         std::ranges::count(connection.peer->facts->routes, RouteOutcome::unreachable, &Route::outcome) == 0;
}

bool resends_in_vain(const Socket& socket) {
  return socket.state == SocketState::established && socket.retransmits >= 2 && socket.send_queue > 0;
}

// Hydra waits for a message in poll, and blocks in read only for the rest of a message that has begun to arrive.
bool has_half_a_message(const Analysis& job, const Process& process, const Socket& socket) {
  const Wait& wait = job.capture().wait_of(process);
  const bool is_daemon = process.role == Role::launcher || process.role == Role::proxy;
  return is_daemon && wait.syscall == "read" && wait.fd == socket.fd && socket.mss > kEthernetMss &&
         socket.bytes_received > 0 && process.states.size() > 1 && process.states.front().wait == process.state().wait;
}

Fact describe_loss(const Analysis& job, const TcpConnection& connection) {
  const Fact who = name_process(job, *connection.process);
  const Socket& socket = *connection.socket;
  return socket.send_queue == 0 ? fact::has_half_a_message(who, socket.mss)
                                : fact::resends(who, socket.send_queue, socket.retransmits, socket.mss);
}

// Finds connections that were established but whose data no longer gets through, as with an MTU mismatch.
void stuck_transfers(const Analysis& job, Claims& found) {
  auto connections = connections_where(job, [&](const Process& process, const Socket& socket) {
    return resends_in_vain(socket) || has_half_a_message(job, process, socket);
  });
  if (connections.empty() || job.is_outside_job(connections.front().socket->peer.host)) return;
  std::map<std::string_view, const HostView*> silent;
  for (TcpConnection& connection : connections) {
    if (connection.peer != nullptr) continue;
    const auto [place, is_new] = silent.try_emplace(connection.socket->peer.host);
    if (is_new) place->second = silent_host_at(job, place->first);
    connection.peer = place->second;
  }
  const TcpConnection& first = *std::ranges::max_element(
      connections, {}, [](const TcpConnection& connection) { return connection.socket->send_queue; });
  const std::uint32_t queued = first.socket->send_queue;
  const bool is_mtu =
      (queued == 0 || queued > std::min(first.socket->mss, kEthernetMss)) && passes_small_packets(first);
  const bool peer_answered = first.peer != nullptr && first.peer->answered();
  // Half a message from a sender whose host answers us only means that the sender is slow or stopped.
  if (queued == 0 && (peer_answered || !is_mtu)) return;
  const bool is_proved = is_mtu && peer_answered && first.socket->mss > kEthernetMss;
  const bool is_first_exchange = first.process->role == Role::rank && first.socket->bytes_sent < kFirstMessages;
  Claim claim{.subject = is_first_exchange ? Subject{Attempt{}} : Prerequisite{},
              .cause = is_mtu          ? Cause::mtu_mismatch
                       : peer_answered ? Cause::firewall
                                       : Cause::node_unresponsive,
              .phase = first.process->role == Role::rank ? Phase::connect
                       : job.worlds().empty()            ? Phase::proxy_callback
                                                         : Phase::barrier,
              .confidence = is_proved ? Confidence::high : Confidence::medium,
              .hosts = hosts_at_fault(connections),
              .summary = fact::packets_lost(is_mtu, first.process->host, name_peer(first)),
              .evidence = {describe_loss(job, first)}};
  if (is_mtu) claim.evidence.emplace_back(fact::small_packets_pass());
  if (is_mtu && !peer_answered) claim.evidence.emplace_back(fact::peer_may_be_down(first.peer->name));
  add_waiters(job, claim);
  found.push_back(std::move(claim));
}

void mute_resolver(const Analysis& job, Claims& found) {
  Processes asking;
  for (const Process& process : job.capture().processes) {
    const bool is_of_start_up = process.role == Role::rank
                                    ? job.position_of(process).in_start_up
                                    : process.role != Role::other || process.relation == Relation::remote_shell;
    if (is_of_start_up && !has_ended(process) && job.reading_of(process).activity == Activity::resolving_name)
      asking.push_back(&process);
  }
  if (asking.empty()) return;
  const Process& first = *asking.front();
  const auto query =
      std::ranges::find_if(first.sockets, [](const Socket& socket) { return socket.peer.port == kDnsPort; });
  Claim claim = blame(job, asking, Cause::name_resolution, job.phase_of(first),
                      query != first.sockets.end() ? Confidence::high : Confidence::medium,
                      fact::awaits_name(name_process(job, first)));
  claim.waiting = count_waiters(job, asking);
  claim.ranks = {};
  if (query != first.sockets.end()) claim.evidence.emplace_back(fact::name_server_silent(query->peer.host));
  if (const auto& callback = job.capture().launch_of(first).calls_back_to; callback && first.role == Role::proxy) {
    claim.help.push_back(fact::add_to_hosts_file(callback->host, claim.hosts));
  }
  found.push_back(std::move(claim));
}

}  // namespace

void network(const Analysis& job, Claims& found) {
  unanswered_connects(job, found);
  stuck_transfers(job, found);
  mute_resolver(job, found);
}

}  // namespace wireup::rules
