// Lanes on an axis of time that zooms and pans, above the barriers, the keys and the messages.
#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "model/host_list.h"
#include "report/wording/events.h"
#include "tui/page.h"
#include "tui/process_text.h"

namespace wireup::tui {
namespace {

using Kind = Traffic::Kind;

constexpr Seconds kShortestWindow = 1e-4;
constexpr int kTimeWidth = 16;
constexpr int kColumnsBetweenTicks = 12;

// The smallest of 1, 2, 5, 10, 20... and their tenths that is at least `least`.
Seconds round_step(Seconds least) {
  const Seconds power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (power * factor >= least) return power * factor;
  }
  return power * 10;
}

Line axis(TimeSpan window, int width) {
  Line line;
  const Seconds step = round_step(window.length() * kColumnsBetweenTicks / std::max(width, 1));
  const int decimals = std::max(0, static_cast<int>(std::ceil(-std::log10(step) - 1e-9)));
  const Seconds first = std::ceil(window.first / step);
  for (int i = 0; i <= width / kColumnsBetweenTicks; ++i) {
    const Seconds time = (first + i) * step + 0.0;  // which turns -0 into 0
    const auto column = static_cast<int>(std::clamp((time - window.first) / window.length(), 0.0, 1.0) * width);
    const Line tick{fmt::format("│{:.{}f} s", time, decimals)};
    if (column >= line.width() && column + tick.width() <= width) line.pad(column).add(tick);
  }
  return line;
}

OwnedView event_page(const Capture& capture, const TimelineRow& row) {
  return page(row.event.command, [row, senders = describe_senders(capture, row)](Page& page) {
    const Event& event = row.event;
    page.section(event.command);
    page.field("what", describe_event(event), style_of(event));
    page.field("who", event.ranks.empty() ? senders : senders + " ›", Style::plain,
               [&event](const Snapshot& now) { return ranks_view(now, event.world, event.ranks); });
    page.field("on", fold_host_list(row.hosts, 400));
    page.field("sent", describe_times(row));
    if (event.reply_time) page.field("answered", fmt::format("{:.3f} s", *event.reply_time));
    if (row.count > 1) page.field("requests", fmt::format("{}", row.count));
    if (event.protocol) page.field("protocol", wireup::name_of(*event.protocol));
    if (event.request_bytes) page.field("request size", format_bytes(*event.request_bytes));
    if (event.reply_bytes) page.field("reply size", format_bytes(*event.reply_bytes));
    page.field("origin", wireup::name_of(event.origin));
  });
}

class TimelineView : public View {
 public:
  std::string title() const override { return "Timeline"; }

  std::vector<Hint> hints() const override {
    if (!traffic().activity) return {{key::enter, "Enter", "Open"}};
    return {{U'+', "+", "Zoom"}, {U'-', "-", "Out"}, {U'>', "<>", "Pan"}};
  }

  bool press(Key key) override {
    if (!traffic().activity) return View::press(key);
    switch (key) {
      case U'+':
      case U'=': zoom(0.5); break;
      case U'-': zoom(2); break;
      case U'<':
      case U',': move_window(window().first - window().length() / 4, window().length()); break;
      case U'>':
      case U'.': move_window(window().first + window().length() / 4, window().length()); break;
      case U'0': chosen_window_.reset(); break;
      default: return View::press(key);
    }
    return true;
  }

 private:
  const Traffic& traffic() const { return snapshot().traffic; }
  int label_width() const { return std::clamp(size().width * 3 / 10, 8, 36); }
  int lane_width() const { return size().width - label_width() - 1; }

  // A hang is a moment of traffic and minutes of silence, so the window starts out around the traffic.
  TimeSpan fitted_window() const {
    const TimeSpan activity = *traffic().activity;
    const Seconds length = std::max(activity.length(), 0.05);
    return {activity.first - length / 50, activity.first + length * 1.3};
  }
  TimeSpan window() const { return chosen_window_.value_or(fitted_window()); }

  void move_window(Seconds first, Seconds length) {
    const TimeSpan fitted = fitted_window();
    const TimeSpan all{std::min(fitted.first, 0.0),
                       std::max(fitted.last, snapshot().capture.last_sample_time().value_or(0))};
    length = std::min(std::max(length, kShortestWindow), all.length());
    first = std::max(std::min(first, all.last - length), all.first);
    chosen_window_ = {first, first + length};
  }

  // Zooms around the selected message, or else around the last event if that is in view.
  void zoom(double factor) {
    const TimeSpan now = window();
    const std::optional<Node> node = outline_.selected();
    const Event* event = node ? event_of(*node) : nullptr;
    const Seconds middle = event != nullptr && event->time ? *event->time
                           : traffic().activity->last > now.first && traffic().activity->last < now.last
                               ? traffic().activity->last
                               : now.first + now.length() / 2;
    move_window(middle - now.length() * factor / 2, now.length() * factor);
  }

