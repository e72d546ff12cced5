#include "probes/sockets.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <sys/socket.h>

#include <array>

#include "probes/netlink.h"

namespace wireup {
namespace {

// The kernel's numbers for TCP states, which its own headers do not export.
enum TcpState : std::uint8_t { kEstablished = 1, kSynSent = 2, kTimeWait = 6, kCloseWait = 8, kListen = 10 };
constexpr std::uint32_t kStatesWithAnOwner = ~(1U << kTimeWait);

using netlink::after;
using netlink::attribute;
using netlink::read_as;

Endpoint endpoint_of(int family, const __be32* address, __be16 port) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(family, address, text.data(), text.size());
  std::string_view host = text.data();
  constexpr std::string_view kMappedIpv4 = "::ffff:";
  if (host.starts_with(kMappedIpv4)) host.remove_prefix(kMappedIpv4.size());
  return {std::string{host}, ntohs(port)};
}

SocketState state_of(int protocol, int state) {
  if (protocol == IPPROTO_UDP) return SocketState::udp;
  switch (state) {
    case kEstablished: return SocketState::established;
    case kSynSent: return SocketState::syn_sent;
    case kCloseWait: return SocketState::close_wait;
    case kListen: return SocketState::listen;
    default: return SocketState::other;
  }
}

void add_inet_socket(std::string_view body, int protocol, SocketTable& table) {
  const auto message = read_as<inet_diag_msg>(body);
  if (message.idiag_inode == 0) return;
  InetSocket& entry = table.inet[message.idiag_inode];
  entry.owner = message.idiag_uid;
  Socket& socket = entry.socket;
  socket.state = state_of(protocol, message.idiag_state);
  socket.local = endpoint_of(message.idiag_family, message.id.idiag_src, message.id.idiag_sport);
  if (message.id.idiag_dport != 0)
    socket.peer = endpoint_of(message.idiag_family, message.id.idiag_dst, message.id.idiag_dport);
  socket.receive_queue = message.idiag_rqueue;
  const std::string_view details = attribute(after(body, sizeof message), INET_DIAG_INFO);
  if (socket.state == SocketState::listen || details.empty()) return;
  const auto info = read_as<tcp_info>(details);
  socket.send_queue = message.idiag_wqueue;
  socket.retransmits = info.tcpi_retransmits;
  socket.mss = info.tcpi_snd_mss;
  socket.bytes_sent = info.tcpi_bytes_acked > 0 ? info.tcpi_bytes_acked - 1 : 0;  // The SYN counts as one.
  socket.bytes_received = info.tcpi_bytes_received;
  entry.silent_for = std::min(info.tcpi_last_data_sent, info.tcpi_last_data_recv) / 1000.0;
}

void add_unix_socket(std::string_view body, SocketTable& table) {
  const auto message = read_as<unix_diag_msg>(body);
  const std::string_view attributes = after(body, sizeof message);
  std::string name{attribute(attributes, UNIX_DIAG_NAME)};
  if (!name.empty() && name.front() == '\0') name.front() = '@';
  table.local[message.udiag_ino] = {
      .peer = read_as<std::uint32_t>(attribute(attributes, UNIX_DIAG_PEER)),
      .unread = read_as<unix_diag_rqlen>(attribute(attributes, UNIX_DIAG_RQLEN)).udiag_rqueue,
      .name = name.substr(0, name.find('\0'))};
}

}  // namespace

std::optional<ino_t> SocketTable::peer_of(const Socket& socket) const {
  std::optional<ino_t> listener;
  for (const auto& [inode, other] : inet) {
    if (other.socket.local.port != socket.peer.port) continue;
    if (other.socket.local == socket.peer && other.socket.peer == socket.local) return inode;
    if (other.socket.state == SocketState::listen && socket.peer.host == socket.local.host) listener = inode;
  }
  return listener;
}

Result<SocketTable> read_sockets() {
  const auto dump = [](const auto& request, const netlink::Take& take) {
    return netlink::ask(NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, NLM_F_DUMP, netlink::bytes_of(request), take);
  };
  SocketTable table;
  for (const std::uint8_t protocol : {IPPROTO_TCP, IPPROTO_UDP}) {
    for (const std::uint8_t family : {AF_INET, AF_INET6}) {
      const inet_diag_req_v2 request{.sdiag_family = family,
                                     .sdiag_protocol = protocol,
                                     .idiag_ext = 1U << (INET_DIAG_INFO - 1),
                                     .idiag_states = kStatesWithAnOwner};
      const auto dumped = dump(request, [&](std::string_view body) { add_inet_socket(body, protocol, table); });
      // A kernel may lack IPv6, or the module for UDP.
      if (!dumped && protocol == IPPROTO_TCP && family == AF_INET) return dumped.error();
    }
  }
  const unix_diag_req request{
      .sdiag_family = AF_UNIX, .udiag_states = ~0U, .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN};
  if (const auto dumped = dump(request, [&](std::string_view body) { add_unix_socket(body, table); }); !dumped)
    return dumped.error();
  return table;
}

}  // namespace wireup
