#include "report/timeline.h"

#include <fmt/format.h>

#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "model/host_list.h"

namespace wireup {
namespace {

// Takes a run of digits and stars, or else one character, off the front.
std::string_view take_token(std::string_view& text) {
  const std::size_t length = std::clamp<std::size_t>(text.find_first_not_of("0123456789*"), 1, text.size());
  return std::exchange(text, text.substr(length)).substr(0, length);
}

void append_shape(std::string& signature, std::string_view key) {
  while (!key.empty()) {
    const char first = take_token(key).front();
    signature += is_digit(first) ? '*' : first;
  }
}

// "P*-businesscard" for "P0-businesscard" and "P12-businesscard". Both keys have one shape.
std::string common_key(std::string_view left, std::string_view right) {
  std::string common;
  while (!left.empty() && !right.empty()) {
    const std::string_view token = take_token(left);
    common += token == take_token(right) ? token : "*";
  }
  return common;
}

template <class Field>
void keep_if_same(Field& shared, const Field& next) {
  if (shared != next) shared = {};
}

class RowFolder {
 public:
  explicit RowFolder(const Capture& capture) : rounds_(capture.worlds.rows.size()) {}

  // `barrier` is the index of the barrier that the event enters.
  void add(const Event& event, std::optional<std::size_t> barrier) {
    const auto [place, is_new] = row_by_signature_.try_emplace(signature_of(event, barrier), rows_.size());
    if (is_new) rows_.push_back({.row = {.event = event}});
    merge(rows_[place->second], event);
    if (barrier && event.world) end_round(event, *barrier);
  }

  std::vector<TimelineRow> finish() && {
    std::vector<TimelineRow> rows;
    for (GrowingRow& growing : rows_) {
      growing.row.event.ranks = RankSet::of_ranges(std::move(growing.ranks));
      rows.push_back(std::move(growing.row));
    }
    return rows;
  }

 private:
  struct GrowingRow {
    TimelineRow row;
    std::vector<RankSet::Range> ranks;
    std::unordered_set<std::string_view> hosts;
  };

  std::size_t round_of(const Event& event) const {
    if (!event.world || event.ranks.empty() || !event.protocol) return 0;
    const std::vector<std::uint32_t>& rounds = rounds_[event.world->index];
    return std::cmp_less(raw(event.ranks.front()), rounds.size()) ? rounds[raw(event.ranks.front())] : 0;
  }

  void end_round(const Event& event, std::size_t barrier) {
    if (event.ranks.empty()) return;
    std::vector<std::uint32_t>& rounds = rounds_[event.world->index];
    rounds.resize(std::max<std::size_t>(rounds.size(), event.ranks.ranges().back().last + 1));
    for (const Rank rank : event.ranks) rounds[raw(rank)] = static_cast<std::uint32_t>(barrier + 1);
  }

  const std::string& signature_of(const Event& event, std::optional<std::size_t> barrier) {
    const std::array<std::int64_t, 7> numbers{event.world ? std::int64_t{event.world->index} : -1,
                                              static_cast<std::int64_t>(barrier ? *barrier : round_of(event)),
                                              event.protocol ? raw(*event.protocol) : -1,
                                              event.answered ? 1 : 0,
                                              event.status.value_or(0),
                                              raw(event.origin),
                                              event.ranks.empty() ? 1 : 0};
    signature_.assign(reinterpret_cast<const char*>(numbers.data()), sizeof numbers);
    signature_.append(event.command).append(1, '\0').append(event.malformed).append(1, '\0');
    // The detail of a milestone without ranks is all that says whose it is.
    if (!event.protocol && event.ranks.empty()) signature_ += event.detail;
    append_shape(signature_, event.key);
    return signature_;
  }

