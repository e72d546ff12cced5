#include "probes/site_scripts.h"

#include "base/proc.h"
#include "base/text.h"
#include "probes/viewpoint.h"

namespace wireup {

std::vector<SiteScript> find_site_scripts() {
  std::vector<SiteScript> scripts;
  for (const Pid daemon : proc::list_processes()) {
    if (read_attribute(proc::path(daemon, "comm")) != "slurmd") continue;
    for (const Pid child : proc::list_children(daemon)) {
      const auto stat = proc::read_stat(child);
      if (!stat || stat->state == 'Z' || matches_any(stat->name, "slurmd slurmstepd")) continue;
      // Keep only the interpreter and the script: further arguments may describe another user's job.
      std::vector<std::string> command = proc::read_command_line(child).value_or({});
      command.resize(std::min<std::size_t>(command.size(), 2));
      scripts.push_back({std::move(command), unix_time() - proc::unix_time_of(stat->start_ticks)});
    }
    break;
  }
  return scripts;
}

}  // namespace wireup
