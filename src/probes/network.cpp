#include "probes/network.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netdb.h>
#include <netpacket/packet.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <span>

#include "base/file_descriptor.h"
#include "base/proc.h"
#include "base/text.h"
#include "model/addresses.h"
#include "probes/routing.h"

namespace wireup {
namespace {

// The address's bytes; empty unless it is IPv4 or IPv6.
std::span<const unsigned char> bytes_of(const sockaddr* address) {
  const auto bytes = [](const auto& field) {
    return std::span{reinterpret_cast<const unsigned char*>(&field), sizeof field};
  };
  if (address && address->sa_family == AF_INET) return bytes(reinterpret_cast<const sockaddr_in*>(address)->sin_addr);
  if (address && address->sa_family == AF_INET6)
    return bytes(reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr);
  return {};
}

std::string text_of(const sockaddr* address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(address->sa_family, bytes_of(address).data(), text.data(), text.size());
  return text.data();
}

int prefix_length(const sockaddr* mask) {
  int length = 0;
  for (const unsigned char byte : bytes_of(mask)) length += std::popcount(byte);
  return length;
}

// Only Ethernet addresses can be compared: the ARP table shows just a part of longer ones, such as InfiniBand's.
std::optional<std::uint32_t> ethernet_card(const sockaddr* address) {
  if (address == nullptr || address->sa_family != AF_PACKET) return std::nullopt;
  const auto& link = *reinterpret_cast<const sockaddr_ll*>(address);
  if (link.sll_halen != ETH_ALEN) return std::nullopt;
  return card_of(fmt::format("{:02x}", fmt::join(std::span{link.sll_addr}.first(ETH_ALEN), ":")));
}

std::uint32_t mtu_of(const FileDescriptor& socket, const std::string& interface) {
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  return ::ioctl(socket.get(), SIOCGIFMTU, &request) == 0 ? request.ifr_mtu : 0;
}

Result<std::vector<Interface>> own_interfaces() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return system_error("cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner{first, ::freeifaddrs};
  const FileDescriptor socket{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  std::vector<Interface> interfaces;
  for (const ifaddrs* entry = first; entry; entry = entry->ifa_next) {
    auto interface = std::ranges::find(interfaces, entry->ifa_name, &Interface::name);
    if (interface == interfaces.end()) {
      interface = interfaces.insert(interface, {.name = entry->ifa_name,
                                                .up = (entry->ifa_flags & IFF_RUNNING) != 0,
                                                .mtu = mtu_of(socket, entry->ifa_name)});
    }
    if (const auto card = ethernet_card(entry->ifa_addr)) interface->card = card;
    if (bytes_of(entry->ifa_addr).empty()) continue;
    interface->addresses.push_back(fmt::format("{}/{}", text_of(entry->ifa_addr), prefix_length(entry->ifa_netmask)));
  }
  return interfaces;
}

// In /proc/PID/net/fib_trie, each of the host's addresses is on the line before a "/32 host LOCAL".
std::vector<std::string> local_addresses(Pid pid) {
  std::vector<std::string> addresses;
  const std::string trie = read_attribute(proc::path(pid, "net/fib_trie"));
  const auto lines = words(trie, "\n");
  for (std::size_t i = 1; i < lines.size(); ++i) {
    const std::string address{split_once(lines[i - 1], "-- ").second};
    if (trim(lines[i]) != "/32 host LOCAL" || address.empty()) continue;
    if (std::ranges::count(addresses, address) == 0) addresses.push_back(address);
  }
  return addresses;
}

// The interfaces of another network namespace. Entering it needs privileges, but /proc shows its IPv4 addresses and
// routes. Each address is assigned to the interface that has a direct route to it.
std::vector<Interface> foreign_interfaces(const Viewpoint& view) {
  const std::vector<std::string> addresses = local_addresses(view.pid);
  const auto routes = parse_ip_routes(read_attribute(proc::path(view.pid, "net/route")));
  std::vector<Interface> interfaces;
  for (const IpRoute& route : routes.value_or(std::vector<IpRoute>{})) {
    const std::string_view length = split_once(route.destination, "/").second;
    for (const std::string& address : addresses) {
      if (length == "0" || !subnet_holds(route.destination, address)) continue;
      const std::string mtu = read_attribute(view.path(fmt::format("/sys/class/net/{}/mtu", route.interface)));
      interfaces.push_back({.name = route.interface,
                            .up = true,
                            .mtu = parse_number<std::uint32_t>(mtu).value_or(0),
                            .addresses = {fmt::format("{}/{}", address, length)}});
    }
  }
  return interfaces;
}

}  // namespace

Result<std::vector<Interface>> probe_interfaces(const Viewpoint& view) {
  if (view.shares_namespace("net")) return own_interfaces();
  return foreign_interfaces(view);
}

NameLookup look_up(const std::string& name) {
  const Seconds start = unix_time();
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int status = ::getaddrinfo(name.c_str(), nullptr, &hints, &first);
  NameLookup lookup{.name = name, .took = unix_time() - start};
  if (status != 0) {
    lookup.result = LookupResult::not_found;
    return lookup;
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{first, ::freeaddrinfo};
  for (const addrinfo* entry = first; entry; entry = entry->ai_next) {
    std::string address = text_of(entry->ai_addr);
    if (std::ranges::count(lookup.addresses, address) == 0) lookup.addresses.push_back(std::move(address));
  }
  return lookup;
}

}  // namespace wireup
