#include "probes/mounts.h"

#include <sys/vfs.h>

#include "base/files.h"
#include "base/proc.h"
#include "base/text.h"
#include "base/within.h"

namespace wireup {
namespace {

// The kernel writes a space as \040.
std::string unescaped(std::string_view field) {
  constexpr std::size_t kEscapeLength = 4;
  std::string text;
  while (!field.empty()) {
    const auto code = field.starts_with('\\') ? parse_number<unsigned char>(field.substr(1, 3), 8) : std::nullopt;
    text += code ? static_cast<char>(*code) : field.front();
    field.remove_prefix(std::min(field.size(), code ? kEscapeLength : 1));
  }
  return text;
}

}  // namespace

std::vector<FileSystem> network_mounts_of(std::string_view mount_table, const std::vector<std::string>& paths) {
  constexpr std::size_t kMountPointField = 4;
  std::map<std::string, std::string_view> types;  // A later mount hides an earlier one in the same place.
  for (const std::string_view line : words(mount_table, "\n")) {
    const auto fields = words(line);
    if (fields.size() > kMountPointField)
      types[unescaped(fields[kMountPointField])] = split_once(split_once(line, " - ").second, " ").first;
  }
  std::vector<FileSystem> mounts;
  for (std::string path : paths) {
    while (path.starts_with('/') && path != "/" && !types.contains(path))
      path.resize(std::max<std::size_t>(1, path.rfind('/')));
    if (matches_any(types[path], kNetworkFileSystems) && std::ranges::count(mounts, path, &FileSystem::path) == 0)
      mounts.push_back({.path = path, .type = std::string{types[path]}});
  }
  return mounts;
}

std::vector<FileSystem> find_silent_mounts(const Viewpoint& view, const std::vector<std::string>& paths,
                                           Deadline deadline) {
  const auto mounts = network_mounts_of(read_file(proc::path(view.pid, "mountinfo")).value_or(""), paths);
  // Unlike stat, statfs is not answered from a cache.
  const auto answers = each_within(mounts.size(), mounts.size(), deadline, [mounts, view](std::size_t i) {
    struct statfs status{};
    return ::statfs(view.path(mounts[i].path).c_str(), &status);
  });
  std::vector<FileSystem> silent;
  for (std::size_t i = 0; i < mounts.size(); ++i) {
    if (!answers[i]) silent.emplace_back(mounts[i]).problem = kNoAnswer;
  }
  return silent;
}

}  // namespace wireup
