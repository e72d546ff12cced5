#include "model/addresses.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <array>
#include <cstdint>

#include "base/text.h"

namespace wireup {

bool is_loopback(std::string_view address) {
  return address.starts_with("127.") || split_once(address, "/").first == "::1";
}

std::string subnet_of(std::string_view address) {
  const auto [host, length] = split_once(address, "/");
  const auto bits = parse_number<unsigned>(length);
  in_addr number{};
  if (!bits || *bits > 32 || ::inet_pton(AF_INET, std::string{host}.c_str(), &number) != 1) return "";
  number.s_addr &= htonl(static_cast<std::uint32_t>(~std::uint64_t{0} << (32 - *bits)));
  std::array<char, INET_ADDRSTRLEN> text{};
  return fmt::format("{}/{}", ::inet_ntop(AF_INET, &number, text.data(), text.size()), *bits);
}

bool subnet_holds(std::string_view subnet, std::string_view address) {
  const std::string own = subnet_of(subnet);
  return !own.empty() && own == subnet_of(fmt::format("{}/{}", address, split_once(subnet, "/").second));
}

}  // namespace wireup
