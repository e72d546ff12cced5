#include "tui/page.h"

namespace wireup::tui {
namespace {

constexpr int kMargin = 2;
constexpr int kNameWidth = 14;

}  // namespace

void Page::list(const Query& /*filter*/) {
  tree_ = {};
  rows_.clear();
  section_.reset();
  writer_(*this);
  outline_.show(tree_);
}

std::vector<Hint> Page::hints() const {
  const std::optional<Node> node = outline_.selected();
  if (node && rows_[*node].link) return {{key::enter, "Enter", "Open"}};
  if (node && tree_[*node].children > 0) return {{key::enter, "Enter", "Fold"}};
  return {};
}

int Page::text_width() const { return size().width - kMargin; }

void Page::section(std::string_view name, const Line& remark, bool starts_folded) {
  section_ = tree_.add(row_id(name), std::nullopt, starts_folded);
  rows_.push_back({.line = Line{name, Style::heading}.add("  ").add(remark)});
}

void Page::line(const Line& line, OpenView link) {
  tree_.add(section_ ? tree_[*section_].id + tree_.size() - *section_ : tree_.size(), section_);
  rows_.push_back({Line{}.pad(kMargin).add(line), std::move(link)});
}

void Page::text(const Line& line, int hanging_indent, const OpenView& link) {
  for (const Line& part : line.wrapped(text_width(), hanging_indent)) this->line(part, link);
}

void Page::field(std::string_view name, std::string_view value, Style style, const OpenView& link) {
  if (value.empty()) return;
  text(Line{name, Style::faint}.pad(kNameWidth - 1).add(" ").add(value, style), kNameWidth, link);
}

Line Page::row(Node node) const { return heading(node, "").add(rows_[node].line); }

bool Page::matches(Node node, const Query& query) const { return query.matches_text(rows_[node].line.text()); }

OwnedView Page::open(Node node) const { return rows_[node].link ? rows_[node].link(snapshot()) : nullptr; }

}  // namespace wireup::tui
