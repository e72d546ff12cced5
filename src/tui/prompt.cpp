#include "tui/prompt.h"

#include <algorithm>
#include <array>

namespace wireup::tui {
namespace {

constexpr std::size_t kLongestText = 1024;

struct Wording {
  std::string_view label;
  std::string_view advice;
};

// In the order of Prompt::Purpose.
constexpr auto kWordings = std::to_array<Wording>({{"Search: ", "F3 next  Enter done  Esc cancel"},
                                                   {"Filter: ", "0-15  host:  phase:  key:  or any word"},
                                                   {"Go to rank: ", "NUMBER or WORLD:NUMBER"},
                                                   {"Save as: ", "Tab format  Enter save"}});

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80; }

}  // namespace

bool Prompt::edit(Key key) {
  if (key == key::backspace) {
    while (!text.empty() && continues_character(text.back())) text.pop_back();
    if (!text.empty()) text.pop_back();
  } else if (key == key::control('U')) {
    text.clear();
  } else if (key::is_text(key)) {
    if (text.size() < kLongestText) text += Line{}.repeat(key, 1).text();
  } else {
    return false;
  }
  return true;
}

Line Prompt::draw(int width) const {
  const Wording& wording = kWordings.at(static_cast<std::size_t>(purpose));
  Line line{wording.label, Style::label};
  // A text that is too long loses its beginning, because the user types at its end.
  std::string_view tail = text;
  while (!tail.empty() && (std::ssize(tail) > width - line.width() - 1 || continues_character(tail.front()))) {
    tail.remove_prefix(1);
  }
  line.add(tail, has_failed ? Style::bad : Style::strong).add("_");
  const Line advice{has_failed ? "not found" : wording.advice, has_failed ? Style::bad : Style::faint};
  return line.width() + advice.width() < width ? line.end_with(advice, width) : line.cut(width);
}

std::string with_next_ending(const std::string& path, std::span<const std::string> endings) {
  if (endings.empty()) return path;
  // ".perfetto.json" ends in ".json" too, so the longest ending counts.
  const auto fit = [&](const std::string& ending) { return path.ends_with(ending) ? ending.size() : 0; };
  const auto current = std::ranges::max_element(endings, {}, fit);
  if (fit(*current) == 0) return path + endings.front();
  return path.substr(0, path.size() - current->size()) + endings[(current - endings.begin() + 1) % endings.size()];
}

}  // namespace wireup::tui
