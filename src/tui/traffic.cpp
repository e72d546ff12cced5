#include "tui/traffic.h"

#include <fmt/core.h>

#include "base/text.h"

namespace wireup::tui {
namespace {

constexpr std::size_t kMostLanesUnfolded = 6;
constexpr std::size_t kMostKeysUnfolded = 12;

char letter_of(const Event& event) {
  if (!event.protocol)
    return event.command == milestone::kEnded ? 'x' : event.command == milestone::kMpiInit ? 'M' : 'o';
  constexpr std::string_view kLetters = "*ipcBgwwulAf";
  static_assert(kLetters.size() == kCountOf<Operation>);
  return kLetters[raw(event.operation)];
}

// Groups the ranks by phase, with the culprits in groups of their own, which come first. Gives each process's group.
std::vector<std::size_t> form_groups(const Analysis& job, const Roster& roster, Traffic& traffic) {
  std::map<std::pair<bool, Standing>, std::vector<ProcessIndex>> alike;
  for (const WorldView& world : job.worlds()) {
    for (const Process* rank : world.processes) {
      const ProcessIndex index = index_of(job.capture(), *rank);
      alike[{!roster.members[index].is_culprit, roster.members[index].standing}].push_back(index);
    }
  }
  std::vector<std::size_t> group_of(roster.members.size());
  for (auto& [likeness, ranks] : alike) {
    for (const ProcessIndex rank : ranks) group_of[rank] = traffic.groups.size();
    traffic.groups.push_back({.standing = likeness.second, .are_culprits = !likeness.first, .ranks = std::move(ranks)});
  }
  return group_of;
}

void fill_lanes(const Analysis& job, const Roster& roster, Traffic& traffic) {
  const std::vector<std::size_t> group_of = form_groups(job, roster, traffic);
  traffic.lanes.resize(roster.members.size());
  for (const Event& event : job.capture().timeline) {
    if (!event.time || !event.world) continue;
    const TimeSpan so_far = traffic.activity.value_or(TimeSpan{*event.time, *event.time});
    traffic.activity = {std::min(so_far.first, *event.time),
                        std::max({so_far.last, *event.time, event.reply_time.value_or(*event.time)})};
    std::optional<std::size_t> last_group;
    for (const Rank rank : event.ranks) {
      const Process* process = job.worlds()[event.world->index].find(rank);
      if (process == nullptr) continue;
      const ProcessIndex index = index_of(job.capture(), *process);
      traffic.lanes[index].add(event);
      if (last_group != group_of[index]) traffic.groups[group_of[index]].lane.add(event);
      last_group = group_of[index];
    }
  }
  for (Lane& lane : traffic.lanes) lane.finish();
  for (Traffic::Group& group : traffic.groups) group.lane.finish();
}

Node add_row(Traffic& traffic, Traffic::Row row, std::optional<Node> parent, RowId id, bool folded = false) {
  traffic.rows.push_back(row);
  return traffic.tree.add(id, parent, folded);
}

Node add_heading(Traffic& traffic, std::string title, bool folded = false) {
  const RowId id = row_id(words(title).front());
  traffic.headings.push_back(std::move(title));
  return add_row(traffic, {Traffic::Kind::heading, traffic.headings.size() - 1}, std::nullopt, id, folded);
}

void add_section(Traffic& traffic, std::string_view title, const std::vector<Traffic::Row>& rows, bool may_fold) {
  if (rows.empty()) return;
  const Node heading =
      add_heading(traffic, fmt::format("{} ({})", title, rows.size()), may_fold && rows.size() > kMostKeysUnfolded);
  for (RowId next = traffic.tree[heading].id; const Traffic::Row& row : rows) {
    add_row(traffic, row, heading, ++next);
  }
}

void add_lanes(const Roster& roster, Traffic& traffic) {
  if (!traffic.activity || traffic.groups.empty()) return;
  const Node heading = add_heading(traffic, "Lanes");
  std::size_t ranks = 0;
  for (const Traffic::Group& group : traffic.groups) ranks += group.ranks.size();
  for (std::size_t i = 0; i < traffic.groups.size(); ++i) {
    const Traffic::Group& group = traffic.groups[i];
    Node parent = heading;
    if (ranks > kMostLanesUnfolded && group.ranks.size() > 1) {
      const RowId id = row_id(name_of(group.standing), group.are_culprits ? 1 : 0);
      parent = add_row(traffic, {Traffic::Kind::group_lane, i}, heading, id, true);
    }
    for (const ProcessIndex rank : group.ranks) {
      add_row(traffic, {Traffic::Kind::rank_lane, rank}, parent, roster.members[rank].id);
    }
  }
}

}  // namespace

Style style_of(const Event& event) {
  if (event.status.value_or(0) != 0 || !event.malformed.empty() || event.operation == Operation::abort)
    return Style::bad;
  return event.answered ? Style::plain : Style::waiting;
}

void Lane::add(const Event& event) {
  const Seconds until = event.answered ? event.reply_time.value_or(*event.time) : kNever;
  // MPI_Init gets a letter and no bar: it lasts through all the PMI requests, and its bar would hide theirs.
  marks_.push_back(
      {*event.time, event.protocol ? until : *event.time, letter_of(event), style_of(event) == Style::bad});
}

void Lane::finish() {
  if (!std::ranges::is_sorted(marks_, {}, &Mark::time)) std::ranges::stable_sort(marks_, {}, &Mark::time);
  for (std::size_t i = 1; i < marks_.size(); ++i) {
    marks_[i].waits_until = std::max(marks_[i].waits_until, marks_[i - 1].waits_until);
  }
}

Line Lane::draw(TimeSpan window, int width) const {
  Line line;
  const Seconds step = window.length() / std::max(width, 1);
  for (int column = 0; column < width; ++column) {
    const Seconds start = window.first + step * column;
    const auto next = std::ranges::lower_bound(marks_, window.first + step * (column + 1), {}, &Mark::time);
    if (next == marks_.begin()) {
      line.repeat(U' ', 1);
    } else if (const Mark& last = next[-1]; last.time >= start) {
      line.repeat(last.letter, 1,
                  last.failed                  ? Style::bad
                  : last.waits_until == kNever ? Style::waiting
                                               : Style::strong);
    } else if (last.waits_until == kNever) {
      line.repeat(U'━', 1, Style::waiting);
    } else if (last.waits_until > start) {
      line.repeat(U'─', 1, Style::busy);
    } else {
      line.repeat(last.letter == 'x' ? U' ' : U'·', 1, Style::faint);
    }
  }
  return line;
}

Traffic arrange_traffic(const Analysis& job, const Roster& roster) {
  const Capture& capture = job.capture();
  Traffic traffic{.folded = fold_timeline(capture)};
  fill_lanes(job, roster, traffic);
  add_lanes(roster, traffic);

  std::vector<Traffic::Row> open;
  std::vector<Traffic::Row> passed;
  std::vector<Traffic::Row> messages;
  std::vector<Traffic::Row> keys;
  for (std::size_t i = 0; i < traffic.folded.barriers.size(); ++i) {
    (traffic.folded.barriers[i].open ? open : passed).push_back({Traffic::Kind::barrier, i});
  }
  for (const TimelineRow* row : traffic.folded.open_requests()) {
    const auto item = static_cast<std::size_t>(row - traffic.folded.rows.data());
    if (row->event.operation != Operation::barrier) open.push_back({Traffic::Kind::message, item});
  }
  messages.reserve(traffic.folded.rows.size());
  for (std::size_t i = 0; i < traffic.folded.rows.size(); ++i) messages.push_back({Traffic::Kind::message, i});
  for (std::size_t i = 0; i < capture.timeline.size(); ++i) {
    const Event& event = capture.timeline[i];
    const bool gives = event.operation == Operation::put || event.operation == Operation::publish;
    if (gives && !event.key.empty()) keys.push_back({Traffic::Kind::key, i});
  }
  add_section(traffic, "Still open", open, false);
  add_section(traffic, "Barriers passed", passed, true);
  add_section(traffic, "Keys that were put", keys, true);
  add_section(traffic, "Messages", messages, false);
  return traffic;
}

}  // namespace wireup::tui
