#include <sys/syscall.h>

#include "tracer/architecture.h"

namespace wireup::arch {

std::string_view syscall_name(long number) {
// By number, for a call that the oldest supported C library has no name for. Those from 424 on are alike everywhere.
#define LATE(number, name) \
  std::pair<long, std::string_view> { number, #name }
#define CALL(name) LATE(SYS_##name, name)
  // clang-format off
  static constexpr std::array kNames{
      CALL(read), CALL(write), CALL(close), CALL(fstat), CALL(mmap), CALL(ioctl), CALL(pread64), CALL(pwrite64),
      CALL(readv), CALL(writev), CALL(sched_yield), CALL(nanosleep), CALL(connect), CALL(accept), CALL(sendto),
      CALL(recvfrom), CALL(sendmsg), CALL(recvmsg), CALL(clone), CALL(execve), CALL(wait4), CALL(kill), CALL(semop),
      CALL(msgrcv), CALL(fcntl), CALL(flock), CALL(fsync), CALL(fdatasync), CALL(getdents64), CALL(chdir),
      CALL(rt_sigtimedwait), CALL(rt_sigsuspend), CALL(statfs), CALL(futex), CALL(restart_syscall), CALL(semtimedop),
      CALL(clock_nanosleep), CALL(tgkill), CALL(waitid), CALL(openat), CALL(mkdirat), CALL(newfstatat), CALL(unlinkat),
      CALL(renameat), CALL(readlinkat), CALL(faccessat), CALL(pselect6), CALL(ppoll), CALL(epoll_pwait),
      CALL(fallocate), CALL(accept4), CALL(getrandom), CALL(statx), CALL(execveat), CALL(dup3), CALL(recvmmsg),
      CALL(sendmmsg), CALL(io_getevents), LATE(426, io_uring_enter), LATE(435, clone3), LATE(439, faccessat2),
      LATE(441, epoll_pwait2),
#ifdef __x86_64__
      // Arm has only the successors of these, which are above.
      CALL(open), CALL(stat), CALL(lstat), CALL(poll), CALL(access), CALL(select), CALL(pause), CALL(vfork),
      CALL(rename), CALL(mkdir), CALL(rmdir), CALL(creat), CALL(unlink), CALL(readlink), CALL(epoll_wait), CALL(dup2),
      LATE(333, io_pgetevents)};
#else
      LATE(292, io_pgetevents)};
#endif
  // clang-format on
#undef CALL
#undef LATE
  for (const auto& [known, name] : kNames) {
    if (known == number) return name;
  }
  return "";
}

}  // namespace wireup::arch
