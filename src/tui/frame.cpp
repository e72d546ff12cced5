#include "tui/frame.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "report/lead.h"
#include "report/overview.h"

namespace wireup::tui {
namespace {

constexpr Seconds kSlowSample = 2;  // The header shows a sample's progress only once it has taken this long.
constexpr int kNarrowScreen = 60;

std::string whole_seconds(Seconds time) {
  constexpr Seconds kMinute = 60;
  return time < kMinute ? fmt::format("{:.0f} s", std::floor(time)) : format_duration(time);
}

Line describe_status(const Snapshot& snapshot, const Status& status, bool is_narrow) {
  if (!status.is_live) return Line{is_narrow ? "file" : "from a file", Style::faint};
  if (!status.age) return Line{whole_seconds(status.sampling_for.value_or(0)), Style::faint};
  Line line;
  if (snapshot.capture.job.ended) {
    line.add(is_narrow ? "ended" : " job ended ", Style::waiting_badge).add(" ");
  } else if (status.is_paused) {
    line.add(is_narrow ? "paused" : " paused ", Style::waiting_badge).add(" ");
  } else if (status.sampling_for > kSlowSample && !is_narrow) {
    line.add(status.progress + "  ", Style::waiting);
  }
  const std::string age = whole_seconds(*status.age);
  return line.add(is_narrow ? age : fmt::format("sampled {} ago", age), Style::faint);
}

Line describe_title(const Snapshot& snapshot, int room) {
  Line line;
  for (const std::string& part : snapshot.title) {
    if (line.width() == 0) {
      line.add(part, Style::strong);
    } else if (const Line next = Line{"  "}.add(part); line.width() + next.width() <= room) {
      line.add(next);
    }
  }
  return line;
}

Line describe_verdict(const Snapshot& snapshot, const Status& status) {
  if (status.is_live && !status.age) return Line{" attaching ", Style::waiting_badge}.add(" ").add(status.progress);
  const Verdict& verdict = snapshot.diagnosis.verdict;
  const Headline headline = headline_of(verdict);
  const Style badge = is_alarming(verdict)              ? Style::bad_badge
                      : verdict.state == State::started ? Style::good_badge
                                                        : Style::waiting_badge;
  return Line{fmt::format(" {} ", headline.label), badge}.add(" ").add(headline.summary, Style::strong);
}

}  // namespace

std::optional<Key> Buttons::key_at(int x) const {
  const auto found = std::ranges::find_if(ends, [x](const auto& end) { return x < end.first; });
  return found == ends.end() ? std::nullopt : std::optional{found->second};
}

Lines draw_header(const Snapshot& snapshot, const Status& status, Size screen) {
  const Line state = describe_status(snapshot, status, screen.width < kNarrowScreen);
  Lines lines{describe_title(snapshot, screen.width - state.width() - 2).end_with(state, screen.width)};

  const std::size_t verdict_rows = std::clamp(screen.height / 8, 1, 3);
  Line verdict = describe_verdict(snapshot, status);
  Lines wrapped = verdict_rows == 1 ? Lines{verdict.cut(screen.width)} : verdict.wrapped(screen.width, 1);
  if (wrapped.size() > verdict_rows) {
    wrapped[verdict_rows - 1].add(wrapped[verdict_rows]).add(Line{}.pad(screen.width)).cut(screen.width);
    wrapped.resize(verdict_rows);
  }
  lines.insert(lines.end(), wrapped.begin(), wrapped.end());

  if (!snapshot.silent_hosts.empty()) {
    lines.push_back(
        Line{" no answer ", Style::bad_badge}.add(" ").add(snapshot.silent_hosts, Style::bad).cut(screen.width));
  }
  return lines;
}

Buttons draw_tabs(std::span<const std::string> titles, std::size_t current, int width) {
  Buttons tabs;
  for (std::size_t i = 0; i < titles.size(); ++i) {
    const std::string number = fmt::format("{}", i + 1);
    if (i == current) {
      tabs.line.add(width < kNarrowScreen ? titles[i] : fmt::format(" {} {} ", number, titles[i]), Style::label);
    } else if (width < kNarrowScreen) {
      tabs.line.add(number, Style::faint);
    } else {
      tabs.line.add(" " + number, Style::strong).add(fmt::format(" {} ", titles[i]), Style::faint);
    }
    tabs.ends.emplace_back(tabs.line.add(" ").width(), U'1' + i);
  }
  return tabs;
}

Buttons draw_key_bar(std::span<const Hint> hints, std::span<const Hint> last, int width) {
  const auto button = [](const Hint& hint) {
    return Line{hint.name, Style::strong}.add(hint.action + " ", Style::label);
  };
  int reserved = 0;
  for (const Hint& hint : last) reserved += button(hint).width();
  Buttons bar;
  const auto add = [&](const Hint& hint) { bar.ends.emplace_back(bar.line.add(button(hint)).width(), hint.key); };
  for (const Hint& hint : hints) {
    if (bar.line.width() + button(hint).width() + reserved <= width) add(hint);
  }
  std::ranges::for_each(last, add);
  bar.line.cut(width).pad(width, Style::label);
  return bar;
}

}  // namespace wireup::tui
