#include "model/own_reports.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace wireup {
namespace {

// Patterns (see matches_pattern) of lines that only a report has.
constexpr auto kOpenings = std::to_array<std::string_view>({
    "wireup-trace:*",
    "job *  started * ago*",
    "probed: *",
    "stalled[*]: *",
    "failed[*]: *",
    "note[*]: *",
    "hazard[*]: *",
    "merged stacks (outermost call first)",
    "what could not be seen",
});
// A job may print these too, so they only continue a report.
constexpr auto kHeadings = std::to_array<std::string_view>({
    "job *  ended with status *",
    "started: *",
    "starting: *",
    "unknown: *",
    "note: *",
    "... and * more; --format json has all",
    "start-up times",
    "timeline",
    "host differences",
    "trial connections",
    "* have in common",
    "logs",
});
constexpr std::string_view kJsonOpening = R"("format": "wireup-trace",)";
constexpr std::string_view kTicketOpening = "## MPI start-up: `";

template <class Patterns>
bool fits_one_of(std::string_view text, const Patterns& patterns) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) {
    return (pattern.front() == '*' || pattern.front() == text.front()) && matches_pattern(text, pattern);
  });
}

}  // namespace

// A ticket is headings, tables and fenced blocks. The block that quotes the job's output is the job's words.
bool OwnReportFilter::continues_ticket(std::string_view text) {
  if (text.starts_with("```")) {
    place_ = place_ == Place::ticket ? Place::ticket_block : Place::ticket;
    return true;
  }
  if (place_ == Place::ticket_block) return true;
  return text.starts_with('|') || (text.starts_with("### ") && text != "### End of the output");
}

bool OwnReportFilter::is_ours(std::string_view line) {
  const std::size_t indent = line.find_first_not_of(' ');
  if (indent == std::string_view::npos) return place_ != Place::outside;
  const std::string_view text = line.substr(indent);
  if (place_ == Place::text && (indent > margin_ || fits_one_of(text, kHeadings))) return true;
  if (place_ >= Place::ticket && continues_ticket(text)) return true;
  if (text.starts_with(kTicketOpening) || text == "### What could not be seen") {
    place_ = Place::ticket;
  } else if (text == kJsonOpening || fits_one_of(text, kOpenings)) {
    place_ = Place::text;
    margin_ = text == kJsonOpening && indent > 0 ? indent - 1 : indent;
  } else {
    place_ = Place::outside;
  }
  return place_ != Place::outside;
}

}  // namespace wireup
