// The limits of a process's control groups, in cgroup v1 or v2.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace wireup {

inline const std::string kCgroupMountPoint = "/sys/fs/cgroup";

// These take the text of /proc/PID/cgroup, and return the tightest value from the process's cgroup up to the root.
std::optional<double> read_cpu_quota(std::string_view cgroups, const std::string& mount_point);
// The bytes that can still be allocated before the OOM killer acts.
// The file cache counts as free, since it is reclaimed.
std::optional<std::uint64_t> read_memory_headroom(std::string_view cgroups, const std::string& mount_point);
// How many processes the OOM killer has ended in the innermost group that has a memory limit.
std::optional<std::uint64_t> read_oom_kills(std::string_view cgroups, const std::string& mount_point);

}  // namespace wireup
