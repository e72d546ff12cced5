#pragma once

#include <string>
#include <string_view>

namespace wireup {

// `address` is numeric, and may have a prefix length: "127.0.1.1", "::1/128".
bool is_loopback(std::string_view address);
// "192.0.2.0/24" for "192.0.2.10/24"; "" for what is not IPv4.
std::string subnet_of(std::string_view address);
// Whether "192.0.2.0/24" holds "192.0.2.10".
bool subnet_holds(std::string_view subnet, std::string_view address);

}  // namespace wireup
