#include "pmi-sniffer/wire/values.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/text.h"
#include "pmi-sniffer/wire/codes.h"
#include "pmi-sniffer/wire/decoder.h"

namespace wireup::wire {
namespace {

constexpr std::size_t kMaxEndpoints = 64;

// A decoded value: its kind and text, or its endpoints. If this is empty, the value stays opaque.
using Reading = std::optional<Value>;

struct KnownKey {
  std::string_view patterns;
  Reading (*read)(std::string_view);
};

Reading plain(ValueKind kind, std::string_view text) {
  if (text.size() > kMaxPmiMessage || printable(text) != text) return std::nullopt;
  return Value{.kind = kind,
               .text = kind == ValueKind::process_mapping ? std::string{text} : shortened(text, kMaxText)};
}

Reading card(std::vector<Endpoint> endpoints) {
  if (endpoints.empty() || endpoints.size() > kMaxEndpoints) return std::nullopt;
  std::vector<std::string> shown;
  shown.reserve(endpoints.size());
  for (const auto& [host, port] : endpoints) {
    shown.push_back(contains(host, ":") ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port));
  }
  return Value{.kind = ValueKind::address, .text = join(shown, " "), .endpoints = std::move(endpoints)};
}

std::string_view before_nul(std::string_view bytes) { return bytes.substr(0, bytes.find('\0')); }

// `address` has 4 bytes or 16, and `port` 2, in network order.
Endpoint endpoint(std::string_view address, std::string_view port) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(address.size() == 4 ? AF_INET : AF_INET6, &address.front(), text.data(), text.size());
  return {text.data(), static_cast<std::uint16_t>(std::uint8_t(port[0]) << 8 | std::uint8_t(port[1]))};
}

// One or more sockaddr_in or sockaddr_in6, which is how libfabric's socket providers give their address.
Reading socket_addresses(std::string_view bytes) {
  using namespace std::string_view_literals;
  std::vector<Endpoint> endpoints;
  while (bytes.find_first_not_of('\0') != std::string_view::npos && endpoints.size() <= kMaxEndpoints) {
    if (bytes.size() >= 16 && bytes.starts_with("\x02\0"sv) && bytes.substr(8, 8) == "\0\0\0\0\0\0\0\0"sv) {
      endpoints.push_back(endpoint(bytes.substr(4, 4), bytes.substr(2, 2)));
      bytes.remove_prefix(16);
    } else if (bytes.size() >= 28 && bytes.starts_with("\x0a\0"sv)) {
      endpoints.push_back(endpoint(bytes.substr(8, 16), bytes.substr(2, 2)));
      bytes.remove_prefix(28);
    } else {
      return std::nullopt;
    }
  }
  return card(std::move(endpoints));
}

// Hex in which "[8]" stands for eight zero bytes.
std::optional<std::string> from_mpich_hex(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const auto [hex, after_hex] = split_once(text, "[");
    const auto [count, rest] = split_once(after_hex, "]");
    const auto part = from_hex(hex);
    const auto zeros = after_hex.empty() ? 0 : parse_number<std::uint16_t>(count);
    if (!part || !zeros || bytes.size() > kMaxPmiMessage) return std::nullopt;
    bytes.append(*part).append(*zeros, '\0');
    text = rest;
  }
  return bytes;
}

Reading hex_addresses(std::string_view text) { return socket_addresses(from_mpich_hex(text).value_or("")); }

Reading path(std::string_view bytes) {
  return bytes.starts_with('/') ? plain(ValueKind::path, before_nul(bytes)) : std::nullopt;
}

Reading hex_path(std::string_view text) { return path(from_mpich_hex(text).value_or("")); }

// A business card is an MPICH rank's contact information, in fields of the form "name#value$".
Reading business_card(std::string_view text) {
  Endpoint found;
  for (const std::string_view field : words(text, "$")) {
    const auto [name, value] = split_once(field, "#");
    if (name == "mpi" || name == "connentry") return hex_addresses(value);
    if (name == "ifname" || (name == "description" && found.host.empty())) found.host = shortened(value, kMaxText);
    if (name == "port") found.port = parse_number<std::uint16_t>(value).value_or(0);
  }
  return found.host.empty() || found.port == 0 ? std::nullopt : card({found});
}

// MPICH puts the host's name here, and MVAPICH2 its gethostid() in decimal.
Reading host(std::string_view text) {
  const auto number = parse_number<std::int64_t>(text);
  if (!number) return plain(ValueKind::host_name, text);
  const auto id = static_cast<std::uint32_t>(*number);
  return plain(ValueKind::host_id, fmt::format("{:08x} ({})", id, address_of_host_id(id)));
}

