#include "tui/wait_rows.h"

namespace wireup::tui {
namespace {

// They differ in their characters, so that they can be told apart without colour and in ASCII.
Line arrow_for(Basis basis) {
  return Line{basis == Basis::observed ? "──→ " : basis == Basis::inferred ? "··→ " : "·?→ "};
}

Line label_of(const WaitBox& box) {
  if (box.is_culprit) return Line{"!", Style::bad_badge}.add(" ").add(box.name, Style::bad);
  return Line{box.name, box.kind == BoxKind::step ? Style::waiting : Style::strong};
}

// Walks the picture depth first. A chain runs on along its row while it fits, and each branch of a fork gets a row.
class WaitRowWriter {
 public:
  WaitRowWriter(const WaitPicture& picture, int width)
      : picture_{picture}, width_{width}, is_drawn_(picture.boxes.size()) {}

  std::vector<WaitRow> write() && {
    for (const BoxIndex start : picture_.starts) {
      begin_row({});
      write_box(start, {});
    }
    return std::move(rows_);
  }

 private:
  Line& line() { return rows_.back().line; }

  void begin_row(const Line& margin) { rows_.push_back({.line = margin, .indent = margin.width() + 4}); }

  Line label_at_end_of(const WaitArrow& arrow) const {
    const WaitBox& box = picture_.boxes[arrow.to];
    if (!is_drawn_[arrow.to]) return label_of(box);
    if (arrow.closes_cycle) return Line{"back to "}.add(box.name, Style::strong).add(": a cycle", Style::bad);
    return Line{box.name, Style::strong}.add(" (as above)", Style::faint);
  }

  // `margin` holds the guides of the forks that are still open, with which every further row of this branch begins.
  void write_box(BoxIndex index, const Line& margin) {
    const WaitBox& box = picture_.boxes[index];
    const int column = line().width();
    is_drawn_[index] = true;
    line().add(label_of(box));
    const bool has_page = box.process != nullptr || !box.ranks.empty() || box.kind == BoxKind::hosts;
    std::optional<BoxIndex>& opened = rows_.back().opened;
    if (has_page && (!opened || (box.is_culprit && !picture_.boxes[*opened].is_culprit))) opened = index;

    // The findings have the details too, so to save rows one is shown only where a chain ends.
    if (box.arrows.empty() && !box.detail.empty()) line().add(" (" + box.detail + ")", Style::faint);
    if (box.arrows.size() == 1) return write_next(box.arrows.front(), margin);
    for (const WaitArrow& arrow : box.arrows) {
      const bool is_last = &arrow == &box.arrows.back();
      Line guides = Line{margin}.pad(column);
      begin_row(guides);
      line().add(is_last ? "└" : "├");
      write_arrow(arrow, guides.add(is_last ? " " : "│"));
    }
  }

  void write_next(const WaitArrow& arrow, const Line& margin) {
    // The branches of a fork start below its box, and need half of the row.
    const bool forks = !is_drawn_[arrow.to] && picture_.boxes[arrow.to].arrows.size() > 1;
    const int needed = std::max(label_at_end_of(arrow).width(), forks ? width_ / 2 : 0);
    if (line().width() + 1 + arrow_for(arrow.basis).width() + needed <= width_) {
      line().add(" ");
    } else {
      begin_row(Line{margin}.add("  "));
    }
    write_arrow(arrow, margin);
  }

  void write_arrow(const WaitArrow& arrow, const Line& margin) {
    line().add(arrow_for(arrow.basis));
    if (is_drawn_[arrow.to]) {
      line().add(label_at_end_of(arrow));
    } else {
      write_box(arrow.to, margin);
    }
  }

  const WaitPicture& picture_;
  int width_;
  std::vector<bool> is_drawn_;
  std::vector<WaitRow> rows_;
};

}  // namespace

std::vector<WaitRow> draw_waits(const WaitPicture& picture, int width) { return WaitRowWriter{picture, width}.write(); }

Line legend_of_waits(const WaitPicture& picture) {
  Line legend;
  for (const Basis basis : {Basis::observed, Basis::inferred, Basis::assumed}) {
    if (picture.has_arrow(basis)) legend.add(arrow_for(basis)).add(basis_name(basis)).add("  ");
  }
  return legend.restyle(Style::faint);
}

}  // namespace wireup::tui
