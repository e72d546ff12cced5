// How the pool starts agents, and what it does when one greets or a route fails.
#include "attach/agent_pool.h"
#include "attach/transports/as_owner.h"
#include "base/text.h"

namespace wireup {
namespace {

constexpr Seconds kLongestHeadStart = 3;  // of one route over the next
constexpr Seconds kShippingDelay = 0.2;   // in which hosts that lack the program gather for one step

}  // namespace

Seconds AgentPool::head_start_length() const { return std::min(kLongestHeadStart, options_.timeout / 4); }

void AgentPool::start(Transport transport, const std::vector<RemoteHost*>& remotes) {
  std::vector<std::string> names;
  names.reserve(remotes.size());
  for (const RemoteHost* remote : remotes) names.push_back(remote->name);
  const bool must_ship = remotes.front()->needs_copy;
  const Result<Shipment> shipment = must_ship ? shipment_for(remotes.front()->architecture) : Shipment{};
  const Shipment* cargo = must_ship && shipment ? &*shipment : nullptr;
  Command command = transport == Transport::srun ? step_command(*remotes.front()->allocation, names, cargo)
                                                 : agent_command(transport, names.front(), options_, cargo);
  // Only a job's owner may add a step to it. An agent that is started as root becomes the owner by itself.
  const bool is_login = transport == Transport::ssh || transport == Transport::rsh;
  if (transport == Transport::srun ? is_root_for_user_ : is_login && remotes.front()->logs_in_as_owner)
    command = as_owner(std::move(command), owner_);
  auto child = shipment ? ChildProcess::start(command) : shipment.error();
  if (child) {
    connections_.push_back({.pipe = AgentPipe{transport, std::move(*child)},
                            .young_until = head_start(),
                            .remotes = remotes,
                            .unheard = {names.begin(), names.end()}});
  }
  if (child && fits_in_tree(*remotes.front(), transport)) connections_.back().login = tree_.add_direct(names.front());
  if (child && cargo != nullptr) connections_.back().pipe.ship(*cargo);
  for (RemoteHost* remote : remotes) {
    remote->untried.pop_front();
    if (child) {
      remote->attempts.push_back(&connections_.back());
      remote->next_attempt = head_start();
    } else {
      remote->routes[transport] = {name_of(transport), RouteOutcome::failed, child.error().message};
      leave_relay(*remote);
    }
  }
}

// srun passes on no input until every host of the step has launched, so one silent host makes all its agents deaf.
// Those that have greeted get a step of their own.
void AgentPool::leave_stuck_steps() {
  for (Connection& connection : connections_) {
    if (connection.unheard.empty() || connection.by_label.empty() || !connection.young_until.passed()) continue;
    for (RemoteHost* remote : std::vector{connection.remotes}) {
      if (remote->agent != &connection) continue;
      release(*remote, connection);
      remote->untried.push_front(Transport::srun);
    }
  }
}

void AgentPool::start_agents() {
  leave_stuck_steps();
  const auto is_logging_in = [](const Connection& connection) {
    return connection.by_label.empty() && !connection.young_until.passed();
  };
  auto logins = static_cast<std::size_t>(std::ranges::count_if(connections_, is_logging_in));
  std::map<std::tuple<const Allocation*, bool, std::string>, std::vector<RemoteHost*>> steps;
  const auto log_in = [&](RemoteHost* remote) {
    if (logins++ < kMostLoginsAtOnce) start(remote->untried.front(), {remote});
  };
  std::vector<RemoteHost*> relayable;
  for (RemoteHost& remote : remotes_) {
    if (!remote.owed || remote.has_agent() || remote.untried.empty()) continue;
    if ((!remote.attempts.empty() && !remote.next_attempt.passed()) || awaits_relay(remote)) continue;
    if (remote.untried.front() == Transport::srun) {
      if (!remote.needs_copy || next_shipping_step_.passed())
        steps[{remote.allocation, remote.needs_copy, remote.needs_copy ? remote.architecture : ""}].push_back(&remote);
    } else if (may_use_relay(remote)) {
      relayable.push_back(&remote);
    } else {
      log_in(&remote);
    }
  }
  std::ranges::for_each(hand_to_relays(relayable), log_in);
  for (const auto& [kind, remotes] : steps) start(Transport::srun, remotes);
}

void AgentPool::release(RemoteHost& remote, Connection& connection) {
  std::erase(remote.attempts, &connection);
  std::erase(connection.remotes, &remote);
  if (remote.agent == &connection) remote.agent = nullptr;
}

void AgentPool::fail(RemoteHost& remote, Connection& connection, Route route) {
  // An agent that has worked is worth starting again, as after srun has aborted our step for another host's sake.
  // So is a relay, which may have been lost for being one.
  const bool was_relay = tree_.is_relay(connection.login);
  if (remote.agent == &connection && (std::exchange(remote.agent_has_answered, false) || was_relay))
    remote.untried = routes_to(remote);
  if (was_relay) remote.relaying.has_failed_as_relay = true;
  // The host has shown its own fault, so a relay's slow login is not waited for.
  if (connection.login != LoginId::none && remote.relaying.login != LoginId::none) leave_relay(remote);
  const Transport transport = connection.pipe.transport();
  const bool lacks_program =
      route.outcome == RouteOutcome::agent_not_found || route.outcome == RouteOutcome::other_version;
  const bool needs_other_build = remote.architecture.empty() && !architecture_told_by(route).empty();
  if (needs_other_build) remote.architecture = architecture_told_by(route);
  if (lacks_program && (!connection.pipe.has_shipped() || needs_other_build)) {
    remote.needs_copy = true;
    remote.untried.push_front(transport);
    if (next_shipping_step_.passed()) next_shipping_step_ = Deadline::after(kShippingDelay);
  }
  // That a host refuses root says nothing of the job's own logins.
  const bool was_refused = transport != Transport::srun && (route.outcome == RouteOutcome::login_refused ||
                                                            route.outcome == RouteOutcome::host_key_refused);
  if (was_refused && is_root_for_user_ && !std::exchange(remote.logs_in_as_owner, true))
    remote.untried.push_front(transport);
  remote.routes[transport] = std::move(route);
  release(remote, connection);
}

void AgentPool::note_losses(Connection& connection, const AgentPipe::News& news) {
  if (!connection.pipe.has_ended() && news.lost_hosts.empty() && news.failed_agents.empty()) return;
  const Route failure = connection.pipe.failure();
  for (const std::string& host : news.lost_hosts) connection.unheard.erase(host);
  for (const auto& [host, route] : news.failed_agents) connection.unheard.erase(host);
  for (RemoteHost* remote : std::vector{connection.remotes}) {
    if (const auto own = news.failed_agents.find(remote->name); own != news.failed_agents.end()) {
      fail(*remote, connection, own->second);
    } else if (connection.pipe.has_ended() ||
               std::ranges::find(news.lost_hosts, remote->name) != news.lost_hosts.end()) {
      fail(*remote, connection, failure);
    }
  }
}

// Ends the host's other attempts. Returns false if it turns out to be another name of a known host. The connection is
// null for an agent that a relay has started.
bool AgentPool::adopt(RemoteHost& remote, const Connection* connection, const Greeting& greeting) {
  const std::string& via = name_of(connection != nullptr ? connection->pipe.transport() : login_transport());
  RemoteHost* first = by_machine_.try_emplace(greeting.machine, &remote).first->second;
  for (Connection* other : std::vector{remote.attempts}) {
    if (other != connection && other->pipe.transport() == Transport::srun) {
      remote.routes[Transport::srun] = {name_of(Transport::srun), RouteOutcome::timed_out,
                                        fmt::format("its task had not started when {} got there", via)};
    }
    if (other != connection || first != &remote) release(remote, *other);
  }
  remote.is_late = false;
  if (first == &remote) return true;
  leave_relay(remote);
  first->aliases.push_back(remote.name);
  remote = {.name = remote.name, .is_alias = true};
  by_name_[remote.name] = first;
  return false;
}

void AgentPool::greet(Connection& connection, const std::string& label, const Greeting& greeting) {
  const bool is_step = connection.pipe.transport() == Transport::srun;
  const auto named = by_name_.find(greeting.node_name);
  RemoteHost* remote = !is_step ? connection.remotes.front() : named != by_name_.end() ? named->second : nullptr;
  connection.by_label[label] = nullptr;
  connection.unheard.erase(is_step ? greeting.node_name : remote->name);
  connection.young_until = head_start();
  if (remote == nullptr || std::ranges::find(remote->attempts, &connection) == remote->attempts.end()) return;
  const std::string& via = name_of(connection.pipe.transport());
  const Build build = build_of(greeting);
  remote->architecture = build.architecture;
  if (build.version != protocol_version()) {
    fail(*remote, connection,
         {via, RouteOutcome::other_version,
          fmt::format("it has wireup-trace {}, and this is {}", shortened(build.version, 40), protocol_version())});
    return;
  }
  if (connection.login != LoginId::none && remote->relaying.was_tried) tree_.note_bypass();
  leave_relay(*remote);
  if (!adopt(*remote, &connection, greeting)) return;
  connection.by_label[label] = remote;
  remote->agent = &connection;
  remote->relaying.through.clear();
  tree_.note_greeting(connection.login);
  offer_as_relay(*remote);
  remote->routes[connection.pipe.transport()] = {via, RouteOutcome::answered, connection.pipe.shipment_note()};
}

}  // namespace wireup
