// What every MPI has, by the standard or by custom.
#include "runtimes/runtime.h"

namespace wireup::runtimes {

Runtime mpi_standard() {
  Runtime known;
  known.programs = {{{Part::launcher, LauncherKind::unknown}, "mpiexec mpirun"}};
  known.variables = {
      {LauncherKind::unknown, "PMIX_RANK PMI_RANK PMI_ID", "OMPI_COMM_WORLD_SIZE PMI_SIZE", "", "PMIX_NAMESPACE"}};
  known.libraries = {{LibraryKind::mpi, "libmpi.so* libmpi_*.so* libmpi-*.so*"}};
  known.calls = {
      {Call::start_up, "mpi_init mpi_init_thread mpi_session_init mpi_comm_create_from_group"},
      {Call::spawn,
       "mpi_comm_spawn mpi_comm_spawn_multiple mpi_comm_connect mpi_comm_accept mpi_comm_join mpi_lookup_name"},
      {Call::join, "mpi_intercomm_merge mpi_intercomm_create"},
      {Call::finalize, "mpi_finalize mpi_session_finalize"},
      // Other common calls, in which a rank may be found waiting.
      {Call::other,
       "mpi_send mpi_recv mpi_bsend mpi_rsend mpi_ssend mpi_sendrecv mpi_sendrecv_replace mpi_isend "
       "mpi_issend mpi_irecv mpi_mrecv mpi_probe mpi_iprobe mpi_mprobe mpi_improbe mpi_wait mpi_waitall mpi_waitany "
       "mpi_waitsome mpi_test mpi_testall mpi_testany mpi_testsome mpi_start mpi_startall"},
      {Call::other,
       "mpi_barrier mpi_bcast mpi_gather mpi_gatherv mpi_scatter mpi_scatterv mpi_allgather mpi_allgatherv "
       "mpi_alltoall mpi_alltoallv mpi_alltoallw mpi_reduce mpi_allreduce mpi_reduce_scatter mpi_reduce_scatter_block "
       "mpi_scan mpi_exscan mpi_ibarrier mpi_ibcast mpi_ireduce mpi_iallreduce mpi_neighbor_all*"},
      {Call::other,
       "mpi_comm_dup* mpi_comm_split* mpi_comm_create* mpi_comm_free mpi_comm_disconnect mpi_cart_create "
       "mpi_cart_sub mpi_graph_create mpi_dist_graph_create* mpi_win_* mpi_file_* mpi_put mpi_get mpi_accumulate "
       "mpi_get_accumulate mpi_fetch_and_op mpi_compare_and_swap mpi_abort"},
  };
  known.waits = {
      {Awaits::peers,
       "MPI_Send MPI_Ssend MPI_Rsend MPI_Recv MPI_Mrecv MPI_Sendrecv* MPI_Probe MPI_Mprobe MPI_Wait* MPI_Buffer_detach "
       "MPI_Win_lock* MPI_Win_unlock* MPI_Win_flush* MPI_Win_start MPI_Win_complete MPI_Win_wait"},
      {Awaits::group,
       "MPI_Barrier MPI_Bcast MPI_Gather MPI_Gatherv MPI_Scatter MPI_Scatterv MPI_Allgather MPI_Allgatherv "
       "MPI_Alltoall "
       "MPI_Alltoallv MPI_Alltoallw MPI_Reduce MPI_Allreduce MPI_Reduce_scatter MPI_Reduce_scatter_block MPI_Scan "
       "MPI_Exscan MPI_Neighbor_* MPI_Finalize"},
      {Awaits::group,
       "MPI_Comm_dup* MPI_Comm_split* MPI_Comm_create MPI_Comm_create_group MPI_Comm_disconnect MPI_Cart_create "
       "MPI_Cart_sub MPI_Graph_create MPI_Dist_graph_create* MPI_Win_create MPI_Win_create_dynamic MPI_Win_allocate* "
       "MPI_Win_fence MPI_Win_free MPI_File_open MPI_File_close MPI_File_set_view MPI_File_*_all MPI_File_*_ordered"},
  };
  return known;
}

}  // namespace wireup::runtimes
