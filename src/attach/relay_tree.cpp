#include "attach/relay_tree.h"

namespace wireup {
namespace {

// It spreads the hosts over the relays, whose logins take processor time and memory beside the job.
constexpr std::size_t kMostLoginsOfRelayAtOnce = 32;

}  // namespace

RelayTree::Login& RelayTree::add(const std::string& host, std::vector<LoginId> path) {
  const LoginId id = path.emplace_back(LoginId{++last_id_});
  return logins_.emplace(id, Login{.host = host, .path = std::move(path), .young_until = Deadline::after(patience_)})
      .first->second;
}

void RelayTree::order(const Login& login, Errand errand, const std::shared_ptr<const Request>& request) {
  errand.path.assign(login.path.begin() + 1, login.path.end());
  errands_[{login.path.front(), request}].push_back(std::move(errand));
}

LoginId RelayTree::add_direct(const std::string& host) { return add(host, {}).path.back(); }

LoginId RelayTree::add_relayed(LoginId relay, const std::string& host, Errand errand) {
  Login& above = logins_.at(relay);
  Login& login = add(host, above.path);
  login.relay = &above;
  above.is_relay = true;
  above.behind.insert(login.path.back());
  order(login, std::move(errand));
  return login.path.back();
}

void RelayTree::note_greeting(LoginId login) {
  if (login == LoginId::none) return;
  Login& greeted = logins_.at(login);
  greeted.has_greeted = true;
  if (greeted.relay == nullptr) return;
  ++greeted.relay->successes;
  growing_until_ = Deadline::after(patience_);
}

void RelayTree::allow_relaying(LoginId login, bool is_allowed) { logins_.at(login).may_relay = is_allowed; }

std::vector<std::string> RelayTree::remove(LoginId login, bool is_excused) {
  const auto removed = logins_.extract(login);
  if (!removed) return {};
  const Login& top = removed.mapped();
  if (top.relay != nullptr) {
    top.relay->behind.erase(login);
    if (!top.has_greeted && !is_excused) ++top.relay->failures;
    order(top, {.kind = ErrandKind::hang_up});
  }
  // The logins behind it end with it, so they need no order.
  std::vector<std::string> hosts;
  for (std::vector<LoginId> left{top.behind.begin(), top.behind.end()}; !left.empty();) {
    const auto behind = logins_.extract(left.back());
    left.pop_back();
    left.insert(left.end(), behind.mapped().behind.begin(), behind.mapped().behind.end());
    hosts.push_back(std::move(behind.mapped().host));
  }
  return hosts;
}

void RelayTree::ask(LoginId login, const std::shared_ptr<const Request>& request) {
  const Login& asked = logins_.at(login);
  order(asked, {.kind = ErrandKind::ask, .host = asked.host}, request);
}

std::multimap<LoginId, RelayOrder> RelayTree::take_orders() {
  std::vector<std::pair<LoginId, RelayOrder>> orders;
  for (auto& [key, errands] : std::exchange(errands_, {})) {
    const auto& [direct, request] = key;
    orders.emplace_back(direct,
                        RelayOrder{patience_, std::move(errands), request ? std::optional{*request} : std::nullopt});
  }
  // An agent answers only the request that it hears last.
  std::ranges::stable_sort(orders, {},
                           [](const auto& each) { return each.second.request ? each.second.request->number : 0; });
  return {std::make_move_iterator(orders.begin()), std::make_move_iterator(orders.end())};
}

bool RelayTree::is_slow(const Login& login) const {
  return !login.has_greeted && login.young_until.passed() && (!growing_until_ || growing_until_->passed());
}

bool RelayTree::is_dependable(const Login& login) const {
  const auto slow = std::ranges::count_if(login.behind, [this](LoginId each) { return is_slow(each); });
  return login.may_relay != false && !is_slow(login) && login.failures + slow <= login.successes;
}

std::size_t RelayTree::direct_vacancies() const {
  const auto holds_place = [this](const auto& each) {
    return each.second.relay == nullptr && is_dependable(each.second);
  };
  return fan_out_ - std::min<std::size_t>(fan_out_, std::ranges::count_if(logins_, holds_place));
}

// A level is filled before the next is begun, since each relay on the way to a host is one more that can fail.
std::vector<LoginId> RelayTree::relay_vacancies(std::size_t wanted) const {
  std::optional<std::size_t> depth;
  std::vector<std::pair<std::size_t, LoginId>> places;  // with the hosts that the relay would then have
  for (const auto& [id, login] : logins_) {
    const bool has_room = login.may_relay == true && login.behind.size() < fan_out_;
    if (!has_room || (depth && login.path.size() > *depth) || !is_dependable(login)) continue;
    if (std::exchange(depth, login.path.size()) != login.path.size()) places.clear();
    std::size_t under_way =
        std::ranges::count_if(login.behind, [this](LoginId each) { return !logins_.at(each).has_greeted; });
    for (auto load = login.behind.size(); load < fan_out_ && under_way < kMostLoginsOfRelayAtOnce; ++under_way)
      places.emplace_back(++load, id);
  }
  std::ranges::sort(places);
  std::vector<LoginId> relays(std::min(wanted, places.size()));
  for (std::size_t i = 0; i < relays.size(); ++i) relays[i] = places[i].second;
  return relays;
}

// One relay's first hosts are not enough, since that relay alone may be at fault.
bool RelayTree::is_futile() const {
  return !growing_until_ && bypasses_ >= 2 * std::min(fan_out_, kMostLoginsOfRelayAtOnce);
}

bool RelayTree::is_relay(LoginId login) const {
  const auto found = logins_.find(login);
  return found != logins_.end() && found->second.is_relay;
}

const std::string* RelayTree::host_behind(LoginId direct, LoginId login) const {
  const auto found = logins_.find(login);
  const bool is_behind = found != logins_.end() && login != direct && found->second.path.front() == direct;
  return is_behind ? &found->second.host : nullptr;
}

}  // namespace wireup
