// Hosts whose names and addresses disagree: a stale entry for the launcher, an address that a second host has kept.
#include <set>

#include "diagnosis/facts/network.h"
#include "diagnosis/hazards.h"
#include "diagnosis/link_trials.h"
#include "diagnosis/rules/rules.h"

namespace wireup::rules {
namespace {

std::span<const NameLookup> lookups_of(const HostView& host) {
  return host.facts != nullptr && host.facts->network ? std::span{host.facts->network->lookups}
                                                      : std::span<const NameLookup>{};
}

bool leads_to_its_host(const Analysis& job, const NameLookup& lookup) {
  return std::ranges::any_of(lookup.addresses, [&](const std::string& address) {
    return std::ranges::count(job.owners_of(address), job.host(lookup.name)) > 0;
  });
}

bool has_not_called_back(const Analysis& job, const HostView& host) {
  const auto is_dialling = [&](const Process* proxy) { return job.phase_of(*proxy) == Phase::proxy_callback; };
  return lacks_proxy(job, host) || lost_its_proxy(job, host) || std::ranges::any_of(host.proxies, is_dialling);
}

// Finds hosts on which another host's name resolves to an address which that host does not have. Behind a NAT that is
// normal and true everywhere, so a name counts only if some host resolves it rightly.
void check_stale_names(const Analysis& job, Hazards& hazards) {
  std::map<std::string_view, std::string_view> right_addresses;
  for (const HostView& host : job.hosts()) {
    for (const NameLookup& lookup : lookups_of(host)) {
      if (leads_to_its_host(job, lookup)) right_addresses[lookup.name] = lookup.addresses.front();
    }
  }
  for (const HostView& host : job.hosts()) {
    for (const NameLookup& lookup : lookups_of(host)) {
      const auto right = right_addresses.find(lookup.name);
      if (right == right_addresses.end() || lookup.addresses.empty() || is_loopback(lookup.addresses.front()) ||
          leads_to_its_host(job, lookup))
        continue;
      Hazard hazard{.cause = Cause::name_resolution,
                    .host = &host,
                    .fact = fact::name_is_stale(lookup.name, lookup.addresses.front()),
                    .detail = fact::should_lead_to(right->second)};
      const bool is_launchers =
          std::ranges::count(job.host(lookup.name)->processes, Role::launcher, &Process::role) > 0;
      if (is_launchers && has_not_called_back(job, host))
        hazard.tie = Tie{Prerequisite{},   Phase::proxy_callback, fact::has_not_called_back(host.name, lookup.name),
                         Confidence::high, Basis::observed,       job.capture().job.ended};
      hazards.push_back(std::move(hazard));
    }
  }
}

// Finds hosts that also have another host's address. The rightful owner is the host whose name resolves to the address.
// A bridge's address, which many hosts share, has no such owner.
void check_borrowed_addresses(const Analysis& job, Hazards& hazards) {
  std::map<std::string_view, std::set<const HostView*>> named;
  for (const HostView& host : job.hosts()) {
    for (const NameLookup& lookup : lookups_of(host)) {
      if (leads_to_its_host(job, lookup)) named[lookup.addresses.front()].insert(job.host(lookup.name));
    }
  }
  for (const auto& [address, rightful] : named) {
    for (const HostView* owner : rightful.size() == 1 ? job.owners_of(address) : std::vector<const HostView*>{}) {
      if (rightful.contains(owner)) continue;
      Hazard hazard{.cause = Cause::duplicate_address,
                    .host = owner,
                    .fact = fact::address_is_borrowed(address, (*rightful.begin())->name)};
      const bool has_stuck_ranks = !ranks_in(job, *owner, {Phase::connect}).empty() ||
                                   !ranks_in(job, **rightful.begin(), {Phase::connect}).empty();
      const auto is_cut_off = [&](const WorldView& world) { return seems_unconnected(job, world); };
      if (has_stuck_ranks || std::ranges::any_of(job.worlds(), is_cut_off)) {
        hazard.tie = Tie{Attempt{}, Phase::connect, fact::dials_own_host(owner->name, address),
                         has_stuck_ranks ? Confidence::high : Confidence::medium};
      }
      hazards.push_back(std::move(hazard));
    }
  }
}

}  // namespace

void addresses(const Analysis& job, Claims& found) {
  Hazards hazards;
  check_stale_names(job, hazards);
  check_borrowed_addresses(job, hazards);
  propose(job, hazards, found);
}

}  // namespace wireup::rules
