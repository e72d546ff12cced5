// Who waits for whom. The ranks that wait inside a world's start-up are one node, and a process is a node only where a
// wait leads to it or on from it, so the graph stays small at a million ranks.
#pragma once

#include <map>
#include <span>
#include <variant>

#include "model/capture.h"

namespace wireup {

using Processes = std::vector<const Process*>;

// How an edge is known. `assumed`: nothing speaks against it. `inferred`: it follows from how MPI starts.
enum class Basis : std::uint8_t { assumed, inferred, observed };

// A world's start-up, which needs every rank of that world.
struct StartUp {
  WorldId world;
  auto operator<=>(const StartUp&) const = default;
};

// Stands for the launchers and proxies of which it is not known which world they serve.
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

// Those whose waits lead to something.
struct Waiters {
  std::vector<WorldId> worlds;   // in order; each has ranks that wait inside start-up
  Processes ranks;               // that wait outside MPI, as for a lock
  bool launcher = false;         // One waits that has yet to start its ranks.
  Basis basis = Basis::assumed;  // of the weakest edge on the surest way from any of them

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
  // A wait starts here: at a world that cannot get through start-up, or at a launcher that has no ranks yet.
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

// In the last sample. An empty one if the thread was running.
const Wait& wait_of(const Capture& capture, Actor actor);

}  // namespace wireup
