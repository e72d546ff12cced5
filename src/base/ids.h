// Numbers that must not be mixed up. Each prints as its number; raw() gives it for arithmetic and system calls.
#pragma once

#include <cstdint>
#include <type_traits>

namespace wireup {

enum class Pid : std::int32_t {};
enum class Tid : std::int32_t {};
enum class Rank : std::int32_t {};
enum class Address : std::uint64_t {};  // in another process's memory

template <class Enum>
  requires std::is_enum_v<Enum>
constexpr auto raw(Enum value) {
  return static_cast<std::underlying_type_t<Enum>>(value);
}

constexpr auto format_as(Pid pid) { return raw(pid); }
constexpr auto format_as(Tid tid) { return raw(tid); }
constexpr auto format_as(Rank rank) { return raw(rank); }
constexpr auto format_as(Address address) { return raw(address); }

constexpr Tid main_thread_of(Pid pid) { return Tid{raw(pid)}; }
constexpr Address operator+(Address base, std::uint64_t offset) { return Address{raw(base) + offset}; }

// The exit statuses of a shell that could not start a command.
inline constexpr int kCommandNotRunnable = 126;
inline constexpr int kCommandNotFound = 127;

}  // namespace wireup
