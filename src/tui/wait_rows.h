// The picture of who waits for whom, as rows of text:
//
//   3 ranks ──→ barrier
//               ├··→ ! rank 3 on node2 ──→ the FIFO /scratch/in.fifo
//               └··→ rank 4 on node2 ──→ the lock on /scratch/db ──→ rank 3 on node2 (as above)
#pragma once

#include "report/wait_picture.h"
#include "tui/line.h"

namespace wireup::tui {

struct WaitRow {
  Line line;                       // The caller wraps it: a box's name or detail may not fit.
  int indent = 0;                  // for the wrapped part
  std::optional<BoxIndex> opened;  // by Enter: the row's culprit, or else its first box that stands for processes
};

std::vector<WaitRow> draw_waits(const WaitPicture& picture, int width);
// Explains the kinds of arrow that the picture has.
Line legend_of_waits(const WaitPicture& picture);

}  // namespace wireup::tui
