#pragma once

#include <functional>
#include <iosfwd>

namespace wireup {

// Writes what `fill` writes as one zstd frame with a checksum, piece by piece.
void write_compressed(std::ostream& out, const std::function<void(std::ostream&)>& fill);

}  // namespace wireup
