// PyTorch processes that do not find their store. A seeker is a process that looks for the store, and the keeper is the
// process that hosts it. Packets dropped on the way to the store are handled in network.cpp.
#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/launch.h"
#include "diagnosis/facts/network.h"
#include "diagnosis/facts/pytorch.h"
#include "diagnosis/meetings.h"
#include "diagnosis/rules/rules.h"
#include "model/addresses.h"
#include "runtimes/command_lines.h"
#include "runtimes/torchrun.h"

namespace wireup::rules {
namespace {

// Where one process looks for the store.
struct StoreSearch {
  const Process* seeker = nullptr;
  Endpoint told;
  const Socket* connection = nullptr;
  std::string address;             // "" if the name was not looked up, or does not resolve
  bool is_unresolved = false;      // The name was looked up, and does not resolve.
  const HostView* host = nullptr;  // the host that the address belongs to

  bool is_connected() const { return connection != nullptr && connection->state == SocketState::established; }
};

StoreSearch search_of(const Analysis& job, const Process& seeker) {
  StoreSearch search{.seeker = &seeker, .told = *rendezvous_of(job, seeker).store};
  const HostView* own = job.host(seeker.host);
  if (is_numeric_address(search.told.host)) search.address = search.told.host;
  if (own->facts != nullptr && own->facts->network) {
    const auto& lookups = own->facts->network->lookups;
    const auto lookup = std::ranges::find(lookups, search.told.host, &NameLookup::name);
    search.is_unresolved = lookup != lookups.end() && lookup->result == LookupResult::not_found;
    if (lookup != lookups.end() && !lookup->addresses.empty()) search.address = lookup->addresses.front();
  }
  for (const Socket& socket : seeker.sockets) {
    const bool is_open = socket.state == SocketState::established || socket.state == SocketState::syn_sent;
    if (!is_open || socket.peer.port != search.told.port || search.is_connected()) continue;
    search.connection = &socket;
    search.address = socket.peer.host;
  }
  const auto owners = job.owners_of(search.address);
  if (names_own_host(search.told.host) || is_loopback(search.address) || std::ranges::count(owners, own) > 0) {
    search.host = own;
  } else if (owners.size() == 1) {
    search.host = owners.front();
  } else if (search.address.empty() && !search.is_unresolved) {
    search.host = job.host(search.told.host);
  }
  return search;
}

const Socket* listener_at(const Process& process, std::uint16_t port) {
  const auto found = std::ranges::find_if(process.sockets, [&](const Socket& socket) {
    return socket.state == SocketState::listen && socket.local.port == port;
  });
  return found != process.sockets.end() && !has_ended(process) ? &*found : nullptr;
}

const Process* keeper_on(const HostView& host, std::uint16_t port) {
  const auto found = std::ranges::find_if(host.processes, [&](const Process* process) {
    return process->relation != Relation::outsider && listener_at(*process, port) != nullptr;
  });
  return found != host.processes.end() ? *found : nullptr;
}

class StoreRules {
 public:
  StoreRules(const Analysis& job, const Meeting& meeting) : job_{job}, meeting_{meeting} {
    for (const Process* waiter : meeting.waiters) {
      if (rendezvous_of(job, *waiter).store) searches_.push_back(search_of(job, *waiter));
    }
    find_keeper();
  }

  // Tries each kind of fault in turn.
  // The claim covers all seekers that have the first fault found and the same endpoint.
  std::optional<Claim> judge() const {
    using Fault =
        std::pair<bool (StoreRules::*)(const StoreSearch&) const, Claim (StoreRules::*)(const Searches&) const>;
    for (const auto& [has_it, explain] : {Fault{&StoreRules::meets_stranger, &StoreRules::port_taken},
                                          Fault{&StoreRules::misreads_name, &StoreRules::name_misleads},
                                          Fault{&StoreRules::looks_elsewhere, &StoreRules::store_elsewhere},
                                          Fault{&StoreRules::looks_in_vain, &StoreRules::store_nowhere},
                                          Fault{&StoreRules::is_turned_away, &StoreRules::not_reached}}) {
      Searches those;
      std::ranges::copy_if(searches_, std::back_inserter(those), std::bind_front(has_it, this));
      if (those.empty()) continue;
      std::erase_if(those, [told = those.front().told](const StoreSearch& search) { return search.told != told; });
      return (this->*explain)(those);
    }
    return std::nullopt;
  }

 private:
  using Searches = std::vector<StoreSearch>;

  // Finds the process that hosts the store. If there are several stores, prefer one that another host connects to, and
  // otherwise take the first member's.
  void find_keeper() {
    for (const StoreSearch& search : searches_) {
      const bool is_remote = search.host != nullptr && search.host != job_.host(search.seeker->host);
      if (is_remote && keep(*search.host, search.told.port)) return;
    }
    for (const Process* member : meeting_.members) {
      const auto& store = rendezvous_of(job_, *member).store;
      if (store && keep(*job_.host(member->host), store->port)) return;
    }
  }
  bool keep(const HostView& host, std::uint16_t port) {
    keeper_ = keeper_on(host, port);
    port_ = port;
    return keeper_ != nullptr;
  }

