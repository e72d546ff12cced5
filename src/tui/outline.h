// Every view is a list of rows, and most are trees. A Tree says which row is below which, and is built for each sample.
// An Outline holds the user's folds, cursor and scroll position, and keeps them from one sample to the next.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tui/keys.h"
#include "tui/line.h"

namespace wireup::tui {

using Node = std::size_t;  // an index into a Tree, and into the view's own list of what the rows contain
using NodeTest = std::function<bool(Node)>;

// A hash of what a row is about, such as a host and pid. It finds the same row again in the next sample.
using RowId = std::uint64_t;
RowId row_id(std::string_view name, RowId within = 0);

class Tree {
 public:
  struct Branch {
    RowId id = 0;
    std::optional<Node> parent;
    bool starts_folded = false;
    std::uint32_t children = 0;
  };

  // Nodes are added in the order in which they are shown: a parent, then all that is below it.
  Node add(RowId id, std::optional<Node> parent = std::nullopt, bool starts_folded = false);
  std::size_t size() const { return branches_.size(); }
  std::size_t roots() const { return roots_; }
  const Branch& operator[](Node node) const { return branches_[node]; }

 private:
  std::vector<Branch> branches_;
  std::uint32_t roots_ = 0;
};

class Outline {
 public:
  // With `indents_chains` off, an only child stands right under its parent, which keeps a deep stack on the screen.
  explicit Outline(bool indents_chains = true) : indents_chains_{indents_chains} {}

  // Shows the nodes that `keep` accepts, with their ancestors. The tree must last until the next call.
  void show(const Tree& tree, const NodeTest& keep = {});
  // Moves or folds. False if the key means nothing here.
  bool press(Key key);
  // Unfolds what hides the node. False if it is filtered out.
  bool select(Node node);
  // Selects the first of these nodes that is shown, unless the cursor has been placed before.
  void start_at(std::span<const Node> nodes);
  bool point_at(int row);  // Selects that row of the window. False if the row is empty.
  // Selects the nearest match in that direction, going round the end. A step of 0 tries the selected node first.
  bool find(const NodeTest& matches, int step);

  std::optional<Node> selected() const;
  // The nodes that a window of this height shows. It scrolls as far as the cursor needs.
  std::vector<Node> window(int height);
  std::size_t cursor_row() const { return cursor_; }
  std::size_t row_count() const { return rows_.size(); }
  bool is_folded(Node node) const;
  // The lines that tie a node to its parent, and its fold mark.
  Line guides(Node node) const;

 private:
  enum class Place : std::uint8_t { filtered_out, folded_away, shown, shown_last };  // last among its siblings

  void list_rows();
  void move_to(std::ptrdiff_t row);
  void set_folded(Node node, bool folded);
  bool fold_or_climb();
  void toggle_all();
  bool is_indented(Node node) const;

  bool indents_chains_;
  const Tree* tree_ = nullptr;
  bool is_filtered_ = false;
  std::vector<Place> places_;
  std::vector<Node> rows_;
  std::unordered_map<RowId, bool> folds_;  // that the user chose
  std::optional<bool> all_folded_;
  std::optional<RowId> followed_;  // the row that the cursor stays on; until it is set, that is the top row
  std::size_t cursor_ = 0;
  std::size_t top_ = 0;
  int height_ = 1;
};

}  // namespace wireup::tui
