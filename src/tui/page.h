// A view of wrapped text under headings that fold. It is written anew for each sample and each width.
#pragma once

#include "tui/view.h"

namespace wireup::tui {

class Page : public View {
 public:
  using OpenView = std::function<OwnedView(const Snapshot&)>;
  using Writer = std::function<void(Page&)>;

  Page(std::string title, Writer writer) : title_{std::move(title)}, writer_{std::move(writer)} {}

  std::string title() const override { return title_; }

  std::vector<Hint> hints() const override;

  // A Writer calls these to fill the page.
  using View::size;
  using View::snapshot;
  void section(std::string_view name, const Line& remark = {}, bool starts_folded = false);
  void line(const Line& line, OpenView link = {});  // cut at the edge
  void text(const Line& line, int hanging_indent = 0, const OpenView& link = {});
  // "name   value", or nothing if the value is empty.
  void field(std::string_view name, std::string_view value, Style style = Style::plain, const OpenView& link = {});
  int text_width() const;

 private:
  struct Row {
    Line line;
    OpenView link;
  };

  void list(const Query& filter) override;
  Line row(Node node) const override;
  bool matches(Node node, const Query& query) const override;
  OwnedView open(Node node) const override;

  std::string title_;
  Writer writer_;
  Tree tree_;
  std::vector<Row> rows_;
  std::optional<Node> section_;
};

inline OwnedView page(std::string title, Page::Writer writer) {
  return std::make_unique<Page>(std::move(title), std::move(writer));
}

}  // namespace wireup::tui
