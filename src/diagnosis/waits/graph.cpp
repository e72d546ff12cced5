#include "diagnosis/waits/graph.h"

#include <set>

namespace wireup {
namespace {

constexpr std::size_t kLongestChain = 12;

const Process* rank_of(const WaitNode& node) {
  const auto* actor = std::get_if<Actor>(&node);
  const bool is_rank = actor != nullptr && actor->thread == 0 && actor->process->role == Role::rank;
  return is_rank && actor->process->world ? actor->process : nullptr;
}

}  // namespace

void WaitGraph::add(const WaitEdge& edge) {
  nodes_[edge.waiter].out.push_back(edge);
  nodes_[edge.awaited].in.push_back(edge);
}

void WaitGraph::add_waiter(const WaitNode& node) { nodes_[node].is_waiter = has_waiters_ = true; }

bool WaitGraph::is_waiter(const WaitNode& node) const {
  const auto found = nodes_.find(node);
  return found != nodes_.end() && found->second.is_waiter;
}

// Follows edges backwards from `starts`. The edge from a start-up to each of its ranks is implied, and not stored.
Waiters WaitGraph::search_back(const std::vector<WaitNode>& starts, Basis weakest) const {
  Waiters waiters{.basis = weakest};
  std::set<WaitNode> reached{starts.begin(), starts.end()};
  std::vector<WaitNode> pending{reached.begin(), reached.end()};
  const auto reach = [&](const WaitNode& node) {
    if (!reached.insert(node).second) return;
    pending.push_back(node);
    if (const Process* rank = rank_of(node)) waiters.ranks.push_back(rank);
  };
  while (!pending.empty()) {
    const WaitNode node = pending.back();
    pending.pop_back();
    if (const Process* rank = rank_of(node)) reach(StartUp{*rank->world});
    const auto found = nodes_.find(node);
    if (found == nodes_.end()) continue;
    const auto* start_up = std::get_if<StartUp>(&node);
    if (found->second.is_waiter && start_up != nullptr) waiters.worlds.push_back(start_up->world);
    if (found->second.is_waiter && start_up == nullptr) waiters.launcher = true;
    for (const WaitEdge& edge : found->second.in) {
      if (edge.basis >= weakest) reach(edge.waiter);
    }
  }
  std::ranges::sort(waiters.worlds);
  return waiters;
}

Waiters WaitGraph::surest_waiters(const std::vector<WaitNode>& starts) const {
  const Waiters sure = search_back(starts, Basis::inferred);
  return sure.empty() ? search_back(starts, Basis::assumed) : sure;
}

Waiters WaitGraph::waiters_for(const Processes& processes) const {
  std::vector<WaitNode> starts;
  for (const Process* process : processes) {
    const Actor actor{process};
    const WaitNode node =
        rank_of(actor) != nullptr && !nodes_.contains(actor) ? WaitNode{StartUp{*process->world}} : actor;
    if (starts.empty() || starts.back() != node) starts.push_back(node);
  }
  return surest_waiters(starts);
}

Waiters WaitGraph::waiters_for(WorldId world) const { return surest_waiters({StartUp{world}}); }

WaitChain WaitGraph::chain_from(Actor start) const {
  WaitChain chain{.actors = {start}};
  while (chain.actors.size() < kLongestChain) {
    const auto found = nodes_.find(chain.actors.back());
    if (found == nodes_.end()) break;
    // Skip inferred edges: they say that a launcher needs all its children, not that it waits for a particular one.
    const auto edge = std::ranges::find_if(found->second.out, [](const WaitEdge& each) {
      return each.basis != Basis::inferred && std::holds_alternative<Actor>(each.awaited);
    });
    if (edge == found->second.out.end()) break;
    const Actor next = std::get<Actor>(edge->awaited);
    chain.basis = std::min(chain.basis, edge->basis);
    chain.is_cycle = std::ranges::count(chain.actors, next) > 0;
    if (chain.is_cycle) break;
    chain.actors.push_back(next);
  }
  return chain;
}

const Wait& wait_of(const Capture& capture, Actor actor) {
  static const Wait none;
  if (actor.thread == 0) return capture.wait_of(*actor.process);
  const auto id = actor.process->threads.at(actor.thread).wait;
  return id ? capture.waits[*id] : none;
}

}  // namespace wireup
