// The timeline as people read it, for every renderer: like events of all hosts in one row, and each barrier with who
// is in and who is missing. The work is linear in the number of events, each counted once for each of its ranks.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "diagnosis/barriers.h"
#include "report/wording/events.h"

namespace wireup {

// Events of one world that came between the same two barriers and differ only in who sent them, when, the value, and
// the numbers in the key.
struct TimelineRow {
  // What they share. Its times are the first request's and the last reply's, its ranks are all of theirs, a number
  // that varies in its key is "*", and any other field that varies is empty.
  Event event;
  std::optional<Seconds> last_time;       // of the last request
  std::optional<std::int32_t> last_line;  // likewise, in a log
  std::vector<std::string> hosts;         // in order of appearance; show them with fold_host_list()
  std::size_t count = 0;                  // of requests: a rank may have sent several
};

// It refers into the capture, which must outlive it.
struct FoldedTimeline {
  std::vector<TimelineRow> rows;  // in order of their first events
  std::vector<Barrier> barriers;  // in order of their first entries

  std::vector<const TimelineRow*> open_requests() const;
};

FoldedTimeline fold_timeline(const Capture& capture);

// These texts and describe_event()'s hold a job's own words: pass them through printable(), or escape them.

// Who did it: "ranks 0-126", with the world's name where the job has several; or the hosts, for events without ranks.
std::string describe_senders(const Capture& capture, const TimelineRow& row);
// True of each of the row's events: "0.300 to 4.000 s", or "by 4.000 s" for requests that were found waiting.
std::string describe_times(const TimelineRow& row);
// "barrier_in 2"
std::string name_barrier(const Barrier& barrier);
// "ranks 0-126 in, rank 127 missing", "ranks 0-3 passed, rank 2 came last, 1.2 s after the first"
std::string describe_entries(const Capture& capture, const Barrier& barrier);
// Both, on one line.
std::string describe_barrier(const Capture& capture, const Barrier& barrier);

}  // namespace wireup
