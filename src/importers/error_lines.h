// Picks out the lines of one entry that read like errors and that no row of the catalogue lists.
#pragma once

#include <vector>

#include "importers/entries.h"

namespace wireup {

struct TextRange {
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct ErrorLine {
  TextRange range;
  bool needs_speaker = false;  // Its words are common in prose too.
  bool has_prefix = false;     // It is the line that the entry's prefix stands on.
  TextRange callers;           // the lines above it, if it is the innermost call of an error stack
};

class ErrorLines {
 public:
  explicit ErrorLines(const Entry& entry) : entry_{entry} {}

  // A sign is a word or a system's error text that may make its line an error.
  // `row` counts through the catalogue's error words, and then its reasons.
  void note_sign(std::size_t row, const Match& match);
  void note_listed(const Match& match);
  // Lines that are quoted already, or only explain a message.
  void note_told(TextRange lines) { told_.push_back(lines); }
  // Of an error stack, only the innermost call says what went wrong. It starts at the range's end.
  void note_stack(TextRange outer_calls);

  std::vector<ErrorLine> unlisted() const;
  // Of the other lines, those that complain. At most `lines_left` are looked at, and it is counted down.
  std::vector<TextRange> complaints(std::size_t& lines_left) const;

 private:
  TextRange lines_around(std::size_t begin, std::size_t end) const;
  bool is_in_prefixed_line(TextRange line) const;

  const Entry& entry_;
  std::vector<ErrorLine> candidates_;
  std::vector<TextRange> listed_;
  std::vector<TextRange> told_;
};

}  // namespace wireup
