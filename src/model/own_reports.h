// Tells our own reports from the lines around them. A batch script that runs wireup-trace leaves one in the job's
// output, where the errors that it quotes and the advice that it gives would pass for the job's words.
#pragma once

#include <cstdint>
#include <string_view>

namespace wireup {

// It goes by the layout, which is all that a report of an earlier release has: a known heading, and what is indented
// below it.
class OwnReportFilter {
 public:
  // A text that lacks its beginning may start in the middle of a report.
  explicit OwnReportFilter(bool lacks_beginning = false) : place_{lacks_beginning ? Place::text : Place::outside} {}

  // Give it each line that is not blank, in order.
  bool is_ours(std::string_view line);

 private:
  enum class Place : std::uint8_t { outside, text, braces, page, ticket, ticket_block };

  bool continues(std::string_view text, std::size_t indent);

  Place place_;
  std::size_t margin_ = 0;  // of the report's headings
};

}  // namespace wireup
