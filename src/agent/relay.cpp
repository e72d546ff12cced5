#include "agent/relay.h"

#include <sys/eventfd.h>

#include <thread>

#include "base/files.h"
#include "probes/cgroups.h"

namespace wireup {
namespace {

constexpr std::uint64_t kLoginMemory = std::uint64_t{4} << 20;  // generous, for an ssh
constexpr double kLooksInPatience = 6;

}  // namespace

void Relay::take(RelayOrder order) {
  const std::lock_guard lock{mutex_};
  orders_.push_back(std::move(order));
  if (!doorbell_) {
    doorbell_.reset(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (!doorbell_) return;
    const auto work = [this] {
      try {
        serve();
      } catch (const std::exception&) {
        logins_.clear();
      }
    };
    try {
      std::thread{work}.detach();
    } catch (const std::system_error&) {
      return;  // The job may have taken all threads. The agent's own work goes on.
    }
  }
  ::eventfd_write(doorbell_.get(), 1);
}

void Relay::serve() {
  raise_descriptor_limit();
  while (true) {
    std::vector<pollfd> interests{{doorbell_.get(), POLLIN, 0}};
    for (auto& [id, login] : logins_) std::ranges::copy(login.pipe.interests(), std::back_inserter(interests));
    const int tick = logins_.empty() ? -1 : Deadline::after(patience_ / kLooksInPatience).poll_timeout();
    ::poll(interests.data(), interests.size(), logins_to_start_.empty() ? tick : 0);
    tend_logins(std::span{interests}.subspan(1));
    obey_orders();
    // One at a time: on a busy host, starting them all would take long enough to pass for silence.
    if (logins_to_start_.empty()) continue;
    const LoginId id = logins_to_start_.front().path.front();
    if (!log_in(std::move(logins_to_start_.front()))) send_up_(RelayNews{.login = id, .loss = LoginLoss::lost});
    logins_to_start_.pop_front();
  }
}

void Relay::tend_logins(std::span<const pollfd> interests) {
  auto interest = interests.begin();
  for (auto each = logins_.begin(); each != logins_.end();) {
    auto& [id, login] = *each;
    const auto own = std::exchange(interest, interest + 3);
    const bool is_ready = std::any_of(own, interest, [](const pollfd& one) { return one.revents != 0; });
    LoginLoss loss = is_ready ? pass_up(id, login) : LoginLoss::none;
    if (loss == LoginLoss::none && login.pipe.is_silent()) loss = LoginLoss::lost;
    if (loss != LoginLoss::none) send_up_(RelayNews{.login = id, .loss = loss});
    if (login.has_greeted) login.pipe.keep_in_touch(patience_);  // It also renews the agent's lease.
    each = loss != LoginLoss::none ? logins_.erase(each) : std::next(each);
  }
}

void Relay::obey_orders() {
  eventfd_t rings = 0;
  if (::eventfd_read(doorbell_.get(), &rings) != 0) return;
  std::unique_lock lock{mutex_};
  std::vector<RelayOrder> orders = std::exchange(orders_, {});
  lock.unlock();
  send_up_(RelayNews{});
  for (RelayOrder& order : orders) obey(std::move(order));
}

void Relay::obey(RelayOrder order) {
  patience_ = order.patience;
  std::map<LoginId, std::vector<Errand>> onward;
  for (Errand& errand : order.errands) {
    if (errand.path.size() == 1) {
      run_errand(std::move(errand), order.request);
      continue;
    }
    const LoginId next = errand.path.front();
    errand.path.erase(errand.path.begin());
    onward[next].push_back(std::move(errand));
  }
  // If a login has gone, that news is on its way, and says all about the hosts behind it.
  for (auto& [id, errands] : onward) {
    if (const auto next = logins_.find(id); next != logins_.end())
      next->second.pipe.send(RelayOrder{patience_, std::move(errands), order.request});
  }
}

void Relay::run_errand(Errand errand, const std::optional<Request>& request) {
  const LoginId id = errand.path.front();
  if (errand.kind == ErrandKind::hang_up) {
    logins_.erase(id);
    std::erase_if(logins_to_start_, [id](const Errand& waiting) { return waiting.path.front() == id; });
  } else if (errand.kind != ErrandKind::ask) {
    logins_to_start_.push_back(std::move(errand));
  } else if (const auto login = logins_.find(id); login != logins_.end() && request) {
    Request addressed = *request;
    addressed.host = std::move(errand.host);
    login->second.pipe.send(addressed);
  }
}

// Our logins may be charged to the job, as we are. Those under way have not taken their memory yet.
bool Relay::has_room_for_login() const {
  const auto room = read_memory_headroom(read_file("/proc/self/cgroup").value_or(""), kCgroupMountPoint);
  const auto under_way = std::ranges::count_if(logins_, [](const auto& each) { return !each.second.has_greeted; });
  return !room || *room >= kAgentMemory + ((under_way + 1) * kLoginMemory);
}

bool Relay::log_in(Errand errand) {
  if (!has_room_for_login()) return false;
  const bool must_ship = errand.kind == ErrandKind::log_in_with_copy;
  const Result<Shipment> shipment = must_ship ? shipment_for(std::string{kOwnArchitecture}) : Shipment{};
  auto child = shipment ? ChildProcess::start({std::move(errand.command)}) : shipment.error();
  if (!child) return false;
  AgentPipe pipe{Transport::ssh, std::move(*child)};  // A command of --rsh is read in the same way.
  pipe.stay_tied();
  if (must_ship) pipe.ship(*shipment);
  logins_.emplace(errand.path.front(), Login{std::move(pipe)});
  return true;
}

LoginLoss Relay::pass_up(LoginId id, Login& login) {
  for (AgentPipe::Delivery& delivery : login.pipe.exchange().deliveries) {
    if (!delivery.message) return LoginLoss::lost;
    if (auto* greeting = std::get_if<Greeting>(&*delivery.message)) {
      login.has_greeted = true;
      send_up_(RelayNews{.login = id, .greeting = std::move(*greeting)});
    } else if (auto* reply = std::get_if<Reply>(&*delivery.message)) {
      send_up_(RelayNews{.login = id, .reply = std::move(*reply)});
    } else if (const auto* news = std::get_if<RelayNews>(&*delivery.message);
               news != nullptr && news->login != LoginId::none) {
      send_up_(*delivery.message);
    }
  }
  if (!login.pipe.has_ended()) return LoginLoss::none;
  const bool lacks_program = !login.has_greeted && login.pipe.failure().outcome == RouteOutcome::agent_not_found;
  return lacks_program ? LoginLoss::lacks_program : LoginLoss::lost;
}

}  // namespace wireup
