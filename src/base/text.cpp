#include "base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cctype>
#include <climits>
#include <clocale>
#include <cwchar>

namespace wireup {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

bool is_safe_to_show(wchar_t code) {
  const bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool reorders_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return !is_control && !reorders_text && code <= 0x10ffff;
}

// Reads UTF-8 on this thread whatever the user's locale is.
class Utf8Scope {
 public:
  Utf8Scope() : previous_{uselocale(utf8())} {}
  Utf8Scope(const Utf8Scope&) = delete;
  ~Utf8Scope() { uselocale(previous_); }

 private:
  static locale_t utf8() {
    static const locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return locale;
  }
  locale_t previous_;
};

}  // namespace

std::string_view trim(std::string_view text) {
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> fields;
  if (text.empty()) return fields;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    fields.push_back(text.substr(0, end));
  }
  fields.push_back(text);
  return fields;
}

std::vector<std::string_view> words(std::string_view text, std::string_view separators) {
  // find_first_of would call memchr for each character of the text.
  std::bitset<1 << CHAR_BIT> separates;
  for (const unsigned char separator : separators) separates.set(separator);
  const auto is_separator = [&](unsigned char c) { return separates[c]; };
  std::vector<std::string_view> found;
  for (const auto* start = text.begin(); (start = std::find_if_not(start, text.end(), is_separator)) != text.end();) {
    const std::string_view rest{start, text.end()};
    found.push_back(separators.size() == 1 ? rest.substr(0, rest.find(separators[0]))
                                           : std::string_view{start, std::ranges::find_if(rest, is_separator)});
    start = found.back().end();
  }
  return found;
}

std::pair<std::string_view, std::string_view> split_once(std::string_view text, std::string_view separator) {
  const auto at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + separator.size())};
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

bool matches_pattern(std::string_view text, std::string_view pattern) {
  // Most texts differ from the pattern within a few characters, so its first star is not searched for beforehand.
  std::size_t star = 0;
  for (; star < pattern.size() && pattern[star] != '*'; ++star) {
    if (star == text.size() || text[star] != pattern[star]) return false;
  }
  if (star == pattern.size()) return star == text.size();
  text.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  for (; (star = pattern.find('*')) != std::string_view::npos; pattern.remove_prefix(star + 1)) {
    const auto at = text.find(pattern.substr(0, star));
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + star);
  }
  return text.ends_with(pattern);
}

bool matches_any(std::string_view text, std::string_view patterns) {
  while (!patterns.empty()) {
    const std::string_view pattern{patterns.begin(), std::ranges::find(patterns, ' ')};
    const bool may_match = pattern.empty() || pattern.front() == '*' || text.starts_with(pattern.front());
    if (may_match && matches_pattern(text, pattern)) return true;
    patterns.remove_prefix(std::min(pattern.size() + 1, patterns.size()));
  }
  return false;
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  hex.reserve(bytes.size() * 2);
  for (const unsigned char byte : bytes) {
    hex += kDigits[byte >> 4];
    hex += kDigits[byte & 15];
  }
  return hex;
}

std::optional<std::string> from_hex(std::string_view hex) {
  if (hex.size() % 2 != 0 || !std::ranges::all_of(hex, [](unsigned char c) { return std::isxdigit(c) != 0; }))
    return std::nullopt;
  std::string bytes(hex.size() / 2, '\0');
  const auto value_of = [](char digit) { return (digit & 15) + (digit > '9' ? 9 : 0); };
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = static_cast<char>((value_of(hex[2 * i]) << 4) | value_of(hex[(2 * i) + 1]));
  return bytes;
}

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) return std::string{text};
  const Utf8Scope utf8;
  std::string shown;
  while (!text.empty()) {
    wchar_t code = 0;
    std::mbstate_t state{};
    std::size_t length = std::mbrtowc(&code, &text.front(), text.size(), &state);
    if (length <= text.size() && is_safe_to_show(code)) {
      shown += text.substr(0, length);
    } else {
      length = 1;
      shown += "\\x" + to_hex(text.substr(0, 1));
    }
    text.remove_prefix(length);
  }
  return shown;
}

std::string shortened(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return std::string{text};
  std::size_t keep = limit > 3 ? limit - 3 : 0;
  while (keep > 0 && (text[keep] & 0xc0) == 0x80) --keep;
  return std::string{text.substr(0, keep)} + "...";
}

std::string shell_quote(std::string_view word) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string_view::npos) return std::string{word};
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string_view{R"('\'')"} : std::string_view{&c, 1};
  return quoted + "'";
}

std::string shell_join(std::span<const std::string> command) {
  std::vector<std::string> quoted;
  for (const std::string& word : command) quoted.push_back(shell_quote(word));
  return join(quoted, " ");
}

std::string count_of(std::size_t count, std::string_view noun) {
  if (count == 1) return fmt::format("1 {}", noun);
  if (noun.ends_with("xy") || noun.ends_with("ry"))
    return fmt::format("{} {}ies", count, noun.substr(0, noun.size() - 1));
  return fmt::format("{} {}{}", count, noun, noun.ends_with('s') ? "es" : "s");
}

std::string format_duration(Seconds duration) {
  duration = std::clamp(duration, 0.0, 1e12);
  if (duration < 0.9995) return fmt::format("{:.0f} ms", duration * 1000);
  if (duration < 9.95) return fmt::format("{:.1f} s", duration);
  const auto whole = std::max<std::int64_t>(10, static_cast<std::int64_t>(duration));
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

std::string format_bytes(std::uint64_t bytes) {
  constexpr auto kUnits = std::to_array<std::string_view>({"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"});
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024; amount /= 1024) ++unit;
  return fmt::format("{:.{}f} {}", amount, amount < 10 && amount != std::floor(amount) ? 1 : 0, kUnits.at(unit));
}

}  // namespace wireup
