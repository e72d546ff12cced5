#include "agent/channel.h"

#include <sched.h>

#include "base/files.h"
#include "base/text.h"
#include "base/within.h"

namespace wireup {
namespace {

constexpr Seconds kMigrationPatience = 0.5;

// "NAMESPACE.RANK;tcp4://127.0.0.1:40000". Each generation of clients has a variable of its own.
std::optional<std::uint16_t> pmix_port(const LocalProcess& rank) {
  for (const auto& [name, uri] : rank.environment->entries()) {
    if (name.starts_with("PMIX_SERVER_URI") && contains(uri, ";tcp"))
      return parse_number<std::uint16_t>(uri.substr(uri.rfind(':') + 1));
  }
  return std::nullopt;
}

void read_tcp(const InetSocket& link, const SocketTable& sockets, Channel& channel) {
  channel.bytes_sent = link.socket.bytes_sent;
  channel.bytes_received = link.socket.bytes_received;
  if (link.silent_for) channel.quiet_since = unix_time() - *link.silent_for;
  const auto peer = sockets.inet.find(sockets.peer_of(link.socket).value_or(0));
  if (peer == sockets.inet.end()) return;
  const bool is_accepted = peer->second.socket.state != SocketState::listen;
  channel.unread_by_server = is_accepted ? peer->second.socket.receive_queue : link.socket.bytes_sent;
}

ChannelState follow_descriptor(const Observation& rank, const SocketTable& sockets, Channel& channel) {
  const auto inode = proc::inode_of(rank.target_of(*channel.fd), "socket");
  if (!inode) return ChannelState::lost;
  if (const auto link = sockets.inet.find(*inode); link != sockets.inet.end()) {
    read_tcp(link->second, sockets, channel);
    return link->second.socket.state == SocketState::established ? ChannelState::open : ChannelState::lost;
  }
  const auto link = sockets.local.find(*inode);
  if (link == sockets.local.end()) return ChannelState::unknown;  // It is in another network namespace.
  if (const auto peer = sockets.local.find(link->second.peer); peer != sockets.local.end())
    channel.unread_by_server = peer->second.unread;
  return link->second.peer != 0 ? ChannelState::open : ChannelState::lost;
}

ChannelState follow_port(const Observation& rank, const SocketTable& sockets, std::uint16_t port, Channel& channel) {
  for (const Socket& socket : rank.sockets) {
    if (socket.peer.port != port || socket.state == SocketState::udp || socket.state == SocketState::syn_sent) continue;
    channel.fd = socket.fd;
    return follow_descriptor(rank, sockets, channel);
  }
  const bool is_in_view =
      read_link(proc::path(rank.pid(), "ns/net")).value_or("") == read_link("/proc/self/ns/net").value_or("");
  return is_in_view && !sockets.inet.empty() ? ChannelState::offered : ChannelState::unknown;
}

std::optional<Seconds> scheduler_time(const std::string& sched_file) {
  const auto milliseconds = parse_number<double>(proc::field(read_file(sched_file).value_or(""), "se.exec_start"));
  return milliseconds ? std::optional{*milliseconds / 1000} : std::nullopt;
}

// The scheduler notes when a thread last ran, by a clock that each CPU keeps for itself.
class SchedulerClocks {
 public:
  std::optional<Seconds> last_run(Pid pid, const ThreadObservation& thread) {
    if (thread.state == RunState::running) return unix_time();
    const auto [zero, is_new] = zeros_.try_emplace(thread.last_cpu);
    if (is_new) zero->second = zero_of(thread.last_cpu);
    const auto time = scheduler_time(proc::path(pid, thread.tid, "sched"));
    return time && zero->second ? std::optional{std::min(unix_time(), *zero->second + *time)} : std::nullopt;
  }

 private:
  static std::optional<Seconds> zero_of(int cpu) {
    const auto read_on_that_cpu = [cpu]() -> std::optional<Seconds> {
      std::array<cpu_set_t, 8> mask{};
      CPU_SET_S(cpu, sizeof mask, mask.data());
      if (::sched_setaffinity(0, sizeof mask, mask.data()) != 0) return std::nullopt;
      const auto now = scheduler_time("/proc/thread-self/sched");
      return now ? std::optional{unix_time() - *now} : std::nullopt;
    };
    return within(Deadline::after(kMigrationPatience), read_on_that_cpu).value_or(std::nullopt);
  }

