#include "pmi-sniffer/live/eavesdropper.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/files.h"
#include "base/proc_descriptors.h"
#include "tracer/memory.h"

namespace wireup::live {
namespace {

// The thread is stopped while we copy, so the copy is limited. A decoder can do without the rest of a longer transfer.
constexpr std::size_t kMostCopied = std::size_t{1} << 20;

enum class Buffers : std::uint8_t { one, vector, message };

struct Transfer {
  std::string_view syscall;
  bool sends = false;
  Buffers buffers = Buffers::one;
  std::optional<std::size_t> flags_argument;
};

constexpr auto kTransfers = std::to_array<Transfer>({
    {"read", false, Buffers::one},
    {"write", true, Buffers::one},
    {"readv", false, Buffers::vector},
    {"writev", true, Buffers::vector},
    {"recvfrom", false, Buffers::one, 3},
    {"sendto", true, Buffers::one},
    {"recvmsg", false, Buffers::message, 2},
    {"sendmsg", true, Buffers::message},
});

Address address_of(const void* remote) { return Address{reinterpret_cast<std::uintptr_t>(remote)}; }

// Copies the first `size` bytes that the call sent or received.
std::string copy_bytes(Pid pid, const arch::SyscallStop& call, Buffers buffers, std::size_t size) {
  Address start{call.arguments[1]};
  std::uint64_t parts = call.arguments[2];
  if (buffers == Buffers::one) return read_memory(pid, start, size).value_or("");
  if (buffers == Buffers::message) {
    const msghdr message = read_value<msghdr>(pid, start).value_or(msghdr{});
    start = address_of(message.msg_iov);
    parts = message.msg_iovlen;
  }
  std::string bytes;
  for (std::uint64_t i = 0; i < std::min<std::uint64_t>(parts, IOV_MAX) && bytes.size() < size; ++i) {
    const auto part = read_value<iovec>(pid, start + i * sizeof(iovec));
    if (!part) break;
    const std::size_t wanted = std::min(part->iov_len, size - bytes.size());
    const std::string copied = read_memory(pid, address_of(part->iov_base), wanted).value_or("");
    bytes += copied;
    if (copied.size() < wanted) break;
  }
  return bytes;
}

}  // namespace

// Descriptor numbers are reused, so conversations are remembered by the socket's inode.
Conversation* Eavesdropper::conversation_on(Pid pid, int fd) {
  const auto socket = proc::inode_of(read_link(proc::path(pid, fmt::format("fd/{}", fd))).value_or(""), "socket");
  if (!socket) return nullptr;
  const auto [place, is_new] = conversations_.try_emplace(*socket);
  if (const auto link = is_new ? identify_(pid, *socket) : std::nullopt) {
    const auto make = link->is_pmix ? wire::make_pmix_decoder : wire::make_pmi_decoder;
    place->second = {*link, make(Origin::captured, link->client)};
  }
  return place->second.decoder ? &place->second : nullptr;
}

void Eavesdropper::hear(Pid pid, const arch::SyscallStop& call, Seconds now) {
  if (call.result.value_or(0) <= 0) return;
  const auto* const transfer = std::ranges::find(kTransfers, arch::syscall_name(call.number), &Transfer::syscall);
  if (transfer == kTransfers.end()) return;
  if (transfer->flags_argument && (call.arguments.at(*transfer->flags_argument) & MSG_PEEK) != 0) return;
  Conversation* const conversation = conversation_on(pid, static_cast<int>(call.arguments[0]));
  if (conversation == nullptr) return;
  const auto size = static_cast<std::size_t>(*call.result);
  const std::string bytes = copy_bytes(pid, call, transfer->buffers, std::min(size, kMostCopied));
  const auto direction =
      transfer->sends == conversation->link.at_server ? wire::Direction::to_client : wire::Direction::to_server;
  conversation->decoder->feed(direction, bytes, {.time = now});
  if (bytes.size() < size) conversation->decoder->skip(direction, size - bytes.size(), {.time = now});
}

std::vector<const Conversation*> Eavesdropper::conversations() const {
  std::vector<const Conversation*> links;
  for (const auto& [socket, conversation] : conversations_) {
    if (conversation.decoder) links.push_back(&conversation);
  }
  return links;
}

}  // namespace wireup::live
