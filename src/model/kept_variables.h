// The names behind model/environment.h. This is also C, so that the recorder lets no other variable leave a rank.
#pragma once

struct KeptNames {
  const char* prefix;
  const char* endings;  // separated by spaces
};

static const struct KeptNames kKeptNames[] = {
    {"", "TMPDIR TMP TEMP PATH LD_LIBRARY_PATH LD_PRELOAD LOADEDMODULES DISPLAY"},
    {"OMP_", "NUM_THREADS PLACES PROC_BIND"},
    {"HWLOC_", "COMPONENTS PLUGINS_PATH PLUGINS_BLACKLIST XMLFILE"},
    {"PMI_", "SIZE VERSION SUBVERSION SPAWNED DEBUG"},
    {"PMIX_", "NAMESPACE VERSION SECURITY_MODE GDS_MODULE PTL_MODULE BFROP_BUFFER_TYPE SYSTEM_TMPDIR"},
    {"PMIX_MCA_", "gds psec ptl"},
    {"SLURM_",
     "JOB_ID STEP_ID NTASKS NNODES STEP_NUM_TASKS STEP_NUM_NODES CPUS_PER_TASK MPI_TYPE OVERLAP "
     "EXPORT_ENV CPU_BIND_TYPE DISTRIBUTION SCRIPT_CONTEXT"},
    {"", "PBS_JOBID LSB_JOBID FLUX_JOB_ID FLUX_JOB_SIZE PALS_APID"},
    {"HYDRA_", "BOOTSTRAP LAUNCHER LAUNCHER_EXEC IFACE BINDING TOPO_LIB"},
    {"MPIEXEC_", "PORT_RANGE TIMEOUT"},
    {"MPICH_", "PORT_RANGE NO_LOCAL ASYNC_PROGRESS GPU_SUPPORT_ENABLED OFI_NIC_POLICY OFI_STARTUP_CONNECT"},
    {"MPIR_CVAR_",
     "NOLOCAL NO_LOCAL ENABLE_GPU ASYNC_PROGRESS PROGRESS_THREAD_AFFINITY PMI_VERSION CH4_NETMOD "
     "CH4_SHM OFI_USE_PROVIDER CH3_PORT_RANGE NEMESIS_TCP_NETWORK_IFACE"},
    {"MV2_",
     "ENABLE_AFFINITY CPU_MAPPING CPU_BINDING_POLICY IBA_HCA DEFAULT_PORT DEFAULT_GID_INDEX USE_RoCE "
     "USE_RDMA_CM USE_SHARED_MEM USE_CUDA"},
    {"MVP_", "ENABLE_AFFINITY CPU_MAPPING CPU_BINDING_POLICY IBA_HCA ENABLE_GPU"},
    {"I_MPI_",
     "ROOT DEBUG FABRICS OFI_PROVIDER OFI_LIBRARY_INTERNAL SHM PMI PMI_LIBRARY PMI_VALUE_LENGTH_MAX "
     "PORT_RANGE HYDRA_BOOTSTRAP HYDRA_IFACE HYDRA_TOPOLIB PIN PIN_DOMAIN PIN_PROCESSOR_LIST "
     "ASYNC_PROGRESS ASYNC_PROGRESS_THREADS ASYNC_PROGRESS_PIN OFFLOAD TMPDIR"},
    {"OMPI_", "COMM_WORLD_SIZE VERSION"},
    {"OMPI_MCA_",
     "pml btl mtl osc coll ess plm pmix plm_rsh_agent plm_rsh_no_tree_spawn btl_tcp_if_include "
     "btl_tcp_if_exclude btl_tcp_port_min_v4 btl_tcp_port_range_v4 oob_tcp_if_include "
     "oob_tcp_if_exclude btl_openib_if_include btl_openib_if_exclude mtl_ofi_provider_include "
     "orte_tmpdir_base orte_keep_fqdn_hostnames hwloc_base_binding_policy hwloc_base_cpu_list "
     "btl_vader_backing_directory btl_sm_backing_directory"},
    {"PRTE_MCA_", "plm plm_ssh_agent prte_if_include prte_if_exclude prte_tmpdir_base prte_keep_fqdn_hostnames"},
    {"UCX_", "TLS NET_DEVICES SHM_DEVICES IB_GID_INDEX IB_ADDR_TYPE POSIX_DIR TCP_PORT_RANGE LOG_LEVEL"},
    {"FI_",
     "PROVIDER PROVIDER_PATH TCP_IFACE SOCKETS_IFACE VERBS_IFACE VERBS_DEVICE_NAME VERBS_GID_IDX "
     "TCP_PORT_LOW_RANGE TCP_PORT_HIGH_RANGE LOG_LEVEL"},
    {"", "PSM2_DEVICES PSM3_DEVICES PSM3_NIC HFI_UNIT"},
};
