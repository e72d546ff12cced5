#include "tui/screen.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <cctype>
#include <ctime>
#include <utility>

#include "base/text.h"
#include "report/lead.h"

namespace wireup::tui {
namespace {

using Purpose = Prompt::Purpose;

constexpr int kWidthForPreview = 160;
constexpr std::size_t kMostOpened = 32;

// Gives the key that does the same as a function key or one of vi's keys.
Key twin_of(Key key) {
  switch (key) {
    case key::function(1): return U'?';
    case key::function(2): return U's';
    case key::function(3): return U'/';
    case key::function(4):
    case U'f': return U'\\';
    case key::function(5): return U'r';
    case key::function(10): return U'q';
    case key::backspace: return key::escape;
    case U'h': return key::left;
    case U'j': return key::down;
    case U'k': return key::up;
    case U'l': return key::right;
    case U'G': return key::end;
    default: return key;
  }
}

int list_width(const View& view, int width) {
  return view.has_preview() && width >= kWidthForPreview ? width * 3 / 5 : width;
}

}  // namespace

Screen::Screen(SharedSnapshot snapshot, std::vector<std::string> endings)
    : snapshot_{std::move(snapshot)},
      endings_{std::move(endings)},
      tabs_{overview(), process_list(), stacks_view(), timeline_view(), hosts_view()} {}

void Screen::show(SharedSnapshot snapshot) {
  snapshot_ = std::move(snapshot);
  set_filter(filter_text_);
}

View& Screen::view() {
  View& front = opened_.empty() ? *tabs_.at(tab_) : *opened_.back();
  if (std::exchange(is_stale_, false)) front.show(*snapshot_, filter_, {list_width(front, body_.width), body_.height});
  return front;
}

void Screen::switch_to(std::size_t tab) {
  tab_ = tab % kTabs;
  opened_.clear();
  is_stale_ = true;
}

void Screen::enter(OwnedView next) {
  if (opened_.size() == kMostOpened) opened_.erase(opened_.begin());
  opened_.push_back(std::move(next));
  is_stale_ = true;
}

void Screen::go_back() {
  if (opened_.empty()) return set_filter("");
  opened_.pop_back();
  is_stale_ = true;
}

void Screen::set_filter(std::string text) {
  filter_text_ = std::move(text);
  filter_ = Query{filter_text_, *snapshot_};
  is_stale_ = true;
}

// Selects the process in the tree and opens its page, so that Esc shows the tree around it.
void Screen::go_to(Node process_node) {
  switch_to(kProcessesTab);
  if (!view().outline().select(process_node)) {
    set_filter("");
    view().outline().select(process_node);
  }
  enter(view().open_selected());
}

// The culprit's page opens over the present view, so that Esc returns there. The next culprit's page replaces it.
void Screen::go_to_culprit() {
  const std::vector<Node>& culprits = snapshot_->processes.culprits;
  if (culprits.empty()) return tell("The verdict blames no rank or host that was seen.", Style::waiting);
  if (next_culprit_ > 0 && !opened_.empty()) opened_.pop_back();
  enter(page_of_tree_row(*snapshot_, culprits[next_culprit_++ % culprits.size()]));
}

bool Screen::go_to_rank(std::string_view text) {
  const auto [first, second] = split_once(trim(text), ":");
  const auto rank = parse_number<Rank>(second.empty() ? first : second);
  const auto world = second.empty() ? blamed_by(snapshot_->diagnosis.verdict).world.value_or(WorldId{}).index
                                    : parse_number<std::uint32_t>(first);
  const std::vector<WorldView>& worlds = snapshot_->job.worlds();
  const Process* process = rank && world && *world < worlds.size() ? worlds[*world].find(*rank) : nullptr;
  if (process != nullptr) go_to(snapshot_->processes.nodes[index_of(snapshot_->capture, *process)]);
  return process != nullptr;
}

bool Screen::search(int step) {
  const Query query{search_text_, *snapshot_};
  return query.empty() || view().find(query, step);
}

std::string Screen::default_path() const {
  std::string job = snapshot_->capture.job.id.substr(0, 40);
  std::ranges::replace_if(job, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
  return fmt::format("wireup-{}{}{:%H%M%S}{}", job, job.empty() ? "" : "-", fmt::localtime(std::time(nullptr)),
                     endings_.at(0));
}

void Screen::open_prompt(Purpose purpose) {
  // Only lists can be filtered.
  if (purpose == Purpose::filter && (tab_ == 0 || !view().has_preview())) switch_to(std::max(tab_, kProcessesTab));
  prompt_ = {purpose, purpose == Purpose::filter ? filter_text_ : purpose == Purpose::save ? default_path() : ""};
}

Request Screen::handle(Input input) {
  news_.reset();
  if (input.key == key::click) return click(input);
  return prompt_ ? type(input.key) : press(twin_of(input.key));
}

Request Screen::click(Input input) {
  if (std::exchange(prompt_, std::nullopt)) return {};
  if (input.y == size_.height - 1 || input.y == tabs_row_) {
    const std::optional<Key> key = (input.y == tabs_row_ ? tab_buttons_ : key_buttons_).key_at(input.x);
    return key ? press(*key) : Request{};
  }
  const bool is_in_list = input.x < list_width(view(), body_.width);
  return is_in_list && view().click(input.y - body_top_) ? press(key::enter) : Request{};
}

Request Screen::press(Key key) {
  if (key != U'c') next_culprit_ = 0;
  if (key >= U'1' && key < U'1' + kTabs) {
    switch_to(key - U'1');
    return {};
  }
  switch (key) {
    case U'q': return {Request::Kind::quit};
    case U'r': return {Request::Kind::sample};
    case U'p': return {Request::Kind::pause};
    case key::tab: switch_to(tab_ + 1); break;
    case key::back_tab: switch_to(tab_ + kTabs - 1); break;
    case key::escape: go_back(); break;
    case U'?': view().title() == "Help" ? go_back() : enter(help_page()); break;
    case U'c': go_to_culprit(); break;
    case U'g': open_prompt(Purpose::rank); break;
    case U'/': open_prompt(Purpose::search); break;
    case U'\\': open_prompt(Purpose::filter); break;
    case U's': open_prompt(Purpose::save); break;
    case U'n':
    case U'N':
      if (!search(key == U'n' ? 1 : -1)) tell(fmt::format("Nothing here matches '{}'.", search_text_), Style::waiting);
      break;
    case key::enter:
      if (OwnedView next = view().open_selected()) {
        enter(std::move(next));
      } else {
        view().press(U' ');
      }
      break;
    default: view().press(key);
  }
  return {};
}

Request Screen::type(Key key) {
  Prompt& prompt = *prompt_;
  if (key == key::enter) return accept(*std::exchange(prompt_, std::nullopt));
  if (key == key::escape) {
    if (prompt.purpose == Purpose::filter) set_filter("");
    prompt_.reset();
  } else if (prompt.edit(key)) {
    if (prompt.purpose == Purpose::filter) set_filter(prompt.text);
    if (prompt.purpose == Purpose::search) {
      search_text_ = prompt.text;
      prompt.has_failed = !search(0);
    }
  } else if (prompt.purpose == Purpose::save && key == key::tab) {
    prompt.text = with_next_ending(prompt.text, endings_);
  } else if (prompt.purpose == Purpose::search && (key == key::function(3) || key == key::down || key == key::up)) {
    prompt.has_failed = !search(key == key::up ? -1 : 1);
  } else {
    view().press(key);
  }
  return {};
}

Request Screen::accept(const Prompt& prompt) {
  if (trim(prompt.text).empty()) return {};
  if (prompt.purpose == Purpose::save) return {Request::Kind::save, std::string{trim(prompt.text)}};
  if (prompt.purpose == Purpose::rank && !go_to_rank(prompt.text)) {
    tell(fmt::format("Rank {} was not seen.", prompt.text), Style::waiting);
  }
  return {};
}

Line Screen::draw_place() {
  std::vector<std::string> titles;
  titles.reserve(kTabs);
  for (const OwnedView& tab : tabs_) titles.push_back(tab->title());
  tab_buttons_ = draw_tabs(titles, tab_, size_.width);
  Line place;
  if (!opened_.empty()) place.add("› " + view().title(), Style::heading);
  if (!filter_.empty())
    place.add(place.width() > 0 ? " " : "").add(fmt::format(" filter: {} ", filter_text_), Style::waiting_badge);
  Line line = tab_buttons_.line;
  line.add(place);
  const Outline& outline = view().outline();
  if (outline.row_count() < static_cast<std::size_t>(body_.height)) return line.cut(size_.width);
  const Line position{fmt::format("{}/{}", outline.cursor_row() + 1, outline.row_count()), Style::faint};
  return line.width() + position.width() < size_.width ? line.end_with(position, size_.width) : line.cut(size_.width);
}

Line Screen::draw_bottom() {
  if (prompt_) return prompt_->draw(size_.width);

  std::vector<Hint> hints;
  if (!opened_.empty() || !filter_.empty()) hints.push_back({key::escape, "Esc", opened_.empty() ? "Clear" : "Back"});
  if (!snapshot_->processes.culprits.empty()) hints.push_back({U'c', "c", "Culprit"});
  for (Hint& hint : view().hints()) hints.push_back(std::move(hint));
  hints.insert(hints.end(), {{U'/', "/", "Search"}, {U'\\', "\\", "Filter"}, {U's', "s", "Save"}});
  if (status_.is_live && !snapshot_->capture.job.ended) {
    hints.insert(hints.end(), {{U'p', "p", status_.is_paused ? "Resume" : "Pause"}, {U'r', "r", "Sample"}});
  }
  hints.push_back({U'g', "g", "Rank"});
  key_buttons_ = draw_key_bar(hints, std::vector<Hint>{{U'?', "?", "Help"}, {U'q', "q", "Quit"}}, size_.width);
  return key_buttons_.line;
}

Lines Screen::draw_body() {
  Lines body = view().draw();
  const int left = list_width(view(), body_.width);
  const OwnedView preview = left < body_.width ? view().open_selected() : nullptr;
  if (!preview) return body;
  preview->show(*snapshot_, filter_, {body_.width - left - 2, body_.height});
  for (std::size_t y = 0; const Line& line : preview->draw(false))
    body[y++].pad(left).add("│ ", Style::faint).add(line);
  return body;
}

Lines Screen::draw(Size size, const Status& status) {
  status_ = status;
  size_ = size;
  Lines lines = draw_header(*snapshot_, status, size);
  // A very small screen has no row of tabs, which leaves that row to the view.
  const int rows = static_cast<int>(lines.size());
  tabs_row_ = size.height - rows >= 5 ? std::optional{rows} : std::nullopt;
  body_top_ = rows + (tabs_row_ ? 1 : 0);
  const Size body{size.width, std::max(size.height - body_top_ - 1, 0)};
  is_stale_ |= std::exchange(body_, body) != body;

  const Lines middle = draw_body();
  if (tabs_row_) lines.push_back(draw_place());
  if (!status.is_live || status.age || !opened_.empty()) lines.insert(lines.end(), middle.begin(), middle.end());
  lines.resize(std::max(size.height - 1, 0));
  if (news_ && !lines.empty()) lines.back() = Line{*news_}.cut(size.width);
  lines.push_back(draw_bottom());
  return lines;
}

}  // namespace wireup::tui
