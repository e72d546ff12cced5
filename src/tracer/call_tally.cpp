#include "tracer/call_tally.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/un.h>

#include <algorithm>
#include <climits>

#include "base/files.h"
#include "base/text.h"
#include "tracer/memory.h"

namespace wireup {
namespace {

constexpr std::size_t kMostKinds = 1024;  // Past this, a call on a new path counts without it.
constexpr std::size_t kKindsKept = 12;
constexpr int kFirstRestartCode = 512;  // The kernel's own codes for a call that it will make again.

constexpr std::string_view kPathFirst = "open creat stat lstat access readlink statfs mkdir rmdir unlink rename chdir";
constexpr std::string_view kPathSecond = "openat newfstatat statx faccessat* readlinkat mkdirat unlinkat renameat";
constexpr std::string_view kDescriptorFirst = "read write pread64 pwrite64 readv writev flock fcntl ioctl getdents64";

std::string peer_at(Pid pid, Address address) {
  const auto peer = read_value<sockaddr_in>(pid, address);
  if (peer && peer->sin_family == AF_UNIX) {
    return read_c_string(pid, address + offsetof(sockaddr_un, sun_path), sizeof(sockaddr_un)).value_or("");
  }
  std::array<char, INET_ADDRSTRLEN> text{};
  if (!peer || peer->sin_family != AF_INET) return "";
  return fmt::format("{}:{}", ::inet_ntop(AF_INET, &peer->sin_addr, text.data(), text.size()), ntohs(peer->sin_port));
}

std::string path_of(Pid pid, std::string_view name, const arch::SyscallStop& call) {
  const auto text_at = [&](std::uint64_t address) {
    return read_c_string(pid, Address{address}, PATH_MAX).value_or("");
  };
  if (matches_any(name, kPathFirst)) return text_at(call.arguments[0]);
  if (matches_any(name, kPathSecond)) return text_at(call.arguments[1]);
  if (name == "connect") return peer_at(pid, Address{call.arguments[1]});
  if (!matches_any(name, kDescriptorFirst)) return "";
  const std::string target =
      read_link(proc::path(pid, fmt::format("fd/{}", static_cast<int>(call.arguments[0])))).value_or("");
  return target.starts_with('/') ? target : "";
}

}  // namespace

void CallTally::add(Pid pid, const arch::SyscallStop& call) {
  const int code = call.result < 0 && call.result > -4096 ? static_cast<int>(-*call.result) : 0;
  const std::string_view name = arch::syscall_name(call.number);
  // Our own stop makes a sleep start again.
  if (code >= kFirstRestartCode || name.empty() || name == "restart_syscall") return;
  std::tuple key{std::string{name}, path_of(pid, name, call), code};
  if (counts_.size() >= kMostKinds && !counts_.contains(key)) std::get<1>(key).clear();
  ++counts_[key];
}

std::vector<CallCount> CallTally::summary() const {
  std::vector<CallCount> calls;
  for (const auto& [key, count] : counts_) {
    const auto& [name, path, code] = key;
    calls.push_back({name, path, code == 0 ? "" : std::generic_category().message(code), count});
  }
  // Of calls that are as frequent, one with a path says more.
  std::ranges::stable_sort(calls, std::greater{},
                           [](const CallCount& call) { return std::pair{call.count, !call.path.empty()}; });
  calls.resize(std::min(calls.size(), kKindsKept));
  return calls;
}

}  // namespace wireup
