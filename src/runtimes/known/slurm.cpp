// Slurm as a launcher. attach/schedulers/ asks it about jobs.
#include "runtimes/runtime.h"

namespace wireup::runtimes {

Runtime slurm() {
  Runtime known;
  known.programs = {
      {{Part::launcher, LauncherKind::srun}, "srun"},
      {{Part::step_daemon, LauncherKind::srun}, "slurmstepd"},
  };
  known.variables = {{LauncherKind::srun, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS SLURM_NTASKS", "", ""}};
  known.libraries = {{LibraryKind::pmi, "libslurm_pmi.so*"}, {LibraryKind::runtime, "libslurm*.so*"}};
  known.phases = {{Phase::launch, "p_mpi_hook_slurmstepd_prefork pmixp_agent_start"}};
  known.activities = {
      {Activity::awaiting_step, "step_ctx_create_timeout slurm_step_ctx_create_timeout *create_job_step"},
      {Activity::awaiting_step, "slurm_allocate_resources_blocking"},
  };
  return known;
}

}  // namespace wireup::runtimes
