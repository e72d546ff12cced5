// What fills the middle of the screen. A view draws only the rows in its window.
#pragma once

#include "tui/query.h"

namespace wireup::tui {

class View;
using OwnedView = std::unique_ptr<View>;

class View {
 public:
  View(const View&) = delete;
  virtual ~View() = default;

  // Call this before any other method, and again whenever one of the arguments has changed.
  void show(const Snapshot& snapshot, const Query& filter, Size size);
  Lines draw(bool with_cursor = true);
  bool find(const Query& query, int step);
  // Selects the row. True if it was selected already: the caller then opens it.
  bool click(int y);
  OwnedView open_selected() const;

  virtual std::string title() const = 0;
  // False if the key means nothing here.
  virtual bool press(Key key) { return outline_.press(key); }
  virtual std::vector<Hint> hints() const { return {}; }
  // Whether a wide screen shows the selected row opened, beside the list.
  virtual bool has_preview() const { return false; }
  Outline& outline() { return outline_; }

 protected:
  explicit View(bool indents_chains = true) : outline_{indents_chains} {}

  // Builds the rows for the present snapshot() and size(), and passes their tree to `outline_`.
  virtual void list(const Query& filter) = 0;
  virtual std::optional<Line> column_titles() const { return std::nullopt; }
  virtual Line row(Node node) const = 0;
  virtual bool matches(Node node, const Query& query) const = 0;
  virtual OwnedView open(Node node) const = 0;  // null if the row leads nowhere
  virtual std::string_view why_empty() const { return ""; }

  const Snapshot& snapshot() const { return *snapshot_; }
  Size size() const { return size_; }
  void list_matches(const Tree& tree, const Query& filter);
  // A heading with its fold mark.
  Line heading(Node node, std::string_view text) const;

  Outline outline_;

 private:
  std::optional<Line> shown_titles() const;

  const Snapshot* snapshot_ = nullptr;
  Size size_;
  bool is_filtered_ = false;
};

// Says which processes a list shows. It is called again for each sample.
using ProcessChoice = std::function<bool(const Snapshot&, ProcessIndex)>;

OwnedView overview();
OwnedView process_list(std::string title = "Processes", ProcessChoice choice = {});
OwnedView process_page(const Snapshot& snapshot, ProcessIndex process);
// The page of the process or host in a row of Snapshot::processes.
OwnedView page_of_tree_row(const Snapshot& snapshot, Node node);
// The page of the rank if there is only one, or else the list of the ranks.
OwnedView ranks_view(const Snapshot& snapshot, std::optional<WorldId> world, const RankSet& ranks);
OwnedView stacks_view();
OwnedView timeline_view();
OwnedView hosts_view();
OwnedView host_page(const std::string& name);
OwnedView cause_page(Cause cause);
OwnedView help_page();

}  // namespace wireup::tui
