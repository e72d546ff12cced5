// Opens what `analyze` and `diff` are given: one saved capture, or logs that are read as one. Any may be compressed.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "base/result.h"
#include "model/capture.h"

namespace wireup {

inline constexpr std::size_t kLargestInput = std::size_t{1} << 30;  // of all logs together, once unpacked

// "-" is standard input. An error is a whole sentence that names the file.
Result<Capture> load_capture(std::span<const std::string> paths);

}  // namespace wireup
