// Takes the source of a pattern apart, and writes it as a regular expression.
#pragma once

#include <stdexcept>

#include "importers/pattern.h"

namespace wireup {

constexpr std::size_t kLongestField = 300;
constexpr std::size_t kMostFields = 15;

// A table, because every character of a log is put into lower case.
inline constexpr auto kLower = [] {
  std::array<char, 256> table{};
  for (std::size_t c = 0; c < table.size(); ++c)
    table.at(c) = static_cast<char>(is_letter(static_cast<char>(c)) ? c | 0x20 : c);
  return table;
}();

constexpr char lower(char c) { return kLower[static_cast<unsigned char>(c)]; }
constexpr bool is_in_host(char c) { return is_letter(c) || is_digit(c) || c == '.' || c == '-' || c == '_'; }

using Field = std::string_view Match::*;
enum class FieldKind : std::uint8_t { none, gap, host, number, word, text, time };

struct FieldRow {
  std::string_view name;
  FieldKind kind = FieldKind::none;
  Field kept_in = nullptr;
};

// Literal text, and the field after it. Only a form's last piece may have no field.
struct PatternPiece {
  std::string_view literal;
  FieldRow field;
};

// One text for each way to choose among the alternatives.
Result<std::vector<std::string>> expand_choices(std::string_view source);
Result<std::vector<PatternPiece>> pieces_of(std::string_view form);
// Adds the field of each group to `groups`. A gap is one too, as RE2 is slow to count: its length is checked later.
std::string form_regex(const std::vector<PatternPiece>& pieces, std::vector<FieldRow>& groups);

template <class T>
T or_throw(Result<T> result, std::string_view source) {
  if (!result) throw std::logic_error{fmt::format("the pattern '{}': {}", source, result.error().message)};
  return *std::move(result);
}

}  // namespace wireup
