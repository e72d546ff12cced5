#include "probes/cgroups.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "probes/viewpoint.h"

namespace wireup {
namespace {

// The lowest value of read(folder, is_unified) over the process's cgroup for this controller and all its ancestors.
template <class Read>
auto tightest(std::string_view cgroups, const std::string& mount_point, std::string_view controller, Read read) {
  decltype(read("", true)) least;
  for (const auto line : words(cgroups, "\n")) {
    const auto [controllers, path] = split_once(split_once(line, ":").second, ":");
    const bool unified = controllers.empty();
    if (!unified && std::ranges::count(split(controllers, ','), controller) == 0) continue;
    std::string group = unified ? mount_point : fmt::format("{}/{}", mount_point, controllers);
    for (const auto part : split(path, '/')) {  // The first part is empty, and stands for the root.
      group.append("/").append(part);
      if (const auto value = read(group, unified)) least = std::min(*value, least.value_or(*value));
    }
  }
  return least;
}

// Version 2 has "QUOTA PERIOD" in one file, and version 1 a file for each. No limit is "max" or -1.
std::optional<double> quota_in(const std::string& group, bool unified) {
  const std::string limit =
      unified ? read_attribute(group + "/cpu.max")
              : read_attribute(group + "/cpu.cfs_quota_us") + " " + read_attribute(group + "/cpu.cfs_period_us");
  const auto [quota_text, period_text] = split_once(limit, " ");
  const auto quota = parse_number<double>(quota_text);
  const auto period = parse_number<double>(period_text);
  return quota > 0 && period > 0 ? std::optional{*quota / *period} : std::nullopt;
}

std::optional<std::uint64_t> memory_limit_in(const std::string& group, bool unified) {
  constexpr std::uint64_t kNoLimit = std::uint64_t{1} << 62;  // Version 1 writes a huge number, and version 2 "max".
  const auto limit =
      parse_number<std::uint64_t>(read_attribute(group + (unified ? "/memory.max" : "/memory.limit_in_bytes")));
  return limit < kNoLimit ? limit : std::nullopt;
}

// A group's count includes the groups below it, so `tightest` yields the innermost group's count.
std::optional<std::uint64_t> oom_kills_in(const std::string& group, bool unified) {
  if (!memory_limit_in(group, unified)) return std::nullopt;
  const std::string events = read_attribute(group + (unified ? "/memory.events" : "/memory.oom_control"));
  return parse_number<std::uint64_t>(split_once(split_once(events, "\noom_kill ").second, "\n").first);
}

// attach/transports/memory_guard.cpp does the same in shell, for use before this program is started on a host.
std::optional<std::uint64_t> headroom_in(const std::string& group, bool unified) {
  const auto figure = [&](const char* name) { return parse_number<std::uint64_t>(read_attribute(group + name)); };
  auto room = memory_limit_in(group, unified);
  if (!room) return std::nullopt;
  const std::string statistics = read_attribute(group + "/memory.stat");
  for (const std::string_view line : words(statistics, "\n")) {
    const auto [name, bytes] = split_once(line, " ");
    if (matches_any(name, unified ? "active_file inactive_file" : "total_active_file total_inactive_file"))
      *room += parse_number<std::uint64_t>(bytes).value_or(0);
  }
  return *room - std::min(*room, figure(unified ? "/memory.current" : "/memory.usage_in_bytes").value_or(0));
}

}  // namespace

std::optional<double> read_cpu_quota(std::string_view cgroups, const std::string& mount_point) {
  return tightest(cgroups, mount_point, "cpu", quota_in);
}

std::optional<std::uint64_t> read_memory_headroom(std::string_view cgroups, const std::string& mount_point) {
  return tightest(cgroups, mount_point, "memory", headroom_in);
}

std::optional<std::uint64_t> read_oom_kills(std::string_view cgroups, const std::string& mount_point) {
  return tightest(cgroups, mount_point, "memory", oom_kills_in);
}

}  // namespace wireup