  bool is_static() const { return rendezvous_of(job_, *meeting_.waiters.front()).number.has_value(); }
  // With the c10d back end, whichever torchrun runs on the endpoint's host opens the store, even one of another job.
  bool is_c10d() const { return meeting_.is_of_agents() && !is_static(); }
  bool is_opening(const StoreSearch& search) const {
    return job_.reading_of(*search.seeker).phase == Phase::rendezvous ||
           job_.capture().stack_of(*search.seeker).empty();
  }
  bool is_at_keeper(const StoreSearch& search) const {
    return keeper_ != nullptr && search.host == job_.host(keeper_->host) && search.told.port == port_;
  }
  static Processes seekers(const Searches& those) {
    Processes all;
    std::ranges::transform(those, std::back_inserter(all), &StoreSearch::seeker);
    return all;
  }
  Fact who(const Searches& those) const { return name_members(job_, seekers(those)); }
  static Fact dialled(const Searches& those) {
    return fact::store_at(those.front().told.host, those.front().told.port);
  }
  Fact port_setting() const { return fact::port_setting(meeting_.is_of_agents(), is_static()); }
  Fact address_setting() const { return fact::address_setting(meeting_.is_of_agents(), is_static()); }

  Claim claim_on(const Searches& those, Cause cause, Fact summary) const {
    Claim claim =
        claim_about_meeting(job_, {.waiters = seekers(those), .world = meeting_.world}, cause, std::move(summary));
    claim.hosts = hosts_of(seekers(those));
    claim.lasts = false;
    if (keeper_ != nullptr) claim.evidence.emplace_back(fact::keeps_store(name_process(job_, *keeper_), port_));
    return claim;
  }

  bool meets_stranger(const StoreSearch& search) const {
    return search.is_connected() && search.host != nullptr && search.host->answered() &&
           keeper_on(*search.host, search.told.port) == nullptr && (keeper_ == nullptr || is_at_keeper(search)) &&
           (!is_c10d() || search.connection->bytes_received == 0) && job_.saw_every_host();
  }
  Claim port_taken(const Searches& those) const {
    const StoreSearch& first = those.front();
    Claim claim = claim_on(those, Cause::port_in_use, fact::store_port_taken(first.host->name, first.told.port));
    claim.hosts = {std::string{first.host->name}};
    claim.evidence.emplace_back(fact::connected_to_stranger(who(those), dialled(those)));
    claim.help.push_back(fact::free_store_port(first.host->name, first.told.port, port_setting()));
    return claim;
  }

  // Whether the seeker was given the right name, but its host cannot resolve that name or resolves it to loopback.
  bool misreads_name(const StoreSearch& search) const {
    if (keeper_ == nullptr || search.told.port != port_ || is_at_keeper(search)) return false;
    const HostView* named = job_.host(search.told.host);
    const bool is_right = named == job_.host(keeper_->host) || same_host_name(keeper_->host, search.told.host);
    return is_right && !names_own_host(search.told.host) && (search.is_unresolved || is_loopback(search.address));
  }
  Claim name_misleads(const Searches& those) const {
    const StoreSearch& first = those.front();
    const std::vector<std::string> hosts = hosts_of(seekers(those));
    Claim claim = first.is_unresolved
                      ? claim_on(those, Cause::name_resolution, fact::store_name_unknown(hosts, first.told.host))
                      : claim_on(those, Cause::loopback_address,
                                 fact::store_name_is_loopback(hosts, first.told.host, first.address));
    claim.help.push_back(first.is_unresolved ? fact::add_to_hosts_file(first.told.host, hosts)
                                             : fact::map_name(first.told.host, hosts.front()));
    return claim;
  }

