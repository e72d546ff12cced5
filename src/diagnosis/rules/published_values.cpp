// What the values in the traffic prove about where ranks think they are: the process map, host ids and addresses.
#include <set>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/hazards.h"
#include "diagnosis/printed.h"
#include "diagnosis/requests.h"
#include "diagnosis/rules/rules.h"
#include "model/host_list.h"
#include "model/process_mapping.h"

namespace wireup::rules {
namespace {

using Events = std::vector<const Event*>;

// One world's events that carry a value of interest.
struct Published {
  const Event* mapping = nullptr;
  std::map<std::string_view, Events> host_ids;  // by value
  Events loopback_cards;  // puts of business cards (contact information) that hold only loopback addresses
  Events loopback_gets;
  std::set<std::string_view> hosts;  // every host that appears in the world's traffic
  // By the key of an Open MPI transport, such as "btl.tcp.4.1"
  std::map<std::string_view, std::set<std::string_view>> hosts_by_transport;
  Events fruitless_gets;  // refused, or left unanswered
  bool barrier_is_open = false;
  const Event* local_transport = nullptr;  // the put of a transport that is offered only to its own host
  bool offers_remote_transport = false;
};

bool is_loopback_only(const Value& card) {
  return !card.endpoints.empty() && std::ranges::all_of(card.endpoints, is_loopback, &Endpoint::host);
}

void note_transport(const Event& put, Published& world) {
  if (!matches_any(put.key, "btl.* pml.ucx* pml.cm* mtl.*")) return;
  if (put.scope == Scope::local) world.local_transport = &put;
  world.offers_remote_transport |= put.scope != Scope::local;
}

std::map<std::optional<WorldId>, Published> read_values(const Capture& capture) {
  std::map<std::optional<WorldId>, Published> worlds;
  for (const Event& event : capture.timeline) {
    if (!event.protocol) continue;
    Published& world = worlds[event.world];
    world.barrier_is_open |= event.operation == Operation::barrier && !event.answered;
    if (event.operation == Operation::get && (has_failed(event) || !event.answered))
      world.fruitless_gets.push_back(&event);
    const bool is_put = event.operation == Operation::put;
    if (is_put) note_transport(event, world);
    if (!event.value) continue;
    if (!event.host.empty()) world.hosts.insert(event.host);
    if (is_put && event.key.starts_with("btl.")) world.hosts_by_transport[event.key].insert(event.host);
    if (event.value->kind == ValueKind::process_mapping) world.mapping = &event;
    if (event.value->kind == ValueKind::host_id && is_put) world.host_ids[event.value->text].push_back(&event);
    if (is_loopback_only(*event.value) && event.scope != Scope::local) {
      (is_put ? world.loopback_cards : world.loopback_gets).push_back(&event);
    }
  }
  return worlds;
}

std::vector<std::string> hosts_of_events(const Events& events) {
  std::set<std::string_view> names;
  for (const Event* event : events) {
    if (!event->host.empty()) names.insert(event->host);
  }
  std::vector<std::string> hosts{names.begin(), names.end()};
  std::ranges::sort(hosts, host_order);
  return hosts;
}

// A wrong value does harm only once every rank has arrived and read it. Until then the claim is a note.
Subject subject_of_value(const Analysis& job, std::optional<WorldId> world) {
  const bool is_unread = world && lacks_ranks(job.worlds()[world->index]) && !job.capture().job.exit_status;
  return is_unread ? Subject{Aside{}} : Prerequisite{};
}

void check_map(const Analysis& job, const WorldView& world, const Event& get, Claims& found) {
  const auto mapping = ProcessMapping::parse(get.value->text);
  if (!mapping) return;
  std::map<std::int32_t, std::pair<Rank, std::string_view>> first_on_node;
  for (const Rank rank : world.present | world.ended) {
    const std::string_view host = host_of_rank(job, world, rank);
    if (host.empty()) continue;
    const auto [first, first_host] = first_on_node.try_emplace(mapping->node_of(rank), rank, host).first->second;
    if (host == first_host || (job.host(host) != nullptr && job.host(host) == job.host(first_host))) continue;
    Claim claim{.subject = world.in(Phase::before_init).empty() ? Subject{Prerequisite{}} : Aside{},
                .cause = Cause::bad_process_map,
                .phase = Phase::shared_memory,
                .confidence = Confidence::high,
                .world = world.id,
                .hosts = {std::string{first_host}, std::string{host}},
                .summary = fact::mapped_together(first, rank, first_host, host),
                .evidence = {quote_request(job, get)},
                .fatal = ended_badly(job, get)};
    std::ranges::sort(claim.hosts, host_order);
    add_waiters(job, claim);
    found.push_back(std::move(claim));
    return;
  }
}

// A library publishes its host id only if it uses the id to find the ranks that share its host.
void check_host_ids(const Analysis& job, const Published& values, Claims& found) {
  for (const auto& [id, puts] : values.host_ids) {
    const std::vector<std::string> hosts = hosts_of_events(puts);
    if (hosts.size() < 2) continue;
    const Event& first = *puts.front();
    const Event& twin = **std::ranges::find_if(puts, [&](const Event* put) { return put->host != first.host; });
    Claim claim{.subject = subject_of_value(job, first.world),
                .cause = Cause::duplicate_host_id,
                .phase = Phase::shared_memory,
                .confidence = values.barrier_is_open ? Confidence::medium : Confidence::high,
                .world = first.world,
                .hosts = hosts,
                .summary = fact::publish_same_id(hosts, id),
                .evidence = {quote_request(job, first), quote_request(job, twin)}};
    if (values.mapping != nullptr) claim.evidence.push_back(quote_request(job, *values.mapping));
    add_waiters(job, claim);
    found.push_back(std::move(claim));
    return;
  }
}

// A get in which a rank fetched a loopback address that a rank on another host had published.
const Event* fetched_from_afar(const Published& values) {
  std::map<std::pair<std::string_view, std::string_view>, std::string_view> owners;  // by key and value
  for (const Event* put : values.loopback_cards) owners[{put->key, put->value->hash}] = put->host;
  const auto get = std::ranges::find_if(values.loopback_gets, [&](const Event* event) {
    const auto owner = owners.find({event->key, event->value->hash});
    return owner != owners.end() && owner->second != event->host;
  });
  return get != values.loopback_gets.end() ? *get : nullptr;
}

void check_cards(const Analysis& job, const Published& values, Claims& found) {
  if (values.loopback_cards.empty() || values.hosts.size() < 2) return;
  const Event& card = *values.loopback_cards.front();
  const Event* fetch = fetched_from_afar(values);
  Claim claim{.subject = subject_of_value(job, card.world),
              .cause = Cause::loopback_address,
              .phase = Phase::connect,
              .confidence = fetch != nullptr ? Confidence::high : Confidence::medium,
              .world = card.world,
              .hosts = hosts_of_events(values.loopback_cards),
              .evidence = {quote_request(job, card)},
              .fatal = fetch != nullptr && ended_badly(job, *fetch)};
  claim.summary = fact::publish_loopback(claim.hosts, card.value->endpoints.front().host);
  if (fetch != nullptr) claim.evidence.push_back(quote_request(job, *fetch));
  add_waiters(job, claim);
  // A library that connects on first use fetches the peer's address just before it connects,
  // which may be long after MPI_Init.
  if (claim.fatal && contains(fetch->key, "businesscard")) claim.subject = Attempt{};
  if (fetch == nullptr && values.barrier_is_open) claim.subject = Aside{};
  found.push_back(std::move(claim));
}

// Open MPI ends each transport's key with its release, as in btl.tcp.4.1.
// So ranks of different releases never find each other's keys.
bool check_published_releases(const Analysis& job, std::optional<WorldId> world, const Published& values,
                              Claims& found) {
  std::set<std::pair<std::string_view, std::string_view>> counted;
  HostTally releases;
  for (const auto& [key, hosts] : values.hosts_by_transport) {
    const std::string_view release = split_once(split_once(key, ".").second, ".").second;
    if (!parse_number<double>(release)) continue;
    for (const std::string_view name : hosts) {
      const HostView* host = job.host(name);
      if (host != nullptr && counted.emplace(release, name).second) releases.add(fact::key_release(release), *host);
    }
  }
  Hazards hazards;
  for (const auto& [release, host] : releases.odd_ones()) {
    Hazard& hazard = hazards.emplace_back(
        Hazard{Cause::version_mismatch, host, fact::mpi_differs(), fact::ranks_have(release, releases.usual())});
    const auto asks_in_vain =
        std::ranges::find_if(values.fruitless_gets, [](const Event* get) { return get->key.starts_with("btl."); });
    if (asks_in_vain == values.fruitless_gets.end() || std::holds_alternative<Aside>(subject_of_value(job, world)))
      continue;
    hazard.tie = {.phase = Phase::key_exchange,
                  .evidence = quote_request(job, **asks_in_vain),
                  .confidence = Confidence::high,
                  .fatal = job.capture().job.ended};
  }
  propose(job, hazards, found);
  return !hazards.empty();
}

// Finds ranks that ask for the addresses of a transport which their peer's host has not opened.
void check_published_transports(const Analysis& job, const Published& values, Claims& found) {
  for (const Event* get : values.fruitless_gets) {
    const auto offering = values.hosts_by_transport.find(get->key);
    if (offering == values.hosts_by_transport.end() || !get->world || !get->target_rank) continue;
    const std::string_view peer = host_of_rank(job, job.worlds()[get->world->index], *get->target_rank);
    const auto& messages = job.capture().messages;
    if (!values.hosts.contains(peer) || offering->second.contains(peer) ||
        std::ranges::count(messages, symptom::kPeerUnreachable, &Message::symptom) == 0)
      continue;
    Claim claim{.subject = Attempt{},
                .cause = Cause::transport_mismatch,
                .phase = Phase::connect,
                .confidence = Confidence::high,
                .world = get->world,
                .evidence = {quote_request(job, *get)},
                .fatal = job.capture().job.ended};
    for (const std::string_view host : values.hosts) {
      if (!offering->second.contains(host)) claim.hosts.emplace_back(host);
    }
    std::ranges::sort(claim.hosts, host_order);
    claim.summary = fact::lack_transport(claim.hosts, split(get->key, '.').at(1));
    found.push_back(std::move(claim));
    return;
  }
}

void check_remote_transport(const Analysis& job, const Published& values, Claims& found) {
  const auto& messages = job.capture().messages;
  const auto complaint = std::ranges::find(messages, symptom::kPeerUnreachable, &Message::symptom);
  if (values.local_transport == nullptr || values.offers_remote_transport || values.hosts.size() < 2 ||
      complaint == messages.end())
    return;
  found.push_back({.subject = Attempt{},
                   .cause = Cause::provider_unusable,
                   .phase = Phase::connect,
                   .confidence = Confidence::high,
                   .world = values.local_transport->world,
                   .summary = fact::offer_no_transport(),
                   .evidence = {quote_request(job, *values.local_transport), quote(job.capture(), *complaint)},
                   .help = {fact::allow_transport()},
                   .fatal = job.capture().job.ended});
}

}  // namespace

void published_values(const Analysis& job, Claims& found) {
  for (const auto& [world, values] : read_values(job.capture())) {
    if (world && values.mapping != nullptr) check_map(job, job.worlds()[world->index], *values.mapping, found);
    check_host_ids(job, values, found);
    check_cards(job, values, found);
    check_remote_transport(job, values, found);
    if (!check_published_releases(job, world, values, found)) check_published_transports(job, values, found);
  }
}

}  // namespace wireup::rules