// The value is "LID:QUEUE_PAIR:QUEUE_PAIR:" in hex. The LID is shown in decimal, as ibstat shows it.
Reading lid(std::string_view text) {
  const auto [first, rest] = split_once(text, ":");
  const auto number = parse_number<std::uint16_t>(first, 16);
  return number && !rest.empty() ? plain(ValueKind::lid, std::to_string(*number)) : std::nullopt;
}

Reading mapping(std::string_view text) { return plain(ValueKind::process_mapping, text); }
Reading words_only(std::string_view bytes) { return plain(ValueKind::text, before_nul(bytes)); }

// Open MPI's TCP transport: one record for each interface, which starts with its address.
template <std::size_t kSize, std::size_t kPortAt, std::size_t kIsIpv6At>
Reading tcp_interfaces(std::string_view bytes) {
  if (bytes.size() % kSize != 0 || bytes.size() > kSize * kMaxEndpoints) return std::nullopt;
  std::vector<Endpoint> endpoints;
  for (; !bytes.empty(); bytes.remove_prefix(kSize)) {
    if (std::uint8_t(bytes[kIsIpv6At]) > 1) return std::nullopt;
    endpoints.push_back(endpoint(bytes.substr(0, bytes[kIsIpv6At] != 0 ? 16 : 4), bytes.substr(kPortAt, 2)));
  }
  return card(std::move(endpoints));
}

// The segment's path follows a binary header whose length differs between versions.
Reading segment_path(std::string_view bytes) {
  constexpr std::size_t kLongestHeader = 64;
  for (std::size_t at = 0; at < std::min(bytes.size(), kLongestHeader); ++at) {
    const Reading found = path(bytes.substr(at));
    if (found && contains(found->text, "_segment.")) return found;
  }
  return std::nullopt;
}

constexpr auto kPmiKeys = std::to_array<KnownKey>({
    {"PMI_process_mapping", mapping},
    {"PMI_dead_processes PMI_mpi_memory_alloc_kinds", words_only},
    {"hostname[*]", host},
    {"sharedFilename*", path},
    {"-bcast-*", hex_path},
    {"-allgather-*", hex_addresses},
    {"*businesscard* bc-* PARENT_ROOT_PORT_NAME", business_card},
    {"MVAPICH2_*", lid},
});

constexpr auto kPmixKeys = std::to_array<KnownKey>({
    {"btl.tcp.2.* btl.tcp.3.* btl.tcp.4.*", tcp_interfaces<24, 16, 22>},
    {"btl.tcp.5.*", tcp_interfaces<32, 28, 30>},
    {"btl.vader.* btl.sm.*", segment_path},
    {"mtl.ofi.* btl.ofi.*", socket_addresses},
    {"pml.base.*", words_only},
});

Value with_reading(std::string_view bytes, Reading reading) {
  Value value = opaque_value(bytes);
  if (!reading) return value;
  reading->length = value.length;
  reading->hash = value.hash;
  return *reading;
}

Reading read_known(std::span<const KnownKey> known, std::string_view key, std::string_view bytes) {
  const auto row = std::ranges::find_if(known, [&](const KnownKey& one) { return matches_any(key, one.patterns); });
  return row == known.end() ? std::nullopt : row->read(bytes);
}

}  // namespace

Value pmi_value(std::string_view key, std::string_view text) {
  const auto [word, count] = split_once(text, "=");
  if (const auto segments = parse_number<std::uint32_t>(count); segments && word == "segments") {
    return with_reading(text, plain(ValueKind::segments, count_of(*segments, "segment")));
  }
  if (matches_pattern(key, "*-seg-*/*")) return opaque_value(text);  // One segment cannot be decoded alone.
  return with_reading(text, read_known(kPmiKeys, key, text));
}

Value pmix_value(std::string_view key, std::string_view bytes) {
  // When the MPICH family is built for PMIx, it puts the same keys and values as it does with PMI.
  Reading reading = read_known(kPmixKeys, key, bytes);
  if (!reading) reading = read_known(kPmiKeys, key, bytes);
  return with_reading(bytes, std::move(reading));
}

Value number_value(std::int64_t number) {
  const std::string text = std::to_string(number);
  return with_reading(text, plain(ValueKind::number, text));
}

Value opaque_value(std::string_view bytes) {
  return {.length = bytes.size(), .hash = fmt::format("{:016x}", std::hash<std::string_view>{}(bytes))};
}

}  // namespace wireup::wire
