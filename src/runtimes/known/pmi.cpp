// The clients of PMI-1, PMI-2 and PMIx.
#include "runtimes/runtime.h"

namespace wireup::runtimes {

Runtime pmi() {
  Runtime known;
  known.libraries = {{LibraryKind::pmi, "libpmi.so* libpmi2.so* libpmix.so* libpmix-*.so* pmix_mca_*.so"}};
  known.calls = {{Call::finalize, "*pmix_finalize"}};
  known.phases = {
      {Phase::pmi_init, "*PMIx_Init PMI_Init PMI2_Init *pmix_ptl_base_connect* *pmix_ptl_base_recv_blocking"},
      {Phase::key_exchange, "*PMIx_Get *PMIx_Commit *PMIx_Put PMI_KVS_Put PMI_KVS_Get"},
      {Phase::key_exchange, "PMI2_KVS_Get PMI2_KVS_Put PMI2_Info_GetNodeAttr"},
      {Phase::barrier, "*PMIx_Fence PMI_Barrier* PMI2_KVS_Fence"},
      {Phase::spawn, "*PMIx_Spawn *PMIx_Connect *PMIx_Lookup PMI_Spawn_multiple PMI2_Job_Spawn"},
  };
  return known;
}

}  // namespace wireup::runtimes
