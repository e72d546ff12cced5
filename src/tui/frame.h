// What is on the screen in every view: the job and its verdict above, and the keys below.
#pragma once

#include "tui/snapshot.h"

namespace wireup::tui {

// How the sampling goes.
struct Status {
  bool is_live = false;
  bool is_paused = false;
  std::optional<Seconds> age;           // of the sample that is shown; not known before the first
  std::optional<Seconds> sampling_for;  // while the next one is being taken
  std::string progress;
};

// A row of things that can be clicked.
struct Buttons {
  Line line;
  std::vector<std::pair<int, Key>> ends;  // for each button, the column after its end and the key that it presses

  std::optional<Key> key_at(int x) const;
};

// The job, the verdict, and the hosts that do not answer, in as many rows as the screen can spare.
Lines draw_header(const Snapshot& snapshot, const Status& status, Size screen);
Buttons draw_tabs(std::span<const std::string> titles, std::size_t current, int width);
// Draws the `hints` that fit, in order, and then always those in `last`.
Buttons draw_key_bar(std::span<const Hint> hints, std::span<const Hint> last, int width);

}  // namespace wireup::tui
