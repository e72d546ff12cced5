// A picture of all ranks by host. Each rank has a letter while they fit; beyond that a letter stands for several, and
// shows the most alarming of them, so that one culprit among 100,000 is still on the screen.
#pragma once

#include "tui/roster.h"

namespace wireup::tui {

class RankMap {
 public:
  struct Row {
    Line line;
    // The row shows the hosts between these two indices into hosts(), both included.
    std::size_t first_host = 0;
    std::size_t last_host = 0;
  };
  struct Picture {
    std::vector<Row> rows;
    std::size_t ranks_in_letter = 1;
  };
  struct Site {
    std::string name;
    std::optional<std::size_t> host;  // in Analysis::hosts; none for the ranks whose host is not known
    bool is_marked = false;           // The verdict blames the host, or it does not answer.
    std::size_t first_mark = 0;
    std::size_t marks = 0;
  };

  RankMap(const Analysis& job, const Roster& roster);

  Picture draw(Size room) const;
  const std::vector<Site>& hosts() const { return sites_; }

 private:
  struct Mark {
    Standing standing;
    bool is_culprit;
  };

  void add_letter(Line& line, std::span<const Mark> marks) const;
  std::optional<Picture> draw_by_host(Size room) const;
  Picture draw_packed(Size room) const;
  std::size_t site_of(std::size_t mark) const;

  std::vector<Site> sites_;
  std::vector<Mark> marks_;
  std::array<std::size_t, kStandings> counts_{};
  int longest_name_ = 0;
};

}  // namespace wireup::tui
