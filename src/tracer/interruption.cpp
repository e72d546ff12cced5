#include "tracer/interruption.h"

#include <sys/socket.h>

#include "base/files.h"
#include "base/text.h"

namespace wireup {
namespace {

constexpr std::string_view kResumedCalls =
    "futex poll ppoll select pselect6 nanosleep clock_nanosleep restart_syscall pause rt_sigsuspend wait4 waitid "
    "msgrcv flock fcntl";
// Where an open or a read waits for the other end of a pipe. On a device or a FUSE file, its driver would decide.
constexpr std::string_view kPipeWaits = "wait_for_partner fifo_open *pipe_read";
// The socket calls are affected only if the socket has a time-out, which cannot be seen from outside.
constexpr std::string_view kInterruptedCalls =
    "epoll_* semop semtimedop rt_sigtimedwait io_getevents io_pgetevents accept accept4 connect recvfrom recvmsg";
// These give EINTR only if they have moved nothing, and otherwise a short count.
constexpr std::string_view kTransfers = "sendto sendmsg sendmmsg recvmmsg io_uring_enter";

// /proc has a folder for each thread id, although it lists only those of processes.
std::string thread_path(Tid tid, std::string_view entry) { return proc::path(Pid{raw(tid)}, entry); }

bool is_socket(Tid tid, std::uint64_t fd) {
  return read_link(thread_path(tid, fmt::format("fd/{}", static_cast<int>(fd)))).value_or("").starts_with("socket:");
}

bool waits_for_whole_message(std::string_view name, const proc::Syscall& call) {
  return name.starts_with("recv") && (call.arguments.at(name == "recvmsg" ? 2 : 3) & MSG_WAITALL) != 0;
}

}  // namespace

StopEffect effect_of_stop(Tid tid, const proc::Syscall& call) {
  const std::string_view name = arch::syscall_name(call.number);
  if (call.number < 0 || matches_any(name, kResumedCalls)) return StopEffect::none;
  if (waits_for_whole_message(name, call)) return StopEffect::may_cut_short;
  if (matches_any(name, kInterruptedCalls) || (matches_any(name, "read readv") && is_socket(tid, call.arguments[0])))
    return StopEffect::interrupts;
  return matches_any(read_file(thread_path(tid, "wchan")).value_or(""), kPipeWaits) ? StopEffect::none
                                                                                    : StopEffect::may_cut_short;
}

bool was_interrupted_by_tracing(Tid tid, const arch::SyscallStop& call) {
  if (call.result != -EINTR) return false;
  const std::string_view name = arch::syscall_name(call.number);
  return matches_any(name, kInterruptedCalls) || matches_any(name, kTransfers) ||
         (matches_any(name, "read readv write writev") && is_socket(tid, call.arguments[0]));
}

}  // namespace wireup
