// Runs a launcher with the recorder, and watches its start-up. docs/run.md says when it looks and when it reports.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "attach/options.h"
#include "base/result.h"
#include "model/capture.h"
#include "watch/reading.h"

namespace wireup {

struct RunOptions {
  std::vector<std::string> command;
  AttachOptions attach;
  bool kill_on_stall = false;
  bool any_hang = false;
  bool always_reads_messages = false;  // also of a job that has ended well
};

// What `run` leaves to its caller, since it only collects.
struct RunHooks {
  std::function<void(Capture&)> read_messages;  // in the job's output
  std::function<JobReading(const Capture&)> judge;
  std::function<void(const Capture&)> report;
  std::function<void(const std::string&)> tell;  // a clause for the user, on what is going on
};

struct RunOutcome {
  int status = 0;  // the command's, as a shell gives it
  bool was_killed = false;
};

// Call it before any thread is started. An error has a code if the command cannot be run; once that runs, nothing
// fails.
Result<RunOutcome> run_job(const RunOptions& options, const RunHooks& hooks);

}  // namespace wireup
