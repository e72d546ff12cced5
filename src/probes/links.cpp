#include "probes/links.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>
#include <thread>

#include "base/text.h"
#include "base/within.h"
#include "model/addresses.h"

namespace wireup {
namespace {

constexpr std::size_t kPayloadBytes = 72 << 10;  // IPoIB's MTU is up to 65,520.
constexpr Seconds kListenerPatience = 30;
constexpr std::size_t kNeighboursEachWay = 4;
constexpr std::size_t kMostAddresses = 4;
constexpr int kSteps = 5;  // to connect, and to send and receive twice

void set_patience(const FileDescriptor& socket, Seconds patience) {
  const timeval limit{.tv_sec = static_cast<time_t>(patience),
                      .tv_usec = static_cast<suseconds_t>(std::fmod(patience, 1) * 1e6)};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);  // It also bounds connect().
}

bool send_all(const FileDescriptor& socket, std::string_view bytes) {
  return ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

bool receives(const FileDescriptor& socket, std::string_view expected) {
  std::string bytes(expected.size(), '\0');
  return ::recv(socket.get(), bytes.data(), bytes.size(), MSG_WAITALL) == std::ssize(bytes) && bytes == expected;
}

std::string payload() { return std::string(kPayloadBytes, 'x'); }

void answer(const FileDescriptor& caller, const std::string& token) {
  set_patience(caller, kListenerPatience);
  for (const std::string& message : {token, payload()}) {
    if (!receives(caller, message) || !send_all(caller, message)) return;
  }
}

// Each caller gets its own thread, so that a caller whose packets are dropped does not make the others time out too.
void accept_callers(const std::shared_ptr<FileDescriptor>& socket, const std::string& token) try {
  while (FileDescriptor caller{::accept4(socket->get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    std::thread{answer, std::move(caller), token}.detach();
  }
} catch (const std::system_error&) {
  return;  // With no thread to spare, later callers report a failed trial.
}

LinkOutcome outcome_of_connect(int code) {
  switch (code) {
    case ECONNREFUSED: return LinkOutcome::refused;
    case EHOSTUNREACH:
    case ENETUNREACH: return LinkOutcome::unreachable;
    case EINPROGRESS:
    case ETIMEDOUT: return LinkOutcome::timed_out;
    default: return LinkOutcome::failed;
  }
}

LinkOutcome try_link(const LinkTarget& target, Seconds patience) {
  sockaddr_in peer{.sin_family = AF_INET, .sin_port = htons(target.offer.port)};
  const FileDescriptor socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  if (!socket || ::inet_pton(AF_INET, target.address.c_str(), &peer.sin_addr) != 1) return LinkOutcome::failed;
  set_patience(socket, patience);
  if (::connect(socket.get(), reinterpret_cast<sockaddr*>(&peer), sizeof peer) != 0) return outcome_of_connect(errno);
  const auto comes_back = [&](const std::string& message) {
    errno = 0;
    return send_all(socket, message) && receives(socket, message);
  };
  if (!comes_back(target.offer.token)) return errno == EAGAIN ? LinkOutcome::failed : LinkOutcome::wrong_peer;
  return comes_back(payload()) ? LinkOutcome::passed : LinkOutcome::large_lost;
}

// Skips an address that the caller has too, since connecting to it would only reach the caller itself.
std::vector<std::string> addresses_to_call(const LinkPeer& caller, const LinkPeer& peer) {
  std::vector<std::string> foreign;
  std::vector<std::string> near;
  for (const std::string& address : peer.addresses) {
    const std::string subnet = subnet_of(address);
    if (subnet.empty() || std::ranges::count(caller.addresses, address) > 0) continue;
    const bool is_near = std::ranges::count(caller.addresses, subnet, subnet_of) > 0;
    (is_near ? near : foreign).emplace_back(split_once(address, "/").first);
  }
  if (near.empty() && !foreign.empty()) return {foreign.front()};
  near.resize(std::min(near.size(), kMostAddresses));
  return near;
}

}  // namespace

std::vector<LinkTarget> choose_targets(const std::vector<LinkPeer>& peers, const LinkOffer& own) {
  const auto caller = std::ranges::find(peers, own.token, [](const LinkPeer& peer) { return peer.offer.token; });
  if (caller == peers.end()) return {};
  const auto place = static_cast<std::size_t>(caller - peers.begin());
  std::set<std::size_t> neighbours;
  for (std::size_t step = 1; step <= kNeighboursEachWay && step < peers.size(); ++step) {
    neighbours.insert({(place + step) % peers.size(), (place + peers.size() - step) % peers.size()});
  }
  std::vector<LinkTarget> targets;
  for (const std::size_t neighbour : neighbours) {
    const LinkPeer& peer = peers[neighbour];
    for (std::string& address : addresses_to_call(*caller, peer))
      targets.push_back({peer.name, std::move(address), peer.offer});
  }
  return targets;
}

Result<std::unique_ptr<LinkListener>> LinkListener::start() {
  auto socket = std::make_shared<FileDescriptor>(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in bound{};
  socklen_t length = sizeof bound;
  if (::listen(socket->get(), SOMAXCONN) != 0 ||
      ::getsockname(socket->get(), reinterpret_cast<sockaddr*>(&bound), &length) != 0) {
    return system_error("cannot listen for trial connections");
  }
  std::random_device random;
  LinkOffer offer{.port = ntohs(bound.sin_port), .token = fmt::format("{:08x}{:08x}", random(), random())};
  return std::make_unique<LinkListener>(std::move(socket), std::move(offer));
}

LinkListener::LinkListener(std::shared_ptr<FileDescriptor> socket, LinkOffer offer)
    : socket_{std::move(socket)}, offer_{std::move(offer)} {
  std::thread{accept_callers, socket_, offer_.token}.detach();
}

LinkListener::~LinkListener() { ::shutdown(socket_->get(), SHUT_RDWR); }  // This makes accept() fail.

std::vector<LinkTrial> try_links(const std::vector<LinkTarget>& targets, Seconds patience) {
  const auto outcomes = each_within(targets.size(), targets.size(), Deadline::after(kSteps * patience),
                                    [=](std::size_t i) { return try_link(targets[i], patience); });
  std::vector<LinkTrial> trials;
  trials.reserve(targets.size());
  for (std::size_t i = 0; i < targets.size(); ++i) {
    trials.push_back(
        {.peer = targets[i].peer, .address = targets[i].address, .outcome = outcomes[i].value_or(LinkOutcome::failed)});
  }
  return trials;
}

std::optional<LinkOffer> LinkTester::offer() {
  if (!listener_) listener_ = LinkListener::start().value_or(nullptr);
  return listener_ ? std::optional{listener_->offer()} : std::nullopt;
}

std::vector<LinkTrial> LinkTester::call(const std::vector<LinkPeer>& peers, Seconds patience) const {
  return listener_ ? try_links(choose_targets(peers, listener_->offer()), patience) : std::vector<LinkTrial>{};
}

}  // namespace wireup
