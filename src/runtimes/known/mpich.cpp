// MPICH and its launcher, Hydra. The MPIs that are derived from MPICH use these names too.
#include "runtimes/runtime.h"

namespace wireup::runtimes {

Runtime mpich() {
  Runtime known;
  known.programs = {
      {{Part::launcher, LauncherKind::hydra}, "mpiexec.hydra* mpiexec.mpich* mpirun.mpich*"},
      {{Part::proxy, LauncherKind::hydra}, "hydra_pmi_proxy*"},
  };
  known.variables = {{LauncherKind::hydra, "PMI_RANK PMI_ID", "PMI_SIZE", "MPI_LOCALNRANKS", ""}};
  known.libraries = {{LibraryKind::mpi, "libmpich*.so* libmpifort*.so* libmpicxx*.so* libfmpich.so*"}};
  known.bindings = "libmpifort* libmpicxx* libfmpich* libmpichfort* libmpichf90* libmpichcxx*";
  known.calls = {
      {Call::start_up, "mpir_init_thread mpii_init_thread internal_init internal_init_thread mpid_init mpir_init_impl"},
      {Call::spawn, "internal_comm_spawn* internal_comm_connect internal_comm_accept"},
      {Call::finalize, "mpii_finalize"},
  };
  known.phases = {
      {Phase::launch, "HYDU_sock_is_local"},
      {Phase::proxy_callback, "HYDU_sock_connect"},
      {Phase::pmi_init, "MPIR_pmi_init PMII_singinit PMII_Set_from_port pmi1_init pmi2_init"},
      {Phase::hardware_discovery, "MPII_hwtopo_init MPL_gpu_init yaksuri_cuda_init_hook"},
      {Phase::hardware_discovery, "MPID_Init_async_thread MPID_Thread_create"},
      {Phase::key_exchange, "MPIR_pmi_kvs_put MPIR_pmi_kvs_get MPIDI_PG_SetConnInfo MPIDU_bc_table_create"},
      {Phase::key_exchange, "MPIR_pmi_allgather_shm MPIR_pmi_allgather_group"},
      {Phase::barrier, "MPIR_pmi_barrier*"},
      {Phase::shared_memory, "MPIDU_Init_shm_init MPIDU_Init_shm_barrier Init_shm_barrier MPIDU_Init_shm_alloc"},
      {Phase::shared_memory, "MPIDU_shm_* MPIDI_POSIX_comm_bootstrap"},
      {Phase::fabric_init, "MPIDI_UCX_init_local MPIDI_UCX_init_worker init_worker MPID_nem_tcp_init"},
      {Phase::fabric_init, "MPIDI_OFI_init_local MPIDI_OFI_mpi_init_hook MPIDI_NM_mpi_init_hook open_fabric"},
      {Phase::fabric_init, "find_provider create_vni_context create_vci_context"},
      {Phase::connect, "MPIDI_OFI_retry_progress MPIDU_bc_allgather MPIDI_UCX_init_world MPID_nem_tcp_connpoll"},
      {Phase::connect, "MPIDI_OFI_comm_addr_exchange MPIDI_UCX_comm_addr_exchange"},
      {Phase::spawn, "MPID_Comm_spawn_multiple MPID_Comm_accept MPID_Comm_connect"},
  };
  return known;
}

}  // namespace wireup::runtimes
