#include "model/own_reports.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace wireup {
namespace {

// Patterns (see matches_pattern) of lines that only a report has.
constexpr auto kOpenings = std::to_array<std::string_view>({
    "wireup-trace:",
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
// The second line of a capture or a trace, and the first of a graph.
constexpr auto kBracesOpenings =
    std::to_array<std::string_view>({R"("format": "wireup-trace",)", R"("traceEvents": [)", "digraph stacks {"});
constexpr auto kSingleLines = std::to_array<std::string_view>({"wireup-trace: *", R"({"format":"wireup-trace",*)"});
constexpr auto kTicketOpenings = std::to_array<std::string_view>({"## MPI start-up: `*", "### What could not be seen"});
constexpr std::string_view kPageOpening = R"(<meta name="generator" content="wireup-trace">)";

// srun pads its labels with blanks.
bool has_rank_label(std::string_view text) { return parse_number<int>(split_once(text, ":").first).has_value(); }

template <class Patterns>
bool fits_one_of(std::string_view text, const Patterns& patterns) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) {
    return (pattern.front() == '*' || pattern.front() == text.front()) && matches_pattern(text, pattern);
  });
}

}  // namespace

bool OwnReportFilter::continues(std::string_view text, std::size_t indent) {
  switch (place_) {
    case Place::outside: return false;
    // Fortran starts each line with one blank.
    case Place::text: return (indent >= margin_ + 2 && !has_rank_label(text)) || fits_one_of(text, kHeadings);
    case Place::braces: return indent > margin_;
    case Place::page:
      if (text == "</html>") place_ = Place::outside;
      return true;
    case Place::ticket:
    case Place::ticket_block: break;
  }
  // A ticket is headings, tables and fenced blocks. The block that quotes the job's output is the job's words.
  if (text.starts_with("```")) {
    place_ = place_ == Place::ticket ? Place::ticket_block : Place::ticket;
    return true;
  }
  return place_ == Place::ticket_block || text.starts_with('|') ||
         (text.starts_with("### ") && text != "### End of the output");
}

bool OwnReportFilter::is_ours(std::string_view line) {
  const std::size_t indent = line.find_first_not_of(' ');
  if (indent == std::string_view::npos) return place_ != Place::outside;
  const std::string_view text = line.substr(indent);
  if (continues(text, indent)) return true;
  place_ = fits_one_of(text, kOpenings)         ? Place::text
           : fits_one_of(text, kBracesOpenings) ? Place::braces
           : fits_one_of(text, kTicketOpenings) ? Place::ticket
           : text == kPageOpening               ? Place::page
                                                : Place::outside;
  margin_ = text.starts_with('"') && indent > 0 ? indent - 1 : indent;
  return place_ != Place::outside || fits_one_of(text, kSingleLines);
}

}  // namespace wireup
