// The limits of a process's control groups, in either version of them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace wireup {

inline const std::string kCgroupMountPoint = "/sys/fs/cgroup";

// Each gives the tightest on the way up from a process's cgroup, given the text of its /proc/PID/cgroup.
std::optional<double> read_cpu_quota(std::string_view cgroups, const std::string& mount_point);
// The bytes that can still be taken before the OOM killer acts. Cached files count as free, since they give way.
std::optional<std::uint64_t> read_memory_headroom(std::string_view cgroups, const std::string& mount_point);
// How many processes the OOM killer has ended in the innermost group that has a memory limit.
std::optional<std::uint64_t> read_oom_kills(std::string_view cgroups, const std::string& mount_point);

}  // namespace wireup
