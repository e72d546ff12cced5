#include "pmi-sniffer/recorder/traffic.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "pmi-sniffer/recorder/libc.h"
#include "pmi-sniffer/recorder/lifetime.h"
#include "pmi-sniffer/recorder/log.h"
#include "pmi-sniffer/recorder/process.h"

// What programs that were built with _FORTIFY_SOURCE call.
ssize_t __read_chk(int fd, void* bytes, size_t count, size_t room);
ssize_t __recv_chk(int fd, void* bytes, size_t count, size_t room, int flags);

HIDES(connect);
HIDES(read);
HIDES(__read_chk);
HIDES(recv);
HIDES(__recv_chk);
HIDES(write);
HIDES(writev);
HIDES(send);

// PMIx 5 gives each rank some 200 KB of job data, which says nothing of a hang.
enum { kLongestPmixRead = 1 << 14 };

static struct Descriptor pmi = {.fd = -1};
static struct Descriptor pmix = {.fd = -1};
static bool awaits_handshake;

static bool is_watched(int fd) { return fd >= 0 && (fd == pmi.fd || fd == pmix.fd); }

// The channel that the descriptor still is, if any. The caller must leave the log if there is one.
static const struct Descriptor* enter_channel(int fd) {
  const int saved_errno = errno;
  const struct Descriptor* const channel = fd == pmix.fd ? &pmix : &pmi;
  const bool is_channel = is_unchanged(channel);
  errno = saved_errno;
  return is_channel && enter_record() ? channel : NULL;
}

static void add_bytes(enum RecordEntryKind kind, int64_t time, const char* bytes, size_t count) {
  for (size_t part = 0; count > 0; bytes += part, count -= part) {
    part = count < kMaxRecordEntry ? count : kMaxRecordEntry;
    log_add(kind, time, bytes, part);
  }
}

// After its header, a handshake has the security module's name, a length, and the credential: that becomes zeros.
static void add_handshake(int64_t time, const char* bytes, size_t count) {
  enum { kHeader = 16 };
  static const char zeros[256];
  const char* const name_end = count > kHeader ? memchr(bytes + kHeader, '\0', count - kHeader) : NULL;
  uint32_t length = UINT32_MAX;
  size_t done = count < kHeader ? count : kHeader;
  if (name_end != NULL && name_end + 1 + sizeof length <= bytes + count) {
    memcpy(&length, name_end + 1, sizeof length);
    done = name_end + 1 + sizeof length - bytes;
  }
  add_bytes(kEntryPmixSent, time, bytes, done);
  const size_t end = ntohl(length) < count - done ? done + ntohl(length) : count;
  for (size_t part = 0; done < end; done += part) {
    part = end - done < sizeof zeros ? end - done : sizeof zeros;
    add_bytes(kEntryPmixSent, time, zeros, part);
  }
  add_bytes(kEntryPmixSent, time, bytes + end, count - end);
}

// A request's time is taken before its system call and a reply's after, so that no reply can seem to come early.
static ssize_t note_sent(int fd, int64_t time, const struct iovec* parts, ssize_t result) {
  const struct Descriptor* const channel = result > 0 ? enter_channel(fd) : NULL;
  if (channel == NULL) return result;
  for (size_t left = result; left > 0; ++parts) {
    const size_t count = parts->iov_len < left ? parts->iov_len : left;
    if (channel == &pmix && awaits_handshake) {
      add_handshake(time, parts->iov_base, count);
      awaits_handshake = false;
    } else {
      add_bytes(channel == &pmix ? kEntryPmixSent : kEntryPmiSent, time, parts->iov_base, count);
    }
    left -= count;
  }
  log_leave_unhurried();
  return result;
}

static ssize_t note_received(int fd, const void* bytes, ssize_t result, int flags) {
  if (result <= 0 || !is_watched(fd) || (flags & MSG_PEEK) != 0) return result;
  const int64_t time = log_clock();
  const struct Descriptor* const channel = enter_channel(fd);
  if (channel == NULL) return result;
  const size_t kept = channel == &pmix && result > kLongestPmixRead ? kLongestPmixRead : result;
  add_bytes(channel == &pmix ? kEntryPmixReceived : kEntryPmiReceived, time, bytes, kept);
  if (kept < (size_t)result) log_add_number(kEntryPmixLeftOut, result - kept);
  log_leave_unhurried();
  return result;
}

