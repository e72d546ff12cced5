// The end of what a job has printed.
#pragma once

#include <sys/types.h>

#include <vector>

#include "base/deadline.h"
#include "base/ids.h"
#include "model/gap.h"
#include "model/message.h"

namespace wireup {

// The last lines of each output stream, without wireup-trace's own reports. `gaps` says what was left out.
struct OutputTail {
  static constexpr std::size_t kBytes = std::size_t{128} << 10;
  static constexpr std::size_t kLines = 500;

  std::vector<OutputLine> lines;
  std::vector<Gap> gaps;

  static OutputTail late();  // the result for a file that did not answer in time

  // Adds one stream's text: its last kBytes, or all of it.
  void add(std::string_view text, bool lacks_beginning);
  // Adds the end of a regular file, but nothing before the offset `start`. This blocks on a dead file system.
  void add_file(const std::string& path, off_t start = 0);
};

// Reads the end of the process's standard output, and then of its standard error. Only regular files are opened, since
// reading a pipe or terminal would take bytes away from the job.
OutputTail read_output_tail(Pid pid, Deadline deadline);

}  // namespace wireup
