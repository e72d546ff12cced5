// The agents of one job. Each host gets one, by the first of its routes that works; a route that is slow is not given
// up, but the next is tried beside it. A thread of its own renews the agents' leases between rounds.
//
// Beyond the fan-out, a login is first left to a relay. Only its success counts: a host that a relay does not reach, or
// loses, is tried again, in the end directly, and only a direct login says what is wrong with a host.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <list>
#include <set>
#include <thread>
#include <unordered_map>

#include "attach/relay_tree.h"
#include "attach/transports/agent_pipe.h"

namespace wireup {

class AgentPool {
 public:
  struct Answer {
    std::string host;
    Reply reply;
    Seconds asked_at = 0;
    Seconds answered_at = 0;
  };

  // Root logs in as the job's owner to every host that is neither trusted nor an allocation's.
  AgentPool(AttachOptions options, Account owner, std::set<std::string> trusted_hosts);
  AgentPool(const AgentPool&) = delete;
  ~AgentPool();
  // Tells the agents to end, which the destructor waits for. Nothing can be asked after it.
  void dismiss();

  // Whether the host is new. Add its allocation first, if it has one.
  bool add_host(const std::string& name);
  void add_allocation(const Allocation& allocation);
  // One name for each machine.
  std::vector<std::string> host_names();
  // Those that have greeted, and have not been lost since.
  std::size_t count_agents();

  // Sends the request to these hosts, starting their agents if need be.
  void post(const std::vector<std::string>& names, Request request);
  // Hands over each reply as it comes, until none is awaited or the deadline has passed.
  void collect(Deadline deadline, const std::function<void(Answer)>& take);
  bool is_waiting();
  // Hosts that still owe a reply are not awaited again until they show a sign of life.
  void stop_waiting();
  void interrupt() { interrupted_ = true; }
  bool is_interrupted() const { return interrupted_; }

  // Each host's name, aliases and routes, and whether it answered its last request.
  std::vector<Host> describe();

 private:
  static constexpr std::size_t kMostLoginsAtOnce = 64;
  static constexpr int kRelayChances = 2;

  struct RemoteHost;

  struct Connection {
    AgentPipe pipe;
    Deadline young_until;
    std::vector<RemoteHost*> remotes;             // that it is trying to reach, or serves
    std::map<std::string, RemoteHost*> by_label;  // whose agents have greeted
    std::set<std::string> unheard;                // hosts whose agents have neither greeted nor ended
    LoginId login = LoginId::none;                // in the relay tree, if its agent could serve as a relay
  };

  // A host's dealings with relays.
  struct Relaying {
    LoginId login = LoginId::none;  // that a relay holds to it
    bool has_greeted = false;       // on that login
    std::string through;            // the relay's host, if the latest agent came that way
    int chances = kRelayChances;    // With none left, it is logged in to directly.
    bool was_tried = false;
    bool needs_copy = false;  // by a relay's word, which a direct login does not take
    bool has_failed_as_relay = false;
    Deadline overdue = Deadline::after(0);  // From then on it waits for no relay.
  };

  struct RemoteHost {
    std::string name;
    std::vector<std::string> aliases;
    bool is_alias = false;  // of a host that greeted earlier
    const Allocation* allocation = nullptr;
    std::deque<Transport> untried;
    std::vector<Connection*> attempts;
    Connection* agent = nullptr;
    Deadline next_attempt = Deadline::after(0);
    std::map<Transport, Route> routes;
    std::shared_ptr<const Request> owed;  // what it has yet to answer
    Seconds asked_at = 0;
    bool answered = false;
    bool agent_has_answered = false;
    bool is_late = false;
    bool needs_copy = false;   // of the program
    std::string architecture;  // once it has told
    bool logs_in_as_owner = false;
    bool is_here = false;
    Relaying relaying;

    bool has_agent() const { return agent != nullptr || relaying.has_greeted; }
    bool is_awaited() const { return owed && !is_late && (!attempts.empty() || !untried.empty()); }
  };

  // agent_pool.cpp
  static void send(Connection& connection, const std::vector<RemoteHost*>& remotes);
  void pump(Deadline until);
  void receive(Connection& connection, AgentPipe::Delivery delivery);
  void accept(RemoteHost& remote, Reply reply);
  void renew_leases();

  // agent_pool_hosts.cpp
  std::deque<Transport> routes_to(const RemoteHost& remote) const;

  // agent_pool_starts.cpp
  Seconds head_start_length() const;
  Deadline head_start() const { return Deadline::after(head_start_length()); }
  void leave_stuck_steps();
  void start_agents();
  void start(Transport transport, const std::vector<RemoteHost*>& remotes);
  void greet(Connection& connection, const std::string& label, const Greeting& greeting);
  bool adopt(RemoteHost& remote, const Connection* connection, const Greeting& greeting);
  void fail(RemoteHost& remote, Connection& connection, Route route);
  void note_losses(Connection& connection, const AgentPipe::News& news);
  static void release(RemoteHost& remote, Connection& connection);

  // agent_pool_relays.cpp
  Transport login_transport() const { return options_.rsh.empty() ? Transport::ssh : Transport::rsh; }
  bool fits_in_tree(const RemoteHost& remote, Transport transport) const;
  bool awaits_relay(const RemoteHost& remote) const;
  bool may_use_relay(const RemoteHost& remote) const;
  std::vector<RemoteHost*> hand_to_relays(const std::vector<RemoteHost*>& remotes);
  void offer_as_relay(const RemoteHost& remote);
  void ask_through_relay(RemoteHost& remote);
  void hear_from_relay(const Connection& connection, RelayNews news);
  void greet_through_relay(RemoteHost& remote, const Greeting& greeting);
  void lose_relayed_login(RemoteHost& remote, LoginLoss loss);
  void leave_relay(RemoteHost& remote);
  void end_login(LoginId login);
  void prepare_another_try(RemoteHost& remote);
  void tend_relays();
  std::optional<Route> route_by_relay(const RemoteHost& remote) const;

  AttachOptions options_;
  Account owner_;
  bool is_root_for_user_ = own_account().user == 0 && owner_.user != 0;
  std::set<std::string> trusted_hosts_;
  std::deque<Allocation> allocations_;
  std::unordered_map<std::string, const Allocation*> allocation_of_;
  std::deque<RemoteHost> remotes_;
  std::unordered_map<std::string, RemoteHost*> by_name_;
  std::unordered_map<std::string, RemoteHost*> by_machine_;
  std::list<Connection> connections_;
  RelayTree tree_{options_.fan_out, head_start_length()};
  std::vector<Answer> uncollected_;  // Replies also arrive while the leases are renewed.
  std::uint32_t last_number_ = 0;
  Deadline next_shipping_step_ = Deadline::after(0);
  Deadline next_heartbeat_ = Deadline::after(kHeartbeatInterval);

  std::atomic<bool> interrupted_ = false;
  std::mutex mutex_;  // guards all the rest
  std::condition_variable closing_;
  bool is_closing_ = false;
  std::thread keeper_;
};

}  // namespace wireup
