#include "run/collector.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/random.h>

#include <algorithm>
#include <array>

#include "base/child_process.h"
#include "base/text.h"

namespace wireup {
namespace {

constexpr Seconds kTokenPatience = 10;
constexpr std::size_t kMaxRecords = 1 << 18;
constexpr Seconds kSilence = 1;  // after which a request that has come only in part is taken to be cut short

// Where both families are there, one socket serves both.
Result<FileDescriptor> open_listener(sa_family_t family, std::uint16_t& port) {
  FileDescriptor listener{::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  const int off = 0;
  ::setsockopt(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  sockaddr_in6 address{};  // The port has the same place in both families.
  socklen_t size = sizeof address;
  if (!listener || ::listen(listener.get(), std::numeric_limits<int>::max()) != 0 ||
      ::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size) != 0) {
    return system_error("cannot listen for the ranks' records");
  }
  port = ntohs(address.sin6_port);
  return listener;
}

// Numeric, since name servers hang. Those that compute nodes most likely reach come first.
std::vector<std::string> own_addresses() {
  enum Likelihood : std::uint8_t { private_ipv4, other_ipv4, ipv6, bridge };
  std::vector<std::pair<Likelihood, std::string>> found;
  ifaddrs* list = nullptr;
  ::getifaddrs(&list);
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    const sockaddr* const address = entry->ifa_addr;
    if (address == nullptr || (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) continue;
    const void* const bytes = address->sa_family == AF_INET
                                  ? static_cast<const void*>(&reinterpret_cast<const sockaddr_in*>(address)->sin_addr)
                                  : &reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr;
    std::array<char, INET6_ADDRSTRLEN> buffer{};
    if (::inet_ntop(address->sa_family, bytes, buffer.data(), buffer.size()) == nullptr) continue;
    const std::string text = buffer.data();
    if (text.starts_with("fe80:")) continue;
    Likelihood likelihood = matches_any(text, "10.* 172.* 192.168.*") ? private_ipv4 : other_ipv4;
    if (address->sa_family == AF_INET6) likelihood = ipv6;
    if (matches_any(entry->ifa_name, "docker* virbr* podman* cni*") || text.starts_with("169.254."))
      likelihood = bridge;
    found.emplace_back(likelihood, text);
  }
  ::freeifaddrs(list);
  std::ranges::stable_sort(found, {}, &decltype(found)::value_type::first);
  std::vector<std::string> addresses;
  for (auto& [likelihood, text] : found) {
    // Other hosts have a bridge with the same address, so a rank there would reach its own host, and maybe the job.
    if (likelihood == bridge && found.front().first != bridge) break;
    if (addresses.size() < kMaxRecordAddresses) addresses.push_back(std::move(text));
  }
  return addresses.empty() ? std::vector<std::string>{"127.0.0.1"} : addresses;
}

// Half of a small limit, or all but 1024 of a large one, which agents may need.
std::size_t descriptors_for_ranks() {
  const std::size_t limit = raise_descriptor_limit();
  return limit - std::min<std::size_t>(limit / 2, 1024);
}

// Alike for a rank and all that it starts.
std::size_t seat_of(const wire::RecordedProcess& process) {
  std::string seat = process.host;
  for (const auto& [name, value] : process.variables.entries()) seat += fmt::format("\n{}={}", name, value);
  return std::hash<std::string>{}(seat);
}

bool watch(const FileDescriptor& poller, int fd) {
  epoll_event interest{.events = EPOLLIN, .data = {.fd = fd}};
  return ::epoll_ctl(poller.get(), EPOLL_CTL_ADD, fd, &interest) == 0;
}

}  // namespace

Result<> Collector::listen() {
  std::array<char, kRecordTokenLength / 2> random{};
  if (::getentropy(random.data(), random.size()) != 0) return system_error("cannot make a token");
  std::uint16_t port = 0;
  auto listener = open_listener(AF_INET6, port);
  if (!listener) listener = open_listener(AF_INET, port);
  if (!listener) return listener.error();
  listener_ = std::move(*listener);
  poller_.reset(::epoll_create1(EPOLL_CLOEXEC));
  doorbell_.reset(::eventfd(0, EFD_CLOEXEC));
  if (!watch(poller_, listener_.get()) || !watch(poller_, doorbell_.get()))
    return system_error("cannot wait for the ranks' records");
  token_ = to_hex({random.data(), random.size()});
  contact_ = fmt::format("{},{},{}", token_, port, join(own_addresses(), ","));
  return {};
}

// The limit is raised only now, so that the launcher does not inherit it.
void Collector::start() {
  if (token_.empty()) return;
  most_open_ = descriptors_for_ranks();
  thread_ = std::jthread{[this](const std::stop_token& stop) {
    try {
      serve(stop);
    } catch (const std::exception&) {
      give_up();
    }
  }};
}

// Records that end early would show stalls that there are not. Ranks keep theirs when the connection goes.
void Collector::give_up() {
  const std::lock_guard lock{mutex_};
  listener_.reset();
  open_.clear();
  streams_.clear();
  strangers_.clear();
  has_given_up_ = true;
}

bool Collector::has_given_up() const {
  const std::lock_guard lock{mutex_};
  return has_given_up_;
}

void Collector::serve(const std::stop_token& stop) {
  std::array<epoll_event, 256> ready{};
  const std::stop_callback ring{stop, [this] { ::eventfd_write(doorbell_.get(), 1); }};
  for (int timeout = -1; !stop.stop_requested();) {
    const int count = ::epoll_wait(poller_.get(), ready.data(), ready.size(), timeout);
    const std::lock_guard lock{mutex_};
    for (const epoll_event& event : std::span{ready}.first(std::max(count, 0))) {
      event.data.fd == listener_.get() ? accept_all() : read_from(event.data.fd);
    }
    while (!strangers_.empty() && strangers_.front().until.passed()) drop_oldest_stranger();
    timeout = strangers_.empty() ? -1 : strangers_.front().until.poll_timeout();
  }
}

// Anyone who can reach the port can connect, and must not keep a rank's place.
void Collector::drop_oldest_stranger() {
  const int fd = strangers_.front().fd;
  read_from(fd);  // Its token may be waiting.
  if (!strangers_.empty() && strangers_.front().fd == fd) close(fd);
}

// A rank that is turned away stops pushing, and keeps its record for an agent to read.
void Collector::accept_all() {
  while (FileDescriptor socket{::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
    const int fd = socket.get();
    const auto is_full = [this] { return open_.size() >= most_open_ || streams_.size() >= kMaxRecords; };
    while (is_full() && !strangers_.empty()) drop_oldest_stranger();
    if (is_full() || !watch(poller_, fd)) {
      ++turned_away_;
      continue;
    }
    open_[fd] = streams_.insert(streams_.end(), Stream{.socket = std::move(socket),
                                                       .as_stranger = strangers_.insert(
                                                           strangers_.end(), {fd, Deadline::after(kTokenPatience)})});
  }
  if (errno == EMFILE || errno == ENFILE)
    ::poll(nullptr, 0, 1);  // The listener stays ready, and must not make us spin.
}

void Collector::read_from(int fd) {
  static std::array<char, 1 << 16> buffer;
  const auto found = open_.find(fd);
  if (found == open_.end()) return;
  const ssize_t count = ::read(fd, buffer.data(), buffer.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
  found->second->last_heard = unix_time();
  if (count <= 0 || !take(*found->second, {buffer.data(), static_cast<std::size_t>(count)})) close(fd);
}

// Nothing after the first entry is decoded until that has shown the token.
bool Collector::take(Stream& stream, std::string_view bytes) {
  constexpr std::size_t kTokenEntry = sizeof(RecordEntry) + kRecordTokenLength;
  const wire::RecordedProcess& process = stream.reader.process();
  if (!stream.is_ours) {
    const std::string_view start = bytes.substr(0, kTokenEntry - stream.bytes);
    bytes.remove_prefix(start.size());
    stream.bytes += start.size();
    if (!stream.reader.feed(start)) return false;
    if (stream.bytes < kTokenEntry) return true;
    if (process.token != token_) return false;
    stream.is_ours = true;
    strangers_.erase(stream.as_stranger);
  }
  if (!stream.reader.feed(bytes)) return false;
  stream.clock_offset = std::max(stream.clock_offset, process.last_entry - stream.last_heard);
  if (process.pid && !stream.is_first_of_rank) stream.is_first_of_rank = seats_.insert(seat_of(process)).second;
  if (stream.matters() && !process.exit) last_progress_ = stream.last_heard;
  return true;
}

void Collector::close(int fd) {
  const auto stream = open_.extract(fd).mapped();
  ::epoll_ctl(poller_.get(), EPOLL_CTL_DEL, fd, nullptr);  // A child that is being started may hold a copy.
  stream->socket.reset();
  if (!stream->is_ours) strangers_.erase(stream->as_stranger);
  if (!stream->is_ours || !stream->matters()) streams_.erase(stream);
}

Seconds Collector::last_progress() const {
  const std::lock_guard lock{mutex_};
  return last_progress_;
}

std::size_t Collector::turned_away() const {
  const std::lock_guard lock{mutex_};
  return turned_away_;
}

std::vector<PushedRecord> Collector::records() const {
  const std::lock_guard lock{mutex_};
  std::vector<PushedRecord> records;
  for (const Stream& stream : streams_) {
    if (!stream.is_ours || !stream.reader.process().pid) continue;
    records.push_back({.process = stream.reader.process(),
                       .events = stream.reader.events(!stream.socket || unix_time() - stream.last_heard > kSilence),
                       .client = stream.reader.client(),
                       .unframed_bytes = stream.reader.unframed_bytes(),
                       .clock_offset = stream.clock_offset,
                       .closed = stream.socket ? std::nullopt : std::optional{stream.last_heard}});
  }
  return records;
}

void Collector::drain(Deadline deadline) const {
  const auto is_idle = [this] {
    const std::lock_guard lock{mutex_};
    pollfd waiting{.fd = listener_.get(), .events = POLLIN};
    return open_.empty() && ::poll(&waiting, 1, 0) == 0;
  };
  while (!is_idle() && !deadline.passed()) ::poll(nullptr, 0, 5);
}

}  // namespace wireup
