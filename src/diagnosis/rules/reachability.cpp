// What `probe` can say about the network before a job uses it. For a running job, network.cpp reads the job's sockets.
#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/network.h"
#include "diagnosis/hazards.h"
#include "diagnosis/host_checks.h"
#include "diagnosis/ports.h"
#include "diagnosis/rules/rules.h"
#include "model/addresses.h"

namespace wireup::rules {
namespace {

void check_lookups(const Analysis& job, const HostView& host, Hazards& hazards) {
  for (const NameLookup& lookup : host.facts->network->lookups) {
    const bool is_own =
        job.host(lookup.name) == &host || (host.facts->identity && lookup.name == host.facts->identity->hostname);
    const std::string_view unless_own = is_own ? "" : std::string_view{lookup.name};
    if (lookup.result == LookupResult::timed_out) {
      hazards.push_back({Cause::name_resolution, &host, fact::lookups_unanswered(), fact::no_answer_for(lookup.name)});
    } else if (lookup.result == LookupResult::not_found) {
      hazards.push_back({Cause::name_resolution, &host, fact::name_unknown(unless_own)});
    } else if (gives_only_loopback(lookup) && job.hosts().size() > 1) {
      hazards.push_back({Cause::loopback_address, &host, fact::name_is_loopback(unless_own),
                         fact::name_leads_to(lookup.name, lookup.addresses.front())});
    }
  }
}

// The interface to a BMC typically has such an address, often the same on every host.
bool is_link_local(std::string_view address) { return address.starts_with("169.254."); }

void check_interfaces(const Analysis& job, Hazards& hazards) {
  std::map<std::string, HostTally> mtus_by_subnet;
  std::map<std::string_view, std::vector<std::pair<const HostView*, const Interface*>>> owners;
  for (const HostView& host : job.hosts()) {
    if (host.facts == nullptr || !host.facts->network) continue;
    for (const Interface& interface : host.facts->network->interfaces) {
      for (const std::string& address : interface.addresses) {
        const std::string subnet = subnet_of(address);
        if (!interface.up || subnet.empty() || is_loopback(address)) continue;
        if (!is_link_local(address)) mtus_by_subnet[subnet].add(fact::mtu(interface.mtu), host);
        owners[split_once(address, "/").first].emplace_back(&host, &interface);
      }
    }
  }
  for (const auto& [subnet, mtus] : mtus_by_subnet) {
    for (const auto& [mtu, host] : mtus.odd_ones()) {
      hazards.push_back({Cause::mtu_mismatch, host, fact::mtu_differs(subnet), mtu});
    }
  }
  for (const auto& [address, sharers] : owners) {
    const auto is_elsewhere = [first = machine_of(*sharers.front().first->facts)](const auto& sharer) {
      return machine_of(*sharer.first->facts) != first;
    };
    if (std::ranges::none_of(sharers, is_elsewhere)) continue;
    for (const auto& [host, interface] : sharers) {
      // A shared address can mislead only a TCP transport, so it does not stop jobs that have RDMA.
      const bool has_rdma = std::ranges::any_of(ports_in_use(job, *host), &Port::works);
      hazards.push_back({.cause = Cause::wrong_interface,
                         .host = host,
                         .fact = fact::address_is_shared(interface->name, address),
                         .stops_jobs = !has_rdma && !is_link_local(address)});
    }
  }
}

}  // namespace

void reachability(const Analysis& job, Claims& found) {
  Hazards hazards;
  for (const HostView& host : job.hosts()) {
    if (host.facts == nullptr) continue;
    if (auto hazard = hazard_of_own_login(host)) hazards.push_back(std::move(*hazard));
    if (host.facts->network) check_lookups(job, host, hazards);
  }
  check_interfaces(job, hazards);
  propose(job, hazards, found);
}

}  // namespace wireup::rules
