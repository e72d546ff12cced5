// Which of a host's RDMA ports a job uses, or the next job would.
#pragma once

#include "diagnosis/analysis.h"

namespace wireup {

// The environment variables that choose the ports.
inline constexpr std::string_view kPortSettings =
    "UCX_NET_DEVICES MV2_IBA_HCA OMPI_MCA_btl_openib_if_include FI_VERBS_DEVICE_NAME UCX_TLS FI_PROVIDER "
    "I_MPI_OFI_PROVIDER OMPI_MCA_pml OMPI_MCA_btl UCX_IB_GID_INDEX MV2_DEFAULT_GID_INDEX FI_VERBS_GID_IDX";

struct Port {
  const Hca* hca;
  const HcaPort* port;
  bool is_chosen = false;  // The job's settings name this port, or its ranks have queue pairs on it.

  std::string name() const;
  bool is_roce() const { return port->link_layer == "Ethernet"; }
  bool is_infiniband() const { return port->link_layer == "InfiniBand"; }
  bool works() const;
};

struct Setting {
  std::string name;
  std::string_view value;
};

// The first of `names` that is set for the host's ranks or, in a probe without a job, for the caller of `probe`.
std::optional<Setting> first_setting(const Analysis& job, const HostView& host, std::string_view names);

// Whether an entry of a list such as UCX_NET_DEVICES is for this device: "mlx5_0", "mlx5_0:1", "mlx5_[0-3]:1".
bool names_device(std::string_view entry, std::string_view device);

std::vector<Port> ports_of(const HostView& host);
// The ports that the job's settings allow, or all ports if the settings name none. A job that is set to use only TCP
// gets just the ports where it has queue pairs. RoCE ports are left out if the host has another kind of port and no
// RoCE port was chosen, because many management ports offer RoCE that nobody uses.
std::vector<Port> ports_in_use(const Analysis& job, const HostView& host);

}  // namespace wireup
