// The end of what a job has printed.
#pragma once

#include <sys/types.h>

#include <vector>

#include "base/deadline.h"
#include "base/ids.h"
#include "model/gap.h"
#include "model/message.h"

namespace wireup {

// The last lines of each stream, without our own reports among them, and what was left out.
struct OutputTail {
  static constexpr std::size_t kBytes = std::size_t{128} << 10;
  static constexpr std::size_t kLines = 500;

  std::vector<OutputLine> lines;
  std::vector<Gap> gaps;

  static OutputTail late();  // for a file that did not answer

  // One stream's last kBytes, or all of it.
  void add(std::string_view text, bool lacks_beginning);
  // A regular file's, as far as they lie behind `start`. This blocks on a dead file system.
  void add_file(const std::string& path, off_t start = 0);
};

// Of the process's standard output, then of its standard error. A stream that is no regular file is never opened, since
// reading a pipe or terminal would take bytes from the job.
OutputTail read_output_tail(Pid pid, Deadline deadline);

}  // namespace wireup
