// The user's command, run as a shell would run it: in our process group, with our input and our signal settings.
// Unlike a ChildProcess, it is never ended unless that is asked for. There can be only one.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/deadline.h"
#include "base/file_descriptor.h"
#include "base/ids.h"
#include "base/result.h"
#include "model/process.h"

namespace wireup {

using Variables = std::map<std::string, std::string>;

// What users and schedulers send to a job, and would end a process that stands in between.
std::vector<int> signals_for_the_job();

class Launcher {
 public:
  struct Streams {
    int output = -1;
    int errors = -1;
  };

  // `variables` are set for it alone. From now until it ends, a signal that another process sends to us goes to it.
  // Call it before any thread is started. An error has a code only if the command itself is at fault.
  static Result<Launcher> start(const std::vector<std::string>& command, const Variables& variables, Streams streams);

  Pid pid() const { return pid_; }
  Seconds started_at() const { return started_at_; }  // as Unix time
  // How it ended, once it has. The time is a Unix time.
  std::optional<Exit> wait(Deadline deadline);
  // When the user or the scheduler last told the job to end, as Unix time; 0 if they have not.
  static Seconds interrupted_at();
  // When the youngest of the launchers that it runs on this host was started, as Unix time, rounded up.
  std::optional<Seconds> latest_launch(Deadline deadline) const;
  void send_signal(int signal) const;

 private:
  Launcher(Pid pid, Seconds started_at);

  Pid pid_;
  Seconds started_at_;
  FileDescriptor end_;  // readable once it has ended; none before Linux 5.3
  std::optional<Exit> exit_;
};

// As a shell gives it.
inline int status_of(const Exit& exit) { return exit.code.value_or(128 + exit.signal.value_or(0)); }

}  // namespace wireup
