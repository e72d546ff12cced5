// The whole view without a terminal: keys and snapshots in, rows of cells out.
#pragma once

#include "tui/frame.h"
#include "tui/prompt.h"
#include "tui/view.h"

namespace wireup::tui {

// What a key asks for that the Screen cannot do by itself.
struct Request {
  enum class Kind : std::uint8_t { none, quit, sample, pause, save };

  Kind kind = Kind::none;
  std::string path;  // to save to
};

class Screen {
 public:
  // `endings` are those of the formats that can be saved; the first is the default.
  Screen(SharedSnapshot snapshot, std::vector<std::string> endings);

  void show(SharedSnapshot snapshot);
  // Shows a message above the key bar until the next key.
  void tell(std::string_view news, Style style = Style::good) { news_ = Line{news, style}; }
  Request handle(Input input);
  Lines draw(Size size, const Status& status);
  const SharedSnapshot& snapshot() const { return snapshot_; }

 private:
  static constexpr std::size_t kTabs = 5;
  static constexpr std::size_t kProcessesTab = 1;

  View& view();  // the one on top, brought up to date
  void switch_to(std::size_t tab);
  void enter(OwnedView next);
  void go_back();
  void set_filter(std::string text);
  void go_to(Node process_node);
  void go_to_culprit();
  bool go_to_rank(std::string_view text);
  bool search(int step);
  std::string default_path() const;

  Request click(Input input);
  Request press(Key key);
  Request type(Key key);
  Request accept(const Prompt& prompt);
  void open_prompt(Prompt::Purpose purpose);
  Line draw_place();
  Line draw_bottom();
  Lines draw_body();

  SharedSnapshot snapshot_;
  std::vector<std::string> endings_;
  Status status_;
  Size size_;
  Size body_;
  int body_top_ = 0;
  std::optional<int> tabs_row_;

  std::array<OwnedView, kTabs> tabs_;
  std::size_t tab_ = 0;
  std::vector<OwnedView> opened_;  // on top of the tab, the last in front
  bool is_stale_ = true;           // The front view needs View::show(): the snapshot, filter or size changed.
  std::size_t next_culprit_ = 0;

  std::string filter_text_;
  Query filter_;
  std::string search_text_;
  std::optional<Prompt> prompt_;
  std::optional<Line> news_;
  Buttons tab_buttons_;
  Buttons key_buttons_;
};

}  // namespace wireup::tui
