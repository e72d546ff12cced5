#include "agent/polled_descriptors.h"

#include <poll.h>

#include <climits>

#include "base/files.h"
#include "base/text.h"
#include "tracer/memory.h"

namespace wireup {
namespace {

constexpr std::size_t kMostPolled = 8;

// epoll's bits are poll's.
PolledDescriptor with_events(int fd, std::uint32_t events) { return {fd, (events & (POLLIN | POLLOUT)) == POLLOUT}; }

std::vector<PolledDescriptor> in_poll(Pid pid, const proc::Syscall& call) {
  if (call.arguments[1] > kMostPolled) return {};
  const std::string bytes =
      read_memory(pid, Address{call.arguments[0]}, call.arguments[1] * sizeof(pollfd)).value_or("");
  std::vector<PolledDescriptor> polled;
  for (std::size_t at = 0; const auto entry = value_at<pollfd>(bytes, at); at += sizeof(pollfd)) {
    if (entry->fd >= 0) polled.push_back(with_events(entry->fd, entry->events));
  }
  return polled;
}

std::vector<PolledDescriptor> in_select(Pid pid, const proc::Syscall& call) {
  const std::size_t count = std::min<std::size_t>(static_cast<std::uint32_t>(call.arguments[0]), FD_SETSIZE);
  const auto read_set = [&](std::uint64_t address) {
    return address != 0 ? read_memory(pid, Address{address}, (count + CHAR_BIT - 1) / CHAR_BIT).value_or("") : "";
  };
  const auto holds = [](std::string_view set, std::size_t fd) {
    return (value_at<std::uint8_t>(set, fd / CHAR_BIT).value_or(0) & (1U << (fd % CHAR_BIT))) != 0;
  };
  const std::string reading = read_set(call.arguments[1]);
  const std::string writing = read_set(call.arguments[2]);
  std::vector<PolledDescriptor> polled;
  for (std::size_t fd = 0; fd < count; ++fd) {
    if (holds(reading, fd) || holds(writing, fd)) polled.push_back({static_cast<int>(fd), !holds(reading, fd)});
  }
  return polled;
}

// Each has a line "tfd: 5 events: 19 data: ...".
std::vector<PolledDescriptor> in_epoll(Pid pid, const proc::Syscall& call) {
  constexpr std::size_t kLongestList = 4096;  // bytes
  const auto fd = static_cast<int>(call.arguments[0]);
  const std::string details = read_file(proc::path(pid, fmt::format("fdinfo/{}", fd)), kLongestList).value_or("");
  std::vector<PolledDescriptor> polled;
  for (const std::string_view line : words(details, "\n")) {
    const auto fields = words(line, " \t");
    if (fields.size() < 4 || fields[0] != "tfd:") continue;
    polled.push_back(
        with_events(parse_number<int>(fields[1]).value_or(-1), parse_number<std::uint32_t>(fields[3], 16).value_or(0)));
  }
  return polled;
}

}  // namespace

std::vector<PolledDescriptor> polled_descriptors(const Observation& process, std::string_view name,
                                                 const proc::Syscall& call) {
  std::vector<PolledDescriptor> polled;
  if (matches_any(name, "poll ppoll") && process.image) polled = in_poll(process.pid(), call);
  if (matches_any(name, "select pselect6") && process.image) polled = in_select(process.pid(), call);
  if (name.starts_with("epoll_")) polled = in_epoll(process.pid(), call);
  if (polled.size() > kMostPolled) polled.clear();
  return polled;
}

}  // namespace wireup
