// The graph of who waits for whom. All ranks that wait inside one world's start-up form a single node, and a process
// gets its own node only if an edge touches it. So the graph stays small even at a million ranks.
#pragma once

#include <map>
#include <span>
#include <variant>

#include "model/capture.h"

namespace wireup {

using Processes = std::vector<const Process*>;

// How an edge is known. `assumed`: a guess that nothing contradicts. `inferred`: it follows from how MPI starts.
// `observed`: the kernel or the process's memory shows it.
enum class Basis : std::uint8_t { assumed, inferred, observed };

// A world's start-up, which needs every rank of that world.
struct StartUp {
  WorldId world;
  auto operator<=>(const StartUp&) const = default;
};

// One node for all launchers and proxies that could not be matched to a world.
struct UntiedDaemons {
  auto operator<=>(const UntiedDaemons&) const = default;
};

struct Actor {
  const Process* process = nullptr;
  std::size_t thread = 0;  // index into its threads; the main thread stands for the process
  auto operator<=>(const Actor&) const = default;
};

using WaitNode = std::variant<StartUp, UntiedDaemons, Actor>;

struct WaitEdge {
  WaitNode waiter;
  WaitNode awaited;
  Basis basis = Basis::observed;
};

// Everything that waits, directly or not, for some node of the graph.
struct Waiters {
  std::vector<WorldId> worlds;   // in order; each has ranks that wait inside start-up
  Processes ranks;               // ranks that wait outside MPI, as for a lock
  bool launcher = false;         // Whether a launcher that has not started its ranks yet is among the waiters.
  Basis basis = Basis::assumed;  // `inferred` if some waiter is reached without an assumed edge

  bool empty() const { return worlds.empty() && !launcher; }
};

// From a process through threads, children and holders, as far as the waits can be followed.
struct WaitChain {
  std::vector<Actor> actors;  // the process itself first
  Basis basis = Basis::observed;
  bool is_cycle = false;  // The last one waits for an earlier one.
};

class WaitGraph {
 public:
  void add(const WaitEdge& edge);
  // Marks a node as a place where waits begin: a world that cannot finish start-up,
  // or a launcher that has no ranks yet.
  void add_waiter(const WaitNode& node);

  bool has_waiters() const { return has_waiters_; }
  bool is_waiter(const WaitNode& node) const;
  Waiters waiters_for(const Processes& processes) const;
  Waiters waiters_for(WorldId world) const;
  WaitChain chain_from(Actor start) const;

 private:
  struct Neighbours {
    std::vector<WaitEdge> in;
    std::vector<WaitEdge> out;
    bool is_waiter = false;
  };

  Waiters search_back(const std::vector<WaitNode>& starts, Basis weakest) const;
  Waiters surest_waiters(const std::vector<WaitNode>& starts) const;

  std::map<WaitNode, Neighbours> nodes_;
  bool has_waiters_ = false;
};

// The thread's wait in the last sample; an empty Wait if the thread was running.
const Wait& wait_of(const Capture& capture, Actor actor);

}  // namespace wireup
