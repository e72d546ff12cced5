#include "probes/shared_memory.h"

#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/files.h"
#include "base/text.h"

namespace wireup {
namespace {

// Each rank may make several segments and map all the others', so a full list grows with the square of the ranks.
constexpr std::size_t kMostSegments = 32;
constexpr std::size_t kMostStale = 16;

std::string type_name(std::uint32_t magic) {
  static const std::map<std::uint32_t, std::string> names = {
      {0x01021994, "tmpfs"},  {0x858458f6, "ramfs"}, {0xef53, "ext4"},        {0x58465342, "xfs"},
      {0x9123683e, "btrfs"},  {0x2fc12fc1, "zfs"},   {0x794c7630, "overlay"}, {0x73717368, "squashfs"},
      {0x65735546, "fuse"},   {0x6969, "nfs"},       {0x0bd00bd0, "lustre"},  {0x47504653, "gpfs"},
      {0x19830326, "beegfs"}, {0x00c36400, "ceph"},  {0xaad7aaea, "panfs"},   {0xff534d42, "cifs"},
      {0xfe534d42, "cifs"}};
  const auto found = names.find(magic);
  return found != names.end() ? found->second : fmt::format("{:#x}", magic);
}

bool is_segment(const proc::Mapping& mapping) {
  if (!mapping.shared || !mapping.writable || !mapping.path.starts_with('/')) return false;
  return !mapping.path.starts_with("/dev/") || mapping.path.starts_with("/dev/shm/") ||
         mapping.path.starts_with("/dev/hugepages/");
}

std::string sysv_name(std::string_view id) { return fmt::format("SysV id {}", id); }

std::vector<Segment> mapped_segments(const ProbeScope& scope) {
  std::map<std::pair<dev_t, ino_t>, Segment> by_file;
  for (const auto& [pid, mappings] : scope.processes) {
    if (!mappings) continue;
    for (const proc::Mapping& mapping : *mappings) {
      if (!is_segment(mapping)) continue;
      Segment& segment = by_file[{mapping.device, mapping.inode}];
      // The kernel shows a SysV segment's id in the place of an inode.
      if (segment.path.empty()) {
        segment.path =
            mapping.path.starts_with("/SYSV") ? sysv_name(std::to_string(mapping.inode)) : std::string{mapping.path};
      }
      segment.size = std::max(segment.size, mapping.offset + raw(mapping.end) - raw(mapping.start));
      if (segment.mapped_by.empty() || segment.mapped_by.back() != pid) segment.mapped_by.push_back(pid);
    }
  }
  std::vector<Segment> segments;
  segments.reserve(by_file.size());
  for (auto& [file, segment] : by_file) segments.push_back(std::move(segment));
  std::ranges::sort(segments, std::greater{}, [](const Segment& segment) { return segment.mapped_by.size(); });
  return segments;
}

// The user's files in /dev/shm that no process maps.
// Other users' files cannot be judged, since we cannot read their processes.
std::vector<Segment> stale_files(const Viewpoint& view, const ProbeScope& scope, const std::vector<Segment>& mapped) {
  std::map<std::string, std::uint64_t> sizes;
  for (const std::string& name : list_directory(view.path("/dev/shm")).value_or({})) {
    const std::string path = "/dev/shm/" + name;
    struct stat status{};
    if (::lstat(view.path(path).c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    if (status.st_uid == ::geteuid()) sizes.emplace(path, status.st_size);
  }
  for (const Segment& segment : mapped) sizes.erase(segment.path);
  if (sizes.empty()) return {};

  std::set<Pid> in_job;
  for (const auto& process : scope.processes) in_job.insert(process.first);
  for (const Pid pid : proc::list_processes()) {
    if (in_job.contains(pid)) continue;
    for (const proc::Mapping& mapping : proc::read_mappings(pid).value_or({})) sizes.erase(std::string{mapping.path});
  }
  std::vector<Segment> stale;
  stale.reserve(sizes.size());
  for (const auto& [path, size] : sizes) stale.push_back({.path = path, .size = size, .stale = true});
  return stale;
}

void add_stale_sysv(std::vector<Segment>& stale) {
  enum Column : std::uint8_t { id = 1, size = 3, attached = 6, owner = 7 };
  const std::string table = read_attribute("/proc/sysvipc/shm");
  for (const auto line : words(table, "\n")) {
    const auto fields = words(line);
    if (fields.size() <= owner || fields[attached] != "0" || parse_number<uid_t>(fields[owner]) != ::geteuid())
      continue;
    stale.push_back(
        {.path = sysv_name(fields[id]), .size = parse_number<std::uint64_t>(fields[size]).value_or(0), .stale = true});
  }
}

void add_at_most(std::size_t most, std::vector<Segment> segments, SharedMemory& memory) {
  const std::size_t kept = std::min(most, segments.size());
  std::move(segments.begin(), segments.begin() + std::ptrdiff_t(kept), std::back_inserter(memory.segments));
  memory.omitted_segments += segments.size() - kept;
}

}  // namespace

FileSystem probe_file_system(const Viewpoint& view, const std::string& directory) {
  FileSystem found{.path = directory, .path_length = directory.size()};
  const std::string path = view.path(directory) + "/.";
  struct statfs status{};
  if (::statfs(path.c_str(), &status) == 0) {
    found.type = type_name(static_cast<std::uint32_t>(status.f_type));
    if (status.f_blocks != 0) {  // A tmpfs with no limit has no blocks.
      found.size = status.f_blocks * status.f_bsize;
      found.free = status.f_bavail * status.f_bsize;
    }
  }
  int refusal = ::access(path.c_str(), W_OK | X_OK) == 0 ? 0 : errno;
  if (refusal == 0 && status.f_files != 0 && status.f_ffree == 0) refusal = ENOSPC;
  found.writable = refusal == 0;
  if (refusal != 0) found.problem = std::generic_category().message(refusal);
  return found;
}

SharedMemory probe_segments(const Viewpoint& view, const ProbeScope& scope) {
  SharedMemory memory;
  std::vector<Segment> mapped = mapped_segments(scope);
  std::vector<Segment> stale = stale_files(view, scope, mapped);
  if (view.shares_namespace("ipc")) {  // The files below show the reader's own IPC namespace.
    add_stale_sysv(stale);
    for (const std::string name : {"shmmax", "shmall", "shmmni"}) {
      const auto limit = parse_number<std::uint64_t>(read_attribute("/proc/sys/kernel/" + name));
      // "No limit" is a number just short of 2^64.
      if (limit && *limit < std::uint64_t{1} << 53) memory.sysv_limits.emplace(name, *limit);
    }
  }
  std::ranges::sort(stale, std::greater{}, &Segment::size);
  add_at_most(kMostSegments, std::move(mapped), memory);
  add_at_most(kMostStale, std::move(stale), memory);
  return memory;
}

}  // namespace wireup
