#include "agent/waits.h"

#include <fcntl.h>

#include <climits>

#include "agent/futex_waits.h"
#include "agent/polled_descriptors.h"
#include "agent/python_frames.h"
#include "base/files.h"
#include "base/text.h"
#include "tracer/architecture.h"
#include "tracer/memory.h"

namespace wireup {
namespace {

constexpr std::string_view kWritingCalls = "write writev pwrite64 sendto sendmsg";
constexpr std::string_view kOtherDescriptorCalls =
    "read readv pread64 recvfrom recvmsg connect accept* ioctl fsync fdatasync getdents64 fstat close fallocate flock "
    "fcntl";
constexpr std::string_view kPathCalls =
    "open creat stat lstat statfs access execve chdir mkdir rmdir rename unlink readlink";
constexpr std::string_view kPathAtCalls = "*at faccessat2 statx";
constexpr std::string_view kChildCalls = "wait4 waitid vfork clone*";

std::string peer_name(ino_t inode, const SocketTable& sockets) {
  if (const auto inet = sockets.inet.find(inode); inet != sockets.inet.end()) {
    const Endpoint& peer = inet->second.socket.peer;
    return peer.port != 0 ? fmt::format("{}:{}", peer.host, peer.port) : "";
  }
  const auto local = sockets.local.find(inode);
  const auto peer = local != sockets.local.end() ? sockets.local.find(local->second.peer) : local;
  return peer != sockets.local.end() ? peer->second.name : "";
}

// Only pipes, sockets and devices can be polled in vain.
bool is_fifo(std::string_view path, const Wait& wait) {
  return contains(wait.kernel_function, "pipe_") ||
         (matches_any(wait.syscall, "*poll* *select*") && !path.starts_with("/dev/") && !path.starts_with("/sys/") &&
          !path.starts_with("/proc/"));
}

void describe_descriptor(const Observation& process, int fd, const SocketTable& sockets, Wait& wait) {
  const std::string_view target = process.target_of(fd);
  if (process.channel && process.channel->fd == fd && target.starts_with("socket:")) {
    wait.target = WaitTarget::pmi;  // The number differs from rank to rank; leaving it out lets them share the row.
    return;
  }
  wait.fd = fd;
  if (const auto socket = proc::inode_of(target, "socket")) {
    wait.target = WaitTarget::socket;
    wait.path = peer_name(*socket, sockets);
  } else if (proc::inode_of(target, "pipe")) {
    wait.target = WaitTarget::pipe;
  } else if (target.starts_with('/')) {
    wait.path = target;
    wait.target = matches_any(target, "/dev/tty* /dev/pts/*")                       ? WaitTarget::terminal
                  : is_fifo(target, wait)                                           ? WaitTarget::fifo
                  : target.starts_with("/dev/") && !target.starts_with("/dev/shm/") ? WaitTarget::device
                                                                                    : WaitTarget::file;
  }
}

void describe_path(const Observation& process, const proc::Syscall& call, std::size_t argument, Wait& wait) {
  const auto path =
      process.image ? read_c_string(process.pid(), Address{call.arguments.at(argument)}, PATH_MAX) : std::nullopt;
  if (!path) return;
  const int folder = argument == 1 ? static_cast<int>(call.arguments[0]) : AT_FDCWD;
  const std::string base = folder == AT_FDCWD ? process.program.directory : std::string{process.target_of(folder)};
  wait.path = path->starts_with('/') ? *path : path->empty() ? base : base + "/" + *path;
  wait.target =
      matches_any(wait.kernel_function, "wait_for_partner fifo_open pipe_wait") ? WaitTarget::fifo : WaitTarget::file;
  wait.writing = wait.syscall.starts_with("open") && (call.arguments.at(argument + 1) & O_ACCMODE) != O_RDONLY;
}

// An event loop also watches descriptors by which its own process wakes it.
bool only_wakes_itself(const Observation& process, int fd, const SocketTable& sockets) {
  const std::string_view target = process.target_of(fd);
  if (target.starts_with("anon_inode:")) return true;
  const auto local = sockets.local.find(proc::inode_of(target, "socket").value_or(0));
  const std::string other_end = local != sockets.local.end()  ? fmt::format("socket:[{}]", local->second.peer)
                                : target.starts_with("pipe:") ? std::string{target}
                                                              : "";
  return process.descriptors && std::ranges::any_of(*process.descriptors, [&](const auto& own) {
           return own.fd != fd && own.target == other_end;
         });
}

// A thread that watches several peers waits for no one of them.
void describe_polling(const Observation& process, const proc::Syscall& call, const SocketTable& sockets, Wait& wait) {
  auto polled = polled_descriptors(process, wait.syscall, call);
  const bool is_event_loop = polled.size() > 1 || wait.syscall.starts_with("epoll_");
  if (is_event_loop)
    std::erase_if(polled, [&](PolledDescriptor each) { return only_wakes_itself(process, each.fd, sockets); });
  // A PMIx client's event loop watches its server whether or not a request is open.
  if (polled.size() != 1 || (is_event_loop && process.channel && process.channel->fd == polled.front().fd)) return;
  wait.writing = polled.front().for_writing;
  describe_descriptor(process, polled.front().fd, sockets, wait);
}

// Not known for a call that the kernel has restarted, which no longer shows what it was.
std::optional<bool> is_timed(std::string_view name, const proc::Syscall& call) {
  const auto has_milliseconds = [&](std::size_t argument) {
    return static_cast<int>(call.arguments.at(argument)) >= 0;
  };
  if (matches_any(name, "*nanosleep")) return true;
  if (name == "poll") return has_milliseconds(2);
  if (matches_any(name, "epoll_wait epoll_pwait")) return has_milliseconds(3);
  if (matches_any(name, "ppoll rt_sigtimedwait")) return call.arguments[2] != 0;
  if (matches_any(name, "futex semtimedop epoll_pwait2")) return call.arguments[3] != 0;
  if (matches_any(name, "select pselect6 io_*getevents")) return call.arguments[4] != 0;
  if (name.empty() || matches_any(name, "restart_syscall io_uring_enter")) return std::nullopt;
  return false;
}

// Lines of /proc/locks read "1: FLOCK ADVISORY WRITE PID ...", and each waiter follows as "1: -> FLOCK ...".
std::vector<Pid> lock_holders(Pid waiter) {
  const std::string locks = read_file("/proc/locks").value_or("");
  std::optional<Pid> holder;
  for (const std::string_view line : words(locks, "\n")) {
    const auto fields = words(line);
    if (fields.size() < 7) continue;
    if (fields[1] != "->") holder = parse_number<Pid>(fields[4]);
    if (fields[1] == "->" && parse_number<Pid>(fields[5]) == waiter && holder > Pid{} && owner_of(*holder))
      return {*holder};
  }
  return {};
}

}  // namespace

Wait describe_wait(const Observation& process, const ThreadObservation& thread, const SocketTable& sockets) {
  Wait wait{.kernel_function = read_file(proc::path(process.pid(), thread.tid, "wchan")).value_or("")};
  if (wait.kernel_function == "0") wait.kernel_function.clear();
  if (!thread.syscall) {
    // The kernel function is all that is left where ptrace is refused.
    const bool reads_socket = matches_any(wait.kernel_function, "unix_stream_read_generic unix_stream_data_wait");
    if (reads_socket && process.channel && process.channel->kind == ChannelKind::descriptor)
      wait.target = WaitTarget::pmi;
    if (wait.kernel_function == "do_wait") wait.target = WaitTarget::child;
    return wait;
  }
  const proc::Syscall& call = *thread.syscall;
  wait.syscall = arch::syscall_name(call.number);
  wait.timed = is_timed(wait.syscall, call);
  wait.writing = matches_any(wait.syscall, kWritingCalls);
  if (wait.writing || matches_any(wait.syscall, kOtherDescriptorCalls)) {
    describe_descriptor(process, static_cast<int>(call.arguments[0]), sockets, wait);
    const bool locks_range =
        wait.syscall == "fcntl" && (call.arguments[1] == F_SETLKW || call.arguments[1] == F_OFD_SETLKW);
    if (wait.syscall == "flock" || locks_range) wait.target = WaitTarget::lock;
  } else if (matches_any(wait.syscall, kPathCalls)) {
    describe_path(process, call, 0, wait);
  } else if (matches_any(wait.syscall, kPathAtCalls)) {
    describe_path(process, call, 1, wait);
  } else if (matches_any(wait.syscall, kChildCalls)) {
    wait.target = WaitTarget::child;
  } else if (wait.syscall == "futex") {
    describe_futex(process, thread.tid, call, wait);
  } else if (matches_any(wait.syscall, "semop semtimedop")) {
    wait.target = WaitTarget::semaphore;
    wait.path = fmt::format("SysV id {}", static_cast<int>(call.arguments[0]));
  } else {
    describe_polling(process, call, sockets, wait);
  }
  return wait;
}

std::vector<Pid> HolderSearch::users_of(const std::string& target, End end, Pid except) {
  if (!open_files_) {
    open_files_.emplace();
    for (const auto& [pid, process] : table_.processes()) {
      for (auto& [fd, file] : proc::read_descriptors(pid).value_or({}))
        open_files_->emplace(std::move(file), std::pair{pid, fd});
    }
  }
  std::vector<Pid> users;
  const auto [first, last] = open_files_->equal_range(target);
  for (auto entry = first; entry != last; ++entry) {
    const auto [pid, fd] = entry->second;
    const std::string details = read_file(proc::path(pid, fmt::format("fdinfo/{}", fd))).value_or("");
    const int mode = parse_number<int>(proc::field(details, "flags"), 8).value_or(0) & O_ACCMODE;
    const bool has_that_end = end == End::locking
                                  ? !proc::field(details, "lock").empty()
                                  : end == End::any || mode != (end == End::reading ? O_WRONLY : O_RDONLY);
    if (pid != except && has_that_end && (users.empty() || users.back() != pid)) users.push_back(pid);
  }
  return users;
}

std::optional<std::vector<Pid>> HolderSearch::peers_of(const std::string& socket, Pid except) {
  const ino_t inode = proc::inode_of(socket, "socket").value_or(0);
  std::optional<ino_t> peer;
  if (const auto local = sockets_.local.find(inode); local != sockets_.local.end()) peer = local->second.peer;
  if (const auto inet = sockets_.inet.find(inode); inet != sockets_.inet.end())
    peer = sockets_.peer_of(inet->second.socket);
  return peer ? std::optional{users_of(fmt::format("socket:[{}]", *peer), End::any, except)} : std::nullopt;
}

std::optional<std::vector<Pid>> HolderSearch::holders_for(const Observation& waiter, const Wait& wait) {
  const std::string target = wait.fd ? std::string{waiter.target_of(*wait.fd)} : wait.path;
  std::vector<Pid> holders;
  switch (wait.target) {
    case WaitTarget::child:
      for (const LocalProcessPtr& child : table_.children_of(waiter.pid())) holders.push_back(child->pid);
      return holders;
    case WaitTarget::lock:
      holders = lock_holders(waiter.pid());
      // A flock belongs to the open file, and outlives the process that took it, as flock(1) in a script shows.
      return holders.empty() ? users_of(target, End::locking, waiter.pid()) : holders;
    case WaitTarget::fifo:
    case WaitTarget::pipe: holders = users_of(target, wait.writing ? End::reading : End::writing, waiter.pid()); break;
    case WaitTarget::socket:
      if (auto peers = peers_of(target, waiter.pid())) holders = std::move(*peers);
      if (holders.empty()) return std::nullopt;
      break;
    default: return wait.holders;
  }
  // A proxy has the other end of its ranks' standard streams, and only passes on what comes.
  const bool is_relayed =
      waiter.member.server && std::ranges::find(holders, waiter.member.server->pid) != holders.end();
  return is_relayed ? std::nullopt : std::optional{holders};
}

std::vector<Pid> HolderSearch::fill_holders(Observation& waiter) {
  // A daemon waits for its children and peers all its life, and is held up only by what it cannot get rid of.
  const bool is_daemon = waiter.member.role == Role::launcher || waiter.member.role == Role::proxy;
  // A thread that waits for Python's global lock wakes every 5 ms, and so may be found awake.
  const Wait* own = waiter.main_wait();
  const bool may_await_lock =
      own != nullptr && own->syscall != "restart_syscall" ? own->syscall == "futex" : may_run_python(waiter);
  const bool may_await_threads = may_await_lock && waiter.init != InitState::inside;
  std::vector<Pid> awaited;
  if (waiter.tracer) awaited.push_back(*waiter.tracer);
  for (ThreadObservation& thread : waiter.threads) {
    if (!thread.wait) continue;
    if (is_daemon ? !thread.wait->writing : &thread != &waiter.threads.front() && !may_await_threads) continue;
    thread.wait->holders = holders_for(waiter, *thread.wait);
    if (thread.wait->holders) std::ranges::copy(*thread.wait->holders, std::back_inserter(awaited));
  }
  return awaited;
}

}  // namespace wireup
