#include "exporters/page_data.h"

#include <fmt/chrono.h>

#include <cmath>
#include <map>
#include <numeric>

#include "base/text.h"
#include "exporters/host_sections.h"
#include "exporters/page_model.h"
#include "model/host_list.h"
#include "model/json_writer.h"
#include "model/walk.h"
#include "report/host_comparison.h"
#include "report/lanes.h"
#include "report/lead.h"
#include "report/overview.h"
#include "report/start_up_times.h"
#include "report/timeline.h"
#include "report/wait_picture.h"

namespace wireup {
namespace {

// A browser still opens a page of this size quickly.
constexpr std::size_t kMostLanes = 20'000;
constexpr std::size_t kMostMarks = 400'000;
constexpr std::size_t kMostHostsInFull = 64;
constexpr Detail kPageStartUp{.rows = 40};

void add_origin(const Capture& capture, PageData& page) {
  const auto date_of = [](Seconds time) {
    return fmt::format("{:%Y-%m-%d %H:%M:%S} UTC", fmt::gmtime(static_cast<std::time_t>(std::clamp(time, 0.0, 1e11))));
  };
  if (capture.started_at) {
    page.zero = date_of(*capture.started_at);
    page.origin.push_back("captured " + date_of(*capture.started_at + capture.last_sample_time().value_or(0)));
  }
  page.origin.push_back(fmt::format("report by wireup-trace {} {}", WIREUP_VERSION,
                                    capture.source == Source::log ? "analyze" : name_of(capture.source)));
}

void add_start_up_times(const Capture& capture, PageData& page) {
  page.start_up_end = time_start_up(capture).over_at;
  for (const TextPage::Row& row : start_up_rows(capture, kPageStartUp))
    page.start_up_times.push_back({row.lead, row.text});
}

void add_findings(const Verdict& verdict, PageData& page) {
  const auto add = [&](const Headline& headline, const Finding* finding) {
    PageFinding& added = page.findings.emplace_back(PageFinding{.label = headline.label, .summary = headline.summary});
    if (finding == nullptr) return;
    added.help = finding->help;
    for (const Evidence& line : evidence_of(*finding)) added.evidence.push_back({line.subject, line.text});
  };
  add(headline_of(verdict), leading_finding(verdict));
  page.findings.front().help.clear();
  for (const auto& [label, text] : lead_lines(verdict))
    page.findings.front().lead.push_back({std::string{label}, text});
  for (const Finding* finding : other_findings(verdict)) add(headline_of(*finding), finding);
}

void add_waits(const WaitPicture& picture, PageData& page) {
  for (const WaitBox& box : picture.boxes) {
    PageBox shown{.kind = box.kind, .name = box.name, .detail = box.detail, .culprit = box.is_culprit};
    for (const WaitArrow& arrow : box.arrows) {
      shown.arrows.push_back({.to = arrow.to,
                              .words = std::string{arrow_words(box, picture.boxes[arrow.to])},
                              .basis = std::string{basis_name(arrow.basis)},
                              .closes_cycle = arrow.closes_cycle});
    }
    page.waits.push_back(std::move(shown));
  }
}

// If the page cannot hold every lane, it keeps the culprits first, and then takes one lane of each phase in turn.
std::vector<std::size_t> choose_lanes(const std::vector<Lane>& lanes) {
  std::map<std::optional<Phase>, std::size_t> seen;
  std::vector<std::size_t> turns;
  turns.reserve(lanes.size());
  for (const Lane& lane : lanes) turns.push_back(lane.is_culprit ? 0 : ++seen[lane.phase]);
  std::vector<std::size_t> chosen(lanes.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  std::ranges::stable_sort(chosen, {}, [&](std::size_t lane) { return turns[lane]; });
  std::size_t count = 0;
  for (std::size_t marks = 0; count < std::min(chosen.size(), kMostLanes) && marks < kMostMarks; ++count) {
    marks += lanes[chosen[count]].marks.size();
  }
  chosen.resize(count);
  std::ranges::sort(chosen);
  return chosen;
}

PageKind kind_of(const Event& event) {
  const bool has_failed =
      event.status.value_or(0) != 0 || !event.malformed.empty() || event.operation == Operation::abort;
  const bool is_recorded = event.origin != Origin::reconstructed;
  return {.command = event.command,
          .outcome = has_failed       ? "failed"
                     : event.answered ? "answered"
                                      : "open",
          .milestone = !event.protocol,
          .timing = !event.time      ? "unknown"
                    : is_recorded    ? "exact"
                    : event.protocol ? "latest"
                                     : "rough"};
}

void add_lanes(const Lanes& layout, PageData& page) {
  const auto rounded = [](Seconds time) { return std::round(time * 1e6) / 1e6; };
  Interner<PageKind> kinds;
  Interner<std::string> texts;
  for (const std::size_t index : choose_lanes(layout.lanes)) {
    const Lane& lane = layout.lanes[index];
    PageLane shown{.name = lane.name,
                   .host = lane.host,
                   .world = lane.world,
                   .rank = lane.rank,
                   .phase = lane.phase,
                   .culprit = lane.is_culprit};
    for (const PhaseSpan& span : lane.phases) {
      shown.phases.insert(shown.phases.end(), {rounded(span.start), rounded(span.end), double(raw(span.phase))});
    }
    for (const Mark& mark : lane.marks) {
      const double kind = kinds.add(page.kinds, kind_of(*mark.event)).index;
      const double text = texts.add(page.texts, describe_event(*mark.event)).index;
      shown.marks.insert(shown.marks.end(), {rounded(mark.start), rounded(mark.end), kind, text});
    }
    page.lanes.push_back(std::move(shown));
  }
  page.omitted_lanes = layout.lanes.size() - page.lanes.size();
}

void add_barriers(const Capture& capture, const Lanes& layout, PageData& page) {
  std::vector<std::pair<Seconds, Seconds>> spans;
  BarrierMatcher matcher{capture};
  for (std::size_t i = 0; i < capture.timeline.size(); ++i) {
    const auto barrier = matcher.add(capture.timeline[i]);
    if (!barrier) continue;
    const Seconds entry = layout.event_starts[i];
    if (*barrier >= spans.size()) spans.resize(*barrier + 1, {entry, entry});
    auto& [start, end] = spans[*barrier];
    start = std::min(start, entry);
    end = std::max({end, entry, capture.timeline[i].reply_time.value_or(entry)});
  }
  const std::vector<Barrier> barriers = std::move(matcher).finish();
  for (std::size_t i = 0; i < std::min(barriers.size(), spans.size()); ++i) {
    page.barriers.push_back({.text = describe_barrier(capture, barriers[i]),
                             .open = barriers[i].open,
                             .start = spans[i].first,
                             .end = barriers[i].open ? layout.end : spans[i].second});
  }
}

// Adds the job's output, with the errors marked. An error that spans several lines gets an extra line. So does each
// error of a log, because the capture keeps no other lines of a log.
void add_output(const Capture& capture, PageData& page) {
  constexpr std::string_view kNoErrors = "noise greeting job-succeeded runs-alone step-created thread-pinned";
  std::multimap<std::size_t, PageLine> lines;  // by number; a message counts the lines of output from 1
  for (const OutputLine& line : capture.output)
    lines.emplace(lines.size() + 1, PageLine{.place = capture.cite(line.line), .text = line.text});
  for (const Message& message : capture.messages) {
    if (!message.fatal && matches_any(message.symptom, kNoErrors)) continue;
    const auto number = static_cast<std::size_t>(message.line.value_or(0));
    auto line = lines.lower_bound(number);
    const auto holds_it = [&](std::string_view text) {
      return std::ranges::all_of(words(message.text), [&](std::string_view word) { return contains(text, word); });
    };
    if (line == lines.end() || line->first != number || !holds_it(line->second.text))
      line = lines.emplace(number, PageLine{.text = message.text});
    line->second.error = true;
    line->second.place =
        capture.cite(message.line) + (message.count > 1 ? fmt::format(", {} times", message.count) : "");
  }
  for (auto& entry : lines) page.output.push_back(std::move(entry.second));
}

void add_facts(const HostComparison& comparison, PageData& page) {
  page.compared_hosts = comparison.hosts.size();
  for (const TopicComparison& topic : comparison.topics) {
    const std::string title{topic_title(topic.topic)};
    for (const HostDifference& difference : topic.differences) {
      PageFact& fact = page.facts.emplace_back(PageFact{.topic = title, .name = difference.name});
      for (const HostVariant& variant : difference.variants)
        fact.values.push_back({variant.value, fold_host_list(variant.hosts, 200)});
    }
    for (const CommonFact& fact : topic.alike) {
      page.facts.push_back({.topic = title, .name = fact.name, .values = {{fact.value, count_of(fact.hosts, "host")}}});
    }
  }
}

void add_hosts(const Capture& capture, const Verdict& verdict, const HostComparison& comparison, PageData& page) {
  std::vector<const Host*> hosts;
  hosts.reserve(capture.hosts.size());
  for (const Host& host : capture.hosts) hosts.push_back(&host);
  const std::vector<std::string>& at_fault = blamed_by(verdict).hosts;
  const auto blamed = std::span{at_fault}.first(std::min(at_fault.size(), kMostHostsInFull / 2));
  std::ranges::stable_partition(hosts, [&](const Host* host) { return std::ranges::count(blamed, host->name) > 0; });
  const std::vector<const Host*> pair = hosts_to_compare(capture, verdict, comparison);
  std::ranges::stable_sort(hosts, {}, [&](const Host* host) { return std::ranges::find(pair, host) - pair.begin(); });
  const HostFacts facts{capture};
  for (const Host* host : std::span{hosts}.first(std::min(hosts.size(), kMostHostsInFull))) {
    PageHost shown{.name = host->name,
                   .culprit = std::ranges::count(at_fault, host->name) > 0,
                   .only_launches = facts.only_launches(*host)};
    for (const HostFact& fact : facts.of(*host))
      shown.facts.push_back({std::string{topic_title(fact.topic)}, fact.name, fact.value, fact.comparable});
    if (!shown.facts.empty()) page.hosts.push_back(std::move(shown));
  }
}

}  // namespace

void write_page_data(std::ostream& out, const Capture& capture, const Diagnosis& diagnosis) {
  const Lanes layout = lay_out_lanes(capture, diagnosis);
  const AfterStart* hang = later_hang(diagnosis.verdict);
  PageData page{.job = describe_job(capture),
                .command = shell_join(capture.job.command),
                .state = hang != nullptr ? name_of(hang->state) : name_of(diagnosis.verdict.state),
                .phases = describe_phases(capture, diagnosis),
                .has_times = layout.has_times,
                .start = layout.start,
                .end = layout.end,
                .phase_names = {names_of<Phase>().begin(), names_of<Phase>().end()},
                .stacks = page_stacks(capture, diagnosis.verdict),
                .gaps = describe_gaps(capture)};
  std::ranges::copy(describe_logs(capture), std::back_inserter(page.job));
  add_origin(capture, page);
  add_findings(diagnosis.verdict, page);
  add_waits(picture_of_waits(capture, diagnosis.verdict), page);
  add_lanes(layout, page);
  add_barriers(capture, layout, page);
  if (diagnosis.verdict.state == State::started) add_start_up_times(capture, page);
  add_output(capture, page);
  const HostComparison comparison = compare_hosts(capture);
  add_facts(comparison, page);
  add_hosts(capture, diagnosis.verdict, comparison, page);
  walk<std::string>(page, [](std::string& text) {
    std::ranges::replace(text, '\t', ' ');
    text = printable(text);
  });
  JsonWriter{out}.value(page);
}

}  // namespace wireup
