#include "importers/quotation.h"

#include <algorithm>

#include "base/text.h"
#include "model/secrets.h"

namespace wireup {
namespace {

constexpr std::size_t kLongestSentence = 240;
constexpr std::size_t kLongestLine = 400;
constexpr std::size_t kLongestQuotation = 640;
constexpr std::size_t kLongestHelpText = 1000;

bool starts_in_lower_case(std::string_view line) {
  line = trim(line);
  return !line.empty() && line[0] >= 'a' && line[0] <= 'z';
}

bool is_rule(std::string_view line) { return contains(line, "----------"); }

// "Local host: node1", or "--> Returned ...".
bool is_field(std::string_view line) {
  constexpr std::size_t kLongestName = 44;
  constexpr std::size_t kMostWordsOfName = 3;
  if (line.starts_with("-->")) return true;
  const bool starts_with_capital = !line.empty() && line[0] >= 'A' && line[0] <= 'Z';
  if (!starts_with_capital || line.find(": ") >= kLongestName || matches_any(line, "WARNING* NOTE* ERROR*"))
    return false;
  // A sentence may have a colon too.
  const auto [name, value] = split_once(line, ": ");
  return words(name).size() <= kMostWordsOfName || words(value).size() <= kMostWordsOfName;
}

// A file's name, a setting or a failed step, which a help text sets on a line of its own after a colon.
bool is_value(std::string_view line) {
  constexpr std::size_t kMostWords = 6;
  return words(line).size() <= kMostWords && !line.ends_with('.') && !line.starts_with('*') && !line.starts_with('[');
}

// Whether a help text may go on after this line. Other output seldom fills a line or ends in punctuation.
bool may_be_of_help_text(std::string_view line) {
  constexpr std::size_t kFilled = 50;
  const bool has_prefix = contains(line, " ") && split_once(line, " ").first.ends_with(':');
  return !line.empty() && is_letter(line.front()) && !contains(line, "$ ") && !has_prefix &&
         (line.size() >= kFilled || line.ends_with('.') || line.ends_with(':') || contains(line, ", "));
}

// Open MPI's help text around a message, of which some lines are chosen. For example:
//
//   It looks like MPI_INIT failed for some reason; your parallel process is      <- the opening sentence
//   likely to abort.  There are many reasons that a parallel process can
//   fail during MPI_INIT; ... (which may only be relevant to an Open MPI
//   developer):
//     ompi_mpi_init: ompi_rte_init failed                                        <- its particulars
//     --> Returned "Unreachable" (-12) instead of "Success" (0)
class HelpText {
 public:
  // `message` is whole lines of `text`.
  HelpText(std::string_view text, std::string_view message) {
    const auto begin = static_cast<std::size_t>(message.data() - text.data());
    const std::size_t from = begin - std::min(begin, kLongestHelpText);
    add_lines(text.substr(from, begin - from));
    const std::size_t first = lines_.size();
    add_lines(message);
    const std::size_t end = lines_.size();
    add_lines(text.substr(begin + message.size(), kLongestHelpText));
    if (first == end) return;
    const std::size_t opening = opening_above(first);
    choose_sentence(opening, opening);
    if (!is_particular(first)) choose_sentence(start_of_sentence(first), end - 1);
    for (std::size_t i = first; i < end; ++i) lines_[i].is_chosen = true;
    choose_particulars(opening, end);
  }

  // The chosen lines, with "..." for what lies between them.
  std::string quoted() const {
    std::string text;
    bool has_gap = false;
    for (const Line& line : lines_) {
      if (line.is_chosen) text.append(has_gap && !text.empty() ? " ... " : " ").append(line.text);
      has_gap = !line.is_chosen;
    }
    return text;
  }

 private:
  struct Line {
    std::string_view text;
    bool is_chosen = false;
  };

  void add_lines(std::string_view text) {
    for (const std::string_view line : words(text, "\n")) {
      if (!trim(line).empty()) lines_.push_back({trim(line)});
    }
  }

  std::string_view at(std::size_t i) const { return i < lines_.size() ? lines_[i].text : std::string_view{}; }

