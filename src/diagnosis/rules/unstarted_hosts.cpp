// Hosts where Slurm has yet to start the job's tasks.
#include <fmt/core.h>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/hazards.h"
#include "diagnosis/rules/rules.h"

namespace wireup::rules {

void unstarted_hosts(const Analysis& job, Candidates& found) {
  const Capture& capture = job.capture();
  const bool has_begun_nothing = capture.processes.empty() && capture.job.scheduler == "Slurm" && !capture.job.ended;
  Hazards hazards;
  for (const HostView& host : job.hosts()) {
    if (!(has_begun_nothing || lacks_proxy(job, host)) || !starts_no_steps(job, host)) continue;
    Tie tie{.phase = Phase::launch, .evidence = fmt::format("{} runs no process of the job", host.name)};
    if (const SiteScript* script = lasting_site_script(job, host)) {
      tie.confidence = has_begun_nothing ? Confidence::medium : Confidence::high;
      hazards.push_back(
          {Cause::prolog_blocked, &host, "the job's tasks have not started, as Slurm's Prolog has not ended",
           fmt::format("slurmd has been running {} for {}", shell_join(script->command), format_duration(script->age)),
           tie});
    } else {
      hazards.push_back({Cause::node_unresponsive, &host, "the job's tasks seem not to have started",
                         "ssh gets in, and Slurm has not started our own step either", tie});
    }
  }
  propose(job, hazards, found);
}

}  // namespace wireup::rules
