// hwloc, and the GPU and X11 libraries that it probes.
#include "runtimes/runtime.h"

namespace wireup::runtimes {

Runtime hwloc() {
  Runtime known;
  known.libraries = {
      {LibraryKind::topology, "libhwloc*.so* hwloc_*.so libX11.so* libxcb.so* libXNVCtrl.so*"},
      {LibraryKind::topology, "libcuda.so* libcudart.so* libnvidia-*.so* libOpenCL.so* libze_*.so*"},
      {LibraryKind::topology, "libhsa-runtime*.so* libamdhip*.so* librocm_smi*.so*"},
  };
  known.phases = {
      {Phase::hardware_discovery, "*hwloc*_topology_load *hwloc*_x86_cpuid *hwloc*_look_* *hwloc_gl_discover"}};
  known.activities = {
      {Activity::probing_x11, "XOpenDisplay xcb_connect* *hwloc_gl_discover hwloc_gl.so"},
      {Activity::probing_gpu, "clGetPlatformIDs cuInit cudaGetDeviceCount nvmlInit* zeInit hsa_init"},
      {Activity::probing_gpu, "hwloc_opencl.so hwloc_cuda.so hwloc_nvml.so"},
      {Activity::probing_cpu, "*hwloc*_x86_cpuid *hwloc*_look_x86"},
  };
  return known;
}

}  // namespace wireup::runtimes
