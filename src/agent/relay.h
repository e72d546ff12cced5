// An agent's work as a relay: it logs in to further hosts, and carries their requests and replies. It has a thread of
// its own, so that a sample that hangs here holds up no other host. If that thread hangs or fails, it falls silent, and
// its hosts are reached another way. However the agent ends, the kernel kills its logins.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <span>

#include "attach/transports/agent_pipe.h"

namespace wireup {

// It must last as long as the process.
class Relay {
 public:
  explicit Relay(std::function<void(const AgentMessage&)> send_up) : send_up_{std::move(send_up)} {}

  // Never waits. The first order starts the thread.
  void take(RelayOrder order);

 private:
  struct Login {
    AgentPipe pipe;
    bool has_greeted = false;
  };

  [[noreturn]] void serve();
  void tend_logins(std::span<const pollfd> interests);
  void obey_orders();
  void obey(RelayOrder order);
  void run_errand(Errand errand, const std::optional<Request>& request);
  bool has_room_for_login() const;
  bool log_in(Errand errand);
  LoginLoss pass_up(LoginId id, Login& login);

  std::function<void(const AgentMessage&)> send_up_;
  FileDescriptor doorbell_;
  std::mutex mutex_;  // guards the orders
  std::vector<RelayOrder> orders_;

  Seconds patience_ = 0;
  std::deque<Errand> logins_to_start_;
  std::map<LoginId, Login> logins_;
};

}  // namespace wireup
