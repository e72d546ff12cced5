#include "probes/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/file_descriptor.h"
#include "base/proc.h"
#include "base/text.h"
#include "base/within.h"
#include "model/own_reports.h"

namespace wireup {
namespace {

constexpr std::size_t kLongestLine = 2000;
constexpr Seconds kOutputPatience = 2;

OutputTail read_tails(Pid pid) {
  OutputTail tail;
  std::set<std::pair<dev_t, ino_t>> seen;
  for (const auto* stream : {"fd/1", "fd/2"}) {
    const std::string link = proc::path(pid, stream);
    struct stat status{};
    if (::stat(link.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    if (seen.emplace(status.st_dev, status.st_ino).second) tail.add_file(link);
  }
  return tail;
}

}  // namespace

void OutputTail::add(std::string_view text, bool lacks_beginning) {
  std::vector<std::string_view> found;
  OwnReportFilter reports{lacks_beginning};
  for (std::string_view line : words(lacks_beginning ? split_once(text, "\n").second : text, "\r\n")) {
    // NFS shows NULs where another host's writes have not arrived yet.
    line.remove_prefix(std::min(line.find_first_not_of('\0'), line.size()));
    if (!line.empty() && !reports.is_ours(line)) found.push_back(line);
  }
  for (const std::string_view line : std::span{found}.last(std::min(found.size(), kLines)))
    lines.push_back({.text = shortened(line, kLongestLine)});
  const Gap cut{GapKind::truncated, "",
                fmt::format("only the end of the job's output was read, at most {} lines; `wireup-trace analyze` reads "
                            "a whole file",
                            kLines)};
  if ((lacks_beginning || found.size() > kLines) && std::ranges::count(gaps, cut) == 0) gaps.push_back(cut);
}

OutputTail OutputTail::late() {
  return {.gaps = {{GapKind::truncated, "", "the file with the job's output did not answer in time"}}};
}

// Opening /proc/PID/fd/N makes a new open file description, so the job's file offset does not move.
void OutputTail::add_file(const std::string& path, off_t start) {
  const FileDescriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)};
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) {
    gaps.push_back({GapKind::truncated, "", system_error("the job's output cannot be read").message});
    return;
  }
  if (start > status.st_size) start = 0;  // The file has been truncated since.
  const off_t first = std::max(start, status.st_size - static_cast<off_t>(kBytes));
  std::string text(status.st_size - first, '\0');
  text.resize(std::max<ssize_t>(0, ::pread(file.get(), text.data(), text.size(), first)));
  add(text, first > start);
}

OutputTail read_output_tail(Pid pid, Deadline deadline) {
  return within(deadline.or_within(kOutputPatience), [pid] { return read_tails(pid); }).value_or(OutputTail::late());
}

}  // namespace wireup
