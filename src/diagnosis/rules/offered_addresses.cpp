// PyTorch workers that have published an address at which their peers cannot reach them. Gloo and NCCL listen only on
// the address that they publish. A peer that is refused there soon gives up, and leaves no connection to inspect.
#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/launch.h"
#include "diagnosis/facts/network.h"
#include "diagnosis/facts/pytorch.h"
#include "diagnosis/hazards.h"
#include "diagnosis/host_checks.h"
#include "diagnosis/rules/rules.h"
#include "diagnosis/wait_evidence.h"
#include "diagnosis/working_addresses.h"
#include "model/addresses.h"
#include "model/host_list.h"
#include "runtimes/torchrun.h"

namespace wireup::rules {
namespace {

// The address that the worker listens on.
// Its own servers may listen on loopback too, so any other address is preferred.
std::string_view offered_address(const Process& worker) {
  std::string_view offered;
  for (const Socket& socket : worker.sockets) {
    if (socket.state != SocketState::listen || listens_everywhere(socket)) continue;
    if (offered.empty() || is_loopback(offered)) offered = socket.local.host;
  }
  return offered;
}

const NameLookup* lookup_of_own_name(const HostView& host) {
  if (host.facts == nullptr || !host.facts->network || !host.facts->identity) return nullptr;
  const auto& lookups = host.facts->network->lookups;
  const auto found = std::ranges::find(lookups, host.facts->identity->hostname, &NameLookup::name);
  return found != lookups.end() && !found->addresses.empty() ? &*found : nullptr;
}

const Interface* only_network(const HostView& host) {
  if (host.facts == nullptr || !host.facts->network) return nullptr;
  const auto leads_out = [](const Interface& interface) {
    return interface.up && std::ranges::any_of(interface.addresses, [](const std::string& address) {
             return !is_loopback(address) && !address.starts_with("fe80:");
           });
  };
  const auto& interfaces = host.facts->network->interfaces;
  return std::ranges::count_if(interfaces, leads_out) == 1 ? &*std::ranges::find_if(interfaces, leads_out) : nullptr;
}

class OfferRules {
 public:
  OfferRules(const Analysis& job, const WorldView& world, Processes connecting)
      : job_{job}, world_{world}, connecting_{std::move(connecting)} {}

  std::optional<Claim> by_loopback() const {
    Processes shut_in = connecting_;
    std::erase_if(shut_in, [](const Process* worker) { return !is_loopback(offered_address(*worker)); });
    std::vector<std::string> hosts = hosts_of(shut_in);
    std::ranges::copy(emptied_hosts_named_loopback(), std::back_inserter(hosts));
    std::ranges::sort(hosts, host_order);
    if (hosts.empty()) return std::nullopt;
    const HostView& host = *job_.host(hosts.front());
    Claim claim = claim_on(hosts, Cause::loopback_address, fact::offers_loopback(hosts));
    const NameLookup* own = lookup_of_own_name(host);
    if (chosen_interface() == "lo") {
      claim.evidence.emplace_back(fact::set_to_loopback(variable()));
    } else if (own != nullptr && gives_only_loopback(*own) && !uses_nccl(job_)) {
      claim.evidence.emplace_back(fact::own_name_is_loopback(host.name, own->addresses.front()));
    }
    if (!shut_in.empty()) claim.confidence = Confidence::high;
    const Interface* good = good_interface(host);
    if (good == nullptr) good = only_network(host);
    claim.help.push_back(fact::choose_torch_interface(good != nullptr ? good->name : "", uses_nccl(job_)));
    return claim;
  }

  // A second network is no fault in itself. It is suspected only if some peer has ended while others still connect.
  std::optional<Claim> by_stray_interface() const {
    if (gone().empty()) return std::nullopt;
    for (const Process* worker : connecting_) {
      const HostView& host = *job_.host(worker->host);
      const Interface* used = interface_with(host, offered_address(*worker));
      const Interface* good = good_interface(host);
      const auto comes_from_afar = [&](const Socket& socket) {
        return socket.state == SocketState::established && socket.local.host == offered_address(*worker) &&
               socket.peer.host != socket.local.host;
      };
      if (job_.phase_of(*worker) != Phase::connect || used == nullptr || good == nullptr || used == good ||
          std::ranges::any_of(worker->sockets, comes_from_afar))
        continue;
      const std::vector<std::string> hosts = hosts_of(connecting_);
      Claim claim = claim_on(hosts, Cause::wrong_interface, fact::offers_stray_interface(hosts, used->name));
      claim.evidence.emplace_back(fact::working_interface(host.name, good->name));
      claim.help.push_back(interface_fix(job_, *good));
      return claim;
    }
    return std::nullopt;
  }

