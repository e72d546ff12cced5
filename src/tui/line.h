// One row of the screen, as styled cells. All text reaches the terminal through Line::add, which makes it printable.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wireup::tui {

// What a piece of text is for. The terminal turns that into a colour or, without colours, into bold and reverse.
enum class Style : std::uint8_t {
  plain,
  faint,
  strong,
  heading,
  good,
  early,
  busy,
  waiting,
  bad,
  good_badge,
  waiting_badge,
  bad_badge,
  titles,
  label,
  selected
};

struct Cell {
  static constexpr char32_t kRightHalf = 0;  // of a character that takes two columns

  char32_t character = U' ';
  Style style = Style::plain;
  bool operator==(const Cell&) const = default;
};

class Line {
 public:
  Line() = default;
  explicit Line(std::string_view text, Style style = Style::plain) { add(text, style); }

  Line& add(std::string_view text, Style style = Style::plain);
  Line& add(const Line& other);
  Line& repeat(char32_t character, int count, Style style = Style::plain);
  // Exactly `width` columns of text, and one that parts it from the next column.
  Line& column(std::string_view text, int width, Style style = Style::plain);
  Line& right_column(std::string_view text, int width, Style style = Style::plain);

  Line& pad(int width, Style style = Style::plain) { return repeat(U' ', width - this->width(), style); }
  Line& cut(int width);  // and marks the cut
  Line& fit(int width) { return cut(width).pad(width); }
  // Fits the line so that `end` stands at the right edge.
  Line& end_with(const Line& end, int width);
  Line& restyle(Style style);
  Line& highlight();  // Styles the row as the selected one. A culprit's mark keeps its own style.

  int width() const { return static_cast<int>(cells_.size()); }
  std::span<const Cell> cells() const { return cells_; }
  std::string text() const;
  // Breaks at spaces where it can. The lines after the first start with `indent` spaces.
  std::vector<Line> wrapped(int width, int indent) const;

 private:
  std::vector<Cell> cells_;
};

using Lines = std::vector<Line>;

struct Size {
  int width = 80;
  int height = 24;
  bool operator==(const Size&) const = default;
};

}  // namespace wireup::tui
