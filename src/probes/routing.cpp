#include "probes/routing.h"

#include <arpa/inet.h>
#include <net/if_arp.h>
#include <net/route.h>
#include <zlib.h>

#include <bit>

#include "base/file_descriptor.h"
#include "base/proc.h"
#include "base/text.h"

namespace wireup {
namespace {

constexpr std::size_t kMostRoutes = 64;
constexpr std::size_t kMostNeighbours = 16;

std::uint32_t hex_number(std::string_view field) { return parse_number<std::uint32_t>(field, 16).value_or(0); }

std::string dotted(std::string_view field) {
  const in_addr address{hex_number(field)};
  std::array<char, INET_ADDRSTRLEN> text{};
  ::inet_ntop(AF_INET, &address, text.data(), text.size());
  return text.data();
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
    routes.push_back(
        {.destination = fmt::format("{}/{}", dotted(fields[destination]), std::popcount(hex_number(fields[mask]))),
         .gateway = hex_number(fields[gateway]) != 0 ? dotted(fields[gateway]) : "",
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
  return {.ip_routes = parse_ip_routes(read_attribute(proc::path(view.pid, "net/route"))),
          .neighbours = parse_neighbours(read_attribute(proc::path(view.pid, "net/arp")), dialled),
          .has_free_port = view.shares_namespace("net") ? can_take_a_port() : std::nullopt};
}

}  // namespace wireup
