#include "exporters/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

#include "base/file_descriptor.h"
#include "base/files.h"
#include "base/within.h"
#include "exporters/sink.h"

namespace wireup {
namespace {

constexpr Seconds kOpenPatience = 10;
constexpr Seconds kWritePatience = 30;  // for one step, of which the last may have to flush the whole file

int write_to(int fd, std::string_view bytes) {
  const auto written = write_all(fd, bytes);
  return written ? 0 : written.error().code;
}

std::string directory_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

// Unlike realpath(), this also follows a link to a file that does not exist yet.
std::string final_target(std::string path) {
  constexpr int kMostLinks = 40;
  for (int i = 0; i < kMostLinks; ++i) {
    const auto link = read_link(path);
    if (!link) break;
    path = link->starts_with('/') ? *link : directory_of(path) + *link;
  }
  return path;
}

// A new private file beside the target, which is removed unless it has taken the target's place.
class Draft {
 public:
  explicit Draft(const std::string& target)
      : path_{directory_of(target) + ".wireup-trace-XXXXXX"}, file_{::mkostemp(path_.data(), O_CLOEXEC)} {}
  Draft(const Draft&) = delete;
  ~Draft() {
    if (file_) ::unlink(path_.c_str());
  }

  explicit operator bool() const { return static_cast<bool>(file_); }
  int fd() const { return file_.get(); }

  // NFS and quotas may report a full disk only when the file is synced.
  bool replace(const std::string& target) {
    if ((::fsync(fd()) != 0 && errno != EINVAL) || std::rename(path_.c_str(), target.c_str()) != 0) return false;
    file_.reset();
    return true;
  }

 private:
  std::string path_;
  FileDescriptor file_;
};

Error no_answer(const std::string& path) { return error("cannot write {}: its file system does not answer", path); }

// The file system may die at any step, so each has a deadline. One that is left behind keeps the draft, and removes it
// if it ever wakes. Gives errno, or 0.
int replace_file(const std::string& target, const std::function<void(std::ostream&)>& fill) {
  const auto draft = std::make_shared<std::optional<Draft>>();
  const auto step = [&](Seconds patience, const auto& work) {
    return within(Deadline::after(patience), [draft, work] { return work(*draft); }).value_or(ETIMEDOUT);
  };
  const auto sink = [&](std::string_view bytes) {
    return step(kWritePatience, [copy = std::string{bytes}](auto& file) { return write_to(file->fd(), copy); });
  };
  int failure = step(kOpenPatience, [target](auto& file) { return file.emplace(target) ? 0 : errno; });
  if (failure == 0) failure = fill_sink(sink, fill);
  if (failure == 0) failure = step(kWritePatience, [target](auto& file) { return file->replace(target) ? 0 : errno; });
  if (failure != ETIMEDOUT)
    step(kOpenPatience, [](auto& file) {
      file.reset();
      return 0;
    });
  return failure;
}

}  // namespace

Result<OutputFile> OutputFile::open(const std::string& path) {
  return within(Deadline::after(kOpenPatience), [path] { return examine(path); }).value_or(no_answer(path));
}

Result<OutputFile> OutputFile::examine(const std::string& path) {
  const std::string what = "cannot write " + path;
  struct stat status{};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  if (!exists && (errno != ENOENT || path.empty())) return system_error(what);
  if (exists && S_ISDIR(status.st_mode)) return system_error(what, EISDIR);
  if (exists && ::access(path.c_str(), W_OK) != 0) return system_error(what);
  if (exists && !S_ISREG(status.st_mode)) return OutputFile{path, path, true};
  std::string target = final_target(path);
  if (const Draft trial{target}; !trial) return system_error(what);
  return OutputFile{path, std::move(target), false};
}

Result<> OutputFile::write(const std::function<void(std::ostream&)>& fill) {
  const std::string what = "cannot write " + path_;
  if (is_stream_) {
    // Without O_NONBLOCK, opening a FIFO that nobody reads would wait for ever.
    const FileDescriptor stream{::open(target_.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)};
    if (!stream) return system_error(what);
    if (const int failure = fill_sink(std::bind_front(write_to, stream.get()), fill))
      return system_error(what, failure);
    return {};
  }
  if (const int failure = replace_file(target_, fill))
    return failure == ETIMEDOUT ? no_answer(path_) : system_error(what, failure);
  return {};
}

}  // namespace wireup
