#include "base/proc_syscall_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"

namespace wireup::proc {

Result<std::optional<Syscall>> SyscallFile::read() {
  if (!file_) file_ = FileDescriptor{::open(path_.c_str(), O_RDONLY | O_CLOEXEC)};
  std::array<char, 256> text;  // The longest line has nine numbers of 64 bits.
  const ssize_t size = file_ ? ::pread(file_.get(), text.data(), text.size(), 0) : -1;
  if (size < 0) return system_error("cannot read " + path_);
  const auto fields = words(trim(std::string_view(text.data(), size)), " ");
  if (fields.size() != 3 && fields.size() != 9) return std::optional<Syscall>{};
  const auto hex = [&](std::size_t i) {
    return parse_number<std::uint64_t>(split_once(fields[i], "x").second, 16).value_or(0);
  };
  Syscall call{.number = parse_number<long>(fields[0]).value_or(-1),
               .stack_pointer = Address{hex(fields.size() - 2)},
               .program_counter = Address{hex(fields.size() - 1)}};
  for (std::size_t i = 0; i + 3 < fields.size(); ++i) call.arguments.at(i) = hex(i + 1);
  return std::optional{call};
}

Result<std::optional<Syscall>> read_syscall(Pid pid, Tid tid) { return SyscallFile{pid, tid}.read(); }

}  // namespace wireup::proc
