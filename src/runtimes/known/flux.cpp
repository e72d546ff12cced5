// Flux as a launcher.
#include "runtimes/runtime.h"

namespace wireup::runtimes {

Runtime flux() {
  Runtime known;
  known.programs = {
      {{Part::launcher, LauncherKind::flux}, "flux-broker*"},
      {{Part::proxy, LauncherKind::flux}, "flux-shell"},
  };
  known.variables = {{LauncherKind::flux, "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "", "FLUX_JOB_ID"}};
  return known;
}

}  // namespace wireup::runtimes
