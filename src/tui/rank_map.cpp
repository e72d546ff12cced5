#include "tui/rank_map.h"

#include "model/host_list.h"

namespace wireup::tui {
namespace {

constexpr int kLongestName = 20;
constexpr int kGap = 3;  // between hosts that share a row

std::size_t divide_up(std::size_t amount, std::size_t parts) { return (amount + parts - 1) / parts; }

}  // namespace

RankMap::RankMap(const Analysis& job, const Roster& roster) {
  const auto add_site = [&](Site site, Processes ranks, std::size_t unseen) {
    std::ranges::sort(ranks, {}, [](const Process* rank) { return std::pair{rank->world, rank->rank}; });
    site.first_mark = marks_.size();
    site.marks = ranks.size() + unseen;
    for (const Process* rank : ranks) {
      const RosterEntry& member = roster.members[index_of(job.capture(), *rank)];
      marks_.push_back({member.standing, member.is_culprit});
    }
    marks_.insert(marks_.end(), unseen, {Standing::unseen, roster.counts[raw(Standing::unseen)].has_culprit});
    longest_name_ = std::clamp(Line{site.name}.width(), longest_name_, kLongestName);
    if (site.marks > 0 || site.is_marked) sites_.push_back(std::move(site));
  };

  std::vector<const HostView*> hosts;
  for (const HostView& host : job.hosts()) hosts.push_back(&host);
  std::ranges::sort(hosts, host_order, &HostView::name);
  for (const HostView* host : hosts) {
    const auto index = static_cast<std::size_t>(host - job.hosts().data());
    const bool is_silent = host->facts != nullptr && host->facts->answered == false;
    if (host->name.empty()) continue;
    add_site({.name = std::string{host->name}, .host = index, .is_marked = is_silent || roster.blamed_hosts[index]},
             host->ranks, 0);
  }
  Processes homeless;
  for (const Process& process : job.capture().processes) {
    if (process.role == Role::rank && process.host.empty()) homeless.push_back(&process);
  }
  std::size_t expected = 0;
  for (const Headcount& here : roster.counts) expected += here.of(Role::rank);
  const std::size_t never_found = expected - std::min(expected, marks_.size() + homeless.size());
  if (!homeless.empty() || never_found > 0) add_site({.name = "no host"}, std::move(homeless), never_found);
  for (const Mark& mark : marks_) ++counts_[raw(mark.standing)];
}

void RankMap::add_letter(Line& line, std::span<const Mark> marks) const {
  const Mark& worst = *std::ranges::min_element(
      marks, {}, [&](const Mark& mark) { return std::pair{!mark.is_culprit, counts_[raw(mark.standing)]}; });
  const char32_t letter = letter_of(worst.standing);
  if (worst.is_culprit) {
    line.repeat(letter == U'?' ? U'!' : letter - U'a' + U'A', 1, Style::bad_badge);
  } else {
    line.repeat(letter, 1, style_of(worst.standing));
  }
}

std::optional<RankMap::Picture> RankMap::draw_by_host(Size room) const {
  const std::size_t most = std::ranges::max_element(sites_, {}, &Site::marks)->marks;
  const auto height = static_cast<std::size_t>(room.height);
  // One host in each row is easiest to read, so hosts share a row only if there are too few rows.
  const std::size_t across = divide_up(sites_.size(), height);
  const int tile = (room.width + kGap) / static_cast<int>(across) - kGap;
  const int letters = tile - longest_name_ - 1;
  if (letters < static_cast<int>(std::clamp<std::size_t>(most, 1, 4))) return std::nullopt;

  Picture picture{.ranks_in_letter = std::max<std::size_t>(divide_up(most, letters), 1)};
  const int used = longest_name_ + 1 + static_cast<int>(divide_up(most, picture.ranks_in_letter)) + kGap;
  for (std::size_t i = 0; i < sites_.size(); ++i) {
    const Site& site = sites_[i];
    if (i % across == 0) picture.rows.push_back({.first_host = i});
    Row& row = picture.rows.back();
    row.last_host = i;
    row.line.pad(static_cast<int>(i % across) * used)
        .column(site.name, longest_name_, site.is_marked ? Style::bad : Style::plain);
    if (site.marks == 0) row.line.add("-", Style::faint);
    const auto marks = std::span{marks_}.subspan(site.first_mark, site.marks);
    for (std::size_t first = 0; first < marks.size(); first += picture.ranks_in_letter) {
      add_letter(row.line, marks.subspan(first, std::min(picture.ranks_in_letter, marks.size() - first)));
    }
  }
  return picture;
}

std::size_t RankMap::site_of(std::size_t mark) const {
  return std::ranges::upper_bound(sites_, mark, {}, &Site::first_mark) - sites_.begin() - 1;
}

RankMap::Picture RankMap::draw_packed(Size room) const {
  const int name_width = std::min(longest_name_, room.width / 3);
  const auto letters = static_cast<std::size_t>(std::max(room.width - name_width - 1, 1));
  Picture picture{.ranks_in_letter = std::max<std::size_t>(divide_up(marks_.size(), letters * room.height), 1)};
  const std::size_t in_row = letters * picture.ranks_in_letter;
  for (std::size_t first = 0; first < marks_.size(); first += in_row) {
    const std::size_t end = std::min(first + in_row, marks_.size());
    Row& row = picture.rows.emplace_back(Row{.first_host = site_of(first), .last_host = site_of(end - 1)});
    row.line.column(sites_[row.first_host].name, name_width);
    for (std::size_t mark = first; mark < end; mark += picture.ranks_in_letter) {
      add_letter(row.line, std::span{marks_}.subspan(mark, std::min(picture.ranks_in_letter, end - mark)));
    }
  }
  return picture;
}

RankMap::Picture RankMap::draw(Size room) const {
  if (marks_.empty()) return {};
  room.height = std::max(room.height, 1);
  std::optional<Picture> by_host = draw_by_host(room);
  return by_host ? std::move(*by_host) : draw_packed(room);
}

}  // namespace wireup::tui
