#include "attach/leads.h"

#include <netdb.h>

#include <set>

#include "base/text.h"
#include "base/within.h"
#include "model/addresses.h"
#include "model/host_list.h"
#include "runtimes/command_lines.h"
#include "runtimes/torch_frames.h"
#include "runtimes/torchrun.h"

namespace wireup {
namespace {

constexpr std::size_t kMostPorts = 16;
constexpr std::size_t kMostNames = 4;

std::vector<std::string> addresses_of(const Host* host) {
  std::vector<std::string> addresses;
  for (std::size_t i = 0; host != nullptr && host->network && i < host->network->interfaces.size(); ++i) {
    for (const std::string& address : host->network->interfaces[i].addresses) {
      if (!is_loopback(address)) addresses.emplace_back(split_once(address, "/").first);
    }
  }
  return addresses;
}

std::vector<std::string> names_of_host(const std::string& host, const Host* facts) {
  std::vector<std::string> names = addresses_of(facts);
  names.push_back(host);
  if (facts != nullptr) names.push_back(facts->identity->hostname);
  return names;
}

// Intel's launcher closes its listener once all proxies have called back, so the ports of its connections count too.
void add_endpoints(const Process& server, const Host* facts, std::set<Endpoint>& endpoints) {
  std::vector<Socket> sockets = server.sockets;
  std::ranges::stable_partition(sockets, [](const Socket& socket) { return socket.state == SocketState::listen; });
  std::set<std::uint16_t> ports;
  for (const Socket& socket : sockets) {
    if (socket.state != SocketState::udp && ports.size() < kMostPorts) ports.insert(socket.local.port);
  }
  for (const std::string& name : names_of_host(server.host, facts)) {
    for (const std::uint16_t port : ports) endpoints.insert({name, port});
  }
}

bool has_all_ranks(const Capture& capture) {
  std::vector<std::int32_t> seen(capture.worlds.rows.size());
  for (const Process& process : capture.processes) {
    if (process.role == Role::rank && process.world) ++seen[process.world->index];
  }
  for (std::size_t i = 0; i < seen.size(); ++i) {
    if (!capture.worlds.rows[i].size || seen[i] < capture.worlds.rows[i].size) return false;
  }
  return !seen.empty();
}

std::vector<std::string> unknown_peers(Merger& merger, const std::set<std::string_view>& hosts,
                                       const std::vector<const Process*>& launchers) {
  std::set<std::string> known;
  for (const std::string_view host : hosts) {
    for (std::string& address : addresses_of(merger.facts_of(std::string{host}))) known.insert(std::move(address));
  }
  std::vector<std::string> peers;
  for (const Process* launcher : launchers) {
    for (const Socket& socket : launcher->sockets) {
      // Only a connection to the launcher's own listener is a proxy's.
      // The launcher may itself have connected to a licence server.
      const auto is_its_listener = [&](const Socket& other) {
        return other.state == SocketState::listen && other.local.port == socket.local.port;
      };
      const bool is_remote = socket.state == SocketState::established && !is_loopback(socket.peer.host) &&
                             socket.peer.host != socket.local.host;
      if (is_remote && !known.contains(socket.peer.host) && std::ranges::any_of(launcher->sockets, is_its_listener)) {
        peers.push_back(*known.insert(socket.peer.host).first);
      }
    }
  }
  return peers;
}

// An srun that starts proxies has inherited its mpiexec's variables, and the capture keeps them only for the mpiexec.
slurm::Srun srun_of(const Capture& capture, const Process& srun) {
  const bool starts_proxies = srun.relation == Relation::step_client;
  const auto launcher = std::ranges::find_if(capture.processes, [&](const Process& other) {
    return other.pid == (starts_proxies ? srun.parent : srun.pid) && other.host == srun.host;
  });
  const auto& variables = capture.program_of(launcher != capture.processes.end() ? *launcher : srun).environment;
  const auto job = variables.find("SLURM_JOB_ID");
  return {.place = {srun.host, srun.pid.value_or(Pid{})},
          .job = job != variables.end() ? job->second : "",
          .hosts = capture.launch_of(srun).target_hosts,
          .starts_proxies = starts_proxies};
}

// Whether the process is an ssh that starts a proxy or a rank.
// An ssh that a rank or script runs for other work is no lead.
bool starts_part_of_job(const Capture& capture, const Process& process) {
  const auto passes_port = [](const std::string& word) { return contains(word, "PMI_PORT"); };
  return process.relation == Relation::remote_shell &&
         (capture.launch_of(process).calls_back_to ||
          (process.rank && std::ranges::any_of(capture.program_of(process).command, passes_port)));
}

// Follows each torchrun to the host of its store, and from the store to the other torchruns that are connected to it.
void add_meeting_leads(Merger& merger, const std::vector<const Process*>& agents, Leads& leads) {
  std::set<std::string> known;
  std::set<std::string> further;
  std::set<Rendezvous> meetings;
  for (const Process* agent : agents) {
    const std::vector<std::string> own_names = names_of_host(agent->host, merger.facts_of(agent->host));
    known.insert(own_names.begin(), own_names.end());
    const Rendezvous& told = *merger.capture().launch_of(*agent).rendezvous;
    if (!told.store) continue;
    const std::uint16_t port = told.store->port;
    std::vector<std::string> names;
    if (!names_own_host(told.store->host)) names.push_back(*further.insert(told.store->host).first);
    for (const Socket& socket : agent->sockets) {
      if (socket.local.port != port) continue;
      if (socket.state == SocketState::listen) names.insert(names.end(), own_names.begin(), own_names.end());
      if (socket.state == SocketState::established && !is_loopback(socket.peer.host)) further.insert(socket.peer.host);
    }
    for (const std::string& name : names) meetings.insert({.store = Endpoint{name, port}, .id = told.id});
  }
  leads.meetings = {meetings.begin(), meetings.end()};
  std::ranges::copy_if(further, std::back_inserter(leads.meeting_hosts),
                       [&](const std::string& host) { return !known.contains(host); });
}

bool calls_back_over_network(const LaunchPart& part) {
  return part.calls_back_to && !is_loopback(part.calls_back_to->host) && part.calls_back_to->host != "localhost";
}

// Adds the names that every host should resolve: the launcher's, and that of a host which does not answer this ssh.
// Other hosts may resolve the second to a different address.
void add_names_of_shell(const Process& shell, const LaunchPart& part, std::set<std::string>& names) {
  if (std::ranges::count(shell.sockets, SocketState::syn_sent, &Socket::state) > 0 && names.size() < kMostNames)
    names.insert(part.target_hosts.begin(), part.target_hosts.end());
  if (calls_back_over_network(part) && !is_numeric_address(part.calls_back_to->host))
    names.insert(part.calls_back_to->host);
}

}  // namespace

std::string name_of_address(const std::string& address, Deadline deadline) {
  const auto look_up = [address] {
    const addrinfo hints{.ai_flags = AI_NUMERICHOST};
    addrinfo* found = nullptr;
    if (::getaddrinfo(address.c_str(), nullptr, &hints, &found) != 0) return address;
    std::array<char, NI_MAXHOST> name{};
    ::getnameinfo(found->ai_addr, found->ai_addrlen, name.data(), name.size(), nullptr, 0, NI_NAMEREQD);
    ::freeaddrinfo(found);
    return is_host_name(name.data()) ? std::string{name.data()} : address;
  };
  return deadline.passed() ? address : within(deadline, look_up).value_or(address);
}

Leads find_leads(Merger& merger) {
  const Capture& capture = merger.capture();
  Leads leads{.is_whole = has_all_ranks(capture)};
  std::set<Endpoint> endpoints;
  std::set<std::uint16_t> launcher_ports;
  std::set<std::string> names;
  std::set<std::string_view> hosts;
  std::set<std::string_view> hosts_with_shell;
  std::set<std::string_view> hosts_with_proxy;
  std::vector<const Process*> launchers;
  std::vector<const Process*> proxies;
  for (const Process& process : capture.processes) {
    if (process.role == Role::rank || !process.state().is_alive()) continue;
    hosts.insert(process.host);
    const LaunchPart& part = capture.launch_of(process);
    const bool is_srun = capture.program_of(process).name == "srun";
    if (is_srun && process.pid) leads.sruns.push_back(srun_of(capture, process));
    if (process.role == Role::launcher) launchers.push_back(&process);
    if (process.role == Role::proxy) proxies.push_back(&process);
    if (!starts_part_of_job(capture, process)) continue;
    hosts_with_shell.insert(process.host);
    leads.hosts.insert(leads.hosts.end(), part.target_hosts.begin(), part.target_hosts.end());
    add_names_of_shell(process, part, names);
    if (calls_back_over_network(part)) endpoints.insert(*part.calls_back_to);
  }
  const auto is_agent = [&](const Process* launcher) { return is_torchrun(capture, *launcher); };
  if (std::ranges::all_of(launchers, is_agent)) add_meeting_leads(merger, launchers, leads);
  std::erase_if(launchers, is_agent);
  for (const Process* launcher : launchers) {
    if (capture.program_of(*launcher).name == "srun") continue;
    add_endpoints(*launcher, merger.facts_of(launcher->host), endpoints);
    const auto& listed = capture.launch_of(*launcher).target_hosts;
    leads.listed_hosts.insert(leads.listed_hosts.end(), listed.begin(), listed.end());
    if (!is_numeric_address(launcher->host)) names.insert(launcher->host);
  }
  for (const Process* proxy : proxies) {
    hosts_with_proxy.insert(proxy->host);
    if (const auto& callback = capture.launch_of(*proxy).calls_back_to; callback && launchers.empty())
      launcher_ports.insert(callback->port);
    if (hosts_with_shell.contains(proxy->host)) add_endpoints(*proxy, merger.facts_of(proxy->host), endpoints);
  }
  if (!leads.is_whole && leads.listed_hosts.empty() && leads.hosts.empty())
    leads.callers = unknown_peers(merger, hosts, launchers);
  leads.launcher_ports = {launcher_ports.begin(), launcher_ports.end()};
  leads.endpoints = {endpoints.begin(), endpoints.end()};
  leads.names = {names.begin(), names.end()};
  leads.hosts_with_proxy = {hosts_with_proxy.begin(), hosts_with_proxy.end()};
  return leads;
}

}  // namespace wireup
