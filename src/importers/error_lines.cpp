#include "importers/error_lines.h"

#include <algorithm>
#include <tuple>

#include "catalogue/catalogue.h"
#include "importers/complaints.h"
#include "importers/error_parts.h"

namespace wireup {
namespace {

constexpr std::size_t kLongestHelpBlock = 1500;
constexpr std::size_t kHelpHeadline = 240;  // A help block says what is wrong in its first sentence.

// Traffic and stacks hold words such as "error" and "invalid" as data.
bool may_start_with_an_error(EntryKind kind) {
  using enum EntryKind;
  constexpr std::array kKinds{text, help_block, launcher, proxy, process, library, intel_startup};
  return std::ranges::find(kKinds, kind) != kKinds.end();
}

// "Connection refused" is the system's after a call and a colon, and may be anybody's elsewhere.
bool follows_a_call(std::string_view before) {
  before = trim(before);
  return !before.empty() && std::string_view{":(]"}.find(before.back()) != std::string_view::npos;
}

// "I get this error:" ends its line. "error: 1e-6" is a result and "error: 0" is good news, but "error: 13" is a code.
bool announces_an_error(std::string_view sign) {
  const std::string_view next = trim(split_once(sign, ":").second);
  const bool is_number = !next.empty() && (is_digit(next.front()) || next.front() == '-');
  const bool is_code = next.starts_with("0x") || parse_number<int>(next).value_or(0) != 0;
  return !contains(sign, "\n") && (!is_number || is_code);
}

// Whether a program wrote the line. A person's prose has no function name, source line or word in capitals.
bool is_a_programs(std::string_view line, std::string_view sign) {
  const bool is_shouted = std::ranges::none_of(sign, [](char c) { return c >= 'a' && c <= 'z'; });
  const bool is_result = contains(line, "e-0") || contains(line, "E-0") || contains(line, " = ");
  return !is_result && (is_shouted || matches_any(trim(line), "*_*:* *()* *.c:* *.cpp:* *.cc:* [*]*"));
}

}  // namespace

TextRange ErrorLines::lines_around(std::size_t begin, std::size_t end) const {
  const std::string_view lines = entry_.lines_around(begin, end);
  const auto start = static_cast<std::size_t>(lines.data() - entry_.text.data());
  return {start, start + lines.size()};
}

bool ErrorLines::is_in_prefixed_line(TextRange line) const { return line.begin <= entry_.prefix.end; }

void ErrorLines::note_sign(std::size_t row, const Match& match) {
  const std::string_view text = entry_.text;
  const std::vector<ErrorWordRow>& words = catalogue().error_words;
  // The system's reason may be wrapped.
  TextRange line = lines_around(match.begin, row < words.size() ? match.begin : match.end);
  // Most calls in a trace that fail are meant to.
  if (entry_.kind == EntryKind::system_call && contains(text.substr(line.begin, line.end - line.begin), "= -1 E"))
    return;
  if (is_in_prefixed_line(line) && !may_start_with_an_error(entry_.kind)) return;
  const bool is_weak = row < words.size() && words[row].weak;
  if (is_weak && starts_inside_word(text, match)) return;
  bool is_plain = row < words.size() ? !is_weak && announces_an_error(text.substr(match.begin, match.end - match.begin))
                                     : follows_a_call(text.substr(line.begin, match.begin - line.begin));
  // "Unable to ..." starts a message, and in prose that was wrapped a line starts with "unable".
  is_plain = is_plain || (is_weak && match.begin == line.begin && text[match.begin] <= 'Z');
  is_plain = is_plain || (is_weak && entry_.kind != EntryKind::command &&
                          is_a_programs(text.substr(line.begin, line.end - line.begin),
                                        text.substr(match.begin, match.end - match.begin)));
  if (entry_.kind == EntryKind::help_block && match.begin < entry_.prefix.end + kHelpHeadline) {
    line.begin = std::min(line.begin, entry_.prefix.end + 1);
    is_plain = is_plain || is_weak;
  }
  // "FATAL ERROR:" is only the heading of the next line.
  if (is_plain && trim(text.substr(line.begin, line.end - line.begin)).ends_with(':') && line.end + 1 < text.size())
    line.end = lines_around(line.end + 1, line.end + 1).end;
  candidates_.push_back({line, !is_plain, is_in_prefixed_line(line)});
}

void ErrorLines::note_listed(const Match& match) {
  TextRange lines = lines_around(match.begin, match.end);
  // The rest of a help block is its explanation.
  if (entry_.kind == EntryKind::help_block && match.begin < kLongestHelpBlock) lines.end = kLongestHelpBlock;
  listed_.push_back(lines);
}

void ErrorLines::note_stack(TextRange outer_calls) {
  const TextRange innermost = lines_around(outer_calls.end, outer_calls.end);
  if (outer_calls.begin < innermost.begin) listed_.push_back({outer_calls.begin, innermost.begin});
  candidates_.push_back(
      {.range = innermost, .callers = {outer_calls.begin, std::max(outer_calls.begin, innermost.begin)}});
}

std::vector<ErrorLine> ErrorLines::unlisted() const {
  std::vector<ErrorLine> lines = candidates_;
  // If a line has several signs of an error, the clearest counts.
  std::ranges::sort(lines, {}, [](const ErrorLine& line) {
    return std::tuple{line.range.begin, line.needs_speaker, line.callers.end == 0};
  });
  std::vector<ErrorLine> kept;
  for (const ErrorLine& line : lines) {
    const auto overlaps = [&](TextRange other) { return other.begin < line.range.end && line.range.begin < other.end; };
    if ((kept.empty() || !overlaps(kept.back().range)) && std::ranges::none_of(listed_, overlaps)) kept.push_back(line);
  }
  return kept;
}

std::vector<TextRange> ErrorLines::complaints(std::size_t& lines_left) const {
  std::vector<TextRange> found;
  for (std::size_t at = 0; at < entry_.text.size() && lines_left > 0; --lines_left) {
    const TextRange line{at, std::min(entry_.text.find('\n', at), entry_.text.size())};
    at = line.end + 1;
    if (is_in_prefixed_line(line) && !may_start_with_an_error(entry_.kind)) continue;
    const auto overlaps = [&](TextRange other) { return other.begin < line.end && line.begin < other.end; };
    if (std::ranges::any_of(listed_, overlaps) || std::ranges::any_of(told_, overlaps)) continue;
    // A word or reason that was too weak for an error may run on into the next line.
    const auto sign = std::ranges::find(candidates_, line.begin, [](const ErrorLine& it) { return it.range.begin; });
    const TextRange lines = sign != candidates_.end() ? sign->range : line;
    if (complains(entry_.text.substr(lines.begin, lines.end - lines.begin))) found.push_back(lines);
    at = std::max(at, lines.end + 1);
  }
  return found;
}

}  // namespace wireup
