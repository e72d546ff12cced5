#include "importers/input.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstring>

#include "base/file_descriptor.h"

namespace wireup {
namespace {

class FileInput : public Input {
 public:
  FileInput(FileDescriptor file, std::string name) : Input{std::move(name)}, file_{std::move(file)} {}

  std::uint64_t stored() const override { return stored_; }
  std::uint64_t least_size() const override {
    struct stat status{};
    return ::fstat(file_.get(), &status) == 0 ? status.st_size : 0;
  }

 private:
  Result<std::size_t> read(std::span<char> room) override {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(file_.get(), room.data(), room.size()));
    if (count < 0) return system_error(fmt::format("cannot read {}", name()));
    stored_ += count;
    return static_cast<std::size_t>(count);
  }

  FileDescriptor file_;
  std::uint64_t stored_ = 0;
};

}  // namespace

std::string_view Input::peek(std::size_t at_least) {
  while (end_ - begin_ < at_least && !has_ended_) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
    const auto count = read(std::span{buffer_}.subspan(end_));
    if (!count) failure_ = count.error();
    has_ended_ = count.value_or(0) == 0;
    end_ += count.value_or(0);
  }
  return std::string_view{buffer_}.substr(begin_, end_ - begin_);
}

std::string_view Input::take() {
  const std::string_view bytes = peek(1);
  skip(bytes.size());
  return bytes;
}

Result<std::unique_ptr<Input>> open_input(const std::string& path, const std::string& name) {
  FileDescriptor file{path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)};
  if (!file) return system_error(fmt::format("cannot read {}", name));
  return {std::make_unique<FileInput>(std::move(file), name)};
}

}  // namespace wireup
