// Links that do not carry what they should: unanswered connects, stuck transfers, a mute resolver.
#include <fmt/core.h>

#include <functional>
#include <set>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/ip_paths.h"
#include "diagnosis/rules/rules.h"
#include "diagnosis/working_addresses.h"
#include "model/host_list.h"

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

// A host that is silent has told us no address. The job's ssh to it knows one; failing that, it may be the only one.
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

// A link that leaves the job may be a profiler's or a licence check's. It counts only for a process that is held up by
// a connection, and unless that is a call-back, a rank that is proved to be late wins over it.
Candidate weigh(const Analysis& job, const TcpConnection& connection, Finding finding) {
  const auto phase = job.phase_of(*connection.process);
  const bool calls_back = connection.process->role == Role::proxy && phase == Phase::proxy_callback;
  if (connection.socket->inferred) {
    finding.confidence = std::min(finding.confidence, Confidence::medium);
    finding.evidence.emplace_back(
        "the kernel does not tell whose that connection is; the step's daemon is the likeliest");
  }
  if (connection.socket->retransmits == 0) finding.confidence = Confidence::low;  // Any connection begins so.
  if (!job.is_outside_job(connection.socket->peer.host) || calls_back)
    return {std::move(finding), Explains::deeper_why};
  finding.confidence = std::min(finding.confidence, Confidence::medium);
  finding.evidence.push_back(fmt::format("no host of the job has the address {}", connection.socket->peer.host));
  const bool may_hold_it_up = connection.process->role != Role::rank || phase == Phase::connect;
  return {std::move(finding), may_hold_it_up ? Explains::who : Explains::nothing};
}

std::vector<std::string> hosts_at_fault(const std::vector<TcpConnection>& connections) {
  std::set<std::set<std::string_view>> pairs;
  for (const TcpConnection& connection : connections)
    pairs.insert(
        {connection.process->host, connection.peer != nullptr ? connection.peer->name : connection.process->host});
  return shared_ends(pairs);
}

std::string name_peer(const TcpConnection& connection) {
  const std::string address = fmt::format("{}:{}", connection.socket->peer.host, connection.socket->peer.port);
  return connection.peer != nullptr ? fmt::format("{} ({})", connection.peer->name, address) : address;
}

const Interface* interface_with(const HostView& host, std::string_view address) {
  if (host.facts == nullptr || !host.facts->network) return nullptr;
  for (const Interface& interface : host.facts->network->interfaces) {
    const auto is_it = [&](const std::string& own) { return split_once(own, "/").first == address; };
    if (std::ranges::any_of(interface.addresses, is_it)) return &interface;
  }
  return nullptr;
}

Phase phase_blocked_by(const Analysis& job, const TcpConnection& connection) {
  if (connection.process->role == Role::rank) return Phase::connect;
  const bool is_calling_back =
      job.host(connection.process->host)->ranks.empty() && connection.process->role == Role::proxy;
  return is_calling_back || job.worlds().empty() ? Phase::proxy_callback : Phase::barrier;
}

IpPath path_of(const Analysis& job, const TcpConnection& connection) {
  return {job.host(connection.process->host), connection.socket->local.host, connection.peer,
          connection.socket->peer.host};
}

