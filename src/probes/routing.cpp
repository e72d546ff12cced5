#include "probes/routing.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <net/route.h>
#include <zlib.h>

#include <bit>

#include "base/file_descriptor.h"
#include "base/proc.h"
#include "base/text.h"
#include "probes/netlink.h"

namespace wireup {
namespace {

constexpr std::size_t kMostRoutes = 64;
constexpr std::size_t kMostNeighbours = 16;

std::uint32_t hex_number(std::string_view field) { return parse_number<std::uint32_t>(field, 16).value_or(0); }

std::string dotted(std::uint32_t number) {
  const in_addr address{number};
  std::array<char, INET_ADDRSTRLEN> text{};
  ::inet_ntop(AF_INET, &address, text.data(), text.size());
  return text.data();
}

// The route that `ip route get` would give, if it is not from the main table. No packet is sent.
std::optional<IpRoute> policy_route_to(const std::string& address) {
  in_addr target{};
  if (::inet_pton(AF_INET, address.c_str(), &target) != 1) return std::nullopt;
  const rtmsg question{.rtm_family = AF_INET, .rtm_dst_len = 32, .rtm_flags = RTM_F_LOOKUP_TABLE};
  std::optional<IpRoute> route;
  const auto take = [&](std::string_view body) {
    const auto number = [&](int type) {
      return netlink::read_as<std::uint32_t>(netlink::attribute(netlink::after(body, sizeof(rtmsg)), type));
    };
    std::array<char, IF_NAMESIZE> name{};
    const std::uint32_t table = number(RTA_TABLE);
    if (table == RT_TABLE_MAIN || table == RT_TABLE_LOCAL || ::if_indextoname(number(RTA_OIF), name.data()) == nullptr)
      return;
    route = IpRoute{.destination = address + "/32",
                    .gateway = number(RTA_GATEWAY) != 0 ? dotted(number(RTA_GATEWAY)) : "",
                    .interface = name.data(),
                    .table = table};
  };
  const auto asked =
      netlink::ask(NETLINK_ROUTE, RTM_GETROUTE, 0,
                   netlink::bytes_of(question) + netlink::number_attribute(RTA_DST, target.s_addr), take);
  // The kernel gives these errors for routes and rules of the types blackhole and prohibit.
  const bool is_discarded = !asked && (asked.error().code == EINVAL || asked.error().code == EACCES);
  return is_discarded ? IpRoute{.destination = address + "/32"} : route;
}

std::optional<bool> can_take_a_port() {
  const FileDescriptor socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const sockaddr_in any{.sin_family = AF_INET};
  if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&any), sizeof any) == 0) return true;
  return errno == EADDRINUSE ? std::optional{false} : std::nullopt;
}

}  // namespace

std::optional<std::vector<IpRoute>> parse_ip_routes(std::string_view table) {
  enum Column : std::uint8_t { interface, destination, gateway, flags, metric = 6, mask };
  std::vector<IpRoute> routes;
  for (const std::string_view line : words(split_once(table, "\n").second, "\n")) {
    const auto fields = words(line, " \t");
    if (fields.size() <= mask) continue;
    const bool discards = fields[interface] == "*" || (hex_number(fields[flags]) & RTF_REJECT) != 0;
    routes.push_back({.destination = fmt::format("{}/{}", dotted(hex_number(fields[destination])),
                                                 std::popcount(hex_number(fields[mask]))),
                      .gateway = hex_number(fields[gateway]) != 0 ? dotted(hex_number(fields[gateway])) : "",
                      .interface = std::string{discards ? "" : fields[interface]},
                      .metric = parse_number<std::uint32_t>(fields[metric]).value_or(0)});
  }
  return table.empty() || routes.size() > kMostRoutes ? std::nullopt : std::optional{routes};
}

std::vector<Neighbour> parse_neighbours(std::string_view table, const std::set<std::string>& dialled) {
  enum Column : std::uint8_t { address, flags = 2, hardware_address };
  std::vector<Neighbour> neighbours;
  for (const std::string_view line : words(split_once(table, "\n").second, "\n")) {
    const auto fields = words(line);
    if (fields.size() <= hardware_address) continue;
    Neighbour& neighbour = neighbours.emplace_back(Neighbour{.address = std::string{fields[address]}});
    if ((hex_number(split_once(fields[flags], "x").second) & ATF_COM) != 0)
      neighbour.card = card_of(fields[hardware_address]);
  }
  std::ranges::stable_sort(neighbours, {}, [&](const Neighbour& neighbour) {
    return std::pair{!dialled.contains(neighbour.address), neighbour.card.has_value()};
  });
  neighbours.resize(std::min(neighbours.size(), kMostNeighbours));
  return neighbours;
}

std::uint32_t card_of(std::string_view hardware_address) {
  return ::crc32_z(0, reinterpret_cast<const Bytef*>(hardware_address.data()), hardware_address.size());
}

Network probe_routing(const Viewpoint& view, const std::set<std::string>& dialled) {
  Network network{.ip_routes = parse_ip_routes(read_attribute(proc::path(view.pid, "net/route"))),
                  .neighbours = parse_neighbours(read_attribute(proc::path(view.pid, "net/arp")), dialled)};
  if (!view.shares_namespace("net")) return network;
  network.has_free_port = can_take_a_port();
  // Check the neighbours too: a host that others fail to connect to knows those callers only from its ARP table.
  std::set<std::string> peers{
      dialled.begin(), std::next(dialled.begin(), std::min<std::ptrdiff_t>(std::ssize(dialled), kMostNeighbours))};
  for (const Neighbour& neighbour : network.neighbours) peers.insert(neighbour.address);
  for (const std::string& peer : peers) {
    if (auto route = policy_route_to(peer); route && network.ip_routes) network.ip_routes->push_back(std::move(*route));
  }
  return network;
}

}  // namespace wireup
