// For a caller that asks many times which system call a thread is in. To open the file costs more than to read it.
#pragma once

#include "base/file_descriptor.h"
#include "base/proc.h"

namespace wireup::proc {

class SyscallFile {
 public:
  SyscallFile(Pid pid, Tid tid) : path_{path(pid, tid, "syscall")} {}

  // As read_syscall. The first call opens the file.
  Result<std::optional<Syscall>> read();

 private:
  std::string path_;
  FileDescriptor file_;
};

}  // namespace wireup::proc
