// Who has logged in to whom, and who should take the next host. The tree grows as agents greet, so it needs no plan
// that a dead host could spoil. It only keeps the books: its orders are sent by its owner.
#pragma once

#include <memory>
#include <set>

#include "protocol/messages.h"

namespace wireup {

class RelayTree {
 public:
  // `patience` is how long a relay may be silent, and how long a login may take before it counts as slow.
  RelayTree(std::size_t fan_out, Seconds patience) : fan_out_{fan_out}, patience_{patience} {}

  // A login of our own.
  LoginId add_direct(const std::string& host);
  // Orders a relay to log in. The errand needs no path.
  LoginId add_relayed(LoginId relay, const std::string& host, Errand errand);
  void note_greeting(LoginId login);
  // Whether its agent, which has greeted, may be given hosts.
  void allow_relaying(LoginId login, bool is_allowed);
  // We have logged in to a host that a relay did not reach.
  void note_bypass() { ++bypasses_; }
  // Has its relay hang up, and returns the hosts that were behind it. A login that never greeted counts against its
  // relay, unless that is excused.
  std::vector<std::string> remove(LoginId login, bool is_excused = false);
  void ask(LoginId login, const std::shared_ptr<const Request>& request);
  // By the direct login that is to carry them.
  std::multimap<LoginId, RelayOrder> take_orders();

  // How many more direct logins the fan-out allows. Those that are of no use as relays do not count.
  std::size_t direct_vacancies() const;
  // A relay for each of that many hosts, as far as there is room now.
  std::vector<LoginId> relay_vacancies(std::size_t wanted) const;
  // Whether relays reach nothing that we do, as where compute hosts may not log in to each other.
  bool is_futile() const;
  // Logins that are slow while others still succeed are taken for a crowd at the door, not for a fault.
  bool is_slow(LoginId login) const { return is_slow(logins_.at(login)); }
  // Whether it has ever been given a host. One that hangs may have lost them all before its silence is noticed.
  bool is_relay(LoginId login) const;
  // The login's host, if the login exists and its news comes through that direct one.
  const std::string* host_behind(LoginId direct, LoginId login) const;
  const std::string& relay_host_of(LoginId login) const { return logins_.at(login).relay->host; }

 private:
  struct Login {
    std::string host;
    std::vector<LoginId> path;  // from the direct login down to this one
    Deadline young_until;
    Login* relay = nullptr;
    std::set<LoginId> behind;
    bool has_greeted = false;
    bool is_relay = false;
    std::optional<bool> may_relay;  // undecided at first
    std::size_t successes = 0;
    std::size_t failures = 0;
  };

  Login& add(const std::string& host, std::vector<LoginId> path);
  void order(const Login& login, Errand errand, const std::shared_ptr<const Request>& request = nullptr);
  bool is_slow(const Login& login) const;
  bool is_dependable(const Login& login) const;

  std::size_t fan_out_;
  Seconds patience_;
  std::map<LoginId, Login> logins_;
  std::uint32_t last_id_ = 0;
  std::size_t bypasses_ = 0;
  std::optional<Deadline> growing_until_;  // set by each success of a relay
  std::map<std::pair<LoginId, std::shared_ptr<const Request>>, std::vector<Errand>> errands_;
};

}  // namespace wireup
