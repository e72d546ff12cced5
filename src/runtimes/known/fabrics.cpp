// UCX, libfabric, verbs, PSM and their providers.
#include "runtimes/runtime.h"

namespace wireup::runtimes {

Runtime fabrics() {
  Runtime known;
  known.libraries = {
      {LibraryKind::fabric, "libucp.so* libuct.so* libuct_*.so* libucs.so* libucm.so* libucc.so*"},
      {LibraryKind::fabric, "libfabric.so* lib*-fi.so libefa.so* libcxi.so* libpsm2.so* libpsm_infinipath.so*"},
      {LibraryKind::fabric, "libibverbs.so* librdmacm.so* libibumad.so* lib*-rdmav*.so libmlx4.so* libmlx5.so*"},
      {LibraryKind::fabric, "libdat2.so* libdaplofa.so* libhcoll.so* libxpmem.so*"},
  };
  known.phases = {
      {Phase::shared_memory, "uct_mm_iface_t_init uct_posix_* uct_sysv_*"},
      {Phase::fabric_init, "ibv_get_device_list ibv_open_device ibv_create_cq ibv_create_srq ibv_reg_mr*"},
      {Phase::fabric_init, "ucp_init_version ucp_worker_create uct_md_open uct_iface_open"},
      {Phase::fabric_init, "fi_getinfo* fi_fabric* fi_domain fi_endpoint"},
      {Phase::fabric_init, "hfi_wait_for_device psm2_init psm2_ep_open psm3_ep_open"},
      {Phase::connect, "ibv_create_ah rdma_resolve_addr rdma_resolve_route rdma_get_cm_event"},
      {Phase::connect, "ucp_ep_create* ucp_wireup_* ucs_socket_connect psm2_ep_connect"},
      {Phase::connect, "fi_av_insert xnet_run_progress xnet_get_conn tcpx_ep_progress rxm_ep_do_progress"},
  };
  return known;
}

}  // namespace wireup::runtimes
