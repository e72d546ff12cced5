#include "attach/fleet.h"

#include <sys/resource.h>

#include "agent/command_lines.h"
#include "attach/transports/as_owner.h"
#include "base/text.h"
#include "model/host_list.h"

namespace wireup {
namespace {

constexpr Seconds kLongestHeadStart = 3;  // of one route over the next
constexpr std::size_t kMostLoginsAtOnce = 64;
constexpr Seconds kPollInterval = 0.05;
constexpr Seconds kShippingDelay = 0.2;  // in which hosts that lack the program gather for one step
constexpr Seconds kPatienceAtEnd = 0.5;
constexpr std::string_view kStepWithheld =
    "not tried, as Slurm does not show that the job has memory to spare; `--via srun` is safe if it has 2 MiB";

bool is_this_host(std::string_view name) {
  return name == "localhost" || name == "127.0.0.1" || same_host_name(name, own_host_name());
}

// Each ssh costs three descriptors.
void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

Fleet::Fleet(AttachOptions options, Account owner, std::set<std::string> trusted_hosts)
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

Fleet::~Fleet() {
  dismiss();
  const Deadline deadline = Deadline::after(kPatienceAtEnd);
  for (Carrier& carrier : carriers_) carrier.link.await_end(deadline);
}

void Fleet::dismiss() {
  if (!keeper_.joinable()) return;
  {
    const std::lock_guard lock{mutex_};
    is_closing_ = true;
  }
  closing_.notify_one();
  keeper_.join();
  for (Carrier& carrier : carriers_) carrier.link.hang_up();
}

std::deque<Transport> Fleet::routes_to(const Station& station) const {
  const Via via = options_.via;
  const bool has_rsh = !options_.rsh.empty() && via != Via::local && via != Via::srun;
  std::deque<Transport> routes;
  if (has_rsh) routes.push_back(Transport::rsh);
  if (is_this_host(station.name)) {
    routes.push_back(Transport::local);
    return routes;
  }
  // Slurm's own part of a step is charged to the job before anything of ours can look at the job's memory.
  const auto room = station.allocation != nullptr ? std::optional{station.allocation->room} : std::nullopt;
  if (room && (via == Via::srun || (via == Via::automatic && room == StepRoom::enough)))
    routes.push_back(Transport::srun);
  if (!has_rsh && (via == Via::automatic || via == Via::ssh)) routes.push_back(Transport::ssh);
  if (via == Via::automatic && room == StepRoom::unknown) routes.push_back(Transport::srun);
  return routes;
}

Deadline Fleet::head_start() const { return Deadline::after(std::min(kLongestHeadStart, options_.timeout / 4)); }

void Fleet::add_allocation(const Allocation& allocation) {
  const std::lock_guard lock{mutex_};
  if (std::ranges::find(allocations_, allocation.slurm_job_id, &Allocation::slurm_job_id) != allocations_.end()) return;
  allocations_.push_back(allocation);
  for (const std::string& host : allocation.hosts) allocation_of_.emplace(host, &allocations_.back());
}

bool Fleet::add_host(const std::string& name) {
  const std::lock_guard lock{mutex_};
  if (by_name_.contains(name) || stations_.size() >= kMaxHosts || (!is_host_name(name) && !is_this_host(name)))
    return false;
  if (is_this_host(name)) {
    const auto here =
        std::ranges::find_if(stations_, [](const Station& station) { return is_this_host(station.name); });
    if (here != stations_.end()) {
      by_name_[here->aliases.emplace_back(name)] = &*here;
      return false;
    }
  }
  Station& station = stations_.emplace_back(Station{.name = name});
  if (const auto found = allocation_of_.find(name); found != allocation_of_.end()) station.allocation = found->second;
  station.untried = routes_to(station);
  station.logs_in_as_owner = is_root_for_user_ && station.allocation == nullptr && !trusted_hosts_.contains(name);
  if (options_.via == Via::automatic && !is_this_host(name) && station.allocation != nullptr &&
      station.allocation->room == StepRoom::doubtful) {
    station.routes[Transport::srun] = {name_of(Transport::srun), RouteOutcome::no_room, std::string{kStepWithheld}};
  }
  by_name_[name] = &station;
  if (stations_.size() == kMostLoginsAtOnce) raise_descriptor_limit();
  return true;
}

std::vector<std::string> Fleet::host_names() {
  const std::lock_guard lock{mutex_};
  std::vector<std::string> names;
  for (const Station& station : stations_) {
    if (!station.is_alias) names.push_back(station.name);
  }
  return names;
}

void Fleet::send(Carrier& carrier, const std::vector<Station*>& stations) {
  std::map<const Request*, std::vector<std::string>> addressees;
  for (Station* station : stations) {
    if (!station->owed) continue;
    station->asked_at = unix_time();
    addressees[station->owed.get()].push_back(station->name);
  }
  for (auto& [owed, names] : addressees) {
    Request request = *owed;
    if (carrier.link.transport() != Transport::srun) {
      request.host = names.front();
    } else if (names.size() < std::max(carrier.stations.size(), carrier.by_label.size())) {
      request.addressees = std::move(names);
    }
    carrier.link.send(request);
  }
}

void Fleet::post(const std::vector<std::string>& names, Request request) {
  const std::lock_guard lock{mutex_};
  request.number = ++last_number_;
  // Any request may be the first that an agent of root's gets.
  request.selector.owner = owner_.user;
  request.selector.group = owner_.group;
  const auto shared = std::make_shared<const Request>(std::move(request));
  std::map<Carrier*, std::vector<Station*>> by_carrier;
  for (const std::string& name : names) {
    Station& station = *by_name_.at(name);
    station.owed = shared;
    station.answered = false;
    if (station.agent != nullptr && station.agent->unheard.empty()) by_carrier[station.agent].push_back(&station);
  }
  for (const auto& [carrier, stations] : by_carrier) send(*carrier, stations);
}

void Fleet::start(Transport transport, const std::vector<Station*>& stations) {
  std::vector<std::string> names;
  names.reserve(stations.size());
  for (const Station* station : stations) names.push_back(station->name);
  const bool must_ship = stations.front()->needs_copy;
  const Result<Shipment> shipment = must_ship ? own_shipment() : Shipment{};
  const Shipment* cargo = must_ship && shipment ? &*shipment : nullptr;
  Command command = transport == Transport::srun ? step_command(*stations.front()->allocation, names, cargo)
                                                 : agent_command(transport, names.front(), options_, cargo);
  // Only a job's owner may add a step to it. An agent that is started as root becomes the owner by itself.
  const bool is_login = transport == Transport::ssh || transport == Transport::rsh;
  if (transport == Transport::srun ? is_root_for_user_ : is_login && stations.front()->logs_in_as_owner)
    command = as_owner(std::move(command), owner_);
  auto child = shipment ? ChildProcess::start(command) : shipment.error();
  if (child) {
    carriers_.push_back({.link = Link{transport, std::move(*child)},
                         .young_until = head_start(),
                         .stations = stations,
                         .unheard = {names.begin(), names.end()}});
  }
  if (child && cargo != nullptr) carriers_.back().link.ship(*cargo);
  for (Station* station : stations) {
    station->untried.pop_front();
    if (child) {
      station->attempts.push_back(&carriers_.back());
      station->next_attempt = head_start();
    } else {
      station->routes[transport] = {name_of(transport), RouteOutcome::failed, child.error().message};
    }
  }
}

// srun passes on no input until every host of the step has launched, so one silent host makes all its agents deaf.
// Those that have greeted get a step of their own.
void Fleet::leave_stuck_steps() {
  for (Carrier& carrier : carriers_) {
    if (carrier.unheard.empty() || carrier.by_label.empty() || !carrier.young_until.passed()) continue;
    for (Station* station : std::vector{carrier.stations}) {
      if (station->agent != &carrier) continue;
      release(*station, carrier);
      station->untried.push_front(Transport::srun);
    }
  }
}

void Fleet::start_agents() {
  leave_stuck_steps();
  const auto is_logging_in = [](const Carrier& carrier) {
    return carrier.by_label.empty() && !carrier.young_until.passed();
  };
  auto logins = static_cast<std::size_t>(std::ranges::count_if(carriers_, is_logging_in));
  std::map<std::pair<const Allocation*, bool>, std::vector<Station*>> steps;
  for (Station& station : stations_) {
    if (!station.owed || station.agent != nullptr || station.untried.empty()) continue;
    if (!station.attempts.empty() && !station.next_attempt.passed()) continue;
    if (station.untried.front() == Transport::srun) {
      if (!station.needs_copy || next_shipping_step_.passed())
        steps[{station.allocation, station.needs_copy}].push_back(&station);
    } else if (logins++ < kMostLoginsAtOnce) {
      start(station.untried.front(), {&station});
    }
  }
  for (const auto& [kind, stations] : steps) start(Transport::srun, stations);
}

void Fleet::release(Station& station, Carrier& carrier) {
  std::erase(station.attempts, &carrier);
  std::erase(carrier.stations, &station);
  if (station.agent == &carrier) station.agent = nullptr;
}

void Fleet::fail(Station& station, Carrier& carrier, Route route) {
  // An agent that has worked is worth starting again, as after srun has aborted our step for another host's sake.
  if (station.agent == &carrier && std::exchange(station.agent_has_answered, false))
    station.untried = routes_to(station);
  const Transport transport = carrier.link.transport();
  const bool lacks_program =
      route.outcome == RouteOutcome::agent_not_found || route.outcome == RouteOutcome::other_version;
  if (lacks_program && !carrier.link.has_shipped()) {
    station.needs_copy = true;
    station.untried.push_front(transport);
    if (next_shipping_step_.passed()) next_shipping_step_ = Deadline::after(kShippingDelay);
  }
  // That a host refuses root says nothing of the job's own logins.
  const bool was_refused =
      route.outcome == RouteOutcome::login_refused || route.outcome == RouteOutcome::host_key_refused;
  if (was_refused && is_root_for_user_ && !std::exchange(station.logs_in_as_owner, true))
    station.untried.push_front(transport);
  station.routes[transport] = std::move(route);
  release(station, carrier);
}

void Fleet::note_losses(Carrier& carrier, const Link::News& news) {
  if (!carrier.link.has_ended() && news.lost_hosts.empty() && news.failed_agents.empty()) return;
  const Route failure = carrier.link.failure();
  for (const std::string& host : news.lost_hosts) carrier.unheard.erase(host);
  for (const auto& [host, route] : news.failed_agents) carrier.unheard.erase(host);
  for (Station* station : std::vector{carrier.stations}) {
    if (const auto own = news.failed_agents.find(station->name); own != news.failed_agents.end()) {
      fail(*station, carrier, own->second);
    } else if (carrier.link.has_ended() || std::ranges::find(news.lost_hosts, station->name) != news.lost_hosts.end()) {
      fail(*station, carrier, failure);
    }
  }
}

void Fleet::greet(Carrier& carrier, const std::string& label, const Greeting& greeting) {
  const bool is_step = carrier.link.transport() == Transport::srun;
  const auto named = by_name_.find(greeting.node_name);
  Station* station = !is_step ? carrier.stations.front() : named != by_name_.end() ? named->second : nullptr;
  carrier.by_label[label] = nullptr;
  carrier.unheard.erase(is_step ? greeting.node_name : station->name);
  carrier.young_until = head_start();
  if (station == nullptr || std::ranges::find(station->attempts, &carrier) == station->attempts.end()) return;
  const std::string& via = name_of(carrier.link.transport());
  if (greeting.version != protocol_version()) {
    fail(*station, carrier,
         {via, RouteOutcome::other_version,
          fmt::format("it has wireup-trace {}, and this is {}", shortened(greeting.version, 40), protocol_version())});
    return;
  }
  Station* first = by_machine_.try_emplace(greeting.machine, station).first->second;
  for (Carrier* other : std::vector{station->attempts}) {
    if (other != &carrier && other->link.transport() == Transport::srun) {
      station->routes[Transport::srun] = {name_of(Transport::srun), RouteOutcome::timed_out,
                                          fmt::format("its task had not started when {} got there", via)};
    }
    if (other != &carrier || first != station) release(*station, *other);
  }
  if (first != station) {
    first->aliases.push_back(station->name);
    *station = {.name = station->name, .is_alias = true};
    by_name_[station->name] = first;
    return;
  }
  carrier.by_label[label] = station;
  station->agent = &carrier;
  station->is_late = false;
  station->routes[carrier.link.transport()] = {via, RouteOutcome::answered,
                                               carrier.link.has_shipped() ? "a copy of the program was sent" : ""};
}

void Fleet::receive(Carrier& carrier, Link::Delivery delivery) {
  const auto known = carrier.by_label.find(delivery.label);
  Station* station = known != carrier.by_label.end() ? known->second : nullptr;
  auto* reply = delivery.message ? std::get_if<Reply>(&*delivery.message) : nullptr;
  if (const auto* greeting = delivery.message ? std::get_if<Greeting>(&*delivery.message) : nullptr) {
    if (known == carrier.by_label.end() && !carrier.stations.empty()) greet(carrier, delivery.label, *greeting);
    return;
  }
  if (station == nullptr || station->agent != &carrier) return;
  if (!delivery.message || (reply != nullptr && !reply->failure.empty())) {
    const std::string why = reply != nullptr ? reply->failure : delivery.message.error().message;
    fail(*station, carrier,
         {name_of(carrier.link.transport()), RouteOutcome::failed, "its agent failed: " + shortened(why, 300)});
    return;
  }
  station->is_late = false;
  if (reply == nullptr || !station->owed || reply->number != station->owed->number) return;
  station->owed.reset();
  station->answered = station->agent_has_answered = true;
  uncollected_.push_back({station->name, std::move(*reply), station->asked_at, unix_time()});
}

void Fleet::renew_leases() {
  if (!next_heartbeat_.passed()) return;
  next_heartbeat_ = Deadline::after(kHeartbeatInterval);
  for (Carrier& carrier : carriers_) {
    if (!carrier.link.has_unsent()) carrier.link.send({});
  }
}

void Fleet::pump(Deadline until) {
  std::vector<pollfd> interests;
  for (Carrier& carrier : carriers_) {
    for (const pollfd interest : carrier.link.interests()) interests.push_back(interest);
  }
  if (::poll(interests.data(), interests.size(), until.poll_timeout()) <= 0) return;
  auto interest = interests.begin();
  for (Carrier& carrier : carriers_) {
    const auto own = std::exchange(interest, interest + 3);
    if (std::none_of(own, interest, [](const pollfd& each) { return each.revents != 0; })) continue;
    Link::News news = carrier.link.exchange();
    const bool was_launched = carrier.unheard.empty();
    for (Link::Delivery& delivery : news.deliveries) receive(carrier, std::move(delivery));
    note_losses(carrier, news);
    // Agents are asked once they have all greeted: the time from question to answer bounds their clocks' offsets.
    if (!was_launched && carrier.unheard.empty()) send(carrier, carrier.stations);
  }
  // A step that has lost every host to ssh is left to end with the others, in good order.
  carriers_.remove_if([](Carrier& carrier) {
    return carrier.link.has_ended() || (carrier.stations.empty() && carrier.link.transport() != Transport::srun);
  });
}

void Fleet::collect(Deadline deadline, const std::function<void(Answer)>& take) {
  const std::lock_guard lock{mutex_};
  while (true) {
    for (Answer& answer : std::exchange(uncollected_, {})) take(std::move(answer));
    if (std::ranges::none_of(stations_, &Station::is_awaited) || deadline.passed() || interrupted_) return;
    start_agents();
    renew_leases();
    const auto answered = std::ranges::count_if(stations_, &Station::answered);
    if (options_.on_progress) options_.on_progress(answered, stations_.size());
    pump(deadline.or_within(kPollInterval));
  }
}

bool Fleet::is_waiting() {
  const std::lock_guard lock{mutex_};
  return (!uncollected_.empty() || std::ranges::any_of(stations_, &Station::is_awaited)) && !interrupted_;
}

void Fleet::stop_waiting() {
  const std::lock_guard lock{mutex_};
  for (const Answer& too_late : std::exchange(uncollected_, {})) by_name_.at(too_late.host)->answered = false;
  for (Station& station : stations_) {
    if (std::exchange(station.owed, nullptr)) station.is_late = true;
  }
}

std::vector<Host> Fleet::describe() {
  const std::lock_guard lock{mutex_};
  std::map<Carrier*, Route> silences;
  std::vector<Host> hosts;
  for (const Station& station : stations_) {
    if (station.is_alias) continue;
    std::map<Transport, Route> routes = station.routes;
    for (Carrier* carrier : station.attempts) {
      if (station.answered) break;
      const Transport transport = carrier->link.transport();
      if (carrier == station.agent) {
        routes[transport].message = "its agent started, and did not report in time";
        continue;
      }
      if (!silences.contains(carrier)) silences[carrier] = carrier->link.failure();
      routes[transport] = silences[carrier];
    }
    Host& host =
        hosts.emplace_back(Host{.name = station.name, .answered = station.answered, .aliases = station.aliases});
    for (auto& [transport, route] : routes) host.routes.push_back(std::move(route));
  }
  return hosts;
}

}  // namespace wireup
