// The pool's hosts that are reached through relays.
#include "attach/agent_pool.h"

namespace wireup {
namespace {

// A sample that is asked for again must still be back by the deadline of the first time.
std::shared_ptr<const Request> rest_of(const Request& request, Seconds spent) {
  constexpr double kLeastPatience = 0.25;  // as a share of the original
  Request rest = request;
  rest.follow = std::max(0.0, request.follow - spent);
  rest.patience = std::max(request.patience - std::max(0.0, spent - request.follow), request.patience * kLeastPatience);
  return std::make_shared<const Request>(std::move(rest));
}

}  // namespace

// A relay runs as the job's owner, who must not see a command of root's.
bool AgentPool::fits_in_tree(const RemoteHost& remote, Transport transport) const {
  return transport == login_transport() && !remote.is_here && (!is_root_for_user_ || transport != Transport::rsh);
}

bool AgentPool::awaits_relay(const RemoteHost& remote) const {
  const Relaying& relaying = remote.relaying;
  if (relaying.login == LoginId::none) return false;
  return !tree_.is_slow(relaying.login) && !(relaying.overdue.passed() && remote.next_attempt.passed());
}

bool AgentPool::may_use_relay(const RemoteHost& remote) const {
  return fits_in_tree(remote, remote.untried.front()) && remote.relaying.login == LoginId::none &&
         remote.relaying.chances > 0 && !tree_.is_futile();
}

// Returns the hosts that we are to log in to ourselves. Any others that find no relay wait for one.
std::vector<AgentPool::RemoteHost*> AgentPool::hand_to_relays(const std::vector<RemoteHost*>& remotes) {
  if (remotes.empty()) return {};
  const std::size_t vacancies = tree_.direct_vacancies();
  if (remotes.size() <= vacancies) return remotes;
  const std::vector<LoginId> relays = tree_.relay_vacancies(remotes.size() - vacancies);
  std::vector<RemoteHost*> direct;
  for (std::size_t i = 0; i < remotes.size(); ++i) {
    RemoteHost& remote = *remotes[i];
    Relaying& relaying = remote.relaying;
    if (i < vacancies || i >= vacancies + relays.size()) {
      if (i < vacancies || relaying.overdue.passed()) direct.push_back(&remote);
      continue;
    }
    const bool must_ship = remote.needs_copy || relaying.needs_copy;
    const Shipment relays_own;  // The command is the same for every copy.
    Command command = agent_command(login_transport(), remote.name, options_, must_ship ? &relays_own : nullptr);
    relaying.login = tree_.add_relayed(relays[i - vacancies], remote.name,
                                       {.kind = must_ship ? ErrandKind::log_in_with_copy : ErrandKind::log_in,
                                        .command = std::move(command.arguments)});
    relaying.was_tried = true;
    remote.next_attempt = head_start();
  }
  return direct;
}

// An agent of root's has become the owner by the time it answers. Before that, it would log in as root.
void AgentPool::offer_as_relay(const RemoteHost& remote) {
  const LoginId login = remote.agent != nullptr ? remote.agent->login : remote.relaying.login;
  if (login != LoginId::none && (!is_root_for_user_ || remote.answered))
    tree_.allow_relaying(login, !remote.relaying.has_failed_as_relay);
}

void AgentPool::ask_through_relay(RemoteHost& remote) {
  remote.asked_at = unix_time();
  tree_.ask(remote.relaying.login, remote.owed);
}

void AgentPool::hear_from_relay(const Connection& connection, RelayNews news) {
  const std::string* host = tree_.host_behind(connection.login, news.login);
  if (host == nullptr) return;  // It only answers an order, or we have hung up on that login meanwhile.
  RemoteHost& remote = *by_name_.at(*host);
  if (news.loss != LoginLoss::none) {
    lose_relayed_login(remote, news.loss);
  } else if (!remote.relaying.has_greeted) {
    if (news.greeting) greet_through_relay(remote, *news.greeting);
  } else if (news.reply && news.reply->failure.empty()) {
    accept(remote, std::move(*news.reply));
  } else if (news.reply) {
    lose_relayed_login(remote, LoginLoss::lost);
  }
}

void AgentPool::greet_through_relay(RemoteHost& remote, const Greeting& greeting) {
  if (build_of(greeting).version != protocol_version()) return lose_relayed_login(remote, LoginLoss::lacks_program);
  tree_.note_greeting(remote.relaying.login);
  if (!adopt(remote, nullptr, greeting)) return;
  remote.relaying.has_greeted = true;
  remote.relaying.through = tree_.relay_host_of(remote.relaying.login);
  // A direct login may have been started beside the relay's. It has not failed, so it is still there to fall back on.
  if (remote.untried.empty() || remote.untried.front() != login_transport())
    remote.untried.push_front(login_transport());
  remote.routes.erase(login_transport());
  offer_as_relay(remote);
  if (remote.owed) ask_through_relay(remote);
}

// Whether the host or its relay is at fault, only a direct login can tell.
void AgentPool::lose_relayed_login(RemoteHost& remote, LoginLoss loss) {
  Relaying& relaying = remote.relaying;
  if (loss == LoginLoss::lacks_program && !relaying.has_greeted && !std::exchange(relaying.needs_copy, true)) {
    tree_.remove(std::exchange(relaying.login, LoginId::none), true);
    return;
  }
  if (tree_.is_relay(relaying.login)) relaying.has_failed_as_relay = true;
  prepare_another_try(remote);
  leave_relay(remote);
}

// No relay is tried again until the host has answered.
void AgentPool::leave_relay(RemoteHost& remote) {
  if (remote.relaying.login == LoginId::none) return;
  remote.relaying.has_greeted = false;
  remote.relaying.chances = 0;
  end_login(std::exchange(remote.relaying.login, LoginId::none));
}

// The hosts behind it start anew, through another relay or directly.
void AgentPool::end_login(LoginId login) {
  for (const std::string& host : tree_.remove(login)) {
    RemoteHost& remote = *by_name_.at(host);
    prepare_another_try(remote);
    Relaying& relaying = remote.relaying;
    relaying.login = LoginId::none;
    relaying.has_greeted = false;
    relaying.overdue = std::max(relaying.overdue, head_start());
    --relaying.chances;
  }
}

void AgentPool::prepare_another_try(RemoteHost& remote) {
  remote.is_late = false;  // It may only have seemed so.
  remote.agent_has_answered = false;
  if (remote.relaying.has_greeted && remote.owed && remote.owed->kind == RequestKind::sample)
    remote.owed = rest_of(*remote.owed, unix_time() - remote.asked_at);
}

// Sends the tree's orders, and gives up the relays that have fallen silent. Relays watch those behind them.
void AgentPool::tend_relays() {
  const auto orders = tree_.take_orders();
  for (Connection& connection : connections_) {
    for (auto [order, end] = orders.equal_range(connection.login); order != end; ++order)
      connection.pipe.send(order->second);
    if (!tree_.is_relay(connection.login) || connection.remotes.empty()) continue;
    connection.pipe.keep_in_touch(head_start_length());
    if (!connection.pipe.is_silent()) continue;
    fail(*connection.remotes.front(), connection,
         {name_of(login_transport()), RouteOutcome::failed, "its agent started, and then fell silent"});
  }
}

// What to say of the host's logins, unless a direct one has more to tell. No rule takes these for a fault of the host.
std::optional<Route> AgentPool::route_by_relay(const RemoteHost& remote) const {
  const Relaying& relaying = remote.relaying;
  const std::string& via = name_of(login_transport());
  if (remote.answered && !relaying.through.empty())
    return Route{via, RouteOutcome::answered, "through " + relaying.through};
  if (relaying.has_greeted)
    return Route{via, RouteOutcome::answered, "its agent started, and no report came through its relay in time"};
  if (!relaying.was_tried || remote.answered || remote.agent != nullptr) return std::nullopt;
  const auto direct =
      std::ranges::find_if(remote.attempts, [](const Connection* each) { return each->login != LoginId::none; });
  const bool had_its_chance =
      direct != remote.attempts.end() ? (*direct)->young_until.passed() : remote.routes.contains(login_transport());
  if (had_its_chance) return std::nullopt;
  return Route{via, RouteOutcome::failed, "no relay got there, and no time was left for a direct login"};
}

}  // namespace wireup