  // Whether the seeker looks for the store in the wrong place. A working connection to an unknown address does not
  // count, since it may reach the store through a NAT.
  bool looks_elsewhere(const StoreSearch& search) const {
    if (keeper_ == nullptr || is_at_keeper(search)) return false;
    if (search.is_connected()) return search.host != nullptr;
    const bool is_known = search.host != nullptr || search.is_unresolved || search.told.port != port_ ||
                          (!search.address.empty() && job_.is_outside_job(search.address));
    // The address is also wrong if even the keeper cannot connect to its own store by it.
    const auto keepers = std::ranges::find(searches_, keeper_, &StoreSearch::seeker);
    return is_opening(search) &&
           (is_known || (keepers != searches_.end() && !keepers->is_connected() && is_opening(*keepers)));
  }
  Claim store_elsewhere(const Searches& those) const {
    const StoreSearch& first = those.front();
    Claim claim = claim_on(those, Cause::wrong_master_address,
                           fact::store_is_elsewhere(who(those), dialled(those), fact::store_at(keeper_->host, port_)));
    add_what_name_means(first, claim);
    if (first.host == nullptr && first.address.empty() && !first.is_unresolved) claim.confidence = Confidence::medium;
    claim.help.push_back(fact::give_store(address_setting(), keeper_->host,
                                          first.told.port != port_ ? std::optional<fact::Count>{port_} : std::nullopt));
    return claim;
  }
  void add_what_name_means(const StoreSearch& search, Claim& claim) const {
    if (search.is_unresolved) {
      claim.evidence.emplace_back(fact::lookup_fails(search.seeker->host, search.told.host, false));
    } else if (names_own_host(search.told.host)) {
      claim.evidence.emplace_back(fact::name_means_own_host(search.told.host));
    } else if (search.host != nullptr ? search.host->processes.empty() : job_.is_outside_job(search.address)) {
      claim.evidence.emplace_back(fact::not_a_host_of_job(search.told.host));
    }
  }

  // Whether the seeker's address is wrong although no store exists. It is, if all agents have come or the address is
  // outside the job. Otherwise the keeper may only be late or gone, which other rules report.
  bool looks_in_vain(const StoreSearch& search) const {
    if (keeper_ != nullptr || !is_c10d() || search.is_connected() || !is_opening(search)) return false;
    const bool all_have_come = rendezvous_of(job_, *search.seeker).size <= std::ssize(meeting_.waiters);
    const bool is_outside = search.is_unresolved || (!search.address.empty() && job_.is_outside_job(search.address));
    return job_.saw_every_host() && (all_have_come || is_outside);
  }
  Claim store_nowhere(const Searches& those) const {
    const StoreSearch& first = those.front();
    Claim claim = claim_on(those, Cause::wrong_master_address, fact::store_is_nowhere(who(those), dialled(those)));
    if (first.host != nullptr && std::ranges::count(claim.hosts, first.host->name) > 0) {
      claim.evidence.emplace_back(fact::name_is_not_own(first.host->name, first.told.host));
    } else {
      add_what_name_means(first, claim);
    }
    claim.help.push_back(fact::give_store(address_setting(), meeting_.members.front()->host, std::nullopt));
    return claim;
  }

  bool is_turned_away(const StoreSearch& search) const {
    return is_at_keeper(search) && search.connection == nullptr && search.seeker->host != keeper_->host &&
           is_opening(search);
  }
  // Whether the seeker must have retried since the store began to listen. PyTorch 2 makes each pause 1.5 times the
  // last, with a jitter of 50 %, up to 90 s.
  bool must_have_tried_again(const Process& seeker) const {
    constexpr Seconds kLongestPause = 90;
    if (job_.capture().program_of(seeker).torch_version.value_or("").starts_with("1.")) return true;
    const auto since = listener_at(*keeper_, port_)->still_since;
    const auto now = job_.capture().last_sample_time();
    if (!since || !now || !seeker.started) return false;
    // The seeker's pause grows with how long it has waited.
    // Two agents spend about the same time on imports, so compare their starts.
    const Seconds head_start = keeper_->role == Role::launcher ? keeper_->started.value_or(*since) : *since;
    return *now - *since > std::min(kLongestPause, 1 + std::max(0.0, head_start - *seeker.started));
  }
  Claim not_reached(const Searches& those) const {
    const bool is_rejected = must_have_tried_again(*those.front().seeker);
    Claim claim = claim_on(those, is_rejected ? Cause::firewall : Cause::undetermined,
                           fact::store_not_reached(who(those), dialled(those), is_rejected));
    claim.confidence = Confidence::medium;
    claim.evidence.emplace_back(is_rejected ? fact::attempts_fail_at_once() : fact::may_be_between_attempts());
    claim.help.push_back(fact::open_store_port(keeper_->host, port_, port_setting()));
    return claim;
  }

  const Analysis& job_;
  const Meeting& meeting_;
  Searches searches_;
  const Process* keeper_ = nullptr;
  std::uint16_t port_ = 0;
};

}  // namespace

void store(const Analysis& job, Claims& found) {
  for (const Meeting& meeting : meetings_of(job)) {
    // Skip a step whose workers form several groups, each with its own store.
    if (meeting.world &&
        rendezvous_of(job, *meeting.waiters.front()).size.value_or(kMaxRanks) < std::ssize(meeting.members))
      continue;
    auto claim = StoreRules{job, meeting}.judge();
    if (!claim) continue;
    if (is_of_spare_agents(job, meeting)) claim->subject = Aside{};
    found.push_back(std::move(*claim));
  }
}

}  // namespace wireup::rules
