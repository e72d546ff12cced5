// Hosts where Slurm has yet to start the job's tasks.
#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/launch.h"
#include "diagnosis/facts/network.h"
#include "diagnosis/hazards.h"
#include "diagnosis/rules/rules.h"

namespace wireup::rules {
namespace {

// Whether a host of the step is dead. Open MPI starts no rank anywhere until all proxies have called back, so a dead
// host leaves no other sign.
bool is_dead_in_step(const Analysis& job, const HostView& host) {
  const auto lists_it = [&](const Step& step) { return std::ranges::count(step.hosts, host.name) > 0; };
  return job.worlds().empty() && job.something_waits() && answers_no_route(host) &&
         std::ranges::any_of(job.capture().job.steps, lists_it) &&
         std::ranges::any_of(job.hosts(), [](const HostView& other) { return !other.proxies.empty(); });
}

}  // namespace

void unstarted_hosts(const Analysis& job, Claims& found) {
  const Capture& capture = job.capture();
  const bool has_begun_nothing = capture.processes.empty() && capture.job.scheduler == "Slurm" && !capture.job.ended;
  Hazards hazards;
  for (const HostView& host : job.hosts()) {
    if (is_dead_in_step(job, host)) {
      hazards.push_back({Cause::node_unresponsive,
                         &host,
                         fact::own_login_unanswered(),
                         {},
                         Tie{.evidence = fact::no_proxy_seen({std::string{host.name}})}});
    }
    if (!(has_begun_nothing || lacks_proxy(job, host)) || !starts_no_steps(job, host)) continue;
    Tie tie{.phase = Phase::launch, .evidence = fact::runs_no_process(host.name)};
    if (const SiteScript* script = lasting_site_script(job, host)) {
      tie.confidence = has_begun_nothing ? Confidence::medium : Confidence::high;
      hazards.push_back({Cause::prolog_blocked, &host, fact::prolog_runs(),
                         fact::slurmd_runs_script({script->command}, script->age), tie});
    } else {
      hazards.push_back({Cause::node_unresponsive, &host, fact::tasks_unstarted(), fact::own_step_unstarted(), tie});
    }
  }
  propose(job, hazards, found);
}

}  // namespace wireup::rules
