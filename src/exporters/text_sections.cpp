#include "exporters/text_sections.h"

#include <fmt/core.h>

#include "base/text.h"
#include "model/host_list.h"
#include "report/lead.h"
#include "report/overview.h"
#include "report/stack_tree.h"
#include "report/start_up_times.h"
#include "report/timeline.h"

namespace wireup {
namespace {

constexpr std::size_t kLongestFrame = 70;
constexpr std::size_t kRangesShown = 4;
constexpr std::size_t kVariantsShown = 3;
constexpr std::size_t kEvidenceShown = 12;
constexpr std::size_t kOtherEvidenceShown = 3;
constexpr std::size_t kOtherFindingsShown = 5;

Tone tone_of(const Verdict& verdict) {
  if (is_alarming(verdict)) return Tone::bad;
  return verdict.state == State::unknown ? Tone::warning : Tone::good;
}

// A branch's frames are outermost first.
std::vector<bool> key_frames_in(const StackBranch& branch) {
  std::vector<bool> is_key(branch.frames.size());
  const KeyFrames key = key_frames_of({branch.frames.rbegin(), branch.frames.rend()});
  for (const std::optional<std::size_t> place : {key.mpi_call, key.own_line}) {
    if (place) is_key[is_key.size() - 1 - *place] = true;
  }
  return is_key;
}

// Without offsets, a run of nameless frames in one library is shown as that library, so the later ones give "". A
// branch's first frame keeps its offset, which is all that tells it from its siblings, unless it is libc's.
std::string name_in_branch(const StackBranch& branch, std::size_t place, Detail detail) {
  const ShownFrame& frame = branch.frames[place];
  const bool is_nameless = frame.function.empty() && !frame.module.empty();
  if (is_nameless && place == 0 && is_in_libc(frame))
    return std::string{kSomewhereInLibc} + (detail.offsets ? " " + describe_frame(frame) : "");
  // A Python frame's line is at its end.
  if (!is_nameless || detail.offsets || (place == 0 && branch.parent))
    return shortened(describe_frame(frame), (frame.is_python() ? 2 : 1) * kLongestFrame);
  const bool goes_on =
      place > 0 && branch.frames[place - 1].function.empty() && branch.frames[place - 1].module == frame.module;
  return goes_on ? "" : shortened(frame.module, kLongestFrame);
}

std::string describe_calls(const StackBranch& branch, Detail detail) {
  const std::size_t limit = detail.frames;
  const std::vector<bool> is_key = key_frames_in(branch);
  std::vector<std::string> names;
  std::vector<std::size_t> own;  // the names that are of the user's script
  std::vector<std::size_t> key;
  for (std::size_t place = 0; place < branch.frames.size(); ++place) {
    std::string name = name_in_branch(branch, place, detail);
    if (name.empty()) continue;
    if (branch.frames[place].kind == FrameKind::script) own.push_back(names.size());
    if (is_key[place]) key.push_back(names.size());
    names.push_back(std::move(name));
  }
  std::vector<bool> is_kept(names.size(), true);
  if (names.size() > limit)
    std::fill_n(is_kept.begin() + static_cast<std::ptrdiff_t>(limit / 2), names.size() - limit + 1, false);
  for (const std::size_t i : std::span{own}.last(std::min(own.size(), limit))) is_kept[i] = true;
  for (const std::size_t i : key) is_kept[i] = true;
  return (branch.parent ? "> " : "") + join(with_ellipses(std::move(names), is_kept), " > ");
}

// Level by level, so that what is left out is the fine detail in which spinning ranks differ by chance. Of many
// siblings the rarest are kept, and the commonest.
std::vector<bool> choose_branches(const StackTree& tree, const Verdict& verdict, std::size_t limit) {
  std::vector<bool> is_shown(tree.branches.size());
  std::vector<std::size_t> queue;
  const auto choose_among = [&](std::span<const std::size_t> siblings, std::size_t most) {
    for (std::size_t i = 0; i < siblings.size(); ++i) {
      const bool is_wanted = i + 1 < most || i + 1 == siblings.size();
      const bool has_room = queue.size() < limit;
      if (has_room && (is_wanted || (blamed_by(verdict).ranks.size() <= most &&
                                     is_of_culprits(tree.branches[siblings[i]], verdict)))) {
        queue.push_back(siblings[i]);
        is_shown[siblings[i]] = true;
      }
    }
  };
  const std::size_t most_siblings = std::max<std::size_t>(limit / 4, 2);
  for (auto first = tree.roots.begin(); first != tree.roots.end();) {
    const auto is_of_role = [&](std::size_t root) { return tree.branches[root].role == tree.branches[*first].role; };
    const auto last = std::find_if_not(first, tree.roots.end(), is_of_role);
    choose_among({first, last}, most_siblings);
    first = last;
  }
  for (std::size_t next = 0; next < queue.size();) choose_among(tree.branches[queue[next++]].children, most_siblings);
  return is_shown;
}

std::string explain_barrier(const Capture& capture, const Barrier& barrier) {
  return fmt::format("{} ({}): {}", purpose_of(barrier.operation), name_barrier(barrier),
                     describe_entries(capture, barrier));
}

}  // namespace

void write_evidence(TextPage& page, const Finding& finding, std::size_t limit) {
  Rows subjects;
  std::vector<std::string> notes;
  for (Evidence& line : evidence_of(finding)) {
    if (line.subject.empty()) {
      notes.push_back(std::move(line.text));
    } else {
      subjects.push_back({.lead = std::move(line.subject), .text = std::move(line.text), .tone = Tone::strong});
    }
  }
  if (subjects.size() > limit + 1) {
    subjects[limit] = {.lead = "...", .text = fmt::format("and {} more", subjects.size() - limit)};
    subjects.resize(limit + 1);
  }
  page.table(std::move(subjects));
  for (const std::string& note : at_most(std::move(notes), limit)) page.row({"  note: ", note, Tone::strong});
}

void write_finding(TextPage& page, const Finding& finding, std::size_t limit) {
  write_evidence(page, finding, limit);
  for (const std::string& help : at_most(finding.help, limit)) page.row({"  help: ", help, Tone::advice});
}

void write_lead(TextPage& page, const Verdict& verdict) {
  const std::vector<LeadLine> lines = lead_lines(verdict);
  for (const LeadLine& line : std::span{lines}.first(std::min(lines.size(), kEvidenceShown)))
    page.row({fmt::format("  {}: ", line.label), line.text, &line == lines.data() ? Tone::strong : Tone::advice});
}

void write_verdict(TextPage& page, const Capture& capture, const Diagnosis& diagnosis) {
  const Verdict& verdict = diagnosis.verdict;
  const Headline headline = headline_of(verdict);
  page.headline(headline.label, tone_of(verdict), headline.summary);
  write_lead(page, verdict);
  if (const std::string phases = describe_phases(capture, diagnosis); !phases.empty()) {
    page.blank_line();
    page.row({"  phases: ", phases});
  }
  if (const Finding* lead = leading_finding(verdict); lead != nullptr && (lead->cause || !lead->evidence.empty())) {
    page.blank_line();
    write_evidence(page, *lead, kEvidenceShown);
    if (lead->cause) {
      const bool knows_only_phase = lead->cause == Cause::undetermined && lead->phase;
      const std::string& topic = knows_only_phase ? name_of(*lead->phase) : name_of(*lead->cause);
      page.row({"  more: ", "wireup-trace explain " + topic, Tone::advice});
    }
  }
  const std::vector<const Finding*> others = other_findings(verdict);
  for (const Finding* finding : std::span{others}.first(std::min(others.size(), kOtherFindingsShown))) {
    page.blank_line();
    page.headline(headline_of(*finding).label, Tone::warning, headline_of(*finding).summary);
    write_finding(page, *finding, kOtherEvidenceShown);
  }
  if (others.size() > kOtherFindingsShown) {
    page.blank_line();
    page.row({"", fmt::format("... and {} more; --format json has all", others.size() - kOtherFindingsShown)});
  }
}

Rows stack_rows(const Capture& capture, const Verdict& verdict, Detail detail) {
  const StackTree tree = merge_stacks(capture);
  const std::vector<bool> is_shown = choose_branches(tree, verdict, detail.rows);
  Rows rows;
  for (std::size_t i = 0; i < tree.branches.size(); ++i) {
    if (!is_shown[i]) continue;
    const StackBranch& branch = tree.branches[i];
    rows.push_back({.lead = std::string(2 * branch.depth, ' ') + describe_members(capture, branch, kRangesShown),
                    .text = describe_calls(branch, detail),
                    .tone = is_of_culprits(branch, verdict) ? Tone::bad : Tone::plain});
  }
  if (const std::size_t omitted = tree.branches.size() - rows.size(); omitted > 0) {
    rows.push_back({.lead = "...", .text = fmt::format("and {} more; -o FILE.html shows all", omitted)});
  }
  if (std::ranges::any_of(
          rows, [](const TextPage::Row& row) { return contains(row.text, "? ") || row.text.ends_with('?'); })) {
    rows.push_back(
        {.text = "(? marks what was inferred: a name in a stripped library, or a caller found without a pause)"});
  }
  return rows;
}

Rows timeline_rows(const Capture& capture, Detail detail) {
  const auto is_start = [](const Event& event) { return event.command == milestone::kStarted; };
  if (std::ranges::all_of(capture.timeline, is_start)) return {};
  const FoldedTimeline timeline = fold_timeline(capture);
  // What is unanswered or failed goes before what is merely recent.
  std::vector<const TimelineRow*> chosen;
  chosen.reserve(timeline.rows.size());
  for (std::size_t i = timeline.rows.size(); i-- > 0;) chosen.push_back(&timeline.rows[i]);
  std::ranges::stable_partition(chosen, [](const TimelineRow* row) {
    return !row->event.answered || row->event.status.value_or(0) != 0 || !row->event.malformed.empty();
  });
  chosen.resize(std::min(chosen.size(), detail.rows));
  std::ranges::sort(chosen);

  Rows rows;
  if (const std::size_t omitted = timeline.rows.size() - chosen.size(); omitted > 0) {
    rows.push_back({.lead = "...", .text = count_of(omitted, "entry") + " left out; -o FILE.html shows all"});
  }
  std::size_t time_width = 0;
  for (const TimelineRow* row : chosen) time_width = std::max(time_width, describe_times(*row).size());
  for (const TimelineRow* row : chosen) {
    const std::string time = time_width == 0 ? "" : fmt::format("{:>{}}  ", describe_times(*row), time_width);
    rows.push_back({.lead = time + describe_senders(capture, *row), .text = explain_event(row->event)});
  }
  std::size_t open = 0;
  for (const Barrier& barrier : timeline.barriers) {
    if (!barrier.open || ++open > detail.rows / 2) continue;
    rows.push_back({.lead = "still open", .text = explain_barrier(capture, barrier), .tone = Tone::warning});
  }
  return rows;
}

Rows start_up_rows(const Capture& capture, Detail detail) {
  const StartUpTimes times = time_start_up(capture);
  if (!times.over_at) return {};
  Rows rows{{.lead = "in all", .text = format_duration(*times.over_at) + ", until the last rank left MPI_Init"}};
  for (const StretchTime& stretch : times.stretches) {
    rows.push_back({.lead = stretch.name,
                    .text = fmt::format("{} at the median, {} for {} on {}", format_duration(stretch.median),
                                        format_duration(stretch.longest), stretch.slowest->ranks.describe(1),
                                        stretch.slowest->host)});
  }
  std::size_t count = 0;
  for (const Barrier& barrier : find_barriers(capture)) {
    if (barrier.first_entry <= times.over_at && ++count <= detail.rows)
      rows.push_back({.lead = "meeting point", .text = explain_barrier(capture, barrier)});
  }
  if (count > detail.rows) rows.push_back({.lead = "...", .text = fmt::format("and {} more", count - detail.rows)});
  return rows;
}

Rows difference_rows(const HostComparison& comparison, Detail detail) {
  Rows rows;
  for (const TopicComparison& topic : comparison.topics) {
    for (const HostDifference& difference : topic.differences) {
      if (rows.size() == detail.rows) break;
      std::vector<std::string> variants;
      variants.reserve(difference.variants.size());
      for (const HostVariant& variant : difference.variants) {
        variants.push_back(fold_host_list(variant.hosts, 40) + ": " + shortened(variant.value, 100));
      }
      rows.push_back({.lead = difference.name, .text = join(at_most(std::move(variants), kVariantsShown), "; ")});
    }
  }
  if (const std::size_t omitted = comparison.difference_count() - rows.size(); omitted > 0) {
    rows.push_back({.lead = "...", .text = fmt::format("and {} more; -o FILE.html shows all", omitted)});
  }
  return rows;
}

void add_coverage(const Capture& capture, const HostComparison& comparison, Rows& rows) {
  if (std::string coverage = describe_coverage(capture, comparison); !coverage.empty())
    rows.push_back({.lead = "compared", .text = std::move(coverage)});
}

}  // namespace wireup
