// RDMA adapters that cannot carry a job: a port that is down, too little locked memory, a RoCE address with no path.
#include <fmt/core.h>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/hazards.h"
#include "diagnosis/host_checks.h"
#include "diagnosis/ports.h"
#include "diagnosis/printed.h"
#include "diagnosis/rules/rules.h"
#include "model/addresses.h"

namespace wireup::rules {
namespace {

constexpr std::uint64_t kAmpleLockedMemory = 1 << 30;
constexpr std::uint64_t kKernelDefaultLockedMemory = 8 << 20;
constexpr std::uint64_t kOldDefaultLockedMemory = 64 << 10;  // before Linux 5.16

bool has_frame(const Analysis& job, const Process& rank, std::string_view functions, std::string_view modules = "") {
  return std::ranges::any_of(job.capture().stack_of(rank), [&](const Frame& frame) {
    return matches_any(frame.function, functions) || matches_any(frame.module, modules);
  });
}

// UCX loads its verbs modules everywhere, so a loaded library shows nothing.
bool uses_rdma(const Analysis& job, const Process& rank) {
  const auto is_adapter = [](const std::string& device) { return matches_any(device, "/dev/infiniband/* /dev/hfi1*"); };
  return std::ranges::any_of(job.capture().program_of(rank).devices, is_adapter) ||
         has_frame(job, rank, "",
                   "libibverbs.* librdmacm.* lib*-rdmav*.so libmlx5.* libuct_ib* libpsm2.* libverbs*-fi.so");
}

const Process* rank_stuck_on_rdma(const Analysis& job, const HostView& host, std::initializer_list<Phase> phases) {
  const Processes ranks = ranks_in(job, host, phases);
  const auto found = std::ranges::find_if(ranks, [&](const Process* rank) { return uses_rdma(job, *rank); });
  return found != ranks.end() ? *found : nullptr;
}

Tie proof_by(const Analysis& job, const Process& rank, Confidence confidence) {
  return by_stuck_process(job, rank, job.phase_of(rank).value_or(Phase::fabric_init), confidence);
}

// A count of the working ports across hosts, used to tell whether one host's port is the exception.
struct Fabric {
  std::map<std::string, std::size_t> hosts_where_active;  // by port
  std::size_t hosts_with_ports = 0;
  std::size_t hosts_with_working_port = 0;
  const Process* connecting = nullptr;  // a rank that waits for its first RDMA connection

