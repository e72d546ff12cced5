// Gets at the text of a file, however it is packed or encoded. Only its content tells how, and never its name.
#pragma once

#include "importers/input.h"

namespace wireup {

inline constexpr std::size_t kHeadBytes = 4096;  // enough to tell what a file is

// Unpacks gzip and zstd, turns UTF-16 into UTF-8, and drops a byte-order mark and up to `most_nuls` leading NULs.
// Refuses a binary file.
Result<std::unique_ptr<Input>> open_text(const std::string& path, const std::string& name, std::size_t most_nuls);

}  // namespace wireup
