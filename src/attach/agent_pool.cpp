// The pool's rounds: requests go out, and replies come in.
#include "attach/agent_pool.h"

#include "base/text.h"

namespace wireup {
namespace {

constexpr Seconds kPollInterval = 0.05;
constexpr Seconds kPatienceAtEnd = 0.5;
constexpr double kRelaysShare = 1.0 / 3;  // of the timeout; the rest is left for direct logins

}  // namespace

AgentPool::AgentPool(AttachOptions options, Account owner, std::set<std::string> trusted_hosts)
    : options_{std::move(options)}, owner_{owner}, trusted_hosts_{std::move(trusted_hosts)} {
  keeper_ = std::thread{[this] {
    std::unique_lock lock{mutex_};
    try {
      while (!closing_.wait_until(lock, next_heartbeat_.time_point(), [this] { return is_closing_; })) {
        renew_leases();
        pump(Deadline::after(0));
      }
    } catch (const std::exception&) {
      return;  // Out of memory must not end `run`. Leases now lapse between samples, and those hosts become gaps.
    }
  }};
}

AgentPool::~AgentPool() {
  dismiss();
  const Deadline deadline = Deadline::after(kPatienceAtEnd);
  for (Connection& connection : connections_) connection.pipe.await_end(deadline);
}

void AgentPool::dismiss() {
  if (!keeper_.joinable()) return;
  {
    const std::lock_guard lock{mutex_};
    is_closing_ = true;
  }
  closing_.notify_one();
  keeper_.join();
  for (Connection& connection : connections_) connection.pipe.hang_up();
}

void AgentPool::send(Connection& connection, const std::vector<RemoteHost*>& remotes) {
  std::map<const Request*, std::vector<std::string>> addressees;
  for (RemoteHost* remote : remotes) {
    if (!remote->owed) continue;
    remote->asked_at = unix_time();
    addressees[remote->owed.get()].push_back(remote->name);
  }
  for (auto& [owed, names] : addressees) {
    Request request = *owed;
    if (connection.pipe.transport() != Transport::srun) {
      request.host = names.front();
    } else if (names.size() < std::max(connection.remotes.size(), connection.by_label.size())) {
      request.addressees = std::move(names);
    }
    connection.pipe.send(request);
  }
}

void AgentPool::post(const std::vector<std::string>& names, Request request) {
  const std::lock_guard lock{mutex_};
  request.number = ++last_number_;
  // Any request may be the first that an agent of root's gets.
  request.selector.owner = owner_.user;
  request.selector.group = owner_.group;
  const auto shared = std::make_shared<const Request>(std::move(request));
  std::map<Connection*, std::vector<RemoteHost*>> by_carrier;
  const Deadline overdue = Deadline::after(options_.timeout * kRelaysShare);
  for (const std::string& name : names) {
    RemoteHost& remote = *by_name_.at(name);
    if (!remote.owed) remote.relaying.overdue = overdue;
    remote.owed = shared;
    remote.answered = false;
    if (remote.relaying.has_greeted) ask_through_relay(remote);
    if (remote.agent != nullptr && remote.agent->unheard.empty()) by_carrier[remote.agent].push_back(&remote);
  }
  for (const auto& [connection, remotes] : by_carrier) send(*connection, remotes);
}

void AgentPool::receive(Connection& connection, AgentPipe::Delivery delivery) {
  const auto known = connection.by_label.find(delivery.label);
  RemoteHost* remote = known != connection.by_label.end() ? known->second : nullptr;
  auto* reply = delivery.message ? std::get_if<Reply>(&*delivery.message) : nullptr;
  if (const auto* greeting = delivery.message ? std::get_if<Greeting>(&*delivery.message) : nullptr) {
    if (known == connection.by_label.end() && !connection.remotes.empty()) greet(connection, delivery.label, *greeting);
    return;
  }
  if (remote == nullptr || remote->agent != &connection) return;
  if (!delivery.message || (reply != nullptr && !reply->failure.empty())) {
    const std::string why = reply != nullptr ? reply->failure : delivery.message.error().message;
    fail(*remote, connection,
         {name_of(connection.pipe.transport()), RouteOutcome::failed, "its agent failed: " + shortened(why, 300)});
    return;
  }
  if (reply != nullptr) accept(*remote, std::move(*reply));
  if (auto* news = std::get_if<RelayNews>(&*delivery.message)) hear_from_relay(connection, std::move(*news));
}

void AgentPool::accept(RemoteHost& remote, Reply reply) {
  remote.is_late = false;
  if (!remote.owed || reply.number != remote.owed->number) return;
  remote.owed.reset();
  remote.answered = remote.agent_has_answered = true;
  remote.relaying.chances = kRelayChances;
  offer_as_relay(remote);
  uncollected_.push_back({remote.name, std::move(reply), remote.asked_at, unix_time()});
}

void AgentPool::renew_leases() {
  if (!next_heartbeat_.passed()) return;
  next_heartbeat_ = Deadline::after(kHeartbeatInterval);
  for (Connection& connection : connections_) {
    if (!connection.pipe.has_unsent()) connection.pipe.send(Request{});
  }
}

void AgentPool::pump(Deadline until) {
  tend_relays();
  std::vector<pollfd> interests;
  for (Connection& connection : connections_) {
    for (const pollfd interest : connection.pipe.interests()) interests.push_back(interest);
  }
  ::poll(interests.data(), interests.size(), until.poll_timeout());
  auto interest = interests.begin();
  for (Connection& connection : connections_) {
    const auto own = std::exchange(interest, interest + 3);
    if (std::none_of(own, interest, [](const pollfd& each) { return each.revents != 0; })) continue;
    AgentPipe::News news = connection.pipe.exchange();
    const bool was_launched = connection.unheard.empty();
    for (AgentPipe::Delivery& delivery : news.deliveries) receive(connection, std::move(delivery));
    note_losses(connection, news);
    // Agents are asked once they have all greeted: the time from question to answer bounds their clocks' offsets.
    if (!was_launched && connection.unheard.empty()) send(connection, connection.remotes);
  }
  // A step that has lost every host to ssh is left to end with the others, in good order.
  connections_.remove_if([this](Connection& connection) {
    const bool is_over =
        connection.pipe.has_ended() || (connection.remotes.empty() && connection.pipe.transport() != Transport::srun);
    if (is_over) end_login(connection.login);
    return is_over;
  });
}

void AgentPool::collect(Deadline deadline, const std::function<void(Answer)>& take) {
  const std::lock_guard lock{mutex_};
  while (true) {
    for (Answer& answer : std::exchange(uncollected_, {})) take(std::move(answer));
    if (std::ranges::none_of(remotes_, &RemoteHost::is_awaited) || deadline.passed() || interrupted_) return;
    start_agents();
    renew_leases();
    const auto answered = std::ranges::count_if(remotes_, &RemoteHost::answered);
    if (options_.on_progress) options_.on_progress(answered, remotes_.size());
    pump(deadline.or_within(kPollInterval));
  }
}

bool AgentPool::is_waiting() {
  const std::lock_guard lock{mutex_};
  return (!uncollected_.empty() || std::ranges::any_of(remotes_, &RemoteHost::is_awaited)) && !interrupted_;
}

void AgentPool::stop_waiting() {
  const std::lock_guard lock{mutex_};
  for (const Answer& too_late : std::exchange(uncollected_, {})) by_name_.at(too_late.host)->answered = false;
  for (RemoteHost& remote : remotes_) {
    if (std::exchange(remote.owed, nullptr)) remote.is_late = true;
  }
}

}  // namespace wireup
