#include "tui/outline.h"

#include <algorithm>
#include <utility>

namespace wireup::tui {
namespace {

constexpr std::ptrdiff_t kWheelRows = 3;
constexpr std::size_t kDeepestGuides = 24;

}  // namespace

RowId row_id(std::string_view name, RowId within) {
  constexpr RowId kOddMultiplier = 0x9e3779b97f4a7c15;
  return (within + 1) * kOddMultiplier ^ std::hash<std::string_view>{}(name);
}

Node Tree::add(RowId id, std::optional<Node> parent, bool starts_folded) {
  ++(parent ? branches_.at(*parent).children : roots_);
  branches_.push_back({.id = id, .parent = parent, .starts_folded = starts_folded});
  return branches_.size() - 1;
}

void Outline::show(const Tree& tree, const NodeTest& keep) {
  tree_ = &tree;
  is_filtered_ = static_cast<bool>(keep);
  places_.assign(tree.size(), keep ? Place::filtered_out : Place::shown);
  for (Node node = tree.size(); keep && node-- > 0;) {
    if (places_[node] == Place::filtered_out && !keep(node)) continue;
    places_[node] = Place::shown;
    if (tree[node].parent) places_[*tree[node].parent] = Place::shown;
  }
  list_rows();
}

void Outline::list_rows() {
  const Tree& tree = *tree_;
  rows_.clear();
  std::vector<bool> is_open(tree.size());
  std::vector<std::optional<Node>> last_child(tree.size());
  const std::size_t rows_above = cursor_ - std::min(top_, cursor_);
  for (Node node = 0; node < tree.size(); ++node) {
    if (places_[node] == Place::filtered_out) continue;
    const std::optional<Node> parent = tree[node].parent;
    if (parent && !is_open[*parent]) {
      places_[node] = Place::folded_away;
      continue;
    }
    places_[node] = Place::shown_last;
    if (parent) {
      if (const auto elder = std::exchange(last_child[*parent], node)) places_[*elder] = Place::shown;
    }
    is_open[node] = !is_folded(node);
    if (tree[node].id == followed_) cursor_ = rows_.size();
    rows_.push_back(node);
  }
  cursor_ = std::min(cursor_, std::max<std::size_t>(rows_.size(), 1) - 1);
  top_ = cursor_ - std::min(rows_above, cursor_);
}

void Outline::start_at(std::span<const Node> nodes) {
  if (followed_) return;
  const auto shown = std::ranges::find_if(nodes, [&](Node node) { return places_.at(node) >= Place::shown; });
  if (shown != nodes.end()) move_to(std::ranges::lower_bound(rows_, *shown) - rows_.begin());
}

bool Outline::point_at(int row) {
  if (row < 0 || top_ + row >= rows_.size()) return false;
  move_to(static_cast<std::ptrdiff_t>(top_) + row);
  return true;
}

bool Outline::is_folded(Node node) const {
  const Tree::Branch& branch = (*tree_)[node];
  if (branch.children == 0) return false;
  if (const auto chosen = folds_.find(branch.id); chosen != folds_.end()) return chosen->second;
  if (is_filtered_) return false;
  // Folding a lone root would leave one row on the screen.
  const bool is_lone_root = !branch.parent && tree_->roots() == 1;
  return all_folded_ ? *all_folded_ && !is_lone_root : branch.starts_folded;
}

std::optional<Node> Outline::selected() const { return rows_.empty() ? std::nullopt : std::optional{rows_[cursor_]}; }

void Outline::move_to(std::ptrdiff_t row) {
  cursor_ = std::clamp<std::ptrdiff_t>(row, 0, std::ssize(rows_) - 1);
  followed_ = (*tree_)[rows_[cursor_]].id;
}

void Outline::set_folded(Node node, bool folded) {
  if ((*tree_)[node].children == 0) return;
  folds_[(*tree_)[node].id] = folded;
  list_rows();
}

bool Outline::fold_or_climb() {
  const Node node = rows_[cursor_];
  const Tree::Branch& branch = (*tree_)[node];
  if (branch.children > 0 && !is_folded(node)) {
    set_folded(node, true);
    return true;
  }
  return branch.parent && select(*branch.parent);
}

void Outline::toggle_all() {
  all_folded_ = std::ranges::none_of(rows_, [&](Node node) { return is_folded(node); });
  folds_.clear();
  list_rows();
}

bool Outline::press(Key key) {
  if (rows_.empty()) return false;
  const auto row = static_cast<std::ptrdiff_t>(cursor_);
  const auto scroll = [&](std::ptrdiff_t rows) {
    top_ = std::max<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(top_) + rows, 0);
    move_to(row + rows);
  };
  switch (key) {
    case key::up: move_to(row - 1); break;
    case key::down: move_to(row + 1); break;
    case key::page_up: scroll(-height_); break;
    case key::page_down: scroll(height_); break;
    case key::wheel_up: scroll(-kWheelRows); break;
    case key::wheel_down: scroll(kWheelRows); break;
    case key::home: move_to(0); break;
    case key::end: move_to(std::ssize(rows_)); break;
    case key::left: return fold_or_climb();
    case key::right: set_folded(rows_[cursor_], false); break;
    case U' ': set_folded(rows_[cursor_], !is_folded(rows_[cursor_])); break;
    case U'*': toggle_all(); break;
    default: return false;
  }
  return true;
}

