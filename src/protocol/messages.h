// What wireup-trace and its agents say to each other: requests on an agent's standard input, replies on its standard
// output. protocol/framing.h carries them. The greeting proves that both ends have the same messages, so fields may
// change freely.
#pragma once

#include "base/account.h"
#include "base/proc.h"
#include "model/capture.h"

namespace wireup {

// The hidden subcommand. A process with this word in its command line is one of ours, and never part of a job.
inline constexpr std::string_view kAgentCommand = "serve-agent";
inline constexpr std::string_view kOwnStepName = "wireup-trace";

// In a world's name, it stands before a number that only counts like worlds on one host. The merge numbers them anew.
inline constexpr std::string_view kOrdinalMark = " #";

// What an agent may grow to. With less left of a cgroup's limit it does not start, and prints the mark.
inline constexpr std::uint64_t kAgentMemory = std::uint64_t{32} << 20;
inline constexpr std::string_view kNoRoomMark = "wireup-trace-no-room";

inline constexpr Seconds kHeartbeatInterval = 2;
inline constexpr Seconds kLease = 15;  // An agent that hears nothing for this long ends.

// Variables that a scheduler sets in every process of a job. A process must have all of them.
struct JobMark {
  std::map<std::string, std::string> variables;
  WIREUP_FIELDS(variables)
  bool operator==(const JobMark&) const = default;

  bool is_in(const proc::Environment& environment) const {
    return std::ranges::all_of(variables,
                               [&](const auto& entry) { return environment.get(entry.first) == entry.second; });
  }
};

struct LauncherPlace {
  std::string host;
  Pid pid{};
  bool is_any_program = false;  // It need not be a launcher, as the command of `run` need not.
  WIREUP_FIELDS(host, pid, is_any_program)
  bool operator==(const LauncherPlace&) const = default;
};

// Which of the owner's processes are the job's: those that fit any part of this, and their descendants.
struct Selector {
  std::uint32_t owner = 0;
  std::uint32_t group = 0;  // that root's agents take, with the owner's id
  std::vector<JobMark> marks;
  std::vector<std::string> steps;  // Slurm's, whose step daemons count even before they have a task
  std::vector<LauncherPlace> launchers;
  std::vector<Endpoint> endpoints;            // where the launcher and the inner proxies of a tree take calls
  std::vector<std::uint16_t> launcher_ports;  // on which a launcher listens whose place is not known
  std::vector<Rendezvous> meetings;  // the store, by each of its names, and the id of torchruns started by hand
  WIREUP_FIELDS(owner, group, marks, steps, launchers, endpoints, launcher_ports, meetings)
  bool operator==(const Selector&) const = default;

  Account account() const { return {owner, group}; }
};

WIREUP_ENUM(RequestKind, heartbeat, sample, end_job, check_paths, try_loading, offer_link, try_links, glance)

struct Request {
  RequestKind kind = RequestKind::heartbeat;
  std::uint32_t number = 0;
  std::string host;  // the job's name for the agent's host; empty under srun, which sends one request to all
  std::vector<std::string> addressees;  // under srun, the hosts that are to answer; empty for all
  Selector selector;
  std::vector<std::string> names;  // that the job's processes must resolve
  Seconds patience = 0;            // What takes longer becomes a gap.
  Seconds follow = 0;              // How long to decode live traffic before the sample is taken.
  bool may_stop = true;
  bool probe = true;
  std::vector<std::string> paths;  // to check; in a sample, whether their file systems answer
  std::vector<LinkPeer> peers;     // every agent that has offered a link, of which each calls a few
  WIREUP_FIELDS(kind, number, host, addressees, selector, names, patience, follow, may_stop, probe, paths, peers)
};

// An agent's first words.
struct Greeting {
  std::string build;      // see own_build() in protocol/framing.h
  std::string machine;    // equal for two agents that see the same processes
  std::string node_name;  // Slurm's, if srun started the agent
  WIREUP_FIELDS(build, machine, node_name)
};

struct RankGlance {
  Rank rank{};
  std::optional<std::uint64_t> own_frames;  // a digest of its main thread's stack, outside any MPI call
  WIREUP_FIELDS(rank, own_frames)
};

// One host's part of a world.
struct WorldGlance {
  std::optional<std::int32_t> size;
  Seconds age = 0;  // of its youngest rank
  std::vector<RankGlance> ranks;
  std::uint64_t traffic = 0;  // bytes so far, on the TCP connections that these ranks have accepted
  WIREUP_FIELDS(size, age, ranks, traffic)
};

// The cheap look. It means something only beside the one before it.
struct HostGlance {
  bool has_processes = false;  // of the job, be it only a script
  std::vector<Seconds> launcher_ages;
  std::map<std::string, WorldGlance> worlds;
  WIREUP_FIELDS(has_processes, launcher_ages, worlds)
};

struct Reply {
  std::uint32_t number = 0;
  Seconds received_at = 0;  // by the host's clock, as are all times in the fragment
  Seconds sent_at = 0;
  std::string failure;
  // One host and one sample, in Unix time and with no host names. Its timeline is all that the agent knows so far.
  Capture fragment;
  std::vector<PathCheck> paths;
  std::optional<LinkOffer> offer;
  std::vector<LinkTrial> links;
  HostGlance glance;
  WIREUP_FIELDS(number, received_at, sent_at, failure, fragment, paths, offer, links, glance)
};

// Beyond the fan-out, agents start agents. Such a relay decides nothing: it runs the errands that wireup-trace sends,
// and passes back what comes of them. wireup-trace gives each login a number, and never uses it again.
enum class LoginId : std::uint32_t { none };

WIREUP_ENUM(ErrandKind, log_in, log_in_with_copy, ask, hang_up)

struct Errand {
  ErrandKind kind = ErrandKind::ask;
  std::vector<LoginId> path;         // the logins that lead from this relay to the host, whose own is the last
  std::string host;                  // to ask: the job's name for it
  std::vector<std::string> command;  // to log in
  WIREUP_FIELDS(kind, path, host, command)
};

// An agent answers every order at once, if only with empty news. One with no errands thus tests the way to it.
struct RelayOrder {
  Seconds patience = 0;  // An agent that leaves an order unanswered for this long is lost.
  std::vector<Errand> errands;
  std::optional<Request> request;  // what the errands ask
  WIREUP_FIELDS(patience, errands, request)
};

// Why a relay has lost a login is not told, since the fault may be the relay's own.
WIREUP_ENUM(LoginLoss, none, lost, lacks_program)

struct RelayNews {
  LoginId login = LoginId::none;
  std::optional<Greeting> greeting;
  std::optional<Reply> reply;
  LoginLoss loss = LoginLoss::none;
  WIREUP_FIELDS(login, greeting, reply, loss)
};

}  // namespace wireup