  const Event* event_of(Node node) const {
    const auto [kind, item] = traffic().rows[node];
    if (kind == Kind::message) return &traffic().folded.rows[item].event;
    return kind == Kind::key ? &snapshot().capture.timeline[item] : nullptr;
  }

  void list(const Query& filter) override { list_matches(traffic().tree, filter); }

  std::optional<Line> column_titles() const override {
    if (!traffic().activity) return std::nullopt;
    return Line{}.column("SINCE THE LAUNCH", label_width()).add(axis(window(), lane_width()));
  }

  Line lane_row(Node node, const std::string& label, bool is_culprit, const Lane& lane) const {
    Line line{is_culprit ? "!" : " ", is_culprit ? Style::bad_badge : Style::plain};
    line.add(outline_.guides(node)).add(label, is_culprit ? Style::bad : Style::plain).fit(label_width()).add(" ");
    // Nothing is known of the time after the last sample.
    const TimeSpan shown = window();
    const Seconds known =
        std::max(snapshot().capture.last_sample_time().value_or(shown.last), traffic().activity->last);
    const int columns =
        static_cast<int>(std::clamp((known - shown.first) / shown.length(), 0.0, 1.0) * lane_width()) + 1;
    const int width = std::min(columns, lane_width());
    return line.add(lane.draw({shown.first, shown.first + shown.length() * width / std::max(lane_width(), 1)}, width));
  }

  Line event_row(const TimelineRow& row) const {
    const Event& event = row.event;
    const std::string senders = describe_senders(snapshot().capture, row);
    const Style style = style_of(event);
    Line line{style == Style::plain ? " " : "●", style};
    if (size().width >= 60) line.right_column(describe_times(row), kTimeWidth, Style::faint).add(" ");
    return line.column(senders, std::clamp(size().width / 5, 6, 36), Style::busy).add(describe_event(event), style);
  }

  Line row(Node node) const override {
    const Capture& capture = snapshot().capture;
    const auto [kind, item] = traffic().rows[node];
    switch (kind) {
      case Kind::heading: return heading(node, traffic().headings[item]);
      case Kind::group_lane: {
        const Traffic::Group& group = traffic().groups[item];
        return lane_row(node, fmt::format("{} {}", group.ranks.size(), name_of(group.standing)), group.are_culprits,
                        group.lane);
      }
      case Kind::rank_lane:
        return lane_row(
            node, fmt::format("{} {}", short_name(capture, capture.processes[item]), capture.processes[item].host),
            snapshot().roster.members[item].is_culprit, traffic().lanes[item]);
      case Kind::barrier: {
        const Barrier& barrier = traffic().folded.barriers[item];
        return Line{barrier.open ? "● " : "  ", Style::waiting}.add(describe_barrier(capture, barrier),
                                                                    barrier.open ? Style::waiting : Style::plain);
      }
      case Kind::message: return event_row(traffic().folded.rows[item]);
      case Kind::key: return event_row(as_row(*event_of(node)));
    }
    return {};
  }

  static TimelineRow as_row(const Event& event) {
    return {.event = event, .hosts = {event.host}, .count = std::max<std::size_t>(event.ranks.size(), 1)};
  }

  bool matches(Node node, const Query& query) const override {
    const auto [kind, item] = traffic().rows[node];
    if (kind == Kind::rank_lane) return query.matches(item);
    if (kind == Kind::barrier) {
      const Barrier& barrier = traffic().folded.barriers[item];
      return std::ranges::any_of(barrier.shares, [&](const BarrierShare& share) {
        const RankSet ranks = share.entered | share.missing;
        return query.matches({.world = share.world, .ranks = &ranks, .texts = {&barrier.command}});
      });
    }
    const Event* event = event_of(node);
    return event != nullptr &&
           query.matches({.world = event->world,
                          .ranks = &event->ranks,
                          .hosts = kind == Kind::message ? std::span{traffic().folded.rows[item].hosts}
                                                         : std::span{&event->host, 1},
                          .key = &event->key,
                          .texts = {&event->command, &event->status_name, &event->detail}});
  }

  OwnedView open(Node node) const override {
    const auto [kind, item] = traffic().rows[node];
    if (kind == Kind::rank_lane) return process_page(snapshot(), item);
    if (kind == Kind::message) return event_page(snapshot().capture, traffic().folded.rows[item]);
    if (kind == Kind::key) return event_page(snapshot().capture, as_row(*event_of(node)));
    if (kind != Kind::barrier) return nullptr;
    const std::vector<BarrierShare>& shares = traffic().folded.barriers[item].shares;
    for (const BarrierShare& share : shares) {
      if (!share.missing.empty()) return ranks_view(snapshot(), share.world, share.missing);
    }
    return shares.empty() ? nullptr : ranks_view(snapshot(), shares.front().world, shares.front().entered);
  }

  std::string_view why_empty() const override {
    return "No PMI traffic was seen. `wireup-trace run -- COMMAND` records it from the first byte.";
  }

  std::optional<TimeSpan> chosen_window_;
};

}  // namespace

OwnedView timeline_view() { return std::make_unique<TimelineView>(); }

}  // namespace wireup::tui
