#include "probes/rdma.h"

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

#include "base/text.h"
#include "probes/netlink.h"
#include "probes/viewpoint.h"

namespace wireup {
namespace {

using netlink::attribute;
using netlink::number_attribute;
using netlink::read_as;

// Indexed by the kernel's ib_qp_type and ib_qp_state.
constexpr auto kTypes = std::to_array<std::string_view>({"SMI", "GSI", "RC", "UC", "UD"});
constexpr auto kStates = std::to_array<std::string_view>({"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"});

// Drivers name their counters as they like. These count packets that got no answer, or that were lost or damaged.
constexpr std::string_view kErrorCounters =
    "*retry_exceeded_err *retry_err *ack_timeout_err *_retrans *RetransSegs packet_seq_err out_of_seq* *send_err";
constexpr std::string_view kLinkErrorFiles = "symbol_error link_downed port_rcv_errors port_xmit_discards";

struct Device {
  std::uint32_t index = 0;
  std::string name;
};

Result<> ask(int command, std::uint16_t flags, std::string_view request, const netlink::Take& take) {
  return netlink::ask(NETLINK_RDMA, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), flags, request, take);
}

std::string text_in(std::string_view list, int type) {
  const std::string_view text = attribute(list, type);
  return std::string{text.substr(0, text.find('\0'))};
}

std::string_view name_in(std::string_view list, int type, std::span<const std::string_view> names) {
  const auto number = read_as<std::uint8_t>(attribute(list, type));
  return number < names.size() ? names[number] : "other";
}

void count_queue_pair(std::string_view entry, const std::string& port, std::vector<QueuePairs>& groups) {
  const std::string_view type = name_in(entry, RDMA_NLDEV_ATTR_RES_TYPE, kTypes);
  const std::string_view state = name_in(entry, RDMA_NLDEV_ATTR_RES_STATE, kStates);
  const auto like = std::ranges::find_if(groups, [&](const QueuePairs& group) {
    return group.port == port && group.type == type && group.state == state;
  });
  ++(like != groups.end() ? *like : groups.emplace_back(QueuePairs{port, std::string{type}, std::string{state}})).count;
}

// Adds the processes' queue pairs to `activity`, and returns the ports that they are on.
Result<std::set<std::uint32_t>> add_queue_pairs(const Device& device, const std::set<Pid>& processes,
                                                RdmaActivity& activity) {
  std::set<std::uint32_t> ports;
  const auto take = [&](std::string_view reply) {
    for (const auto entry :
         netlink::attributes(attribute(reply, RDMA_NLDEV_ATTR_RES_QP), RDMA_NLDEV_ATTR_RES_QP_ENTRY)) {
      const auto owner = read_as<Pid>(attribute(entry, RDMA_NLDEV_ATTR_RES_PID));
      const auto port = read_as<std::uint32_t>(attribute(entry, RDMA_NLDEV_ATTR_PORT_INDEX));
      if (!processes.contains(owner) || port == 0) continue;
      count_queue_pair(entry, fmt::format("{}:{}", device.name, port), activity.queue_pairs[owner]);
      ports.insert(port);
    }
  };
  const auto asked =
      ask(RDMA_NLDEV_CMD_RES_QP_GET, NLM_F_DUMP, number_attribute(RDMA_NLDEV_ATTR_DEV_INDEX, device.index), take);
  if (!asked) return asked.error();
  return ports;
}

void add_counters(const Device& device, std::uint32_t port, std::vector<PortCounter>& counters) {
  std::map<std::string, std::uint64_t> totals;
  const auto add_file = [&](std::string_view name, std::string_view file) {
    const std::string path = fmt::format("/sys/class/infiniband/{}/ports/{}/counters/{}", device.name, port, file);
    if (const auto total = parse_number<std::uint64_t>(read_attribute(path))) totals.emplace(name, *total);
  };
  add_file(kPacketsSent, "port_xmit_packets");
  add_file(kPacketsReceived, "port_rcv_packets");
  for (const std::string_view file : words(kLinkErrorFiles)) add_file(file, file);
  const auto take = [&](std::string_view reply) {
    for (const auto entry :
         netlink::attributes(attribute(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS), RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY)) {
      const std::string name = text_in(entry, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME);
      const auto total = read_as<std::uint64_t>(attribute(entry, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE));
      if (matches_any(name, "sent_pkts tx_pkts")) totals.emplace(kPacketsSent, total);
      if (matches_any(name, "rcvd_pkts rx_pkts")) totals.emplace(kPacketsReceived, total);
      if (matches_any(name, kErrorCounters)) totals.emplace(name, total);
    }
  };
  // Not every driver has counters of its own.
  static_cast<void>(ask(
      RDMA_NLDEV_CMD_STAT_GET, 0,
      number_attribute(RDMA_NLDEV_ATTR_DEV_INDEX, device.index) + number_attribute(RDMA_NLDEV_ATTR_PORT_INDEX, port),
      take));
  for (const auto& [name, total] : totals) {
    if (total > 0 || name == kPacketsSent || name == kPacketsReceived)
      counters.push_back({fmt::format("{}:{}", device.name, port), name, total});
  }
}

}  // namespace

Result<RdmaActivity> read_rdma_activity(const std::set<Pid>& processes) {
  std::vector<Device> devices;
  const auto listed = ask(RDMA_NLDEV_CMD_GET, NLM_F_DUMP, "", [&](std::string_view reply) {
    devices.push_back({read_as<std::uint32_t>(attribute(reply, RDMA_NLDEV_ATTR_DEV_INDEX)),
                       text_in(reply, RDMA_NLDEV_ATTR_DEV_NAME)});
  });
  if (!listed) return listed.error();
  RdmaActivity activity;
  for (const Device& device : devices) {
    const auto ports = add_queue_pairs(device, processes, activity);
    if (!ports) return ports.error();
    for (const std::uint32_t port : *ports) add_counters(device, port, activity.counters);
  }
  return activity;
}

}  // namespace wireup
