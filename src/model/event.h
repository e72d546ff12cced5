// The entries of the timeline. They are the same for every protocol, so a new protocol needs only a new decoder.
#pragma once

#include "model/process.h"
#include "model/rank_set.h"

namespace wireup {

WIREUP_ENUM(Protocol, pmi1, pmi2, pmix, c10d)
WIREUP_ENUM(Operation, other, init, put, commit, barrier, get, spawn, connect, publish, lookup, abort, finalize)
WIREUP_ENUM(Origin, reconstructed, captured, logged)
WIREUP_ENUM(Scope, global, local, remote)  // who may read a key: all, the same host, other hosts

// Values of Event::command for milestones in a process's life. These events have no protocol.
namespace milestone {
inline constexpr std::string_view kStarted = "process_started";
inline constexpr std::string_view kConnected = "pmi_connected";
inline constexpr std::string_view kMpiInit = "MPI_Init";  // The event counts as answered once MPI_Init returns.
inline constexpr std::string_view kEnded = "process_ended";
}  // namespace milestone

WIREUP_ENUM(ValueKind, opaque, text, number, process_mapping, host_id, host_name, address, lid, path, segments)

// The value of a PMI key, decoded for people to read. A value of kind `opaque` may hold secrets or uninitialised
// memory, so it has no text: only its length and hash are kept.
struct Value {
  ValueKind kind = ValueKind::opaque;
  std::string text;
  std::vector<Endpoint> endpoints;  // the addresses in a business card, which is a rank's contact information
  std::uint64_t length = 0;
  std::string hash;
  WIREUP_FIELDS(kind, text, endpoints, length, hash)
  auto operator<=>(const Value&) const = default;
};

// The ranks of one world that take part in a fence or connect.
struct Participants {
  std::string world_name;
  bool all = false;
  RankSet ranks;  // used only if `all` is false
  WIREUP_FIELDS(world_name, all, ranks)
  auto operator<=>(const Participants&) const = default;
};

// A request and its reply, or a milestone. Ranks of one host that did the same at the same time share an event.
struct Event {
  // For a request that was read from a hung rank: the latest time at which it can have been sent.
  std::optional<Seconds> time;
  std::string host;
  std::optional<WorldId> world;
  RankSet ranks;  // Empty for a launcher or proxy, or if not known. The JSON form has one entry for each rank.
  std::optional<Protocol> protocol;
  Operation operation = Operation::other;
  std::string command;  // the protocol's own word
  std::string key;
  std::optional<Rank> target_rank;  // whose key a get asks for
  bool answered = true;             // False only while a reply is owed.
  std::optional<Seconds> reply_time;
  std::optional<std::int32_t> status;  // 0 is success; for an abort or an exit, the code
  std::string status_name;
  Origin origin = Origin::reconstructed;
  std::string target_world;  // the name of the world whose key a get asks for, or that a spawn created
  std::optional<Value> value;
  std::optional<Scope> scope;
  std::vector<Participants> participants;  // empty for the rank's whole world, or if not known
  // For a barrier: how many barriers with the same participants the rank entered before.
  std::optional<std::int32_t> sequence;
  std::string detail;     // anything else worth showing
  std::string malformed;  // why the request does not decode
  std::optional<std::uint64_t> request_bytes;
  std::optional<std::uint64_t> reply_bytes;
  std::optional<std::int32_t> line;  // the event's line number, if it was read from a log
  WIREUP_FIELDS(time, host, world, ranks, protocol, operation, command, key, target_rank, answered, reply_time, status,
                status_name, origin, target_world, value, scope, participants, sequence, detail, malformed,
                request_bytes, reply_bytes, line)
  bool operator==(const Event&) const = default;
};

}  // namespace wireup