  static void merge(GrowingRow& growing, const Event& next) {
    TimelineRow& row = growing.row;
    Event& shared = row.event;
    growing.ranks.insert(growing.ranks.end(), next.ranks.ranges().begin(), next.ranks.ranges().end());
    if (!next.host.empty() && growing.hosts.insert(next.host).second) row.hosts.push_back(next.host);
    row.count += std::max<std::size_t>(next.ranks.size(), 1);
    if (next.time) shared.time = std::min(shared.time.value_or(*next.time), *next.time);
    row.last_time = std::max(row.last_time, next.time);
    row.last_line = std::max(row.last_line, next.line);
    shared.reply_time = std::max(shared.reply_time, next.reply_time);
    if (shared.key != next.key) shared.key = common_key(shared.key, next.key);
    keep_if_same(shared.host, next.host);
    keep_if_same(shared.target_rank, next.target_rank);
    keep_if_same(shared.target_world, next.target_world);
    keep_if_same(shared.value, next.value);
    keep_if_same(shared.scope, next.scope);
    keep_if_same(shared.detail, next.detail);
    keep_if_same(shared.request_bytes, next.request_bytes);
    keep_if_same(shared.reply_bytes, next.reply_bytes);
  }

  std::vector<GrowingRow> rows_;
  std::unordered_map<std::string, std::size_t> row_by_signature_;
  std::vector<std::vector<std::uint32_t>> rounds_;  // by world and rank: 1 + the last barrier that it entered
  std::string signature_;
};

std::string in_world(const Capture& capture, std::optional<WorldId> world, const RankSet& ranks) {
  if (!world || capture.worlds.rows.size() < 2) return ranks.describe();
  const std::string& name = capture.worlds[*world].name;
  return fmt::format("{} of {}", ranks.describe(), name.empty() ? fmt::format("world {}", world->index) : name);
}

}  // namespace

std::vector<const TimelineRow*> FoldedTimeline::open_requests() const {
  std::vector<const TimelineRow*> open;
  for (const TimelineRow& row : rows) {
    if (row.event.protocol && !row.event.answered && row.event.operation != Operation::abort) open.push_back(&row);
  }
  return open;
}

FoldedTimeline fold_timeline(const Capture& capture) {
  BarrierMatcher barriers{capture};
  RowFolder rows{capture};
  for (const Event& event : capture.timeline) rows.add(event, barriers.add(event));
  return {.rows = std::move(rows).finish(), .barriers = std::move(barriers).finish()};
}

std::string describe_senders(const Capture& capture, const TimelineRow& row) {
  if (!row.event.ranks.empty()) return in_world(capture, row.event.world, row.event.ranks);
  std::string hosts = fold_host_list(row.hosts);
  if (!row.event.protocol && !hosts.empty()) return hosts;
  return hosts.empty() ? count_of(row.count, "request")
                       : fmt::format("{} on {}", count_of(row.count, "request"), hosts);
}

std::string describe_times(const TimelineRow& row) {
  if (!row.event.time && row.event.line && row.last_line > row.event.line)
    return fmt::format("lines {}-{}", *row.event.line, *row.last_line);
  if (!row.event.time || !row.last_time) return describe_time(row.event);
  const std::string first = describe_time(row.event);
  std::string last = describe_time({.time = row.last_time, .protocol = row.event.protocol, .origin = row.event.origin});
  return last == first || last.starts_with("by ") ? last : fmt::format("{:.3f} to {}", *row.event.time, last);
}

std::string name_barrier(const Barrier& barrier) {
  return barrier.sequence ? fmt::format("{} {}", barrier.command, std::int64_t{*barrier.sequence} + 1)
                          : std::string{barrier.command};
}

std::string describe_entries(const Capture& capture, const Barrier& barrier) {
  std::vector<std::string> parts;
  for (const BarrierShare& share : barrier.shares) {
    const auto say = [&](const RankSet& ranks, std::string_view state) {
      if (!ranks.empty()) parts.push_back(fmt::format("{} {}", in_world(capture, share.world, ranks), state));
    };
    say(share.entered, barrier.open ? "in" : "passed");
    say(share.missing, "missing");
    say(share.unseen, "not seen");
  }
  if (parts.empty()) parts.emplace_back(barrier.open ? "no reply" : "passed");
  if (!barrier.open && barrier.last_in != nullptr && barrier.last_entry > barrier.first_entry) {
    parts.push_back(fmt::format("{} came last, {} after the first",
                                in_world(capture, barrier.last_in->world, barrier.last_in->ranks),
                                format_duration(*barrier.last_entry - *barrier.first_entry)));
  }
  return join(parts, ", ");
}

std::string describe_barrier(const Capture& capture, const Barrier& barrier) {
  return name_barrier(barrier) + ": " + describe_entries(capture, barrier);
}

}  // namespace wireup
