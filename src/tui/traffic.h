// The timeline as rows: lanes over time, what is still open, the messages, the barriers and the keys.
#pragma once

#include <limits>

#include "report/timeline.h"
#include "tui/roster.h"

namespace wireup::tui {

struct TimeSpan {
  Seconds first = 0;
  Seconds last = 0;

  Seconds length() const { return last - first; }
};

// One row of the timeline: the events of a rank, or of all the ranks in a phase. Drawing it takes one binary search for
// each column, however many events it has.
class Lane {
 public:
  void add(const Event& event);
  void finish();
  Line draw(TimeSpan window, int width) const;

 private:
  static constexpr Seconds kNever = std::numeric_limits<Seconds>::infinity();

  struct Mark {
    Seconds time;
    Seconds waits_until;  // After finish(): the latest reply to this or any earlier request.
    char letter;
    bool failed;
  };

  std::vector<Mark> marks_;
};

struct Traffic {
  enum class Kind : std::uint8_t { heading, group_lane, rank_lane, barrier, message, key };
  struct Row {
    Kind kind = Kind::heading;
    // An index into the list for that kind, in the same order: headings, groups, Capture::processes, folded.barriers,
    // folded.rows, Capture::timeline.
    std::size_t item = 0;
  };
  struct Group {
    Standing standing = Standing::unknown;
    bool are_culprits = false;
    std::vector<ProcessIndex> ranks;
    Lane lane;
  };

  FoldedTimeline folded;
  std::vector<std::string> headings;
  std::vector<Group> groups;
  std::vector<Lane> lanes;           // one for each process
  std::optional<TimeSpan> activity;  // from the first event to the last; not known if none has a time
  Tree tree;
  std::vector<Row> rows;  // one for each node
};

Traffic arrange_traffic(const Analysis& job, const Roster& roster);
// Failed and unanswered requests stand out.
Style style_of(const Event& event);

}  // namespace wireup::tui