bool Outline::select(Node node) {
  if (places_.at(node) == Place::filtered_out) return false;
  if (places_[node] == Place::folded_away) {
    for (auto above = (*tree_)[node].parent; above; above = (*tree_)[*above].parent) {
      if (is_folded(*above)) folds_[(*tree_)[*above].id] = false;
    }
    list_rows();
  }
  move_to(std::ranges::lower_bound(rows_, node) - rows_.begin());
  const auto height = static_cast<std::size_t>(height_);
  if (cursor_ < top_ || cursor_ >= top_ + height) top_ = cursor_ - std::min(cursor_, height / 2);
  return true;
}

bool Outline::find(const NodeTest& matches, int step) {
  if (rows_.empty()) return false;
  const std::size_t count = tree_->size();
  const std::size_t stride = step < 0 ? count - 1 : 1;
  Node node = step == 0 ? rows_[cursor_] : (rows_[cursor_] + stride) % count;
  for (std::size_t tried = 0; tried < count; ++tried, node = (node + stride) % count) {
    if (places_[node] != Place::filtered_out && matches(node)) return select(node);
  }
  return false;
}

std::vector<Node> Outline::window(int height) {
  height_ = std::max(height, 1);
  const auto rows = static_cast<std::size_t>(height_);
  top_ = std::clamp(top_, cursor_ + 1 - std::min(cursor_ + 1, rows), cursor_);
  top_ = std::min(top_, rows_.size() - std::min(rows_.size(), rows));
  const auto first = rows_.begin() + static_cast<std::ptrdiff_t>(top_);
  return {first, first + std::min<std::ptrdiff_t>(height_, rows_.end() - first)};
}

bool Outline::is_indented(Node node) const {
  const std::optional<Node> parent = (*tree_)[node].parent;
  return parent && (indents_chains_ || (*tree_)[*parent].children > 1);
}

Line Outline::guides(Node node) const {
  std::vector<Node> path;
  for (std::optional step = node; step && path.size() < kDeepestGuides; step = (*tree_)[*step].parent) {
    if (is_indented(*step)) path.push_back(*step);
  }
  Line line;
  std::ranges::reverse(path);
  for (const Node step : path) {
    const bool is_last = places_[step] == Place::shown_last;
    line.add(step == node ? (is_last ? "└─" : "├─") : (is_last ? "  " : "│ "), Style::faint);
  }
  const bool is_fork = (*tree_)[node].children > (indents_chains_ ? 0U : 1U);
  return is_folded(node) ? line.add("▸ ", Style::heading) : line.add(is_fork ? "▾ " : " ", Style::faint);
}

}  // namespace wireup::tui
