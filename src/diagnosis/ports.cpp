#include "diagnosis/ports.h"

#include <fmt/core.h>

#include "base/text.h"
#include "diagnosis/hazards.h"

namespace wireup {
namespace {

// A pattern may hold one range of numbers, as in "mlx5_[0-3]".
bool fits(std::string_view pattern, std::string_view name) {
  if (!contains(pattern, "[")) return pattern == name;
  const auto [prefix, rest] = split_once(pattern, "[");
  const auto [range, suffix] = split_once(rest, "]");
  if (!name.starts_with(prefix) || !name.substr(prefix.size()).ends_with(suffix)) return false;
  const auto number = parse_number<Rank>(name.substr(prefix.size(), name.size() - prefix.size() - suffix.size()));
  return number && RankSet::parse(range).value_or(RankSet{}).contains(*number);
}

bool names_port(std::string_view entry, const Port& port) {
  const std::string_view number = split_once(entry, ":").second;
  return names_device(entry, port.hca->name) && (number.empty() || fits(number, std::to_string(port.port->number)));
}

bool keeps_to_tcp(const Analysis& job, const HostView& host) {
  const auto allows_only_tcp = [&](std::string_view names) {
    const auto set = first_setting(job, host, names);
    return set && std::ranges::all_of(words(set->value, ","), [](std::string_view transport) {
             return matches_any(transport,
                                "tcp tcp;* sockets self sm shm mm vader posix sysv cma knem xpmem cuda* rocm*");
           });
  };
  const auto pml = first_setting(job, host, "OMPI_MCA_pml");
  return pml && pml->value == "ob1" ? allows_only_tcp("OMPI_MCA_btl")
                                    : allows_only_tcp("UCX_TLS FI_PROVIDER I_MPI_OFI_PROVIDER");
}

bool has_queue_pairs(const HostView& host, const Port& port) {
  return std::ranges::any_of(host.ranks, [name = port.name()](const Process* rank) {
    return std::ranges::count(rank->queue_pairs, name, &QueuePairs::port) > 0;
  });
}

}  // namespace

std::string Port::name() const { return fmt::format("{}:{}", hca->name, port->number); }

// Only InfiniBand has LIDs. RoCE and EFA ports show 0.
bool Port::works() const { return port->state.starts_with("ACTIVE") && (!is_infiniband() || port->lid != 0U); }

std::optional<Setting> first_setting(const Analysis& job, const HostView& host, std::string_view names) {
  std::vector<const std::map<std::string, std::string>*> environments{&job.capture().job.settings};
  for (const Program* program : programs_on(job, host)) environments.push_back(&program->environment);
  for (const auto* environment : environments) {
    for (const auto name : words(names)) {
      const auto found = environment->find(std::string{name});
      if (found != environment->end() && !found->second.empty()) return Setting{found->first, found->second};
    }
  }
  return std::nullopt;
}

bool names_device(std::string_view entry, std::string_view device) {
  return fits(split_once(entry, ":").first, device);
}

std::vector<Port> ports_of(const HostView& host) {
  std::vector<Port> ports;
  if (host.facts == nullptr || !host.facts->hcas) return ports;
  for (const Hca& hca : *host.facts->hcas) {
    for (const HcaPort& port : hca.ports) ports.push_back({&hca, &port});
  }
  return ports;
}

std::vector<Port> ports_in_use(const Analysis& job, const HostView& host) {
  std::vector<Port> ports = ports_of(host);
  if (ports.empty()) return ports;
  const auto devices =
      first_setting(job, host, "UCX_NET_DEVICES MV2_IBA_HCA OMPI_MCA_btl_openib_if_include FI_VERBS_DEVICE_NAME");
  const std::string_view list = devices && devices->value != "all" ? devices->value : "";
  const bool excludes = list.starts_with('^');
  const auto is_listed = [entries = words(list.substr(excludes ? 1 : 0), ",")](const Port& port) {
    return std::ranges::any_of(entries, [&](std::string_view entry) { return names_port(entry, port); });
  };
  if (!list.empty()) std::erase_if(ports, [&](const Port& port) { return is_listed(port) == excludes; });
  for (Port& port : ports) port.is_chosen = (!list.empty() && !excludes) || has_queue_pairs(host, port);
  if (keeps_to_tcp(job, host)) std::erase_if(ports, [&](const Port& port) { return !has_queue_pairs(host, port); });
  const auto is_chosen_roce = [](const Port& port) { return port.is_chosen && port.is_roce(); };
  if (!std::ranges::all_of(ports, &Port::is_roce) && std::ranges::none_of(ports, is_chosen_roce))
    std::erase_if(ports, [](const Port& port) { return port.is_roce(); });
  return ports;
}

}  // namespace wireup