static bool is_pmi_abort(int fd, const char* bytes, size_t count) {
  enum { kPmi2LengthDigits = 6 };
  static const char kAbort[] = "cmd=abort";
  const size_t start = kPmi2LengthDigits + strlen(kAbort);
  return fd == pmi.fd && memmem(bytes, count < start ? count : start, kAbort, strlen(kAbort)) != NULL;
}

ssize_t write(int fd, const void* bytes, size_t count) {
  if (!is_watched(fd)) return NEXT(write)(fd, bytes, count);
  const struct iovec whole = {(void*)bytes, count};
  const int64_t time = log_clock();
  if (!is_pmi_abort(fd, bytes, count)) return note_sent(fd, time, &whole, NEXT(write)(fd, bytes, count));
  note_giving_up();  // The server may kill the rank before the write has returned.
  note_sent(fd, time, &whole, count);
  return NEXT(write)(fd, bytes, count);
}

ssize_t writev(int fd, const struct iovec* parts, int count) {
  if (!is_watched(fd)) return NEXT(writev)(fd, parts, count);
  const int64_t time = log_clock();
  return note_sent(fd, time, parts, NEXT(writev)(fd, parts, count));
}

ssize_t send(int fd, const void* bytes, size_t count, int flags) {
  if (!is_watched(fd)) return NEXT(send)(fd, bytes, count, flags);
  const struct iovec whole = {(void*)bytes, count};
  const int64_t time = log_clock();
  return note_sent(fd, time, &whole, NEXT(send)(fd, bytes, count, flags));
}

ssize_t read(int fd, void* bytes, size_t count) { return note_received(fd, bytes, NEXT(read)(fd, bytes, count), 0); }

ssize_t __read_chk(int fd, void* bytes, size_t count, size_t room) {
  return note_received(fd, bytes, NEXT(__read_chk)(fd, bytes, count, room), 0);
}

ssize_t recv(int fd, void* bytes, size_t count, int flags) {
  return note_received(fd, bytes, NEXT(recv)(fd, bytes, count, flags), flags);
}

ssize_t __recv_chk(int fd, void* bytes, size_t count, size_t room, int flags) {
  return note_received(fd, bytes, NEXT(__recv_chk)(fd, bytes, count, room, flags), flags);
}

// Whether a variable whose name starts so ends in ":PORT". A singleton sets these only as it starts its own server.
static bool is_port_of(const char* prefix, in_port_t port) {
  for (char** variable = environ; variable != NULL && *variable != NULL; ++variable) {
    const char* const colon = strncmp(*variable, prefix, strlen(prefix)) == 0 ? strrchr(*variable, ':') : NULL;
    if (colon != NULL && number_in(colon + 1) == ntohs(port)) return true;
  }
  return false;
}

static bool is_loopback(const struct sockaddr* address) {
  if (address->sa_family == AF_INET6) return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6*)address)->sin6_addr);
  return ntohl(((const struct sockaddr_in*)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

// A peer on another host may listen on the same port number, so a channel that is open is not given up for it.
static struct Descriptor* channel_to(const struct sockaddr* address) {
  if (address->sa_family != AF_INET && address->sa_family != AF_INET6) return NULL;
  const in_port_t port = ((const struct sockaddr_in*)address)->sin_port;  // It has the same place in both families.
  if (is_port_of("PMIX_SERVER_URI", port) && (is_loopback(address) || !is_unchanged(&pmix))) return &pmix;
  return is_port_of("PMI_PORT=", port) && !is_unchanged(&pmi) ? &pmi : NULL;
}

int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t length) {
  const int result = NEXT(connect)(fd, address, length);
  const int saved_errno = errno;
  struct Descriptor* const channel = result == 0 || errno == EINPROGRESS ? channel_to(address.__sockaddr__) : NULL;
  if (channel != NULL && enter_record()) {
    if (is_watched(fd)) (fd == pmi.fd ? &pmi : &pmix)->fd = -1;
    *channel = descriptor_of(fd);
    if (channel == &pmix) awaits_handshake = true;
    log_add(kEntryConnected, log_clock(), NULL, 0);
    log_leave_unhurried();
  }
  errno = saved_errno;
  return result;
}

void watch_pmi_descriptor(void) {
  const int fd = (int)number_in(getenv("PMI_FD"));
  if (fd >= 0 && is_socket(fd)) pmi = descriptor_of(fd);
}