 private:
  RankSet gone() const { return job_.saw_every_host() ? world_.ended | world_.unseen : world_.ended; }
  const char* variable() const { return uses_nccl(job_) ? "NCCL_SOCKET_IFNAME" : "GLOO_SOCKET_IFNAME"; }
  std::string_view chosen_interface() const {
    return setting(job_.capture().program_of(*connecting_.front()), variable());
  }

  // The hosts whose ranks are all gone and whose own name resolves to loopback. The ranks that published the bad
  // address may be the ones that gave up.
  std::vector<std::string> emptied_hosts_named_loopback() const {
    std::vector<std::string> hosts;
    const auto is_dialled = [&](const Process* worker) { return job_.phase_of(*worker) == Phase::connect; };
    if (gone().empty() || !chosen_interface().empty() || uses_nccl(job_) ||
        std::ranges::none_of(connecting_, is_dialled))
      return hosts;
    const auto step = std::ranges::find(job_.capture().job.steps, job_.capture().worlds[world_.id].step, &Step::id);
    for (const HostView& host : job_.hosts()) {
      const NameLookup* own = lookup_of_own_name(host);
      const bool is_emptied = std::ranges::all_of(host.ranks, [](const Process* rank) { return has_ended(*rank); });
      if (own != nullptr && gives_only_loopback(*own) && is_emptied &&
          (step == job_.capture().job.steps.end() || std::ranges::count(step->hosts, host.name) > 0))
        hosts.emplace_back(host.name);
    }
    return hosts;
  }

  // The interface of the host's working connections. If its peers are gone, the store's host may have none left, so
  // fall back to any socket of the store.
  const Interface* good_interface(const HostView& host) const {
    if (const Interface* working = WorkingAddresses{job_}.interface_of(host)) return working;
    for (const Process* worker : connecting_) {
      for (const Socket& socket : worker->sockets) {
        const Interface* used = interface_with(host, socket.local.host);
        if (used != nullptr && !is_loopback(socket.local.host) &&
            belongs_to_store(socket, worker->sockets, job_.capture().launch_of(*worker)))
          return used;
      }
    }
    return nullptr;
  }

  Claim claim_on(const std::vector<std::string>& hosts, Cause cause, Fact summary) const {
    Claim claim{.subject = Attempt{},
                .cause = cause,
                .phase = Phase::connect,
                .confidence = Confidence::medium,
                .world = world_.id,
                .hosts = hosts,
                .summary = std::move(summary),
                .evidence = {describe_process(job_, *connecting_.front())}};
    if (!gone().empty()) claim.evidence.emplace_back(fact::peers_have_given_up(gone()));
    return claim;
  }

  const Analysis& job_;
  const WorldView& world_;
  Processes connecting_;
};

bool spans_hosts(const Analysis& job, const WorldView& world) {
  const World& facts = job.capture().worlds[world.id];
  const auto step = std::ranges::find(job.capture().job.steps, facts.step, &Step::id);
  return hosts_of(world.processes).size() > 1 || (step != job.capture().job.steps.end() && step->hosts.size() > 1) ||
         (job.hosts().size() > 1 &&
          job.capture().launch_of(*world.processes.front()).local_size.value_or(kMaxRanks) < facts.size);
}

}  // namespace

void offered_addresses(const Analysis& job, Claims& found) {
  for (const WorldView& world : job.worlds()) {
    Processes connecting = processes_of(world, world.in(Phase::connect) | world.in(Phase::key_exchange));
    if (!world.uses_pytorch || connecting.empty() || !spans_hosts(job, world)) continue;
    const OfferRules rules{job, world, std::move(connecting)};
    auto claim = rules.by_loopback();
    if (!claim) claim = rules.by_stray_interface();
    if (!claim) continue;
    // A rank connects only once it has its peer's address. If no rank connects yet, or some rank is late, the job waits
    // for an address, and this claim is only a note.
    if (world.in(Phase::connect).empty() || !world.in(Phase::before_init).empty()) claim->subject = Aside{};
    found.push_back(std::move(*claim));
  }
}

}  // namespace wireup::rules
