#include "run/output_relay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <termios.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "base/files.h"
#include "base/text.h"
#include "base/within.h"
#include "run/launcher.h"

namespace wireup {

// In memory that both processes share. A reader may catch its oldest bytes being replaced, and drops that line.
struct OutputRelay::Tail {
  int destination = -1;
  std::atomic<std::size_t> written;
  std::atomic<bool> is_passing_on;
  std::atomic<int> failure;  // the errno of the write that ended the copying
  std::array<char, OutputTail::kBytes> ring;

  void add(std::string_view bytes) {
    const std::size_t start = written;
    for (std::size_t i = 0; i < bytes.size(); ++i) ring[(start + i) % ring.size()] = bytes[i];
    written += bytes.size();
  }

  void copy_to(OutputTail& tail) const {
    const std::size_t end = written;
    const std::string_view all{ring.data(), ring.size()};
    if (end <= ring.size()) return tail.add(all.substr(0, end), false);
    tail.add(std::string{all.substr(end % ring.size())}.append(all.substr(0, end % ring.size())), true);
  }
};

namespace {

constexpr Seconds kFilePatience = 2;
constexpr Seconds kLongestFlush = 60;

struct Ends {
  FileDescriptor read;
  FileDescriptor write;
};

Result<Ends> open_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_error("cannot make a pipe");
  return Ends{FileDescriptor{ends[0]}, FileDescriptor{ends[1]}};
}

// Programs buffer and colour their output by whether it goes to a terminal.
Result<Ends> open_like(int fd) {
  termios settings{};
  if (::tcgetattr(fd, &settings) != 0) return open_pipe();
  Ends ends{.read = FileDescriptor{::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)}};
  if (!ends.read || ::unlockpt(ends.read.get()) != 0) return open_pipe();
  ends.write.reset(::open(::ptsname(ends.read.get()), O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (!ends.write) return open_pipe();
  settings.c_oflag &= ~OPOST;  // The real terminal does that.
  ::tcsetattr(ends.write.get(), TCSANOW, &settings);
  if (winsize size{}; ::ioctl(fd, TIOCGWINSZ, &size) == 0) ::ioctl(ends.write.get(), TIOCSWINSZ, &size);
  return ends;
}

bool is_same_file(int left, int right) {
  std::array<struct stat, 2> status{};
  return ::fstat(left, status.data()) == 0 && ::fstat(right, &status[1]) == 0 && status[0].st_dev == status[1].st_dev &&
         status[0].st_ino == status[1].st_ino;
}

// A relay learns of a failed write when the job's own has already succeeded. So it stands only before what can fail in
// one way, by its reader leaving, which the relay passes on by leaving too.
bool may_be_relayed(int fd) {
  struct stat status{};
  if (::fstat(fd, &status) != 0 || (::fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) return false;
  if (pollfd reader{.fd = fd}; ::poll(&reader, 1, 0) > 0) return false;  // It has left already.
  const bool is_null_device = S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);
  return S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || ::isatty(fd) != 0 || is_null_device;
}

// Where the job's output will begin, if it goes to a regular file.
std::optional<off_t> start_in_file(int fd) {
  struct stat status{};
  if (::fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return (::fcntl(fd, F_GETFL) & O_APPEND) != 0 ? status.st_size : ::lseek(fd, 0, SEEK_CUR);
}

// The relay's whole life. Signals for the job's process group are not for it: a dying job has most to say.
template <class Tails>
[[noreturn]] void relay(std::vector<pollfd> sources, const Tails& tails) {
  for (const int signal : signals_for_the_job()) std::signal(signal, SIG_IGN);
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  ::prctl(PR_SET_NAME, "wireup-relay");  // so that `killall wireup-trace` spares it
  ::close(STDIN_FILENO);
  std::array<char, 1 << 16> buffer{};
  while (std::ranges::any_of(sources, [](const pollfd& source) { return source.fd >= 0; })) {
    if (::poll(sources.data(), sources.size(), -1) < 0) continue;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (sources[i].revents == 0) continue;
      const ssize_t count = ::read(sources[i].fd, buffer.data(), buffer.size());
      const std::string_view bytes{buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
      tails[i]->add(bytes);
      tails[i]->is_passing_on = true;
      const auto passed = write_all(tails[i]->destination, bytes);
      if (!passed) tails[i]->failure = passed.error().code;
      if (bytes.empty() || !passed) ::close(std::exchange(sources[i].fd, -1));
      tails[i]->is_passing_on = false;
    }
  }
  ::_exit(0);
}

}  // namespace

Result<OutputRelay> OutputRelay::start() {
  const std::array is_relayed{may_be_relayed(STDOUT_FILENO), may_be_relayed(STDERR_FILENO)};
  // A standard descriptor that is closed must not become one of the pipes. The job gets it closed.
  FileDescriptor filler{::open("/dev/null", O_RDWR | O_CLOEXEC)};
  while (filler && filler.get() <= STDERR_FILENO) filler.reset(::fcntl(filler.release(), F_DUPFD_CLOEXEC, 0));
  OutputRelay started;
  std::vector<FileDescriptor> outputs;
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    // One channel keeps their order.
    const bool is_shared = fd == STDERR_FILENO && is_relayed[0] == is_relayed[1] && is_same_file(STDOUT_FILENO, fd);
    if (!is_relayed.at(fd - 1)) {
      if (const auto start = start_in_file(fd); start && !is_shared) started.file_starts_[fd] = *start;
      continue;
    }
    if (is_shared) {
      started.inputs_[fd].reset(::fcntl(started.inputs_[STDOUT_FILENO].get(), F_DUPFD_CLOEXEC, 0));
      continue;
    }
    auto ends = open_like(fd);
    if (!ends) return ends.error();
    void* const memory = ::mmap(nullptr, sizeof(Tail), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return system_error("cannot map memory");
    started.tails_.emplace_back(new (memory) Tail{.destination = fd}, [](Tail* tail) { ::munmap(tail, sizeof(Tail)); });
    started.inputs_[fd] = std::move(ends->write);
    outputs.push_back(std::move(ends->read));
  }
  if (outputs.empty()) return started;
  auto done = open_pipe();
  if (!done) return done.error();
  const pid_t child = ::fork();
  if (child < 0) return system_error("cannot start a process");
  if (child == 0) {
    started.close_inputs();
    std::vector<pollfd> sources;
    sources.reserve(outputs.size());
    for (FileDescriptor& output : outputs) sources.push_back({.fd = output.release(), .events = POLLIN});
    relay(std::move(sources), started.tails_);
  }
  started.done_ = std::move(done->read);
  return started;
}

void OutputRelay::finish(Seconds patience) {
  if (!done_) return;
  const auto is_busy = [](const std::shared_ptr<Tail>& tail) { return tail->is_passing_on.load(); };
  const Deadline limit = Deadline::after(kLongestFlush);
  pollfd end{.fd = done_.get(), .events = POLLIN};
  do {
    if (::poll(&end, 1, limit.or_within(patience).poll_timeout()) > 0) return;
  } while (std::ranges::any_of(tails_, is_busy) && !limit.passed());
}

Result<> OutputRelay::outcome() const {
  for (const auto& tail : tails_) {
    if (tail->failure != 0) return system_error("the end of the job's output could not be written", tail->failure);
  }
  return {};
}

OutputTail OutputRelay::last_lines() const {
  const auto read_files = [starts = file_starts_] {
    OutputTail tail;
    for (const auto& [fd, start] : starts) tail.add_file(fmt::format("/proc/self/fd/{}", fd), start);
    return tail;
  };
  OutputTail all = file_starts_.empty()
                       ? OutputTail{}
                       : within(Deadline::after(kFilePatience), read_files).value_or(OutputTail::late());
  for (const auto& tail : tails_) tail->copy_to(all);
  return all;
}

}  // namespace wireup
