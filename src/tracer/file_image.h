// A file's bytes, and what keeps them in memory.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace wireup {

struct FileImage {
  std::string_view bytes;
  std::shared_ptr<const void> owner;

  // If the file is cut short later, as a library that is being reinstalled is, the part that is gone reads as zeros.
  static std::optional<FileImage> map(const std::string& path);
  static FileImage of(std::string bytes);
};

}  // namespace wireup
