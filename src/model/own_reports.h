// Recognises wireup-trace's own reports inside a job's output. A batch script that runs wireup-trace leaves a report
// there, and the errors and advice in that report must not be read as the job's messages.
#pragma once

#include <cstdint>
#include <string_view>

namespace wireup {

// A report is recognised by its layout, a known heading and the lines indented below it, because reports of earlier
// releases have no other marker.
class OwnReportFilter {
 public:
  // A text that lacks its beginning may start in the middle of a report.
  explicit OwnReportFilter(bool lacks_beginning = false) : place_{lacks_beginning ? Place::text : Place::outside} {}

  // Call this for each line that is not blank, in order.
  bool is_ours(std::string_view line);

 private:
  enum class Place : std::uint8_t { outside, text, braces, page, ticket, ticket_block };

  bool continues(std::string_view text, std::size_t indent);

  Place place_;
  std::size_t margin_ = 0;  // the indentation of the report's headings
};

}  // namespace wireup
