// Undoes what mail programs, forums, terminals and CI systems do to the lines of a log. What they do to its line
// breaks needs no undoing: entries.h finds where entries begin, and patterns pay no heed to white space.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/ids.h"

namespace wireup {

struct PastedLine {
  std::string_view text;  // never blank
  std::int32_t number = 0;
  std::int32_t quote_depth = 0;
  std::optional<Rank> label;    // the rank that a launcher wrote in front of it
  bool continues_word = false;  // A terminal broke the line before it at its full width.
  bool starts_mail = false;     // It is a mail's first header, or introduces a quotation.
};

// Calls `visit` for each line that is neither blank nor part of a report of ours, and gives the number of the line
// after the last.
std::int32_t for_each_pasted_line(std::string_view text, std::int32_t first_number,
                                  const std::function<void(const PastedLine&)>& visit);

// Takes the '>' marks off the front of a line, and counts them.
std::int32_t strip_quote_marks(std::string_view& line);

}  // namespace wireup
