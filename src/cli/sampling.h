// What the commands that look at a live job share.
#pragma once

#include "attach/attachment.h"
#include "cli/options.h"
#include "watch/watcher.h"

namespace wireup::cli {

// How long the scheduler may take to tell what only a ticket needs.
inline constexpr Seconds kTicketPatience = 2;

// The job that JOB, --pid and --hosts name; with none of them, the user's only running one.
Result<Target> choose_target(const Options& options, Deadline deadline);

// Takes a sample, reads the job's output, and bounds the number of samples that are kept.
void take_sample(Attachment& attachment, const SampleOptions& how = {}, std::size_t most_kept = 4);

// A job as a Watcher examines it, through agents that the caller keeps.
class AttachedJob : public JobSampler {
 public:
  explicit AttachedJob(Attachment& attachment) : attachment_{attachment} {}
  void try_links() override { attachment_.try_links(); }
  JobReading read() override { return read_job(attachment_.capture()); }

 protected:
  Attachment& attachment_;
};

// A launcher on another host can only be checked once an agent has looked.
Result<> check_found(const Capture& capture);

// One line on a terminal's standard error that says what is being waited for, and goes with its owner.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine() { show(""); }

  void show(std::string_view text) const;
  // The options, with a callback that counts the hosts as they answer.
  AttachOptions counting_hosts(AttachOptions options) const;

 private:
  bool is_shown_;
};

}  // namespace wireup::cli
