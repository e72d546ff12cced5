// A page to paste into a ticket. A job's words stand only in code, where they cannot link, mention or format.
#include <fmt/chrono.h>
#include <fmt/ostream.h>

#include <functional>
#include <set>
#include <sstream>

#include "base/text.h"
#include "exporters/formats.h"
#include "exporters/host_sections.h"
#include "exporters/text_sections.h"
#include "report/host_comparison.h"
#include "report/lead.h"
#include "report/overview.h"

namespace wireup {
namespace {

// Each section's share, in bytes, of the 65,536 characters that GitHub takes.
constexpr std::size_t kVerdictRoom = 12000;
constexpr std::size_t kJobRoom = 3000;
constexpr std::size_t kCommandRoom = 2000;
constexpr std::size_t kScriptRoom = 4000;
constexpr std::size_t kStacksRoom = 12000;
constexpr std::size_t kTimelineRoom = 7000;
constexpr std::size_t kDifferencesRoom = 4000;
constexpr std::size_t kHostsRoom = 11000;
constexpr std::size_t kOutputRoom = 5000;
constexpr std::size_t kGapsRoom = 3000;

constexpr Detail kTicketStacks{.rows = 40, .frames = 24, .offsets = true};
constexpr Detail kTicketTimeline{.rows = 30};
constexpr Detail kTicketDifferences{.rows = 20};
constexpr std::size_t kOutputLines = 30;
constexpr std::size_t kOwnFactsOfATopic = 5;  // A host may have hundreds of segments and GIDs.
constexpr std::size_t kLongestCell = 400;
constexpr std::size_t kLongestTicks = 16;
constexpr std::string_view kCut = "(cut here; the JSON form has all)\n";

std::string within(std::string lines, std::size_t room) {
  return lines.size() <= room ? std::move(lines) : lines.substr(0, lines.rfind('\n', room) + 1);
}

// Code ends at as many backquotes as it started with. Long runs are cut, so that the marks stay short.
std::string ticks_around(std::string& text, std::size_t fewest) {
  std::size_t run = 0;
  std::erase_if(text, [&](char c) {
    run = c == '`' ? run + 1 : 0;
    if (run < kLongestTicks) fewest = std::max(fewest, run + 1);
    return run >= kLongestTicks;
  });
  return std::string(fewest, '`');
}

std::string cell(std::string_view value) {
  std::string text;
  for (const char c : shortened(printable(value), kLongestCell)) text += c == '|' ? "\\|" : std::string{c};
  if (text.empty()) return text;
  const std::string ticks = ticks_around(text, 1);
  return fmt::format("{0}{1}{2}{1}{0}", ticks, ticks.size() > 1 ? " " : "", text);
}

void write_block(std::ostream& out, std::string_view title, std::size_t room,
                 const std::function<void(TextPage&)>& fill) {
  std::ostringstream lines;
  TextPage page{lines, {.width = 110}};
  fill(page);
  std::string text = within(lines.str(), room);
  if (lines.view().empty()) return;
  if (text.size() < lines.view().size()) text += kCut;
  const std::string ticks = ticks_around(text, 3);
  fmt::print(out, "{0}\n\n{1}text\n{2}{1}\n\n", title, ticks, text);
}

void write_table(std::ostream& out, std::string_view title, std::size_t room, const std::string& rows) {
  const std::string kept = within(rows, room);
  fmt::print(out, "{}\n\n{}\n{}", title, kept, kept.size() < rows.size() ? std::string{kCut} + '\n' : "");
}

std::string utc_date(Seconds unix_seconds) {
  return fmt::format("{:%Y-%m-%d %H:%M:%S} UTC",
                     fmt::gmtime(static_cast<std::time_t>(std::clamp(unix_seconds, 0.0, 1e11))));
}

// Administrators search their logs by it. A pasted log does not tell when its job ran.
std::string describe_date(const Capture& capture) {
  if (!capture.started_at) return "not known; this report was made on " + utc_date(unix_time());
  const std::string seen = utc_date(*capture.started_at + capture.last_sample_time().value_or(0));
  return capture.source == Source::probe ? seen
                                         : fmt::format("started {}, last seen {}", utc_date(*capture.started_at), seen);
}

void write_job(std::ostream& out, const Capture& capture) {
  const Job& job = capture.job;
  std::set<std::string> programs;
  std::set<std::string> releases{mpi_name(job.mpi_family, job.mpi_version)};
  for (const Process& process : capture.processes) {
    if (process.role != Role::rank || !process.program || programs.size() > 3) continue;
    const Program& program = capture.program_of(process);
    programs.insert(program.executable);
    releases.insert(mpi_name(program.mpi_family, program.mpi_version));
  }
  std::string rows = "| | |\n|---|---|\n";
  const auto add = [&](std::string_view name, std::string_view value) {
    if (!value.empty()) rows += fmt::format("| {} | {} |\n", name, cell(value));
  };
  add("job", join(describe_job(capture), ", "));
  add("date", describe_date(capture));
  add("scheduler", job.scheduler_version.empty() && !job.scheduler.empty() ? job.scheduler + ", version not collected"
                                                                           : job.scheduler_version);
  add("launcher", job.launcher == LauncherKind::unknown ? "" : name_of(job.launcher));
  for (const std::string& release : releases) add("MPI", release);
  for (const std::string& program : programs) add("program", program);
  for (const std::string& log : at_most(describe_logs(capture), 3)) add("log", log);
  add("report by", fmt::format("wireup-trace {} {}", WIREUP_VERSION,
                               capture.source == Source::log ? "analyze" : name_of(capture.source)));
  write_table(out, "### Job", kJobRoom, rows);
}

void write_hosts(std::ostream& out, const Capture& capture, const Verdict& verdict, const HostComparison& comparison) {
  const std::vector<const Host*> hosts = hosts_to_compare(capture, verdict, comparison);
  if (hosts.empty()) return;
  struct Row {
    HostFact fact;
    std::array<std::optional<std::string>, 2> values;
  };
  const HostFacts facts{capture};
  std::vector<Row> rows;
  std::map<std::pair<HostTopic, std::string>, std::size_t> places;
  std::string table = "| | |";
  for (std::size_t column = 0; column < hosts.size(); ++column) {
    const bool is_blamed = std::ranges::count(blamed_by(verdict).hosts, hosts[column]->name) > 0;
    table += fmt::format(" {}{} |", cell(hosts[column]->name), is_blamed ? " (blamed)" : "");
    std::map<HostTopic, std::size_t> own_facts;
    for (const HostFact& fact : facts.of(*hosts[column])) {
      if (!fact.comparable && ++own_facts[fact.topic] > kOwnFactsOfATopic) continue;
      const auto [place, is_new] = places.try_emplace({fact.topic, fact.name}, rows.size());
      if (is_new) rows.push_back({.fact = fact});
      rows[place->second].values.at(column) = fact.value;
    }
  }
  table += hosts.size() == 1 ? "\n|---|---|---|\n" : "\n|---|---|---|---|\n";
  const auto differs = [&](const Row& row) {
    return row.fact.comparable && row.values[0] && row.values[1] && row.values[0] != row.values[1];
  };
  const auto shown = [](const std::optional<std::string>& value) { return value ? cell(*value) : "not seen"; };
  std::ranges::stable_sort(rows, {}, [&](const Row& row) { return std::pair{!differs(row), row.fact.topic}; });
  for (const Row& row : rows) {
    table += fmt::format("| {}{} | {} |", topic_title(row.fact.topic), differs(row) ? ", **differs**" : "",
                         cell(row.fact.name));
    const bool is_same = row.values[0] == row.values[1];
    table += fmt::format(" {} |", shown(row.values[0]));
    table += hosts.size() == 1 ? "\n" : fmt::format(" {} |\n", is_same ? "the same" : shown(row.values[1]));
  }
  write_table(out, hosts.size() == 1 ? "### Host" : "### Two hosts side by side", kHostsRoom, table);
}

}  // namespace

void write_markdown(std::ostream& out, const Capture& capture, const Diagnosis& diagnosis) {
  const Verdict& verdict = diagnosis.verdict;
  const HostComparison comparison = compare_hosts(capture);
  write_block(out, fmt::format("## Job start-up: `{}`", headline_of(verdict).label), kVerdictRoom,
              [&](TextPage& page) { write_verdict(page, capture, diagnosis); });
  write_job(out, capture);
  write_block(out, "### Command line", kCommandRoom, [&](TextPage& page) {
    if (!capture.job.command.empty()) page.line(shell_join(capture.job.command));
  });
  write_block(out, "### Launch lines of the batch script", kScriptRoom, [&](TextPage& page) {
    for (const std::string& line : capture.job.launch_lines) page.line(line);
  });
  write_block(out, "### Merged stacks, outermost call first", kStacksRoom,
              [&](TextPage& page) { page.table(stack_rows(capture, verdict, kTicketStacks)); });
  write_block(out, "### End of the timeline", kTimelineRoom,
              [&](TextPage& page) { page.table(timeline_rows(capture, kTicketTimeline)); });
  write_block(out, "### Host differences", kDifferencesRoom, [&](TextPage& page) {
    Rows rows = difference_rows(comparison, kTicketDifferences);
    add_coverage(capture, comparison, rows);
    page.table(std::move(rows));
  });
  write_hosts(out, capture, verdict, comparison);
  write_block(out, "### End of the output", kOutputRoom, [&](TextPage& page) {
    const std::size_t shown = std::min(capture.output.size(), kOutputLines);
    for (const OutputLine& line : std::span{capture.output}.last(shown))
      page.line(shortened(line.text, kOutputRoom / kOutputLines - 1));
  });
  write_block(out, "### What could not be seen", kGapsRoom, [&](TextPage& page) {
    for (const std::string& gap : describe_gaps(capture)) page.row({"- ", gap});
  });
}

}  // namespace wireup
