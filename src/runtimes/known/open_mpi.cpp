// Open MPI, with ORTE up to version 4 and PRRTE from 5 on.
#include "runtimes/runtime.h"

namespace wireup::runtimes {

Runtime open_mpi() {
  Runtime known;
  known.programs = {
      {{Part::launcher, LauncherKind::orte}, "orterun* mpirun.openmpi mpiexec.openmpi"},
      {{Part::proxy, LauncherKind::orte}, "orted"},
      {{Part::launcher, LauncherKind::prrte}, "prterun prte ompi-prterun ompi-prte"},
      {{Part::proxy, LauncherKind::prrte}, "prted ompi-prted"},
  };
  known.variables = {
      {LauncherKind::orte, "OMPI_COMM_WORLD_RANK PMIX_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
       "PMIX_NAMESPACE OMPI_MCA_ess_base_jobid"},
      {LauncherKind::prrte, "PMIX_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "PMIX_NAMESPACE"},
  };
  known.libraries = {
      {LibraryKind::mpi, "libopen_mpi.so*"},
      {LibraryKind::pmi, "mca_pmix_*.so"},
      {LibraryKind::runtime, "libopen-rte*.so* libopen-pal*.so* libprrte.so* mca_*.so libmca_*.so*"},
  };
  known.bindings = "libmpi_mpifh* libmpi_usempi* libmpi_f77* libmpi_f90* libmpi_cxx* libmpi_java*";
  known.calls = {
      {Call::start_up, "ompi_mpi_init ompi_mpi_instance_init*"},
      {Call::finalize, "ompi_mpi_finalize"},
      // These identify an MPI call even if the unwinder has lost the outer frames. MPI_Init never goes through them.
      {Call::other, "ompi_comm_create ompi_comm_create_group ompi_comm_split*"},
      {Call::other, "ompi_win_create* ompi_win_allocate* ompi_file_open"},
  };
  known.phases = {
      {Phase::launch, "fork_hnp"},
      {Phase::pmi_init, "ompi_rte_init orte_init rte_init s1_init s2_init flux_init"},
      {Phase::hardware_discovery, "opal_hwloc_base_get_topology orte_ess_base_proc_binding"},
      {Phase::barrier, "pmix*_fence s1_fence s2_fence"},
      {Phase::shared_memory, "segment_create opal_shmem_segment_*"},
      {Phase::shared_memory, "mca_btl_vader_component_init mca_btl_sm_component_init"},
      {Phase::fabric_init, "mca_btl_base_select mca_pml_base_select ompi_mtl_base_select"},
      {Phase::fabric_init, "mca_pml_ucx_init mca_pml_base_open mca_bml_base_open"},
      {Phase::connect, "mca_pml_ucx_add_procs mca_btl_tcp_recv_blocking mca_btl_openib_endpoint_cpc_complete"},
      {Phase::spawn, "ompi_dpm_spawn ompi_dpm_connect_accept ompi_dpm_dyn_init"},
  };
  return known;
}

}  // namespace wireup::runtimes
