#include "base/proc_descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "base/file_descriptor.h"
#include "base/proc.h"
#include "base/text.h"

namespace wireup::proc {
namespace {

const Descriptor* find_descriptor(const Descriptors& descriptors, int fd) {
  const auto found = std::ranges::lower_bound(descriptors, fd, {}, &Descriptor::fd);
  return found != descriptors.end() && found->fd == fd ? &*found : nullptr;
}

class DescriptorReader {
 public:
  DescriptorReader(Pid pid, int folder) : pid_{pid}, folder_{folder} {
    struct stat status{};
    if (::fstat(folder, &status) == 0 && status.st_size > 0) count_ = status.st_size;
    found_.reserve(count_.value_or(0));
  }

  void take_those_shared_with(const Sibling& sibling) {
    for (const Descriptor& known : *sibling.descriptors) {
      const long order = ::syscall(SYS_kcmp, raw(pid_), raw(sibling.pid), KCMP_FILE, known.fd, known.fd);
      if (order == 0) found_.push_back(known);
      if (order < 0 && errno != EBADF) return;
    }
  }

  // Reads the descriptors from `first` on that are not known yet. Returns false if the kernel refuses.
  bool list_from(int first) {
    constexpr int kDotEntries = 2;
    ::lseek(folder_, first + kDotEntries, SEEK_SET);
    // The kernel does work for each entry that it lists, so readdir's large buffer would defeat an early end.
    alignas(dirent64) std::array<char, 512> entries;
    while (found_.size() != count_) {
      const long size = ::syscall(SYS_getdents64, folder_, entries.data(), entries.size());
      if (size <= 0) break;
      for (long at = 0; at < size;) {
        const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
        if (!read_entry(&entry->d_name[0])) return false;
        at += entry->d_reclen;
      }
    }
    return true;
  }

  bool knows_count() const { return count_.has_value(); }
  Descriptors finish() && { return std::move(found_); }

 private:
  bool read_entry(const char* name) {
    const auto fd = parse_number<int>(name);
    if (!fd || find_descriptor(found_, *fd) != nullptr) return true;
    std::array<char, PATH_MAX> target;
    const ssize_t length = ::readlinkat(folder_, name, target.data(), target.size());
    if (length <= 0) return errno != EACCES;
    found_.insert(std::ranges::lower_bound(found_, *fd, {}, &Descriptor::fd),
                  {*fd, std::string(target.data(), length)});
    return true;
  }

  Pid pid_;
  int folder_;
  std::optional<std::size_t> count_;  // Since Linux 6.2, the folder's size is the number of open descriptors.
  Descriptors found_;
};

}  // namespace

std::string_view target_of(const Descriptors& descriptors, int fd) {
  const Descriptor* found = find_descriptor(descriptors, fd);
  return found != nullptr ? found->target : std::string_view{};
}

std::optional<ino_t> inode_of(std::string_view target, std::string_view kind) {
  if (!target.starts_with(kind) || !target.substr(kind.size()).starts_with(":[") || !target.ends_with(']'))
    return std::nullopt;
  return parse_number<ino_t>(target.substr(kind.size() + 2, target.size() - kind.size() - 3));
}

Result<Descriptors> read_descriptors(Pid pid, const Sibling& sibling) {
  const std::string name = path(pid, "fd");
  const FileDescriptor folder{::open(name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!folder) return system_error("cannot list " + name);
  DescriptorReader reader{pid, folder.get()};
  if (sibling.descriptors && !sibling.descriptors->empty()) {
    reader.take_those_shared_with(sibling);
    // A rank's own descriptors are the last that it inherited, and the first that were free after that.
    constexpr int kLastInherited = 12;
    if (reader.knows_count()) reader.list_from(std::max(0, sibling.descriptors->back().fd - kLastInherited));
  }
  if (!reader.list_from(0)) return system_error("cannot read " + name);
  return std::move(reader).finish();
}

}  // namespace wireup::proc
