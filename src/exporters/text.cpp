// The report for a terminal. The answer is on the first screen, and the rest stays short at any job size.
#include "base/text.h"

#include <fmt/core.h>

#include "exporters/formats.h"
#include "exporters/host_sections.h"
#include "exporters/text_sections.h"
#include "model/host_list.h"
#include "report/host_comparison.h"
#include "report/overview.h"

namespace wireup {
namespace {

constexpr Detail kStackDetail{.rows = 16, .frames = 10};
constexpr Detail kTimelineDetail{.rows = 10};
constexpr Detail kDifferenceDetail{.rows = 8};
constexpr std::size_t kLinesShown = 8;

void write_table(TextPage& page, std::string_view title, Rows rows) {
  if (rows.empty()) return;
  page.heading(title);
  page.table(std::move(rows));
}

void write_list(TextPage& page, std::string_view title, std::vector<std::string> lines) {
  if (lines.empty()) return;
  page.heading(title);
  for (const std::string& line : at_most(std::move(lines), kLinesShown)) page.row({"  ", line});
}

void write_probe(TextPage& page, const Capture& capture, const Verdict& verdict) {
  const bool is_sound =
      std::ranges::none_of(verdict.findings, [](const Finding& each) { return each.cause.has_value(); });
  page.headline("probed", !is_sound ? Tone::bad : capture.gaps.empty() ? Tone::good : Tone::warning, verdict.summary);
  write_lead(page, verdict);
  for (const Finding& finding : verdict.findings) {
    page.blank_line();
    page.headline(finding.cause ? fmt::format("hazard[{}]", name_of(*finding.cause)) : "note", Tone::warning,
                  finding.summary);
    // The lead has the first hazard's help.
    const bool leads = finding.cause && &finding == verdict.findings.data();
    (leads ? write_evidence : write_finding)(page, finding, kLinesShown);
  }
  if (capture.redacted) page.row({"  ", describe_redaction(capture)});
  if (!capture.message_files.empty()) page.row({"  ", describe_message_files(capture)});
  const HostComparison comparison = compare_hosts(capture);
  write_table(page, "trial connections", link_rows(capture));
  Rows variants = variant_rows(comparison);
  add_coverage(capture, comparison, variants);
  write_table(page, "host differences", std::move(variants));
  write_table(page, fold_host_list(comparison.hosts, 60) + (comparison.hosts.size() > 1 ? " have in common" : ""),
              common_rows(capture, comparison));
  write_list(page, "what could not be seen", describe_gaps(capture));
}

}  // namespace

void write_text(std::ostream& out, const Capture& capture, const Diagnosis& diagnosis, const TextStyle& style) {
  TextPage page{out, style};
  if (capture.source == Source::probe) return write_probe(page, capture, diagnosis.verdict);
  if (const auto job = describe_job(capture); !job.empty()) {
    page.row({"", join(job, "  ")});
    page.blank_line();
  }
  write_verdict(page, capture, diagnosis);
  write_table(page, "merged stacks (outermost call first)", stack_rows(capture, diagnosis.verdict, kStackDetail));
  const Rows times = diagnosis.verdict.state == State::started ? start_up_rows(capture, kTimelineDetail) : Rows{};
  write_table(page, "start-up times", times);
  if (times.empty()) write_table(page, "timeline", timeline_rows(capture, kTimelineDetail));
  const HostComparison comparison = compare_hosts(capture);
  Rows differences = difference_rows(comparison, kDifferenceDetail);
  // Where the cause is open, the reader looks to the hosts, and must not take silence for agreement.
  if (diagnosis.verdict.cause == Cause::undetermined && capture.source != Source::log)
    add_coverage(capture, comparison, differences);
  write_table(page, "host differences", std::move(differences));
  write_list(page, "logs", describe_logs(capture));
  write_list(page, "what could not be seen", describe_gaps(capture));
}

}  // namespace wireup
