#include "importers/line_breaks.h"

#include <algorithm>
#include <string>
#include <unordered_set>

#include "catalogue/catalogue.h"
#include "importers/pattern_syntax.h"

namespace wireup {
namespace {

using Vocabulary = std::unordered_set<std::string>;

std::string in_lower_case(std::string_view word) {
  std::string lowered{word};
  std::ranges::transform(lowered, lowered.begin(), [](char c) { return lower(c); });
  return lowered;
}

void learn_words(Vocabulary& known, std::string_view text) {
  for (const std::string_view word : words(text, " \n.,:;")) {
    if ((word.size() > 1 || word == "a") && std::ranges::all_of(word, is_letter)) known.insert(in_lower_case(word));
  }
}

// The catalogue's examples and explanations serve as a dictionary of the words that such logs use.
bool is_known_word(std::string_view word) {
  static const Vocabulary vocabulary = [] {
    Vocabulary known;
    for (const MessageRow& row : catalogue().messages) learn_words(known, row.example);
    for (const CauseEntry& cause : catalogue().causes) learn_words(known, cause.meaning);
    for (const PhaseEntry& phase : catalogue().phases) learn_words(known, phase.meaning);
    return known;
  }();
  return vocabulary.contains(in_lower_case(word));
}

}  // namespace

LineBreak break_between(std::string_view line, std::string_view next) {
  const bool has_punctuation = line.ends_with('.') || line.ends_with(',') || line.ends_with(';');
  if (has_punctuation) line.remove_suffix(1);
  const auto letters = std::find_if_not(line.rbegin(), line.rend(), is_letter) - line.rbegin();
  const std::string_view tail = line.substr(line.size() - letters);
  const std::string_view head = next.substr(0, std::ranges::find_if_not(next, is_letter) - next.begin());
  if (tail.empty() || head.empty()) return LineBreak::unclear;
  const bool are_words = is_known_word(tail) && is_known_word(head);
  if (!has_punctuation && is_known_word(std::string{tail}.append(head)))
    return are_words ? LineBreak::unclear : LineBreak::inside_word;
  // The parts of "host.example" and "/usr/local" are words too, but do not stand alone.
  const std::string_view rest = next.substr(head.size());
  const bool stand_alone = line.substr(0, line.size() - tail.size()).ends_with(' ') &&
                           (rest.empty() || std::string_view{" ,.;"}.find(rest.front()) != std::string_view::npos);
  return are_words && stand_alone ? LineBreak::between_words : LineBreak::unclear;
}

}  // namespace wireup
