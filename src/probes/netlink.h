// Questions to the kernel over netlink, which need no privilege.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace wireup::netlink {

// Kernels add fields at the end of their structures, so a short one is padded with zeros.
template <class T>
T read_as(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// The bytes that follow the first `length` bytes and their padding.
std::string_view after(std::string_view bytes, std::size_t length);
// The contents of all attributes of one type; attribute() gives only the first.
std::vector<std::string_view> attributes(std::string_view list, int type);
std::string_view attribute(std::string_view list, int type);
std::string number_attribute(std::uint16_t type, std::uint32_t value);

// Sends one request, and gives the body of each reply to `take`.
using Take = std::function<void(std::string_view)>;
Result<> ask(int protocol, std::uint16_t type, std::uint16_t flags, std::string_view request, const Take& take);

}  // namespace wireup::netlink
