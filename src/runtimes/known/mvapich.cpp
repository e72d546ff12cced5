// What MVAPICH and its launcher, mpirun_rsh, add to MPICH.
#include "runtimes/runtime.h"

namespace wireup::runtimes {

Runtime mvapich() {
  Runtime known;
  known.programs = {
      {{Part::launcher, LauncherKind::mpirun_rsh}, "mpirun_rsh"},
      {{Part::proxy, LauncherKind::mpirun_rsh}, "mpispawn"},
  };
  known.variables = {{LauncherKind::mpirun_rsh, "MV2_COMM_WORLD_RANK MVP_COMM_WORLD_RANK PMI_ID",
                      "MV2_COMM_WORLD_SIZE MVP_COMM_WORLD_SIZE MPISPAWN_GLOBAL_NPROCS",
                      "MV2_COMM_WORLD_LOCAL_SIZE MVP_COMM_WORLD_LOCAL_SIZE", "MPISPAWN_MPIRUN_ID"}};
  known.libraries = {{LibraryKind::mpi, "libmvapich*.so*"}};
  known.banners = {{"MVAPICH Version", MpiFamily::mvapich}, {"MVAPICH2 Version", MpiFamily::mvapich}};
  known.phases = {
      {Phase::hardware_discovery, "MPIDI_CH3I_set_affinity smpi_setaffinity smpi_load_hwloc_topology"},
      {Phase::barrier, "UPMI_BARRIER"},
      {Phase::shared_memory, "MPIDI_CH3I_SMP_init"},
      {Phase::fabric_init, "MPIDI_CH3I_RDMA_init rdma_open_hca rdma_iba_hca_init*"},
      {Phase::connect, "rdma_cm_connect_all rdma_ring_based_allgather"},
  };
  return known;
}

}  // namespace wireup::runtimes
