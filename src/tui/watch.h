// The live view. It gets captures and two callbacks, and knows nothing of where they come from. Neither callback runs
// on the thread that reads the keys.
#pragma once

#include <functional>
#include <stop_token>

#include "base/result.h"
#include "tui/snapshot.h"
#include "watch/clock.h"

namespace wireup::tui {

struct Feed {
  Capture first;  // A saved capture; for a live job, what is known of it before the first sample.
  // Takes the next sample. It first sleeps on the WatchClock, so that the keys `r` and `p` can shorten or lengthen the
  // pause. It must return soon after a stop is requested, and an error ends the view. Empty for a saved capture.
  std::function<Result<Capture>(const std::stop_token&, WatchClock&)> sample;
  // Says how far the sample in flight has got, as in "3 of 16 hosts answered". It is called between keys.
  std::function<std::string()> progress;
  // Writes a file. Its thread is abandoned if the file system hangs, so the function must own all that it uses.
  std::function<Result<>(const Capture&, const Conclusion&, const std::string& path)> save;
  std::vector<std::string> endings;  // of the files that `save` can write; the first is the default
};

struct Parting {
  SharedSnapshot shown;  // what was on the screen; null before the first sample
  Result<> last_save;    // how a save went that was still under way when the user left
};

// Runs until the user leaves.
Result<Parting> watch(Feed feed);

}  // namespace wireup::tui
