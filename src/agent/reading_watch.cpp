#include "agent/reading_watch.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/text.h"

namespace wireup {
namespace {

constexpr std::size_t kMostFiles = 64;

// In the files that it has open for reading alone, and in the connection that it waits on.
std::map<std::string, std::uint64_t> read_positions(const Observation& seen) {
  std::map<std::string, std::uint64_t> positions;
  std::size_t looked_at = 0;
  for (const auto& [fd, path] : *seen.descriptors) {
    if (!path.starts_with('/') || matches_any(path, "/dev/* /proc/* /sys/*")) continue;
    if (++looked_at > kMostFiles) break;
    const std::string details = read_file(proc::path(seen.pid(), fmt::format("fdinfo/{}", fd))).value_or("");
    const auto flags = parse_number<int>(proc::field(details, "flags"), 8);
    if (flags && (*flags & O_ACCMODE) == O_RDONLY)
      positions[path] = parse_number<std::uint64_t>(proc::field(details, "pos")).value_or(0);
  }
  const Wait* wait = seen.main_wait();
  const auto awaited = std::ranges::find(seen.sockets, wait != nullptr ? wait->fd.value_or(-1) : -1, &Socket::fd);
  if (awaited != seen.sockets.end()) positions[wait->path] = awaited->bytes_received;
  return positions;
}

}  // namespace

void ReadingWatch::look(std::vector<Observation>& observations) {
  auto before = std::exchange(furthest_, {});
  for (Observation& seen : observations) {
    const bool is_daemon = seen.member.role == Role::launcher || seen.member.role == Role::proxy;
    if (!seen.descriptors || is_daemon || seen.init == InitState::finished) continue;
    const auto known = before.find(seen.process().identity());
    auto& furthest = furthest_[seen.process().identity()] = read_positions(seen);
    if (known == before.end()) continue;
    for (auto& [path, position] : furthest) {
      const auto earlier = known->second.find(path);
      if (earlier == known->second.end()) continue;
      seen.reads_on = seen.reads_on || position > earlier->second;
      position = std::max(position, earlier->second);
    }
  }
}

}  // namespace wireup
