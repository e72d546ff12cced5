// What Intel MPI and its Hydra add to MPICH.
#include "runtimes/runtime.h"

namespace wireup::runtimes {

Runtime intel_mpi() {
  Runtime known;
  known.programs = {{{Part::proxy, LauncherKind::intel_hydra}, "hydra_bstrap_pr* pmi_proxy"}};
  known.variables = {{LauncherKind::intel_hydra, "PMI_RANK PMI_ID", "PMI_SIZE", "MPI_LOCALNRANKS", ""}};
  known.bindings = "libmpi_ilp64* libmpi_shm_heap*";
  known.banners = {{"Intel(R) MPI Library", MpiFamily::intel_mpi}};
  known.phases = {
      {Phase::launch, "HYD_bstrap_setup"},
      {Phase::proxy_callback, "HYD_sock_connect"},
      {Phase::hardware_discovery, "ipl_*"},
  };
  known.activities = {{Activity::probing_cpu, "ipl_*"}};
  return known;
}

}  // namespace wireup::runtimes
