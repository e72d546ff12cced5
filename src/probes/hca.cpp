#include "probes/hca.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "model/host_list.h"

namespace wireup {
namespace {

// A GID table has hundreds of slots. It is filled from the start, with holes where an address was removed.
constexpr int kEmptyGidsToStop = 8;

std::vector<std::string> sorted_entries(const std::string& directory) {
  std::vector<std::string> names = list_directory(directory).value_or({});
  std::ranges::sort(names, host_order);
  return names;
}

// "4: ACTIVE" is ACTIVE.
std::string read_state(const std::string& path) { return std::string{split_once(read_attribute(path), ": ").second}; }

std::optional<std::uint32_t> read_lid(const std::string& path) {
  return parse_number<std::uint32_t>(split_once(read_attribute(path), "0x").second, 16);
}

std::vector<Gid> read_gids(const std::string& port) {
  std::vector<Gid> gids;
  for (int index = 0, empty = 0; empty < kEmptyGidsToStop; ++index) {
    std::string gid = read_attribute(fmt::format("{}/gids/{}", port, index));
    // An unused InfiniBand slot keeps the subnet prefix.
    if (gid.empty() || gid.ends_with(":0000:0000:0000:0000")) {
      ++empty;
      continue;
    }
    empty = 0;
    gids.push_back({.index = index,
                    .gid = std::move(gid),
                    .type = read_attribute(fmt::format("{}/gid_attrs/types/{}", port, index)),
                    .interface = read_attribute(fmt::format("{}/gid_attrs/ndevs/{}", port, index))});
  }
  return gids;
}

HcaPort read_port(const std::string& directory, std::int32_t number) {
  return {.number = number,
          .state = read_state(directory + "/state"),
          .physical_state = read_state(directory + "/phys_state"),
          .rate = read_attribute(directory + "/rate"),
          .link_layer = read_attribute(directory + "/link_layer"),
          .lid = read_lid(directory + "/lid"),
          .subnet_manager_lid = read_lid(directory + "/sm_lid"),
          .gids = read_gids(directory)};
}

std::vector<std::string> device_files_of(const Viewpoint& view, const Hca& hca) {
  std::vector<std::string> files;
  const std::string verbs = view.path("/sys/class/infiniband_verbs/");
  for (const std::string& name : sorted_entries(verbs)) {
    if (read_attribute(verbs + name + "/ibdev") == hca.name) files.push_back("/dev/infiniband/" + name);
  }
  if (hca.driver == "hfi1") files.push_back("/dev/" + hca.name);  // PSM2 uses this device directly, without verbs.
  return files;
}

Hca read_hca(const Viewpoint& view, const std::string& name) {
  const std::string directory = view.path("/sys/class/infiniband/") + name;
  Hca hca{.name = name,
          .model = read_attribute(directory + "/hca_type"),
          .firmware = read_attribute(directory + "/fw_ver"),
          .driver = std::string{base_name(read_link(directory + "/device/driver").value_or(""))},
          .guid = read_attribute(directory + "/node_guid"),
          .numa_node = parse_number<std::int32_t>(read_attribute(directory + "/device/numa_node"))};
  if (hca.model.empty()) hca.model = read_attribute(directory + "/board_id");  // Only Mellanox has hca_type.
  if (hca.numa_node == -1) hca.numa_node.reset();
  hca.device_files = device_files_of(view, hca);
  for (const std::string& port : sorted_entries(directory + "/ports")) {
    if (const auto number = parse_number<std::int32_t>(port)) {
      hca.ports.push_back(read_port(fmt::format("{}/ports/{}", directory, port), *number));
    }
  }
  return hca;
}

}  // namespace

std::vector<Hca> probe_hcas(const Viewpoint& view) {
  std::vector<Hca> hcas;
  for (const std::string& name : sorted_entries(view.path("/sys/class/infiniband")))
    hcas.push_back(read_hca(view, name));
  return hcas;
}

}  // namespace wireup
