// Names for the model's fields and enumerators, stated once. The JSON form, its schema, the agents' wire form and
// redaction all walk the model through these, so a new field needs no code in any of them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// Inside a struct: lists its fields, in the order and under the names of the JSON form.
#define WIREUP_FIELDS(...)                                      \
  static constexpr std::string_view kFieldNames = #__VA_ARGS__; \
  template <class Visitor>                                      \
  void apply_to_fields(Visitor&& visitor) {                     \
    visitor(__VA_ARGS__);                                       \
  }                                                             \
  template <class Visitor>                                      \
  void apply_to_fields(Visitor&& visitor) const {               \
    visitor(__VA_ARGS__);                                       \
  }

// Declares an enumeration whose names are its enumerators with '-' for '_'. A name that only a later release knows
// is read as the first enumerator (or as nothing, where the field is optional), so put the neutral one first.
#define WIREUP_ENUM(Name, ...)                    \
  enum class Name : std::uint8_t { __VA_ARGS__ }; \
  constexpr std::string_view enumerator_list(Name) { return #__VA_ARGS__; }

namespace wireup {

template <class T>
concept Record = requires { std::remove_cvref_t<T>::kFieldNames; };
template <class T>
concept NamedEnum = requires(T value) { enumerator_list(value); };

template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool kIs<Template<Arguments...>, Template> = true;

namespace detail {
std::vector<std::string> split_names(std::string_view list, char word_separator);
}

// Calls visit(name, field) for each field of the record.
template <Record T, class Visit>
void for_each_field(T& record, Visit&& visit) {
  static const std::vector<std::string> names = detail::split_names(T::kFieldNames, '_');
  record.apply_to_fields([&](auto&... fields) {
    auto name = names.begin();
    (visit(std::string_view{*name++}, fields), ...);
  });
}

namespace detail {
template <NamedEnum Enum>
std::vector<std::string>& names() {
  static std::vector<std::string> all = split_names(enumerator_list(Enum{}), '-');
  return all;
}
}  // namespace detail

template <NamedEnum Enum>
std::span<const std::string> names_of() {
  return detail::names<Enum>();
}

// Adds an enumerator at run time, after the last one, unless the name exists. Call it only before threads are started.
template <NamedEnum Enum>
void add_name(const std::string& name) {
  if (std::ranges::count(names_of<Enum>(), name) == 0) detail::names<Enum>().push_back(name);
}

template <NamedEnum Enum>
inline constexpr std::size_t kCountOf = std::ranges::count(enumerator_list(Enum{}), ',') + 1;

template <NamedEnum Enum>
constexpr std::array<Enum, kCountOf<Enum>> all_of() {
  std::array<Enum, kCountOf<Enum>> values{};
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Enum>(i);
  return values;
}

template <NamedEnum Enum>
const std::string& name_of(Enum value) {
  return names_of<Enum>()[static_cast<std::size_t>(value)];
}

template <NamedEnum Enum>
std::optional<Enum> parse_name(std::string_view name) {
  const auto names = names_of<Enum>();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace wireup
