#include "model/host_list.h"

#include <algorithm>
#include <cctype>
#include <tuple>

#include "base/text.h"

namespace wireup {
namespace {

constexpr std::string_view kDigits = "0123456789";

constexpr std::size_t kLongestName = 255;

Error too_long() { return error("a name is too long"); }
Error too_many_hosts() { return error("it names more than {} hosts", kMaxHosts); }

// "01-03,7" gives 01, 02, 03 and 7.
Result<std::vector<std::string>> expand_numbers(std::string_view ranges) {
  std::vector<std::string> numbers;
  for (const auto range : split(ranges, ',')) {
    const auto [from, to] = split_once(range, "-");
    const auto first = parse_number<std::uint32_t>(from);
    const auto last = contains(range, "-") ? parse_number<std::uint32_t>(to) : first;
    if (!first || !last || *last < *first) return error("'{}' is not a range of numbers", range);
    if (from.size() > kLongestName) return too_long();
    if (numbers.size() + (*last - *first) >= kMaxHosts) return too_many_hosts();
    for (std::uint64_t n = *first; n <= *last; ++n) numbers.push_back(fmt::format("{:0{}}", n, from.size()));
  }
  if (numbers.empty()) return error("a pair of brackets is empty");
  return numbers;
}

Result<std::vector<std::string>> expand_pattern(std::string_view pattern) {
  std::vector<std::string> names{""};
  while (contains(pattern, "[")) {
    const auto [prefix, rest] = split_once(pattern, "[");
    if (!contains(rest, "]")) return error("a '[' is not closed");
    const auto [ranges, suffix] = split_once(rest, "]");
    const auto numbers = expand_numbers(ranges);
    if (!numbers) return numbers.error();
    if (names.size() * numbers->size() > kMaxHosts) return too_many_hosts();
    if (names.front().size() + prefix.size() > kLongestName) return too_long();
    std::vector<std::string> longer;
    for (const std::string& name : names) {
      for (const std::string& number : *numbers) longer.push_back(fmt::format("{}{}{}", name, prefix, number));
    }
    names = std::move(longer);
    pattern = suffix;
  }
  if (pattern.size() > kLongestName) return too_long();
  for (std::string& name : names) name += pattern;
  return names;
}

// The length of the first pattern: up to a comma or space outside brackets.
std::size_t pattern_length(std::string_view list) {
  bool in_brackets = false;
  const auto end = std::ranges::find_if(list, [&](char c) {
    if (c == '[' || c == ']') in_brackets = c == '[';
    return !in_brackets && (c == ',' || std::isspace(static_cast<unsigned char>(c)) != 0);
  });
  return end - list.begin();
}

struct NumberedName {
  std::string_view stem;
  std::string_view digits;
};

NumberedName split_number(std::string_view name) {
  const auto stem = name.find_last_not_of(kDigits) + 1;
  if (name.size() - stem > 9) return {name, {}};
  return {name.substr(0, stem), name.substr(stem)};
}

bool follows(std::string_view next, std::string_view previous) {
  return next == fmt::format("{:0{}}", parse_number<int>(previous).value_or(-2) + 1, previous.size());
}

std::string fold_numbers(const std::vector<std::string_view>& numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && follows(numbers[last + 1], numbers[last])) ++last;
    ranges.push_back(first == last ? std::string{numbers[first]} : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return numbers.size() == 1 ? ranges.front() : fmt::format("[{}]", join(ranges, ","));
}

}  // namespace

bool is_host_name(std::string_view name) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' || c == ':';
  };
  return !name.empty() && name.size() <= kLongestName && name.front() != '-' && std::ranges::all_of(name, is_allowed);
}

Result<std::vector<std::string>> expand_host_list(std::string_view list) {
  const auto refuse = [list](const Error& why) {
    return error("'{}' is not a host list such as a,b or n[01-16]: {}", shortened(list, 60), why.message);
  };
  std::vector<std::string> hosts;
  for (std::string_view rest = list; !rest.empty();) {
    const std::size_t length = pattern_length(rest);
    const std::string_view pattern = rest.substr(0, length);
    rest.remove_prefix(std::min(length + 1, rest.size()));
    if (pattern.empty()) continue;
    if (pattern.size() > 65536 || std::ranges::count(pattern, '[') > 8) return refuse(too_long());
    auto names = expand_pattern(pattern);
    if (!names) return refuse(names.error());
    for (std::string& name : *names) {
      if (!is_host_name(name)) return refuse(error("'{}' is not a host name", shortened(name, 60)));
      hosts.push_back(std::move(name));
    }
    if (hosts.size() > kMaxHosts) return refuse(too_many_hosts());
  }
  return hosts;
}

bool host_order(std::string_view left, std::string_view right) {
  const auto key = [](std::string_view name) {
    const auto [stem, digits] = split_number(name);
    return std::tuple{stem, digits.size(), digits};
  };
  return key(left) < key(right);
}

std::string fold_host_list(std::vector<std::string> hosts, std::size_t limit) {
  std::ranges::sort(hosts, host_order);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  std::vector<std::string> groups;
  for (auto host = hosts.begin(); host != hosts.end();) {
    const auto [stem, digits] = split_number(*host);
    std::vector<std::string_view> numbers{digits};
    for (++host; !digits.empty() && host != hosts.end() && split_number(*host).stem == stem; ++host) {
      numbers.push_back(split_number(*host).digits);
    }
    groups.push_back(std::string{stem} + fold_numbers(numbers));
  }
  std::string folded = join(groups, ",");
  if (folded.size() <= limit || hosts.size() == 1) return folded;
  return fmt::format("{} ({} hosts)", shortened(folded, limit), hosts.size());
}

}  // namespace wireup
