#include "diagnosis/stack_reading.h"

#include <fmt/core.h>

#include "base/text.h"
#include "model/libraries.h"

namespace wireup {
namespace {

struct PhaseFrames {
  Phase phase;
  std::string_view functions;  // Patterns. A leading star allows for the prefix of an embedded copy.
};

constexpr auto kPhaseFrames = std::to_array<PhaseFrames>({
    {Phase::launch, "fork_hnp HYDU_sock_is_local HYD_bstrap_setup p_mpi_hook_slurmstepd_prefork pmixp_agent_start"},
    {Phase::proxy_callback, "HYDU_sock_connect HYD_sock_connect"},
    {Phase::pmi_init,
     "*PMIx_Init PMI_Init PMI2_Init *pmix_ptl_base_connect* *pmix_ptl_base_recv_blocking MPIR_pmi_init"},
    {Phase::pmi_init, "ompi_rte_init orte_init rte_init s1_init s2_init flux_init PMII_singinit PMII_Set_from_port"},
    {Phase::pmi_init,
     "_pmi_init _pmi_mmap_init _pmi_mmap_tmp _pmi_inet_setup _pmi_control_net_init pmi1_init pmi2_init"},
    {Phase::hardware_discovery, "*hwloc*_topology_load *hwloc*_x86_cpuid *hwloc*_look_* *hwloc_gl_discover ipl_*"},
    {Phase::hardware_discovery,
     "opal_hwloc_base_get_topology orte_ess_base_proc_binding MPII_hwtopo_init MPL_gpu_init"},
    {Phase::hardware_discovery,
     "yaksuri_cuda_init_hook MPIDI_CH3I_set_affinity smpi_setaffinity smpi_load_hwloc_topology"},
    {Phase::hardware_discovery, "MPID_Init_async_thread MPID_Thread_create"},
    {Phase::key_exchange, "*PMIx_Get *PMIx_Commit *PMIx_Put PMI_KVS_Put PMI_KVS_Get PMI2_KVS_Get PMI2_KVS_Put"},
    {Phase::key_exchange, "PMI2_Info_GetNodeAttr MPIR_pmi_kvs_put MPIR_pmi_kvs_get MPIDI_PG_SetConnInfo"},
    {Phase::key_exchange, "MPIDU_bc_table_create MPIR_pmi_allgather_shm MPIR_pmi_allgather_group"},
    {Phase::barrier,
     "*PMIx_Fence PMI_Barrier* PMI2_KVS_Fence MPIR_pmi_barrier* pmix*_fence s1_fence s2_fence UPMI_BARRIER"},
    {Phase::shared_memory,
     "segment_create opal_shmem_segment_* mca_btl_vader_component_init mca_btl_sm_component_init"},
    {Phase::shared_memory,
     "MPIDU_Init_shm_init MPIDU_Init_shm_barrier Init_shm_barrier MPIDU_Init_shm_alloc MPIDU_shm_*"},
    {Phase::shared_memory, "MPIDI_POSIX_comm_bootstrap MPIDI_CH3I_SMP_init uct_mm_iface_t_init uct_posix_* uct_sysv_*"},
    {Phase::fabric_init, "ibv_get_device_list ibv_open_device ibv_create_cq ibv_create_srq ibv_reg_mr* rdma_open_hca"},
    {Phase::fabric_init, "ucp_init_version ucp_worker_create uct_md_open uct_iface_open MPIDI_UCX_init_local"},
    {Phase::fabric_init, "fi_getinfo* fi_fabric* fi_domain fi_endpoint hfi_wait_for_device psm2_init"},
    {Phase::fabric_init, "psm2_ep_open psm3_ep_open mca_btl_base_select mca_pml_base_select ompi_mtl_base_select"},
    {Phase::fabric_init,
     "mca_pml_ucx_init MPIDI_OFI_init_local MPIDI_OFI_mpi_init_hook MPIDI_NM_mpi_init_hook open_fabric"},
    {Phase::fabric_init,
     "find_provider create_vni_context create_vci_context MPID_nem_tcp_init MPIDI_CH3I_RDMA_init rdma_iba_hca_init*"},
    {Phase::fabric_init, "init_worker MPIDI_UCX_init_worker mca_pml_base_open mca_bml_base_open"},
    {Phase::connect, "ibv_create_ah rdma_resolve_addr rdma_resolve_route rdma_get_cm_event rdma_cm_connect_all"},
    {Phase::connect, "rdma_ring_based_allgather ucp_ep_create* ucp_wireup_* ucs_socket_connect psm2_ep_connect"},
    {Phase::connect, "fi_av_insert xnet_run_progress xnet_get_conn tcpx_ep_progress rxm_ep_do_progress"},
    {Phase::connect, "MPIDI_OFI_retry_progress MPIDU_bc_allgather MPIDI_UCX_init_world MPID_nem_tcp_connpoll"},
    {Phase::connect, "MPIDI_OFI_comm_addr_exchange MPIDI_UCX_comm_addr_exchange"},
    {Phase::connect, "mca_pml_ucx_add_procs mca_btl_tcp_recv_blocking mca_btl_openib_endpoint_cpc_complete"},
    {Phase::spawn, "*PMIx_Spawn *PMIx_Connect *PMIx_Lookup PMI_Spawn_multiple PMI2_Job_Spawn ompi_dpm_spawn"},
    {Phase::spawn,
     "ompi_dpm_connect_accept ompi_dpm_dyn_init MPID_Comm_spawn_multiple MPID_Comm_accept MPID_Comm_connect"},
});

struct ActivityFrames {
  Activity activity;
  std::string_view functions;
  std::string_view modules;
};

// Earlier rows win: an X11 probe that waits for the resolver is a fault of the resolver.
constexpr auto kActivityFrames = std::to_array<ActivityFrames>({
    {Activity::resolving_name, "*getaddrinfo *getnameinfo *gethostbyname* *gethostbyaddr* *res_context_* _nss_dns_*",
     "libnss_dns* libresolv*"},
    {Activity::probing_x11, "XOpenDisplay xcb_connect* *hwloc_gl_discover", "hwloc_gl.so"},
    {Activity::probing_gpu, "clGetPlatformIDs cuInit cudaGetDeviceCount nvmlInit* zeInit hsa_init",
     "hwloc_opencl.so hwloc_cuda.so hwloc_nvml.so"},
    {Activity::probing_cpu, "*hwloc*_x86_cpuid *hwloc*_look_x86 ipl_*", ""},
    {Activity::awaiting_step, "step_ctx_create_timeout slurm_step_ctx_create_timeout *create_job_step", ""},
    {Activity::awaiting_step, "slurm_allocate_resources_blocking", ""},
    {Activity::loading, "_dl_start* _dl_start_user dl_main _dl_sysdep_start", ""},
});

constexpr std::string_view kStartUpCalls =
    "mpi_init mpi_init_thread mpi_session_init mpi_comm_create_from_group ompi_mpi_init ompi_mpi_instance_init* "
    "mpir_init_thread mpii_init_thread internal_init internal_init_thread mpid_init mpir_init_impl";
constexpr std::string_view kSpawnCalls =
    "mpi_comm_spawn mpi_comm_spawn_multiple mpi_comm_connect mpi_comm_accept mpi_comm_join mpi_lookup_name "
    "internal_comm_spawn* internal_comm_connect internal_comm_accept";
constexpr std::string_view kJoinCalls = "mpi_intercomm_merge mpi_intercomm_create";
// Unwinders lose the outer frames of Open MPI. No start-up goes through these.
constexpr std::string_view kLaterCalls =
    "ompi_comm_create ompi_comm_create_group ompi_comm_split* ompi_win_create* ompi_win_allocate* ompi_file_open";
// Open MPI finishes a communicator in its first collective.
constexpr std::string_view kLateSetUpFrames = "mca_coll_*_comm_create* *coll_sm_lazy_enable";
constexpr std::string_view kFinalizeCalls =
    "mpi_finalize mpi_session_finalize ompi_mpi_finalize mpii_finalize *pmix_finalize";
// The standard's calls that can block. A static program's own routines may start with mpi_ too.
constexpr std::string_view kStandardCalls =
    "send recv bsend rsend ssend sendrecv sendrecv_replace isend issend irecv mrecv probe iprobe mprobe improbe wait "
    "waitall waitany waitsome test testall testany testsome start startall barrier bcast gather gatherv scatter "
    "scatterv allgather allgatherv alltoall alltoallv alltoallw reduce allreduce reduce_scatter reduce_scatter_block "
    "scan exscan ibarrier ibcast ireduce iallreduce neighbor_all* comm_dup* comm_split* comm_create* comm_free "
    "comm_disconnect cart_create cart_sub graph_create dist_graph_create* win_* file_* put get accumulate "
    "get_accumulate fetch_and_op compare_and_swap abort";
constexpr std::string_view kBottomFrames =
    "main MAIN__ _start __libc_start_main* __libc_start_call_main start_thread *clone *clone3 _dl_start_user";
constexpr std::string_view kIdleFrames = "opal_progress* *event_base_loop *_dispatch ompi_sync_wait_mt sync_wait_st";
constexpr std::string_view kSleepFrames = "*usleep *nanosleep* opal_progress* *sched_yield";

// Without the marks that compilers and symbol versions add: "read@@GLIBC_2.2.5", "Init_shm_barrier.part.0".
std::string_view plain_name(const Frame& frame) {
  return std::string_view{frame.function}.substr(0, frame.function.find_first_of("@.( "));
}

bool is_executable(std::string_view module) {
  return !module.empty() && !module.starts_with('[') && !contains(module, ".so") && !contains(module, "vdso");
}

// One spelling for C, profiling and Fortran names: PMPI_Init, mpi_init_ and mpi_init_f08_ are all mpi_init.
std::string call_key(std::string_view name) {
  std::string key{name};
  for (char& c : key) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (key.starts_with("pmpi_")) key.erase(0, 1);
  key.erase(key.find_last_not_of('_') + 1);
  if (key.ends_with("_f08")) key.resize(key.size() - 4);
  return key;
}

Call call_of(std::string_view name, bool may_be_users) {
  const std::string key = call_key(name);
  if (matches_any(key, kStartUpCalls)) return Call::start_up;
  if (matches_any(key, kSpawnCalls)) return Call::spawn;
  if (matches_any(key, kJoinCalls)) return Call::join;
  if (matches_any(key, kFinalizeCalls)) return Call::finalize;
  const bool is_call = key.starts_with("mpi_") && (!may_be_users || name.starts_with("PMPI_") ||
                                                   matches_any(split_once(key, "_").second, kStandardCalls));
  return is_call || matches_any(key, kLaterCalls) ? Call::other : Call::none;
}

std::optional<Phase> phase_of_name(std::string_view name) {
  for (const PhaseFrames& row : kPhaseFrames) {
    if (matches_any(name, row.functions)) return row.phase;
  }
  return std::nullopt;
}

Activity activity_of(const Stack& stack) {
  for (const ActivityFrames& row : kActivityFrames) {
    const auto fits = [&](const Frame& frame) {
      return matches_any(plain_name(frame), row.functions) || matches_any(frame.module, row.modules);
    };
    if (std::ranges::any_of(stack, fits)) return row.activity;
  }
  // Until the loader hands over, nothing lies below it.
  return !stack.empty() && matches_any(stack.back().module, "ld-linux* ld-2.* ld64.so*") ? Activity::loading
                                                                                         : Activity::none;
}

// Open MPI's fences do not block, so they show no PMIx frame: the start-up function itself sleeps or polls.
bool polls_for_fence(const Stack& stack, std::size_t index) {
  if (!matches_any(plain_name(stack[index]), "ompi_mpi_init ompi_mpi_instance_init*")) return false;
  // A stripped Open MPI 5 has an unnamed frame between the two.
  if (index > 0 && stack[index - 1].function.empty() && stack[index - 1].module == stack[index].module) --index;
  return index == 0 || matches_any(plain_name(stack[index - 1]), kSleepFrames);
}

std::string component_of(const Frame& frame) {
  const std::string_view name = plain_name(frame);
  if (name.starts_with("mca_")) {
    const auto parts = split(name, '_');
    if (parts.size() > 3 && parts[2] != "base") return fmt::format("mca_{}_{}", parts[1], parts[2]);
  }
  return std::string{split_once(frame.module, ".so").first};
}

void read_frame(const Stack& stack, std::size_t index, StackReading& reading) {
  const Frame& frame = stack[index];
  const std::string_view name = plain_name(frame);
  if (!reading.phase) {
    reading.phase = polls_for_fence(stack, index) ? Phase::barrier : phase_of_name(name);
    if (reading.phase) reading.phase_frame = name;
  }
  // The outermost call is the program's; MPI_Init makes other MPI calls of its own.
  const Call call = call_of(name, is_executable(frame.module));
  if (call != Call::none && (!frame.inferred || reading.call == Call::none)) {
    reading.call = call;
    reading.call_name = name.starts_with("PMPI_") ? name.substr(1) : name;
  }
  const std::string component = component_of(frame);
  const bool is_better = reading.component.empty() || matches_any(component, "mca_coll_* mca_osc_*");
  if (is_better && !matches_any(name, kIdleFrames) &&
      !matches_any(component, "libopen-pal* libevent* libc libpthread")) {
    reading.component = component;
  }
}

// A library of an unknown name is an MPI if the stack shows one of MPI's own entry points in it.
LibraryKind kind_of_module(const Stack& stack, std::string_view module) {
  const LibraryKind kind = kind_of_library(module);
  const auto enters_mpi = [&](const Frame& frame) {
    return frame.module == module && matches_any(plain_name(frame), "PMPI_* MPI_Init MPI_Init_thread");
  };
  return kind == LibraryKind::other && contains(module, ".so") && std::ranges::any_of(stack, enters_mpi)
             ? LibraryKind::mpi
             : kind;
}

}  // namespace

StackReading read_stack(const Stack& stack, bool every_frame_counts) {
  StackReading reading{.activity = activity_of(stack)};
  for (std::size_t i = 0; i < stack.size(); ++i) {
    const Frame& frame = stack[i];
    // A thread that cannot be stopped is unwound with few registers, often only as far as the program's own code.
    const bool is_programs_own = !every_frame_counts && is_executable(frame.module);
    reading.reaches_bottom = reading.reaches_bottom || is_programs_own || matches_any(plain_name(frame), kBottomFrames);
    const LibraryKind kind = kind_of_module(stack, frame.module);
    // A debugger that has source lines prints them in place of the library.
    if (kind == LibraryKind::other && !every_frame_counts && !frame.module.empty()) continue;
    read_frame(stack, i, reading);
    reading.in_library = reading.in_library || (kind != LibraryKind::other && kind != LibraryKind::topology);
  }
  const auto sets_up = [](const Frame& frame) { return matches_any(plain_name(frame), kLateSetUpFrames); };
  if (reading.call == Call::other && std::ranges::any_of(stack, sets_up)) reading.call = Call::join;
  reading.in_library =
      reading.in_library || reading.call != Call::none || (reading.phase && reading.phase != Phase::hardware_discovery);
  return reading;
}

}  // namespace wireup
