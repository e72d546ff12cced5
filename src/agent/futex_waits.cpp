#include "agent/futex_waits.h"

#include <linux/futex.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.h"
#include "probes/viewpoint.h"
#include "tracer/memory.h"

namespace wireup {
namespace {

// The start of glibc's pthread_mutex_t.
struct MutexHead {
  std::uint32_t lock;
  std::uint32_t count;
  Tid owner;
  std::uint32_t users;
};

bool is_thread_of(Pid pid, Tid tid) { return tid > Tid{} && ::access(proc::path(pid, tid, "").c_str(), F_OK) == 0; }

// The process that made a semaphore has mapped it under a passing name.
std::string semaphore_path(Pid pid, const proc::Mapping& mapping) {
  std::error_code failure;
  std::filesystem::directory_iterator entry{proc::path(pid, "root/dev/shm"), failure};
  for (; mapping.deleted && !failure && entry != std::filesystem::directory_iterator{}; entry.increment(failure)) {
    struct stat status{};
    if (::lstat(entry->path().c_str(), &status) == 0 && status.st_ino == mapping.inode)
      return "/dev/shm/" + entry->path().filename().string();
  }
  return std::string{mapping.path};
}

void describe_mutex(const Observation& process, const proc::Mapping& mapping, Tid owner, Wait& wait) {
  if (is_thread_of(process.pid(), owner)) {
    wait.target = matches_any(base_name(mapping.path), "ld-linux* ld-2.*") ? WaitTarget::loader : WaitTarget::mutex;
    wait.thread = owner;
  } else if (mapping.shared && owner > Tid{}) {
    wait.target = WaitTarget::mutex;
    wait.path = mapping.path;
    // The directory of a thread is not listed, and can be read.
    const auto holder = parse_number<Pid>(proc::field(read_attribute(proc::path(Pid{raw(owner)}, "status")), "Tgid"));
    wait.holders = holder ? std::vector{*holder} : std::vector<Pid>{};
  }
}

}  // namespace

void describe_futex(const Observation& process, Tid waiter, const proc::Syscall& call, Wait& wait) {
  constexpr std::uint32_t kContended = 2;
  const Address address{call.arguments[0]};
  const auto operation = static_cast<int>(call.arguments[1]) & FUTEX_CMD_MASK;
  const auto expected = static_cast<std::uint32_t>(call.arguments[2]);
  const proc::Mapping* mapping = process.image ? proc::find_mapping(*process.mappings, address) : nullptr;
  if (mapping == nullptr || (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)) return;
  if (mapping->path.starts_with("/dev/shm/sem.")) {
    wait.target = WaitTarget::semaphore;
    wait.path = semaphore_path(process.pid(), *mapping);
    return;
  }
  const auto head = read_value<MutexHead>(process.pid(), address);
  if (!head || head->lock != expected) return;
  // A join waits for the kernel to clear the thread's id, which only a futex that is not private hears of.
  const Tid joined{static_cast<std::int32_t>(expected)};
  if ((call.arguments[1] & FUTEX_PRIVATE_FLAG) == 0 && joined != waiter && is_thread_of(process.pid(), joined)) {
    wait.target = WaitTarget::thread;
    wait.thread = joined;
  } else if ((expected == kContended || (expected & FUTEX_WAITERS) != 0) && head->users > 0) {
    describe_mutex(process, *mapping, head->owner, wait);
  }
}

}  // namespace wireup
