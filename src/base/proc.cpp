#include "base/proc.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "base/file_descriptor.h"
#include "base/files.h"
#include "base/text.h"

namespace wireup::proc {
namespace {

template <class Id>
std::vector<Id> numbered_entries(const std::string& directory) {
  std::vector<Id> ids;
  for (const std::string& name : list_directory(directory).value_or({})) {
    if (const auto id = parse_number<Id>(name)) ids.push_back(*id);
  }
  return ids;
}

Seconds seconds_of(std::uint64_t ticks) {
  return static_cast<Seconds>(ticks) / static_cast<Seconds>(sysconf(_SC_CLK_TCK));
}

Result<Stat> read_stat_at(const std::string& file) {
  const auto text = read_file(file);
  if (!text) return text.error();
  // The name may hold spaces and parentheses, so the fields start after the last ')'.
  const auto open = text->find('(');
  const auto close = text->rfind(')');
  if (open == std::string::npos || close == std::string::npos) return error("{} has an unknown form", file);
  const auto fields = words(trim(std::string_view{*text}.substr(close + 1)), " ");
  if (fields.size() < 50) return error("{} has an unknown form", file);
  const auto number = [&](std::size_t place) { return parse_number<std::uint64_t>(fields[place - 3]).value_or(0); };
  return Stat{.name = text->substr(open + 1, close - open - 1),
              .state = fields[0][0],
              .parent = static_cast<Pid>(number(4)),
              .cpu_time = seconds_of(number(14) + number(15)),
              .start_ticks = number(22),
              .thread_count = static_cast<int>(number(20)),
              .cpu = static_cast<int>(number(39)),
              .wait_status = static_cast<int>(number(52))};
}

}  // namespace

std::string path(Pid pid, std::string_view entry) { return fmt::format("/proc/{}/{}", pid, entry); }
std::string path(Pid pid, Tid tid, std::string_view entry) {
  return fmt::format("/proc/{}/task/{}/{}", pid, tid, entry);
}

std::vector<Pid> list_processes() { return numbered_entries<Pid>("/proc"); }
std::vector<Tid> list_threads(Pid pid) { return numbered_entries<Tid>(path(pid, "task")); }

std::vector<Pid> list_children(Pid pid) {
  std::vector<Pid> children;
  for (const Tid tid : list_threads(pid)) {
    const std::string list = read_file(path(pid, tid, "children")).value_or("");
    for (const std::string_view child : words(list)) children.push_back(parse_number<Pid>(child).value_or(Pid{}));
  }
  return children;
}

Result<Stat> read_stat(Pid pid) { return read_stat_at(path(pid, "stat")); }
Result<Stat> read_stat(Pid pid, Tid tid) { return read_stat_at(path(pid, tid, "stat")); }

Seconds unix_time_of(std::uint64_t start_ticks) {
  static const Seconds boot = [] {
    timespec uptime{};
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return unix_time() - static_cast<Seconds>(uptime.tv_sec) - static_cast<Seconds>(uptime.tv_nsec) / 1e9;
  }();
  return boot + seconds_of(start_ticks);
}

std::string_view field(std::string_view text, std::string_view name) {
  for (auto at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
    if (at != 0 && text[at - 1] != '\n') continue;
    const auto rest = trim(split_once(text.substr(at + name.size()), "\n").first);
    if (rest.starts_with(':')) return trim(rest.substr(1));
  }
  return {};
}

Result<std::vector<std::string>> read_command_line(Pid pid) {
  auto text = read_file(path(pid, "cmdline"));
  if (!text) return text.error();
  text->erase(text->find_last_not_of('\0') + 1);  // A program that sets its title pads it with NULs.
  const auto arguments = split(*text, '\0');
  return std::vector<std::string>(arguments.begin(), arguments.end());
}

std::optional<std::string_view> Environment::find(std::string_view name) const {
  std::string needle(1, '\0');
  needle.append(name) += '=';
  const auto at = block_.find(needle);
  if (at == std::string::npos) return std::nullopt;
  return std::string_view{block_.c_str() + at + needle.size()};
}

std::vector<std::pair<std::string_view, std::string_view>> Environment::entries() const {
  std::vector<std::pair<std::string_view, std::string_view>> all;
  for (const auto entry : words(block_, std::string_view{"\0", 1})) all.push_back(split_once(entry, "="));
  return all;
}

Result<Environment> read_environment(Pid pid) {
  auto block = read_file(path(pid, "environ"));
  if (!block) return block.error();
  return Environment{std::move(*block)};
}

void volunteer_for_oom_killer() {
  const FileDescriptor score{::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)};
  static_cast<void>(write_all(score.get(), "1000"));
}

Result<std::map<std::string, std::uint64_t>> read_limits(Pid pid) {
  const auto text = read_file(path(pid, "limits"));
  if (!text) return text.error();
  constexpr std::string_view kPrefix = "Max ";
  constexpr std::size_t kSoftColumn = 26;
  std::map<std::string, std::uint64_t> limits;
  for (const auto line : words(*text, "\n")) {
    if (!line.starts_with(kPrefix) || line.size() <= kSoftColumn) continue;
    if (const auto soft = parse_number<std::uint64_t>(split_once(line.substr(kSoftColumn), " ").first)) {
      limits.emplace(trim(line.substr(kPrefix.size(), kSoftColumn - kPrefix.size())), *soft);
    }
  }
  return limits;
}

}  // namespace wireup::proc