  bool is_particular(std::size_t i) const {
    if (is_rule(at(i))) return false;
    return is_field(at(i)) || at(i + 1).starts_with("-->") || (i > 0 && at(i - 1).ends_with(':') && is_value(at(i)));
  }

  std::size_t start_of_sentence(std::size_t i) const {
    constexpr std::size_t kMostLines = 2;
    const std::size_t earliest = i - std::min(i, kMostLines);
    while (i > earliest && starts_in_lower_case(at(i)) && is_letter(at(i - 1).front()) && !at(i - 1).ends_with('.'))
      --i;
    return i;
  }

  // A text starts below its rule of dashes. Where that was not pasted, the paragraph above the particulars is taken.
  std::size_t opening_above(std::size_t message) const {
    std::size_t top = message;
    while (top > 0 && !is_rule(at(top - 1)) && (is_particular(top - 1) || may_be_of_help_text(at(top - 1)))) --top;
    if (top > 0 && is_rule(at(top - 1))) return top;
    if (!is_particular(message)) return start_of_sentence(message);
    std::size_t start = message;
    while (start > top && is_particular(start)) --start;
    while (start > top && !at(start - 1).ends_with('.') && !is_particular(start - 1)) --start;
    while (start < message && starts_in_lower_case(at(start))) ++start;
    return start;
  }

  // The lines from `first` to `last`, and on to the one in which their sentence ends.
  void choose_sentence(std::size_t first, std::size_t last) {
    std::size_t length = 0;
    for (std::size_t i = first; i < lines_.size(); ++i) {
      lines_[i].is_chosen = true;
      length += at(i).size();
      if (i < last) continue;
      const bool has_ended = at(i).ends_with('.') || (i > last && contains(at(i), ". ")) || length > kLongestSentence;
      if (has_ended || is_rule(at(i + 1)) || !(starts_in_lower_case(at(i + 1)) || at(i).ends_with(':'))) return;
    }
  }

  // Below the message, the text ends at a rule or at a line with another writer's prefix.
  void choose_particulars(std::size_t opening, std::size_t below_message) {
    for (std::size_t i = opening; i < lines_.size(); ++i) {
      if (is_particular(i)) {
        lines_[i].is_chosen = true;
      } else if (i >= below_message && (is_rule(at(i)) || matches_any(at(i), "[* =*") || at(i).starts_with("***"))) {
        return;
      }
    }
  }

  std::vector<Line> lines_;
};

std::size_t indent_of(std::string_view line) { return std::min(line.find_first_not_of(" \t"), line.size()); }

// Some programs put a heading on the first line, and indent the reason below it.
std::string_view with_indented_rest(const Entry& entry, std::string_view lines) {
  constexpr std::size_t kMostLines = 2;
  const auto begin = static_cast<std::size_t>(lines.data() - entry.text.data());
  // An entry starts at its prefix, so it does not show how far that line was indented.
  if (begin == 0 && entry.kind != EntryKind::text) return lines;
  std::size_t end = begin + lines.size();
  for (std::size_t i = 0; i < kMostLines && entry.text.substr(end).starts_with('\n'); ++i) {
    const std::string_view next = split_once(entry.text.substr(end + 1, kLongestLine), "\n").first;
    if (indent_of(next) <= indent_of(lines) || trim(next).empty() || !is_letter(trim(next).front())) break;
    end += next.size() + 1;
  }
  return entry.text.substr(begin, end - begin);
}

}  // namespace

std::string quotation(const Entry& entry, std::string_view lines, MpiFamily mpi) {
  const bool is_help = entry.kind == EntryKind::help_block || trim(lines).starts_with("Framework:") ||
                       (mpi == MpiFamily::open_mpi && !lines.starts_with('[') && !lines.starts_with('*'));
  // What follows a text's closing rule is in its entry too.
  if (is_help && (mpi == MpiFamily::open_mpi || mpi == MpiFamily::unknown))
    return shortened(without_secrets(single_spaced(HelpText{entry.text, lines}.quoted())), kLongestQuotation);
  return shortened(without_secrets(single_spaced(with_indented_rest(entry, lines))), kLongestLine);
}

}  // namespace wireup
