#include "cli/sampling.h"

#include <unistd.h>

#include <iostream>

#include "attach/ticket_facts.h"
#include "base/child_process.h"
#include "base/text.h"
#include "cli/list.h"
#include "diagnosis/analysis.h"
#include "importers/messages.h"

namespace wireup::cli {
namespace {

Result<Target> only_job(Deadline deadline) {
  const Listings listings = list_jobs(Whose::own, deadline);
  const auto running = std::ranges::count(listings.jobs, "running", &Listing::state);
  if (running == 1) {
    const Listing& job = listings.jobs.front();
    auto target = job.scheduler.empty() ? find_launcher(job.id) : find_job(job.id, deadline);
    if (target) target->gaps.insert(target->gaps.end(), listings.gaps.begin(), listings.gaps.end());
    return target;
  }
  if (!listings.jobs.empty()) print_listings(std::cerr, listings, Whose::own);
  if (!listings.gaps.empty()) return error("{}; name a job, or a launcher with --pid", listings.gaps.front().message);
  if (running > 1)
    return error("you have {} running jobs; name one, as in `wireup-trace attach {}`", running,
                 listings.jobs.front().id);
  if (::geteuid() == 0) return error("root has no running job; name one of those that `wireup-trace list --all` shows");
  return error(
      "you have no running job, and no MPI launcher on this host; name a launcher elsewhere with --pid HOST:PID");
}

}  // namespace

Result<Target> choose_target(const Options& options, Deadline deadline) {
  auto target = !options.pid.empty()   ? find_launcher(options.pid)
                : !options.job.empty() ? find_job(options.job, deadline)
                                       : only_job(deadline);
  if (!target) return target;
  target->add_trusted_hosts(options.hosts);
  const bool is_silent = std::ranges::count(target->gaps, GapKind::scheduler_silent, &Gap::kind) > 0;
  if (Job& job = target->job; options.may_become_ticket() && !is_silent)
    add_ticket_facts(job, job.scheduler, job.id, deadline.or_within(kTicketPatience));
  return target;
}

void take_sample(Attachment& attachment, const SampleOptions& how, std::size_t most_kept) {
  attachment.sample(how);
  Capture& capture = attachment.capture();
  read_messages(capture);
  if (capture.samples.size() > most_kept) attachment.thin_samples(Analysis{capture}.last_sample_with_progress());
}

Result<> check_found(const Capture& capture) {
  const bool found_nothing = capture.job.scheduler.empty() && capture.processes.empty() &&
                             std::ranges::all_of(capture.hosts, [](const Host& host) { return host.answered == true; });
  if (!found_nothing) return {};
  return error("{} is not a running MPI launcher of yours; `wireup-trace list` on its host shows those",
               capture.job.id);
}

ProgressLine::ProgressLine() : is_shown_{::isatty(STDERR_FILENO) != 0 && own_variable("TERM") != "dumb"} {}

void ProgressLine::show(std::string_view text) const {
  if (is_shown_) std::cerr << fmt::format("\r{}\x1b[K", text);
}

AttachOptions ProgressLine::counting_hosts(AttachOptions options) const {
  options.on_progress = [this](std::size_t answered, std::size_t asked) {
    show(fmt::format("{} of {} answered", answered, count_of(asked, "host")));
  };
  return options;
}

}  // namespace wireup::cli
