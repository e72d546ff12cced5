// The parts that the text report and the Markdown page share. Each keeps to a number of rows, whatever the job's size.
#pragma once

#include <cstddef>
#include <vector>

#include "exporters/text_page.h"
#include "report/host_comparison.h"

namespace wireup {

using Rows = std::vector<TextPage::Row>;

struct Detail {
  std::size_t rows = 0;
  std::size_t frames = 0;  // of one branch of the stack tree
  bool offsets = false;    // of frames without a name, which only the library's makers can use
};

// With at most `limit` lines of each kind.
void write_evidence(TextPage& page, const Finding& finding, std::size_t limit);
// Its evidence and help.
void write_finding(TextPage& page, const Finding& finding, std::size_t limit);
// What follows the headline: what is stuck, whose problem it is, and what to do.
void write_lead(TextPage& page, const Verdict& verdict);
// The headline, the lead, the phases, and the findings.
void write_verdict(TextPage& page, const Capture& capture, const Diagnosis& diagnosis);
Rows stack_rows(const Capture& capture, const Verdict& verdict, Detail detail);
// The end of the folded timeline.
Rows timeline_rows(const Capture& capture, Detail detail);
// How long each phase took and who was last into each barrier; nothing unless start-up was recorded.
Rows start_up_rows(const Capture& capture, Detail detail);
Rows difference_rows(const HostComparison& comparison, Detail detail);
// A row that says how far the comparison of the hosts goes.
void add_coverage(const Capture& capture, const HostComparison& comparison, Rows& rows);

}  // namespace wireup