  explicit Fabric(const Analysis& job) {
    for (const HostView& host : job.hosts()) {
      const std::vector<Port> ports = ports_of(host);
      if (ports.empty()) continue;
      ++hosts_with_ports;
      hosts_with_working_port += std::ranges::any_of(ports_in_use(job, host), &Port::works) ? 1 : 0;
      for (const Port& port : ports) hosts_where_active[port.name()] += port.works() ? 1 : 0;
      if (connecting == nullptr) connecting = rank_stuck_on_rdma(job, host, {Phase::connect});
    }
  }
  bool is_usually_active(const Port& port) const { return 2 * hosts_where_active.at(port.name()) >= hosts_with_ports; }
  bool usually_works() const { return 2 * hosts_with_working_port >= hosts_with_ports; }
};

// Ties a dead port to a failed job by its output. A library may notice only at the first message that it cannot reach a
// peer, and its error does not mention the port.
std::optional<Tie> by_printed_failure(const Analysis& job, const HostView& host) {
  const Capture& capture = job.capture();
  const auto message = std::ranges::find_if(capture.messages, [](const Message& each) {
    return each.symptom == symptom::kPeerUnreachable || each.symptom == symptom::kProviderComplained ||
           each.symptom == "provider-warned";
  });
  if (message == capture.messages.end() || host.ranks.empty() || capture.job.exit_status.value_or(0) == 0)
    return std::nullopt;
  return Tie{.subject = Attempt{}, .phase = Phase::connect, .evidence = quote(capture, *message), .fatal = true};
}

void check_ports(const Analysis& job, const Fabric& fabric, const HostView& host, Hazards& hazards) {
  const std::vector<Port> ports = ports_in_use(job, host);
  const bool none_works = std::ranges::none_of(ports, &Port::works);
  // A port that is down matters only if it works on most hosts, or if this host has no working port. Many adapters have
  // a second port with no cable, and many Ethernet cards offer RoCE that nobody uses.
  auto down =
      std::ranges::find_if(ports, [&](const Port& port) { return !port.works() && fabric.is_usually_active(port); });
  if (down == ports.end() && none_works) {
    down = std::ranges::find_if(
        ports, [&](const Port& port) { return port.is_chosen || !port.is_roce() || fabric.usually_works(); });
  }
  if (down == ports.end()) return;

  const std::string& state = down->port->state;
  const bool has_link = state != "DOWN" && down->is_infiniband();
  Hazard hazard{Cause::hca_port_down, &host,
                fact::port_down(down->port->number, down->hca->name, state.starts_with("ACTIVE") ? "" : state),
                fact::physical_state(down->port->physical_state, has_link, none_works)};
  hazard.stops_jobs = none_works;
  if (const Process* rank = rank_stuck_on_rdma(job, host, {Phase::fabric_init, Phase::connect})) {
    hazard.tie = proof_by(job, *rank, none_works ? Confidence::high : Confidence::medium);
  } else if (none_works && fabric.connecting != nullptr && !host.ranks.empty()) {
    hazard.tie = proof_by(job, *fabric.connecting, Confidence::medium);
  } else if (none_works && fabric.usually_works()) {
    hazard.tie = by_lost_ranks(job, host, Phase::fabric_init, Confidence::medium);
    if (!hazard.tie) hazard.tie = by_printed_failure(job, host);
  }
  hazards.push_back(std::move(hazard));
}

void check_locked_memory(const Analysis& job, const HostView& host, Hazards& hazards) {
  const auto limit = limit_on(job, host, "locked memory");
  const std::vector<Port> ports = ports_in_use(job, host);
  const auto port = std::ranges::find_if(ports, &Port::works);
  const bool has_adapter = port != ports.end();
  if (!limit || *limit >= (has_adapter ? kAmpleLockedMemory : kOldDefaultLockedMemory)) return;
  Hazard hazard{Cause::memlock_limit, &host, fact::little_locked_memory(*limit)};
  const Process* rank = rank_stuck_on_rdma(job, host, {Phase::fabric_init});
  // The kernel's default limit is too low for a job that certainly uses RDMA. An Ethernet card that merely offers RoCE
  // may never be used that way.
  const bool is_needed = has_adapter && (port->is_chosen || port->is_infiniband());
  hazard.stops_jobs = has_adapter && *limit <= (is_needed ? kKernelDefaultLockedMemory : kOldDefaultLockedMemory);
  if (!has_adapter) {
    hazard.detail = fact::no_rdma_in_use();
  } else if (rank != nullptr && has_frame(job, *rank, "*create_cq* *create_qp* *create_srq* *reg_mr*")) {
    hazard.tie = proof_by(job, *rank, *limit <= kKernelDefaultLockedMemory ? Confidence::high : Confidence::medium);
  } else if (*limit <= kOldDefaultLockedMemory) {
    hazard.tie = rank != nullptr ? proof_by(job, *rank, Confidence::medium)
                                 : by_lost_ranks(job, host, Phase::fabric_init, Confidence::medium);
  }
  hazards.push_back(std::move(hazard));
}

// An IPv4 address is in the last two groups of its GID.
std::string ipv4_of(const Gid& gid) {
  const auto [high, low] = split_once(split_once(gid.gid, "0000:0000:0000:0000:0000:ffff:").second, ":");
  const auto number = parse_number<std::uint32_t>(std::string{high}.append(low), 16);
  if (!number) return "";
  return fmt::format("{}.{}.{}.{}", *number >> 24, *number >> 16 & 255, *number >> 8 & 255, *number & 255);
}

// The properties of the ranks' GID that must agree between hosts: its RoCE version and its subnet. A GID has no prefix
// length, so if its interface is not known, a /16 is assumed.
Fact roce_network(const HostView& host, const HcaPort& port, std::optional<std::int32_t> index) {
  const auto is_used = [&](const Gid& gid) {
    return index ? gid.index == index : gid.type == "RoCE v2" && !ipv4_of(gid).empty();
  };
  const auto gid = std::ranges::find_if(port.gids, is_used);
  if (gid == port.gids.end()) return fact::roce_network("", "");
  const std::string address = ipv4_of(*gid);
  if (address.empty()) return fact::roce_network(gid->type, "");
  std::string subnet = subnet_of(address + "/16");
  for (std::size_t i = 0; host.facts->network && i < host.facts->network->interfaces.size(); ++i) {
    for (const std::string& own : host.facts->network->interfaces[i].addresses) {
      if (own.starts_with(address + "/")) subnet = subnet_of(own);
    }
  }
  return fact::roce_network(gid->type, subnet);
}

void check_roce(const Analysis& job, const Fabric& fabric, Hazards& hazards) {
  HostTally networks;
  std::set<const HostView*> unroutable;  // hosts whose GID is RoCE v1, which cannot cross a router
  for (const HostView& host : job.hosts()) {
    const std::vector<Port> ports = ports_in_use(job, host);
    const auto port = std::ranges::find_if(ports, &Port::works);
    if (port == ports.end() || !port->is_roce()) continue;
    const auto asked = first_setting(job, host, "UCX_IB_GID_INDEX MV2_DEFAULT_GID_INDEX FI_VERBS_GID_IDX");
    const auto index = asked ? parse_number<std::int32_t>(asked->value) : std::nullopt;
    if (!index || std::ranges::count(port->port->gids, *index, &Gid::index) > 0) {
      networks.add(roce_network(host, *port->port, index), host);
      const auto gid = std::ranges::find(port->port->gids, index, &Gid::index);
      if (gid != port->port->gids.end() && gid->type == "IB/RoCE v1") unroutable.insert(&host);
      continue;
    }
    Hazard hazard{Cause::roce_address, &host, fact::gid_index_unknown(asked->name, *index),
                  fact::port_has_gids(port->name(), port->port->gids.size()),
                  by_lost_ranks(job, host, Phase::fabric_init, Confidence::high)};
    if (const Process* rank = rank_stuck_on_rdma(job, host, {Phase::fabric_init, Phase::connect}))
      hazard.tie = proof_by(job, *rank, Confidence::high);
    hazards.push_back(std::move(hazard));
  }
  const Fact usual = networks.usual();
  for (const auto& [network, host] : networks.odd_ones()) {
    Hazard hazard{Cause::roce_address, host, fact::roce_network_differs(), fact::gid_in_use(network, usual)};
    // RoCE v2 can be routed, so different subnets need not stop a job. Even in a stalled job they prove nothing.
    hazard.stops_jobs = unroutable.contains(host);
    if (fabric.connecting != nullptr) hazard.tie = proof_by(job, *fabric.connecting, Confidence::medium);

    hazards.push_back(std::move(hazard));
  }
}

}  // namespace

void adapters(const Analysis& job, Claims& found) {
  const Fabric fabric{job};
  Hazards hazards;
  for (const HostView& host : job.hosts()) {
    check_ports(job, fabric, host, hazards);
    check_locked_memory(job, host, hazards);
  }
  check_roce(job, fabric, hazards);
  propose(job, hazards, found);
}

}  // namespace wireup::rules
