#include "agent/following.h"

#include <fmt/core.h>

#include "pmi-sniffer/live/eavesdropper.h"
#include "probes/sockets.h"
#include "runtimes/libraries.h"
#include "tracer/syscall_follower.h"

namespace wireup {
namespace {

// Ranks that are late together nearly always do the same.
constexpr std::size_t kMostTallied = 4;

bool is_outside_mpi(const Observation& rank) {
  const auto is_of_mpi = [](const Frame& frame) { return kind_of_library(frame.module) != LibraryKind::other; };
  const bool has_connected = rank.channel_state == ChannelState::open && rank.channel->kind != ChannelKind::descriptor;
  return !has_connected && rank.init != InitState::inside && rank.init != InitState::finished &&
         std::ranges::none_of(rank.threads.front().stack, is_of_mpi);
}

// Tells whose link a socket is. A rank's server is followed where we may, as it makes far fewer system calls.
class Switchboard {
 public:
  explicit Switchboard(const std::vector<RankToFollow>& ranks) : ranks_{ranks} {}

  std::optional<live::PmiSocket> identify(Pid pid, ino_t socket) {
    if (!sockets_.inet.contains(socket) && !sockets_.local.contains(socket)) sockets_ = read_sockets().value_or({});
    const auto inet = sockets_.inet.find(socket);
    const Socket tcp = inet != sockets_.inet.end() ? inet->second.socket : Socket{};
    const auto local = sockets_.local.find(socket);
    const auto peer = local != sockets_.local.end() ? local->second.peer : sockets_.peer_of(tcp).value_or(0);
    std::optional<live::PmiSocket> newcomer;
    for (const RankToFollow& rank : ranks_) {
      const bool at_server = rank.server.has_value();
      if (pid != rank.server.value_or(rank.pid)) continue;
      live::PmiSocket link{.is_pmix = rank.kind == ChannelKind::pmix,
                           .at_server = at_server,
                           .client = {.world = rank.name.first, .rank = rank.name.second}};
      if (at_server ? rank.socket == peer : rank.socket == socket || rank.port == tcp.peer.port) return link;
      if (!at_server || rank.port != tcp.local.port) continue;
      newcomer = link;
      newcomer->client.rank.reset();  // It has connected since the sample, and will say who it is.
    }
    return newcomer;
  }

  std::optional<RankName> speaker_of(const live::Conversation& conversation) const {
    const wire::Client& known = conversation.link.client;
    if (known.rank) return RankName{known.world, *known.rank};
    const wire::Client& told = conversation.decoder->client();
    if (!told.rank) return std::nullopt;
    if (!conversation.link.is_pmix) return RankName{known.world, *told.rank};
    return RankName{world_named(told.world), *told.rank};
  }

  // Under srun, a world is named after its step and not its PMIx namespace.
  std::string world_named(const std::string& pmix_namespace) const {
    const auto member = std::ranges::find(ranks_, pmix_namespace, &RankToFollow::pmix_namespace);
    return member != ranks_.end() && !pmix_namespace.empty() ? member->name.first : pmix_namespace;
  }

 private:
  const std::vector<RankToFollow>& ranks_;
  SocketTable sockets_;
};

}  // namespace

std::optional<RankToFollow> rank_to_follow(const Observation& seen, const std::vector<Observation>& observations) {
  if (!seen.is_rank() || !seen.member.identity || !seen.image || !seen.descriptors || seen.tracer) return std::nullopt;
  const Channel channel = seen.channel.value_or(Channel{});
  RankToFollow rank{.name = {seen.member.world_name, seen.member.identity->rank},
                    .pid = seen.pid(),
                    .pmix_namespace = std::string{seen.process().variable("PMIX_NAMESPACE")},
                    .kind = channel.kind,
                    .port = seen.server_port,
                    .is_outside_mpi = is_outside_mpi(seen)};
  if (channel.fd) rank.socket = proc::inode_of(seen.target_of(*channel.fd), "socket");
  const auto server = std::ranges::find(observations, channel.server, &Observation::pid);
  if (server != observations.end() && server->image && !server->tracer) rank.server = server->pid();
  return rank;
}

std::map<RankName, std::vector<Event>> follow_ranks(const std::vector<RankToFollow>& ranks, Seconds duration,
                                                    std::map<Pid, CallTally>& tallies, std::set<Gap>& gaps) {
  std::map<Pid, FollowedProcess> chosen;
  std::set<Pid> tallied;
  for (const RankToFollow& rank : ranks) {
    if (rank.is_outside_mpi && tallied.size() == kMostTallied) {
      gaps.insert(
          {GapKind::truncated, "", fmt::format("the system calls of only {} late ranks are counted", kMostTallied)});
    } else if (rank.is_outside_mpi) {
      tallied.insert(rank.pid);
    }
    // Once a PMIx client has connected, only its progress thread touches the socket, and its main thread polls.
    const bool needs_main_thread = rank.server || rank.kind != ChannelKind::pmix || !rank.socket;
    const Pid pid = rank.server.value_or(rank.pid);
    if (rank.socket || rank.port) chosen[pid] = {pid, needs_main_thread};
  }
  for (const Pid pid : tallied) chosen[pid] = {pid};
  std::vector<FollowedProcess> processes;
  processes.reserve(chosen.size());
  for (const auto& [pid, process] : chosen) processes.push_back(process);

  Switchboard switchboard{ranks};
  live::Eavesdropper eavesdropper{[&](Pid pid, ino_t socket) { return switchboard.identify(pid, socket); }};
  const auto refusals =
      follow_syscalls(processes, Deadline::after(duration), [&](Pid pid, const arch::SyscallStop& call) {
        eavesdropper.hear(pid, call, unix_time());
        if (tallied.contains(pid)) tallies[pid].add(pid, call);
      });
  for (const auto& [pid, why] : refusals) {
    gaps.insert({GapKind::ptrace_refused, "", fmt::format("live traffic could not be followed ({})", why.message)});
  }
  std::map<RankName, std::vector<Event>> traffic;
  for (const live::Conversation* conversation : eavesdropper.conversations()) {
    const auto speaker = switchboard.speaker_of(*conversation);
    if (!speaker) continue;
    for (Event& event : traffic[*speaker] = conversation->decoder->events()) {
      for (Participants& part : event.participants) part.world_name = switchboard.world_named(part.world_name);
    }
  }
  return traffic;
}

}  // namespace wireup
