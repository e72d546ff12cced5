#include "diagnosis/ip_paths.h"

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/network.h"
#include "model/addresses.h"

namespace wireup {
namespace {

// One direction of a path.
struct Way {
  const HostView* from;
  const HostView* to;
  std::string_view address;
  std::string_view own_address;
};

const Network* routed_network(const HostView& host) {
  const bool is_known = host.facts != nullptr && host.facts->network && host.facts->network->ip_routes;
  return is_known ? &*host.facts->network : nullptr;
}

bool can_be_judged(const Way& way) {
  return routed_network(*way.from) != nullptr && !way.address.empty() && !contains(way.address, ":");
}

const IpRoute* route_taken(const Way& way) {
  const auto strength = [](const IpRoute& route) {
    return std::pair{parse_number<int>(split_once(route.destination, "/").second), -std::int64_t{route.metric}};
  };
  const IpRoute* best = nullptr;
  for (const IpRoute& route : *routed_network(*way.from)->ip_routes) {
    if (subnet_holds(route.destination, way.address) && (best == nullptr || strength(route) > strength(*best)))
      best = &route;
  }
  return best;
}

// The host's own addresses that are in the same subnet as `address`, as pairs of interface and address.
std::vector<std::pair<std::string_view, std::string_view>> links_to(const HostView& host, std::string_view address) {
  std::vector<std::pair<std::string_view, std::string_view>> links;
  if (host.facts == nullptr || !host.facts->network) return links;
  for (const Interface& interface : host.facts->network->interfaces) {
    for (const std::string& own : interface.addresses) {
      if (interface.up && subnet_holds(own, address)) links.emplace_back(interface.name, split_once(own, "/").first);
    }
  }
  return links;
}

std::array<Way, 2> both_ways(const IpPath& path) {
  const auto links = links_to(*path.caller, path.address);
  const std::string_view own = path.own_address.empty() && !links.empty() ? links.front().second : path.own_address;
  return {Way{path.caller, path.callee, path.address, own}, Way{path.callee, path.caller, own, path.address}};
}

bool is_silent_neighbour(const HostView& host, std::string_view address) {
  const auto& neighbours = routed_network(host)->neighbours;
  return std::ranges::any_of(neighbours,
                             [&](const Neighbour& entry) { return entry.address == address && !entry.card; });
}

// Only the main routing table is read whole, so a missing route has medium confidence: another table may have it.
std::optional<Claim> fault_of_route(const Way& way) {
  const IpRoute* route = route_taken(way);
  const auto links = links_to(*way.from, way.address);
  Claim claim{.cause = Cause::bad_route, .confidence = Confidence::high, .hosts = {std::string{way.from->name}}};
  const Fact peer = fact::socket_peer(way.to->name, way.address);
  if (route == nullptr) {
    claim.confidence = Confidence::medium;
    claim.summary = fact::no_route(way.from->name, peer);
    return claim;
  }
  const auto is_its_link = [&](const auto& link) { return link.first == route->interface; };
  const auto own_link = std::ranges::find_if(links, [&](const auto& link) { return link.second == way.own_address; });
  if (route->interface.empty()) {
    claim.summary = fact::route_discards(way.from->name, peer);
  } else if (!links.empty() && (!route->gateway.empty() || std::ranges::none_of(links, is_its_link))) {
    claim.summary =
        fact::route_passes_link(way.from->name, peer, route->gateway, route->interface, links.front().first);
  } else if (own_link != links.end() && !is_its_link(*own_link) && is_silent_neighbour(*way.from, way.address)) {
    claim.summary = fact::route_overlaps(way.from->name, peer, route->interface, own_link->first);
  } else if (!route->gateway.empty() && is_silent_neighbour(*way.from, route->gateway)) {
    claim.summary = fact::gateway_silent(way.from->name, peer, route->gateway);
  } else if (!route->gateway.empty() && !links_to(*way.to, way.own_address).empty()) {
    claim.confidence = Confidence::medium;  // A router may still connect the two subnets.
    claim.summary = fact::netmasks_differ(way.from->name, peer, route->gateway, way.to->name);
  } else {
    return std::nullopt;
  }
  if (route->table) claim.evidence.emplace_back(fact::policy_route(*route->table));
  claim.help = {fact::ask_about_route(way.from->name, route->destination, way.address)};
  return claim;
}

bool has_card(const HostView& host, std::optional<std::uint32_t> card) {
  return card && host.facts != nullptr && host.facts->network &&
         std::ranges::count(host.facts->network->interfaces, card, &Interface::card) > 0;
}

// Finds a neighbour entry that maps the peer's address to another machine's MAC address. Some networks answer ARP for
// every address themselves, so this needs another entry that is right, to show that this network does not.
std::optional<Claim> fault_of_neighbour(const Analysis& job, const Way& way) {
  const auto& neighbours = routed_network(*way.from)->neighbours;
  const auto entry = std::ranges::find(neighbours, way.address, &Neighbour::address);
  if (entry == neighbours.end() || !entry->card || routed_network(*way.to) == nullptr || has_card(*way.to, entry->card))
    return std::nullopt;
  const auto is_right = [&](const Neighbour& other) {
    const auto owners = job.owners_of(other.address);
    return owners.size() == 1 && has_card(*owners.front(), other.card);
  };
  if (std::ranges::none_of(neighbours, is_right)) return std::nullopt;
  Claim claim{.cause = Cause::duplicate_address,
              .confidence = Confidence::medium,
              // Either host may be at fault: the entry may be stale, or another machine may have taken the address.
              .hosts = shared_ends({{way.from->name, way.to->name}}),
              .summary = fact::wrong_neighbour(way.from->name, way.to->name, way.address),
              .evidence = {fact::card_differs(way.from->name, way.address, way.to->name)}};
  const auto other =
      std::ranges::find_if(job.hosts(), [&](const HostView& host) { return has_card(host, entry->card); });
  if (other != job.hosts().end()) claim.evidence.emplace_back(fact::card_belongs_to(other->name));
  return claim;
}

}  // namespace

std::optional<Claim> fault_of_path(const Analysis& job, const IpPath& path) {
  for (const Way& way : both_ways(path)) {
    if (!can_be_judged(way)) continue;
    if (auto fault = fault_of_route(way)) return fault;
    if (auto fault = fault_of_neighbour(job, way)) return fault;
  }
  return std::nullopt;
}

bool is_direct(const IpPath& path) {
  return std::ranges::all_of(both_ways(path), [](const Way& way) {
    const IpRoute* route = can_be_judged(way) ? route_taken(way) : nullptr;
    return route != nullptr && route->gateway.empty() && !is_silent_neighbour(*way.from, way.address);
  });
}

}  // namespace wireup