std::optional<Finding> first_fault_of_paths(const Analysis& job, const std::vector<TcpConnection>& connections) {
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

void blame_filter(const Analysis& job, const TcpConnection& connection, Finding& finding) {
  const std::string who = name_process(job, *connection.process);
  if (connection.socket->retransmits == 0) {
    finding.summary = fmt::format("{} has dialled {}, and has had no answer yet", who, name_peer(connection));
    return;
  }
  finding.summary = finding.phase == Phase::proxy_callback
                        ? fmt::format("{} cannot call back: its packets to {} are dropped", who, name_peer(connection))
                        : fmt::format("{} cannot connect to {}: its packets are dropped", who, name_peer(connection));
  finding.confidence = Confidence::high;
  if (joins_same_addresses(job, *connection.socket)) {
    finding.evidence.emplace_back("another connection between those addresses works, so the port is filtered");
  } else if (connection.peer != nullptr && is_direct(path_of(job, connection))) {
    finding.evidence.emplace_back("the two hosts share a link, and their routes and neighbour tables are in order");
  } else {
    finding.confidence = Confidence::medium;
    finding.evidence.emplace_back("a router or a route between them would look the same, and could not be ruled out");
  }
}

// One end of the connection is on another interface than that host's connections that work.
bool blame_stray_end(const Analysis& job, const WorkingAddresses& working, const TcpConnection& connection,
                     Finding& finding) {
  const Socket& socket = *connection.socket;
  const HostView* own = job.host(connection.process->host);
  for (const auto& [host, address] :
       {std::pair{connection.peer, &socket.peer.host}, std::pair{own, &socket.local.host}}) {
    const Interface* used = host != nullptr ? interface_with(*host, *address) : nullptr;
    const Interface* good = host != nullptr ? working.interface_of(*host) : nullptr;
    if (used == nullptr || good == nullptr || used == good || working.contains(*address)) continue;
    const std::string who = name_process(job, *connection.process);
    finding.cause = Cause::wrong_interface;
    finding.confidence = Confidence::high;
    finding.summary =
        host != own
            ? fmt::format("{} dials {} on {}, which does not lead there", who, host->name, used->name)
            : fmt::format("{} dials from {} on {}, to which no answer finds its way", who, *address, used->name);
    finding.evidence.push_back(fmt::format("the connections that work reach {} on {}", host->name, good->name));
    if (connection.process->role == Role::rank) finding.help.push_back(interface_fix(job, *good));
    return true;
  }
  return false;
}

void unanswered_connects(const Analysis& job, Candidates& found) {
  auto connections = connections_where(job, [&](const Process& process, const Socket& socket) {
    return socket.state == SocketState::syn_sent && socket.peer.port != kSshPort &&
           (process.role != Role::rank || job.is_mpi_connect(process, socket));
  });
  if (connections.empty()) return;
  const WorkingAddresses working{job};
  const TcpConnection first = *std::ranges::max_element(
      connections, {}, [](const TcpConnection& connection) { return connection.socket->retransmits; });
  Finding finding{
      .cause = Cause::firewall, .phase = phase_blocked_by(job, first), .hosts = hosts_at_fault(connections)};
  finding.evidence.push_back(describe_process(job, *first.process));
  finding.evidence.push_back(fmt::format("its connection to {} is in SYN-SENT: {} had no answer", name_peer(first),
                                         count_of(first.socket->retransmits + 1, "attempt")));
  if (connections.size() > 1)
    finding.evidence.push_back(fmt::format("{} in all are in that state", count_of(connections.size(), "connection")));

  const bool is_stray = blame_stray_end(job, working, first, finding);
  const bool may_be_path = !is_stray && !joins_same_addresses(job, *first.socket);
  if (auto fault = may_be_path ? first_fault_of_paths(job, connections) : std::nullopt) {
    fault->evidence.insert(fault->evidence.begin(), finding.evidence.begin(), finding.evidence.end());
    fault->phase = finding.phase;
    finding = std::move(*fault);
  } else if (!is_stray) {
    blame_filter(job, first, finding);
  }
  add_waiters(job, finding);
  if (first.process->role == Role::rank) finding.world = first.process->world;
  if (first.socket->retransmits > 0 || !job.has_started()) found.push_back(weigh(job, first, std::move(finding)));
}

// Our own messages are large too, so where those are lost, our route to the host gets in and then falls silent.
bool passes_small_packets(const TcpConnection& connection) {
  if (connection.peer == nullptr || connection.peer->facts == nullptr) return false;
  if (connection.peer->answered()) return true;
  return connection.socket->mss > kEthernetMss &&
         std::ranges::count(connection.peer->facts->routes, RouteOutcome::unreachable, &Route::outcome) == 0;
}

bool resends_in_vain(const Socket& socket) {
  return socket.state == SocketState::established && socket.retransmits >= 2 && socket.send_queue > 0;
}

// Hydra polls for a message, and blocks in read only for the rest of one that has begun.
bool has_half_a_message(const Analysis& job, const Process& process, const Socket& socket) {
  const Wait& wait = job.capture().wait_of(process);
  const bool is_daemon = process.role == Role::launcher || process.role == Role::proxy;
  return is_daemon && wait.syscall == "read" && wait.fd == socket.fd && socket.mss > kEthernetMss &&
         socket.bytes_received > 0 && process.states.size() > 1 && process.states.front().wait == process.state().wait;
}

std::string describe_loss(const Analysis& job, const TcpConnection& connection) {
  const std::string who = name_process(job, *connection.process);
  if (connection.socket->send_queue == 0) {
    return fmt::format("{} has the start of a message and waits for the rest, with a segment size of {}", who,
                       connection.socket->mss);
  }
  return fmt::format("{} has {} bytes unacknowledged after {}, with a segment size of {}", who,
                     connection.socket->send_queue, count_of(connection.socket->retransmits, "time-out"),
                     connection.socket->mss);
}

// The handshake and small messages got through; a full-sized segment is sent again and again.
void stuck_transfers(const Analysis& job, Candidates& found) {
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
  // A sender that answers us and has nothing to send again is only slow or stopped.
  if (queued == 0 && (peer_answered || !is_mtu)) return;
  const bool is_proved = is_mtu && peer_answered && first.socket->mss > kEthernetMss;
  Finding finding{.cause = is_mtu          ? Cause::mtu_mismatch
                           : peer_answered ? Cause::firewall
                                           : Cause::node_unresponsive,
                  .phase = first.process->role == Role::rank ? Phase::connect
                           : job.worlds().empty()            ? Phase::proxy_callback
                                                             : Phase::barrier,
                  .confidence = is_proved ? Confidence::high : Confidence::medium,
                  .hosts = hosts_at_fault(connections),
                  .summary = fmt::format("{} between {} and {} are lost", is_mtu ? "large packets" : "packets",
                                         first.process->host, name_peer(first)),
                  .evidence = {describe_loss(job, first)}};
  if (is_mtu) finding.evidence.emplace_back("the connection was opened, so small packets pass");
  if (is_mtu && !peer_answered)
    finding.evidence.push_back(fmt::format("{} did not answer us either, so it may have gone down", first.peer->name));
  add_waiters(job, finding);
  found.push_back({.finding = std::move(finding),
                   .explains = Explains::deeper_why,
                   .holds_after_init = first.process->role == Role::rank && first.socket->bytes_sent < kFirstMessages});
}

void mute_resolver(const Analysis& job, Candidates& found) {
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
  Finding finding =
      blame(job, asking, Cause::name_resolution, job.phase_of(first),
            query != first.sockets.end() ? Confidence::high : Confidence::medium,
            fmt::format("{} waits for a name to be resolved{}", name_process(job, first), waiting_clause(job, asking)));
  finding.ranks = {};
  if (query != first.sockets.end())
    finding.evidence.push_back(fmt::format("the name server at {} has not answered", query->peer.host));
  if (const auto& callback = job.capture().launch_of(first).calls_back_to; callback && first.role == Role::proxy) {
    finding.help.push_back(
        fmt::format("add {} to /etc/hosts on {}", callback->host, fold_host_list(finding.hosts, 40)));
  }
  found.push_back({.finding = std::move(finding), .explains = Explains::deeper_why});
}

}  // namespace

void network(const Analysis& job, Candidates& found) {
  unanswered_connects(job, found);
  stuck_transfers(job, found);
  mute_resolver(job, found);
}

}  // namespace wireup::rules
