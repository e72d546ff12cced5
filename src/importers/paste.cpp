#include "importers/paste.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "importers/line_breaks.h"
#include "importers/pattern.h"
#include "model/own_reports.h"
#include "model/rank_set.h"

namespace wireup {
namespace {

constexpr std::size_t kSurveyedBytes = std::size_t{256} << 10;

struct Markup {
  std::string_view pattern;
  std::string_view replacement;  // A {host} in the pattern is kept too.
};

constexpr auto kMarkup = std::to_array<Markup>({
    {"&gt;", ">"},
    {"&lt;", "<"},
    {"&quot;", "\""},
    {"&amp;", "&"},
    {"&#39;", "'"},
    {"{&nbsp;|\u00a0}", " "},
    {"{\u201c|\u201d}", "\""},
    {"{\u2018|\u2019}", "'"},
    {"{\ufeff|\u200b|<pre>|</pre>|<code>|</code>}", ""},
    {"<br{| /}>", " "},
    {"<{http://|https://|mailto:}{_}>", ""},
    {"[{host}]({http://|https://|mailto:}{_})", ""},
});

enum class Margin : std::uint8_t { stamp, label, bare_label };

struct MarginRow {
  Margin kind;
  std::string_view pattern;
};

// What stands in front of a line and is not the program's own.
constexpr auto kMargins = std::to_array<MarginRow>({
    {Margin::label, "[{n},{rank}]<std{out|err|diag}>:"},
    {Margin::label, "[{_}@{n},{rank}]<std{out|err|diag}>:"},
    {Margin::label, "[{rank}]"},
    {Margin::stamp, "{time}"},
    {Margin::stamp, "{n}{-|/}{n}{-|/}{n} {time}"},
    {Margin::stamp, "[{time}]"},
    {Margin::stamp, "[{n}-{n}-{n} {time}]"},
    {Margin::stamp, "{Mon|Tue|Wed|Thu|Fri|Sat|Sun} {host} {n} {time} {n}{:|}"},
    {Margin::stamp, "{Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec} {n} {time}"},
    {Margin::stamp, "[ {n}.{n}]"},
    {Margin::stamp, "[ {n}s]"},
    {Margin::stamp, "{n}.{n}{s:|}"},
    {Margin::stamp, "#{n} {n}.{n}"},
    {Margin::stamp, "[pod/{_}]"},
    {Margin::bare_label, "{rank}:"},
});

std::string_view take_line(std::string_view& text) {
  const std::size_t end = std::min(text.find('\n'), text.size());
  std::string_view line = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  while (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

std::string_view without_indent(std::string_view line) {
  while (!line.empty() && is_space(line.front())) line.remove_prefix(1);
  return line;
}

// The length of the terminal control sequence that starts the text, also as `cat -v` shows it.
std::size_t control_sequence_length(std::string_view text) {
  const std::size_t start = text.starts_with("\x1b[") ? 2 : text.starts_with("^[[") ? 3 : 0;
  if (start == 0) return 0;
  return std::min(text.find_first_not_of("0123456789;?", start), text.size() - 1) + 1;
}

bool may_have_markup(std::string_view line) {
  const auto is_plain = [](char c) { return (c >= ' ' && c <= '~' && c != '&' && c != '<' && c != '^') || c == '\t'; };
  return !std::ranges::all_of(line, is_plain) || contains(line, "](");
}

// The result points into `line` or `scratch`.
std::string_view without_markup(std::string_view line, std::string& scratch) {
  static const PatternSet markup{kMarkup};
  if (!may_have_markup(line)) return line;
  scratch.clear();
  for (std::size_t at = 0; at < line.size();) {
    if (const std::size_t length = control_sequence_length(line.substr(at))) {
      at += length;
    } else if (const auto found = markup.match(line, at)) {
      // A mail program writes a link after the name that it made it from, with a space between.
      if (line[at] == '<' && scratch.ends_with(' ') && kMarkup[found->row].replacement.empty()) scratch.pop_back();
      scratch.append(found->match.host).append(kMarkup[found->row].replacement);
      at = found->match.end;
    } else {
      scratch += static_cast<unsigned char>(line[at]) < ' ' ? ' ' : line[at];
      ++at;
    }
  }
  return scratch;
}

struct Margins {
  std::optional<Rank> label;
  std::optional<Rank> bare_label;
};

// A wrapped line may start with "6:" by chance, so such a label is taken off only where many lines have one.
Margins strip_margins(std::string_view& line, bool has_bare_labels) {
  static const PatternSet margins{kMargins};
  Margins found;
  while (const auto margin = margins.match(without_indent(line))) {
    const std::string_view rest = without_indent(line).substr(margin->match.end);
    const Margin kind = kMargins[margin->row].kind;
    const bool is_tag = without_indent(line).substr(0, margin->match.end).ends_with(">:");
    if (!rest.empty() && !is_space(rest.front()) && !is_tag && (kind != Margin::stamp || rest.front() != '[')) break;
    if (kind == Margin::bare_label && !has_bare_labels) break;
    if (kind == Margin::label && contains(rest, "), at 0x")) break;  // a frame as dbx prints it
    const auto rank = parse_number<Rank>(margin->match.rank);
    if (rank && raw(*rank) >= 0 && raw(*rank) < kMaxRanks)
      (kind == Margin::label ? found.label : found.bare_label) = rank;
    line = rest;
  }
  return found;
}

// The quote marks, time stamps and labels in front of a line.
std::string_view margin_of(std::string_view line) {
  std::string_view rest = line;
  strip_quote_marks(rest);
  strip_margins(rest, true);
  return trim(line.substr(0, line.size() - rest.size()));
}

// Where the margin comes again, as it does when a forum has put all lines on one. A time stamp's digits change.
std::size_t next_margin(std::string_view line, std::string_view margin, std::size_t from) {
  constexpr std::size_t kShortestStamp = 6;
  const auto is_like = [&](char one, char other) {
    return one == other || (margin.size() >= kShortestStamp && is_digit(one) && is_digit(other));
  };
  for (std::size_t at = from; (at = line.find(' ', at)) != std::string_view::npos;) {
    const std::string_view rest = line.substr(++at);
    const bool ends_there = rest.size() == margin.size() || (rest.size() > margin.size() && rest[margin.size()] == ' ');
    if (ends_there && std::ranges::equal(rest.substr(0, margin.size()), margin, is_like)) return at;
  }
  return line.size();
}

// Calls visit(line, index) for each line that was written, without its markup. Gives the number of the text's lines.
template <class Visit>
std::int32_t for_each_written_line(std::string_view text, Visit visit) {
  constexpr std::size_t kLongLine = 160;
  std::string scratch;
  std::int32_t index = 0;
  for (; !text.empty(); ++index) {
    std::string_view line = without_markup(take_line(text), scratch);
    std::string_view margin = line.size() > kLongLine ? margin_of(line) : std::string_view{};
    const auto end_of_piece = [&](std::size_t start) { return next_margin(line, margin, start + margin.size()); };
    if (margin.starts_with('>') && end_of_piece(0) == line.size()) {  // It was quoted after it was flattened.
      strip_quote_marks(margin);
    }
    const bool was_flattened = !margin.empty() && end_of_piece(end_of_piece(0)) < line.size();
    for (std::size_t end = 0; was_flattened && (end = end_of_piece(0)) < line.size(); line.remove_prefix(end)) {
      visit(line.substr(0, end - 1), index);
    }
    visit(line, index);
  }
  return index;
}

// What was done to the paste as a whole, which no single line shows.
struct Habits {
  std::size_t terminal_width = 0;  // 0 if no terminal broke the lines
  bool has_bare_labels = false;
  bool bare_labels_are_ranks = false;  // ctest writes one number in front of every line of a test.
};

constexpr std::array<std::size_t, 4> kUsualWidths{80, 100, 120, 132};

// A terminal fills every line that it breaks; a mail program, which breaks at spaces, leaves them ragged.
std::size_t terminal_width(const std::map<std::size_t, std::size_t>& lines_by_length) {
  constexpr std::size_t kNarrowest = 60;
  constexpr std::size_t kRaggedEdge = 8;
  const auto count = [&](std::size_t first, std::size_t last) {
    std::size_t lines = 0;
    for (auto at = lines_by_length.lower_bound(first); at != lines_by_length.end() && at->first <= last; ++at) {
      lines += at->second;
    }
    return lines;
  };
  if (lines_by_length.empty() || lines_by_length.rbegin()->first < kNarrowest) return 0;
  const auto [width, full] = *lines_by_length.rbegin();
  for (const std::size_t usual : kUsualWidths) {  // Prose around the log may be wider.
    const std::size_t others = count(usual - kRaggedEdge, usual - 2) + count(usual + 1, width);
    if (count(usual, usual) > std::max<std::size_t>(others, 1)) return usual;
  }
  const bool is_usual = std::ranges::find(kUsualWidths, width) != kUsualWidths.end();
  const std::size_t ragged = count(width - kRaggedEdge, width - 2);
  return (is_usual ? full >= ragged : full >= 2 && full > 2 * ragged) ? width : 0;
}

// The longest lines of any log may be equally long, as when two hosts print one message. Only a terminal cuts words.
bool cuts_words_at(std::size_t width, std::string_view text) {
  std::map<LineBreak, std::size_t> breaks;
  std::string full_line;
  for_each_written_line(text, [&](std::string_view line, std::int32_t) {
    strip_quote_marks(line);
    if (trim(line).empty()) return;
    ++breaks[break_between(full_line, line)];
    full_line = line.size() == width ? line : "";
  });
  return breaks[LineBreak::inside_word] > breaks[LineBreak::between_words];
}

Habits survey(std::string_view text) {
  text = text.substr(0, kSurveyedBytes);
  std::map<std::size_t, std::size_t> lines_by_length;
  std::set<Rank> labels;
  std::size_t lines = 0;
  std::size_t labelled = 0;
  for_each_written_line(text, [&](std::string_view line, std::int32_t) {
    strip_quote_marks(line);
    if (trim(line).empty()) return;
    if (!line.ends_with("---") && !line.ends_with("===")) ++lines_by_length[line.size()];
    ++lines;
    if (const auto label = strip_margins(line, true).bare_label) {
      ++labelled;
      labels.insert(*label);
    }
  });
  const std::size_t width = terminal_width(lines_by_length);
  const bool is_sure = width == 0 || std::ranges::count(kUsualWidths, width) > 0 || cuts_words_at(width, text);
  return {is_sure ? width : 0, labelled * 4 >= lines, labels.size() > 1};
}

bool starts_mail(std::string_view line) {
  return line.starts_with("From: ") || line.ends_with("wrote:") || line.starts_with("-----Original Message");
}

}  // namespace

std::int32_t strip_quote_marks(std::string_view& line) {
  std::int32_t depth = 0;
  for (; without_indent(line).starts_with('>'); ++depth) line = without_indent(line).substr(1);
  if (depth > 0 && line.starts_with(' ')) line.remove_prefix(1);
  return depth;
}

std::int32_t for_each_pasted_line(std::string_view text, std::int32_t first_number,
                                  const std::function<void(const PastedLine&)>& visit) {
  const Habits habits = survey(text);
  std::string full_line;  // the previous one, if it filled the terminal
  OwnReportFilter reports;
  return first_number + for_each_written_line(text, [&](std::string_view written, std::int32_t index) {
           PastedLine line{.text = written, .number = first_number + index};
           line.quote_depth = strip_quote_marks(line.text);
           if (trim(line.text).empty()) return;
           line.continues_word = !full_line.empty() && break_between(full_line, line.text) != LineBreak::between_words;
           full_line.clear();
           if (line.text.size() == habits.terminal_width) full_line = line.text;
           const std::size_t with_margins = line.text.size();
           const Margins margins = strip_margins(line.text, habits.has_bare_labels);
           // The blank after a label or a time stamp is no indentation.
           const bool has_blank = line.text.size() < with_margins && line.text.starts_with(' ');
           line.label = margins.label || !habits.bare_labels_are_ranks ? margins.label : margins.bare_label;
           line.starts_mail = starts_mail(line.text);
           if (!trim(line.text).empty() && !reports.is_ours(line.text.substr(has_blank ? 1 : 0))) visit(line);
         });
}

}  // namespace wireup