  std::map<int, std::optional<Seconds>> zeros_;
};

std::optional<Seconds> last_run_of_server(const Observation& server, SchedulerClocks& clocks) {
  Seconds latest = 0;
  for (const ThreadObservation& thread : server.threads) {
    const auto time = clocks.last_run(server.pid(), thread);
    if (!time) return std::nullopt;
    latest = std::max(latest, *time);
  }
  return latest;
}

// An earlier attach, or a debugger, has stopped the job's threads. When they last ran then says nothing of traffic.
bool was_interrupted(const Observation& server) {
  return server.main_wait() != nullptr && server.main_wait()->syscall == "restart_syscall";
}

bool reads_from_server(const Observation& rank) { return rank.waits_on_pmi() && rank.main_wait()->syscall == "read"; }

// When ranks and their servers last ran, as of one sample.
class LastRuns {
 public:
  explicit LastRuns(const std::vector<Observation>& observations) {
    for (const Observation& each : observations) by_pid_[each.pid()] = &each;
  }

  std::optional<Seconds> quiet_since(const Observation& rank, bool is_first_look) {
    std::optional<Seconds> since;
    if (const auto server = by_pid_.find(rank.channel->server.value_or(Pid{})); server != by_pid_.end()) {
      if (is_first_look && was_interrupted(*server->second)) return std::nullopt;
      const auto [known, is_new] = servers_.try_emplace(server->first);
      if (is_new) known->second = last_run_of_server(*server->second, clocks_);
      if (rank.channel->unread_by_server == 0) since = known->second;
    }
    const auto blocked = rank.waits_on_pmi() ? clocks_.last_run(rank.pid(), rank.threads.front()) : std::nullopt;
    return blocked && (!since || blocked < since) ? blocked : since;
  }

 private:
  SchedulerClocks clocks_;
  std::map<Pid, const Observation*> by_pid_;
  std::map<Pid, std::optional<Seconds>> servers_;
};

}  // namespace

void find_channel(Observation& rank, const SocketTable& sockets) {
  const LocalProcess& process = rank.process();
  if (!process.environment || !rank.descriptors) return;
  Channel channel;
  if (rank.member.server) channel.server = rank.member.server->pid;
  const LauncherKind server = rank.member.server ? rank.member.server->known.kind : LauncherKind::unknown;
  // Hydra's ranks inherit the PMIx address of a step around them, and Open MPI's its PMI_FD.
  const auto pmix =
      server != LauncherKind::hydra && server != LauncherKind::intel_hydra ? pmix_port(process) : std::nullopt;
  const auto fd = parse_number<std::int32_t>(process.variable("PMI_FD"));
  const auto port = parse_number<std::uint16_t>(split_once(process.variable("PMI_PORT"), ":").second);
  if (pmix || (port && !fd)) {
    channel.kind = pmix ? ChannelKind::pmix : ChannelKind::port;
    rank.server_port = pmix ? pmix : port;
    rank.channel_state = follow_port(rank, sockets, *rank.server_port, channel);
  } else if (fd) {
    channel.fd = fd;
    rank.channel_state = follow_descriptor(rank, sockets, channel);
  } else {
    rank.channel_state = ChannelState::none;
    return;
  }
  rank.channel = channel;
}

void QuietClock::date_channels(std::vector<Observation>& observations) {
  LastRuns last_runs{observations};
  decltype(earlier_) now;
  for (Observation& rank : observations) {
    if (!rank.is_rank() || !rank.channel || rank.channel_state != ChannelState::open) continue;
    const auto found = earlier_.find(rank.process().identity());
    const Earlier* before = found != earlier_.end() ? &found->second : nullptr;
    // The kernel's totals count read and write, but not recv and send.
    const bool is_in_same_read = before != nullptr && (before->was_reading || reads_from_server(rank)) &&
                                 rank.bytes_read && before->bytes_read == rank.bytes_read &&
                                 before->bytes_written == rank.bytes_written;
    rank.is_only_woken = is_in_same_read && !rank.threads.front().syscall;
    const bool is_waiting = rank.waits_on_pmi() || rank.is_only_woken;
    // What a rank writes while it is not waiting for its server, then or now, may be no more than output.
    const bool is_unchanged = is_in_same_read || (before != nullptr && is_waiting == before->was_waiting &&
                                                  (!is_waiting || before->bytes_written == rank.bytes_written));
    std::optional<Seconds>& since = rank.channel->quiet_since;
    if (!since) since = is_unchanged ? before->quiet_since : last_runs.quiet_since(rank, before == nullptr);
    now[rank.process().identity()] = {since, rank.bytes_read, rank.bytes_written, is_waiting,
                                      reads_from_server(rank) || rank.is_only_woken};
  }
  earlier_ = std::move(now);
}

}  // namespace wireup
