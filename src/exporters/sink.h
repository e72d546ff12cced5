// Lets a function stand behind a std::ostream.
#pragma once

#include <functional>
#include <iosfwd>
#include <string_view>

namespace wireup {

// Takes bytes, and gives errno, or 0.
using Sink = std::function<int(std::string_view)>;

// Passes on what `fill` writes, in large pieces, until the sink fails. Gives that errno, or 0.
int fill_sink(Sink sink, const std::function<void(std::ostream&)>& fill);

}  // namespace wireup
