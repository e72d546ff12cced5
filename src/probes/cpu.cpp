#include "probes/cpu.h"

#include <hwloc.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>

#include "base/files.h"
#include "base/proc.h"
#include "base/text.h"
#include "probes/cgroups.h"

namespace wireup {
namespace {

using Topology = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

Result<Topology> load_topology(Pid pid) {
  hwloc_topology_t handle = nullptr;
  if (hwloc_topology_init(&handle) != 0) return system_error("cannot start hwloc");
  Topology topology{handle, hwloc_topology_destroy};
  hwloc_topology_set_pid(handle, raw(pid));
  hwloc_topology_set_flags(handle, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  hwloc_topology_set_cache_types_filter(handle, HWLOC_TYPE_FILTER_KEEP_NONE);
  // The x86 back end moves the caller onto each CPU in turn, where it would queue behind spinning ranks.
  hwloc_topology_set_components(handle, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  if (hwloc_topology_load(handle) != 0) return system_error("hwloc cannot read the topology");
  return topology;
}

std::string list_of(hwloc_const_bitmap_t cpus) {
  std::string list(hwloc_bitmap_list_snprintf(nullptr, 0, cpus), '\0');
  hwloc_bitmap_list_snprintf(list.data(), list.size() + 1, cpus);
  return list;
}

std::string model_of(hwloc_topology_t topology) {
  hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
  const char* model = hwloc_obj_get_info_by_name(package ? package : hwloc_get_root_obj(topology), "CPUModel");
  return model ? std::string{trim(model)} : arm_model(read_file("/proc/cpuinfo").value_or(""));
}

}  // namespace

std::string arm_model(std::string_view cpuinfo) {
  static const std::map<std::string, std::string_view> kNames{
      {"0x41 0xd08", "Cortex-A72"},  {"0x41 0xd0c", "Neoverse N1"}, {"0x41 0xd40", "Neoverse V1"},
      {"0x41 0xd49", "Neoverse N2"}, {"0x41 0xd4f", "Neoverse V2"}, {"0x43 0x0af", "ThunderX2"},
      {"0x46 0x001", "A64FX"},       {"0x48 0xd01", "Kunpeng 920"}, {"0xc0 0xac3", "AmpereOne"}};
  const auto first = [&](std::string_view label) {
    return trim(split_once(split_once(split_once(cpuinfo, label).second, "\n").first, ":").second);
  };
  const std::string_view implementer = first("CPU implementer");
  const std::string_view part = first("CPU part");
  if (part.empty()) return "";
  const auto known = kNames.find(fmt::format("{} {}", implementer, part));
  return known != kNames.end() ? fmt::format("aarch64 {}", known->second)
                               : fmt::format("aarch64 implementer {} part {}", implementer, part);
}

void disable_hwloc_plugins() { ::setenv("HWLOC_PLUGINS_PATH", "", 1); }

Result<Cpu> probe_cpu(Pid pid) {
  const auto topology = load_topology(pid);
  if (!topology) return topology.error();
  const auto count = [&](hwloc_obj_type_t type) {
    const int objects = hwloc_get_nbobjs_by_type(topology->get(), type);
    return objects > 0 ? std::optional{objects} : std::nullopt;
  };
  return Cpu{.model = model_of(topology->get()),
             .packages = count(HWLOC_OBJ_PACKAGE),
             .numa_nodes = count(HWLOC_OBJ_NUMANODE),
             .cores = count(HWLOC_OBJ_CORE),
             .hardware_threads = count(HWLOC_OBJ_PU),
             .allowed = list_of(hwloc_topology_get_allowed_cpuset(topology->get())),
             .quota = read_cpu_quota(read_attribute(proc::path(pid, "cgroup")), kCgroupMountPoint)};
}

}  // namespace wireup
