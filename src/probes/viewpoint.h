// The process from whose point of view a host is probed. A rank in a container, or with a private /tmp from its
// scheduler, sees other files than the agent does.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/ids.h"

namespace wireup {

struct Viewpoint {
  Pid pid{};
  std::string root;  // the prefix for the process's paths: "/proc/PID/root", or a test fixture's directory

  std::string path(std::string_view absolute) const { return root + std::string{absolute}; }
  // Whether the process shares our namespace of this kind, such as "net". True if that cannot be read.
  bool shares_namespace(std::string_view kind) const;
};

// The trimmed text of a one-value file in /sys or /proc; "" if it cannot be read.
std::string read_attribute(const std::string& path);

}  // namespace wireup
