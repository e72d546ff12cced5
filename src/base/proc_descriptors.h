// The files that a process has open, from /proc.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/result.h"

namespace wireup::proc {

struct Descriptor {
  int fd = 0;
  std::string target;  // such as "/dev/null" or "socket:[4711]"
  bool operator==(const Descriptor&) const = default;
};
using Descriptors = std::vector<Descriptor>;  // in order of number

// "" if the descriptor is not open.
std::string_view target_of(const Descriptors& descriptors, int fd);
// 4711 for "socket:[4711]" and the kind "socket".
std::optional<ino_t> inode_of(std::string_view target, std::string_view kind);

// Another process, which probably has many of the same files open: each of Hydra's ranks inherits two pipes for every
// rank before it. To ask the kernel whether two descriptors are the same is much cheaper than to list and read one.
struct Sibling {
  Pid pid{};
  std::shared_ptr<const Descriptors> descriptors;
};
Result<Descriptors> read_descriptors(Pid pid, const Sibling& sibling = {});

}  // namespace wireup::proc
