#include "run/run.h"

#include <iostream>

#include "attach/ticket_facts.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/sampling.h"
#include "diagnosis/diagnose.h"
#include "importers/messages.h"

namespace wireup::cli {
namespace {

// As timeout(1) has them.
constexpr int kEndedTheJob = 124;

}  // namespace

int run(const Options& options) {
  auto output = Output::open(options);
  if (!output) return refuse(output.error(), exit_status::kRunFailed);
  const RunHooks hooks{
      .read_messages = read_messages,
      .judge = read_job,
      .report =
          [&](Capture capture) {
            if (options.may_become_ticket()) add_ticket_facts_of_own_job(capture.job, Deadline::after(kTicketPatience));
            std::cerr << "\nwireup-trace:\n";
            // A file that cannot be written is said, and does not hide the command's status.
            if (const auto published = output->publish(capture, diagnose(capture), STDERR_FILENO); !published) {
              refuse(published.error());
            }
          },
      .tell = [](const std::string& clause) { std::cerr << "wireup-trace: " << printable(clause) << '\n'; }};
  const auto outcome =
      run_job({.command = options.words,
               .attach = options.attach,
               .kill_on_stall = options.kill_on_stall,
               .any_hang = options.any_hang,
               .always_reads_messages = !options.output_paths.empty() || !options.message_files.empty()},
              hooks);
  if (outcome) return outcome->was_killed ? kEndedTheJob : outcome->status;
  const int code = outcome.error().code;
  return refuse(outcome.error(), code == 0        ? exit_status::kRunFailed
                                 : code == ENOENT ? kCommandNotFound
                                                  : kCommandNotRunnable);
}

}  // namespace wireup::cli
