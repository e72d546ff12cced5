// The first view: who waits for whom, what to do, the phases of the ranks, a map of them, and the findings.
#include "report/overview.h"

#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "catalogue/catalogue.h"
#include "report/lead.h"
#include "tui/page.h"
#include "tui/wait_rows.h"

namespace wireup::tui {
namespace {

constexpr int kSubjectWidth = 14;
constexpr std::size_t kOutputLines = 10;
constexpr int kFewestWaitRows = 3;

Page::OpenView link_to_box(std::optional<BoxIndex> index) {
  if (!index) return {};
  return [index = *index](const Snapshot& shown) {
    const WaitBox& box = shown.waits.boxes[index];
    if (box.process != nullptr) return process_page(shown, index_of(shown.capture, *box.process));
    if (box.kind == BoxKind::hosts) return host_page(blamed_by(shown.diagnosis.verdict).hosts.front());
    return ranks_view(shown, box.world, box.ranks);
  };
}

// If the picture has more than `most_rows` rows, the last of those leads to a page with all of them.
void write_waits(Page& page, int most_rows) {
  const WaitPicture& picture = page.snapshot().waits;
  if (picture.empty()) return;
  std::vector<std::pair<Line, std::optional<BoxIndex>>> rows;
  for (const WaitRow& row : draw_waits(picture, page.text_width())) {
    for (Line& part : row.line.wrapped(page.text_width(), row.indent)) rows.emplace_back(std::move(part), row.opened);
  }
  page.section("Who waits for whom", legend_of_waits(picture));
  const std::size_t shown = std::ssize(rows) <= most_rows ? rows.size() : static_cast<std::size_t>(most_rows - 1);
  for (const auto& [line, box] : std::span{rows}.first(shown)) page.line(line, link_to_box(box));
  if (shown == rows.size()) return;
  page.line(Line{fmt::format("{} more rows ›", rows.size() - shown), Style::faint}, [](const Snapshot&) {
    return tui::page("Waits", [](Page& whole) {
      if (whole.snapshot().waits.empty()) whole.text(Line{"No chain of waits is seen now.", Style::faint});
      write_waits(whole, std::numeric_limits<int>::max());
    });
  });
}

// The leading finding's advice, wrapped.
Lines advice_rows(const Page& page, const Verdict& verdict) {
  constexpr int kLabelWidth = 5;
  Lines rows;
  for (const auto& [label, text] : lead_lines(verdict)) {
    const Line line = Line{label, Style::good}.pad(kLabelWidth).add(text);
    std::ranges::move(line.wrapped(page.text_width(), kLabelWidth), std::back_inserter(rows));
  }
  return rows;
}

std::string who_is_in(const Headcount& here) {
  std::vector<std::string> parts;
  for (const Role role : {Role::rank, Role::proxy, Role::launcher}) {
    if (here.of(role) > 0) parts.push_back(count_of(here.of(role), wireup::name_of(role)));
  }
  return join(parts, ", ");
}

Line bar(std::size_t part, std::size_t whole, int width, Style style) {
  if (part == 0) return Line{}.pad(width + 1);
  const int filled = std::max(static_cast<int>(part * width / whole), 1);
  return Line{}.repeat(U'█', filled, style).repeat(U'·', width - filled, Style::faint).add(" ");
}

// The phases that some process is in, the one that is stuck, and `running`. A tall screen lists the others too.
std::vector<Standing> standings_to_show(const Page& page) {
  const Snapshot& snapshot = page.snapshot();
  const bool is_tall = page.size().height >= 40;
  std::vector<Standing> shown;
  bool has_anybody = false;
  for (std::uint8_t i = 0; i < kStandings; ++i) {
    const Standing standing{i};
    const bool is_held = !who_is_in(snapshot.roster.counts[i]).empty();
    const bool is_phase = standing < Standing::unknown;
    has_anybody |= is_held;
    if (is_held ||
        (is_phase && (is_tall || Phase{i} == Phase::running || Phase{i} == snapshot.diagnosis.verdict.phase))) {
      shown.push_back(standing);
    }
  }
  return has_anybody ? shown : std::vector<Standing>{};
}

void write_phases(Page& page) {
  const Snapshot& snapshot = page.snapshot();
  const Verdict& verdict = snapshot.diagnosis.verdict;
  const std::vector<Standing> shown = standings_to_show(page);
  if (shown.empty()) return;
  std::size_t ranks = 0;
  int name_width = 0;
  int who_width = 0;
  for (const Standing standing : shown) {
    ranks += snapshot.roster.counts[raw(standing)].of(Role::rank);
    name_width = std::max(name_width, Line{name_of(standing)}.width());
    who_width = std::max(who_width, Line{who_is_in(snapshot.roster.counts[raw(standing)])}.width());
  }
  page.section("Phases");
  for (const Standing standing : shown) {
    const Headcount& here = snapshot.roster.counts[raw(standing)];
    const std::string who = who_is_in(here);
    const bool is_stuck = verdict.cause && verdict.phase && standing == standing_of(*verdict.phase);
    const Style style = is_stuck ? Style::bad : who.empty() ? Style::faint : style_of(standing);
    Line line = Line{}.repeat(letter_of(standing), 1, style).add(" ").column(name_of(standing), name_width, style);
    line.right_column(who.empty() ? "-" : who, who_width, who.empty() ? Style::faint : Style::strong);
    if (page.size().width >= 60) line.add(bar(here.of(Role::rank), ranks, page.size().width / 5, style));
    line.column(here.duration ? "≥ " + format_duration(*here.duration) : "", 13);
    if (page.size().width >= 140) {
      line.column(here.ranks.to_string(4), 30);
      if (standing < Standing::unknown) line.add(entry_of(Phase{raw(standing)}).headline, Style::faint);
    } else {
      line.add(here.ranks.to_string(4), Style::faint);
    }
    const auto open = [standing](const Snapshot&) {
      return process_list(name_of(standing), [standing](const Snapshot& now, ProcessIndex process) {
        return now.roster.members[process].standing == standing;
      });
    };
    page.line(line, who.empty() ? Page::OpenView{} : open);
  }
}

Page::OpenView link_to_hosts(const Snapshot& snapshot, const RankMap::Row& row) {
  const std::string first = snapshot.map.hosts()[row.first_host].name;
  const std::string last = snapshot.map.hosts()[row.last_host].name;
  return [first, last, row_first = row.first_host, row_last = row.last_host](const Snapshot& shown) {
    std::set<std::string, std::less<>> names;
    for (std::size_t i = row_first; i <= row_last; ++i) {
      names.insert(shown.map.hosts()[i].host ? shown.map.hosts()[i].name : "");
    }
    return process_list(first == last ? first : fmt::format("{} to {}", first, last),
                        [names = std::move(names)](const Snapshot& now, ProcessIndex process) {
                          return names.contains(now.capture.processes[process].host);
                        });
  };
}

void write_map(Page& page) {
  const RankMap::Picture picture = page.snapshot().map.draw({page.text_width(), std::max(page.size().height / 4, 2)});
  if (picture.rows.empty()) return;
  std::string legend = picture.ranks_in_letter == 1
                           ? "a letter for each rank's phase"
                           : fmt::format("a letter for the oddest of {} ranks", picture.ranks_in_letter);
  if (!blamed_by(page.snapshot().diagnosis.verdict).ranks.empty()) legend += "; culprits in capitals";
  page.section("Ranks by host", Line{legend, Style::faint});
  for (const RankMap::Row& row : picture.rows) page.line(row.line, link_to_hosts(page.snapshot(), row));
}

// The leading finding has its advice further up, and its headline in the header if that has room.
void write_finding(Page& page, const Finding& finding, bool is_lead) {
  const Headline headline = headline_of(finding);
  const Page::OpenView link = [&finding](const Snapshot& shown) {
    if (!finding.ranks.empty()) return ranks_view(shown, finding.world, finding.ranks);
    return finding.hosts.empty() ? nullptr : host_page(finding.hosts.front());
  };
  const bool is_cause = finding.role == FindingRole::cause;
  if (!is_lead || std::ssize(finding.summary) >= page.size().width) {
    page.text(Line{headline.label + ": ", is_cause ? Style::bad : Style::waiting}.add(headline.summary, Style::strong),
              2, link);
  }
  for (const Evidence& evidence : evidence_of(finding)) {
    const bool is_note = evidence.subject.empty();
    Line line =
        Line{is_note ? "note" : evidence.subject, is_note ? Style::faint : Style::strong}.pad(kSubjectWidth - 1);
    const Page::OpenView own = [&finding, ranks = evidence.ranks](const Snapshot& shown) {
      return ranks_view(shown, finding.world, ranks);
    };
    page.text(line.add(" ").add(evidence.text), kSubjectWidth, !evidence.ranks.empty() && finding.world ? own : link);
  }
  for (const std::string& help : finding.help) {
    if (!is_lead) page.text(Line{"help", Style::good}.pad(kSubjectWidth).add(help), kSubjectWidth, link);
  }
  if (!finding.cause) return;
  page.field("more", fmt::format("what {} means ›", wireup::name_of(*finding.cause)), Style::faint,
             [cause = *finding.cause](const Snapshot&) { return cause_page(cause); });
}

void write_overview(Page& page) {
  const Snapshot& snapshot = page.snapshot();
  const Verdict& verdict = snapshot.diagnosis.verdict;
  const Finding* lead = leading_finding(verdict);
  // The picture gets only the rows that the advice and the two headings leave on the first screen.
  const Lines advice = advice_rows(page, verdict);
  write_waits(page, std::max(page.size().height - static_cast<int>(advice.size()) - 2, kFewestWaitRows));
  page.section("What to do");
  for (const Line& row : advice) page.line(row);
  write_phases(page);
  write_map(page);
  const bool has_lead = lead != nullptr && (lead->cause || !lead->evidence.empty());
  if (has_lead || !verdict.findings.empty()) page.section("Findings");
  if (has_lead) write_finding(page, *lead, true);
  for (const Finding* finding : other_findings(verdict)) write_finding(page, *finding, false);
  if (!snapshot.gaps.empty()) page.section("Could not be seen");
  for (const std::string& gap : snapshot.gaps) page.text(Line{gap}, 2);
  if (!snapshot.capture.logs.empty()) page.section("Logs");
  for (const std::string& log : describe_logs(snapshot.capture)) page.text(Line{log}, 2);
  const std::vector<OutputLine>& output = snapshot.capture.output;
  if (!output.empty()) page.section("The job's last output");
  for (const OutputLine& line : std::span{output}.last(std::min(output.size(), kOutputLines)))
    page.text(Line{line.text}, 2);
}

}  // namespace

OwnedView overview() { return page("Overview", write_overview); }

}  // namespace wireup::tui
