// The system calls here are made directly: libc's would come back to our own wrappers, and are cancellation points.
#include "pmi-sniffer/recorder/log.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "pmi-sniffer/recorder/libc.h"

enum { kConnectWaitNs = 20 * 1000 * 1000, kLockWaitNs = 200 * 1000 * 1000 };

union SocketAddress {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
};

static char token[kRecordTokenLength];
static union SocketAddress addresses[kMaxRecordAddresses];
static size_t address_count;

static pid_t own_pid;  // 0 unless configured
static atomic_long holder;
static int holders_errno;

static bool is_open;
static bool is_full;
static struct Descriptor memory = {.fd = -1};
static struct Descriptor connection = {.fd = -1};
static size_t room;  // in `memory`; 0 unless that was found unchanged since the log was entered
static size_t written;
static size_t pushed;

static char texts[kMaxRecordEntry / 2];
static size_t texts_length;  // with the text that is not ended yet
static size_t ended_length;

static void close_connection(void) {
  if (is_unchanged(&connection)) syscall(SYS_close, connection.fd);
  connection.fd = -1;
}

// The end of the connection must mean the end of the rank, so a child may not hold it.
static void start_afresh_in_child(void) {
  const int saved_errno = errno;
  close_connection();
  own_pid = getpid();
  atomic_store(&holder, 0);
  is_open = is_full = false;
  written = pushed = texts_length = ended_length = 0;
  errno = saved_errno;
}

static void add_address(const char* text, uint16_t port) {
  union SocketAddress* const address = &addresses[address_count];
  if (inet_pton(AF_INET, text, &address->v4.sin_addr) == 1) {
    address->v4.sin_family = AF_INET;
    address->v4.sin_port = htons(port);
    ++address_count;
  } else if (inet_pton(AF_INET6, text, &address->v6.sin6_addr) == 1) {
    address->v6.sin6_family = AF_INET6;
    address->v6.sin6_port = htons(port);
    ++address_count;
  }
}

bool log_configure(void) {
  const char* const value = getenv(WIREUP_RECORD_VARIABLE);
  char copy[512];
  if (value == NULL || strlen(value) >= sizeof copy) return false;
  char* rest = strcpy(copy, value);
  if (strlen(strsep(&rest, ",")) != sizeof token) return false;
  memcpy(token, copy, sizeof token);
  const long port = number_in(strsep(&rest, ","));
  while (port > 0 && rest != NULL && address_count < kMaxRecordAddresses) add_address(strsep(&rest, ","), port);
  own_pid = getpid();
  pthread_atfork(NULL, NULL, start_afresh_in_child);
  return true;
}

static int64_t nanoseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int64_t log_clock(void) { return nanoseconds(CLOCK_REALTIME); }

bool log_enter(void) {
  if (own_pid == 0 || getpid() != own_pid) return false;
  const long thread = syscall(SYS_gettid);
  const int64_t since = nanoseconds(CLOCK_MONOTONIC);
  for (long found = 0; !atomic_compare_exchange_strong(&holder, &found, thread); found = 0) {
    // A holder that left by longjmp never comes back. Losing an entry is better than holding up the rank.
    if (found == thread || nanoseconds(CLOCK_MONOTONIC) - since > kLockWaitNs) return false;
    sched_yield();
  }
  holders_errno = errno;
  room = 0;
  return true;
}

static rlim_t soft_limit(int resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : 0;
}

// Scripts use low numbers by name, and programs expect to get the lowest that is free.
static int first_high_descriptor(void) {
  const rlim_t limit = soft_limit(RLIMIT_NOFILE);
  return limit > 1000 ? 998 : (int)limit - 2;
}

static struct Descriptor moved_high(int fd) {
  if (fd < 0) return (struct Descriptor){.fd = -1};
  const int high = (int)syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, first_high_descriptor());
  syscall(SYS_close, fd);
  return descriptor_of(high);
}

static int start_connecting(const union SocketAddress* address) {
  const int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (fd < 0) return -1;
  const int on = 1;
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);  // The time of arrival tells the offset of our clock.
  if (syscall(SYS_connect, fd, address, sizeof *address) == 0 || errno == EINPROGRESS) return fd;
  syscall(SYS_close, fd);
  return -1;
}

// Tries all addresses at once. If none answers in time, the first that has not failed may still do so later.
static int connect_to_run(void) {
  struct pollfd attempts[kMaxRecordAddresses];
  size_t count = 0;
  for (size_t i = 0; i < address_count; ++i) {
    const int fd = start_connecting(&addresses[i]);
    if (fd >= 0) attempts[count++] = (struct pollfd){.fd = fd, .events = POLLOUT};
  }
  struct timespec left = {.tv_nsec = kConnectWaitNs};  // The system call counts this down.
  size_t chosen = 0;
  while (count > 0 && syscall(SYS_ppoll, attempts, count, &left, NULL, 0) > 0) {
    size_t ready = 0;
    while (attempts[ready].revents == 0) ++ready;
    if (attempts[ready].revents == POLLOUT) {
      chosen = ready;
      break;
    }
    syscall(SYS_close, attempts[ready].fd);
    memmove(&attempts[ready], &attempts[ready + 1], (--count - ready) * sizeof *attempts);
  }
  for (size_t i = 0; i < count; ++i) {
    if (i != chosen) syscall(SYS_close, attempts[i].fd);
  }
  return count > 0 ? attempts[chosen].fd : -1;
}

// A write past the limit on file sizes would kill the rank with SIGXFSZ.
static bool has_memory(void) {
  if (room == 0 && is_unchanged(&memory)) {
    const rlim_t limit = soft_limit(RLIMIT_FSIZE);
    room = limit < kMaxRecordSize ? limit : kMaxRecordSize;
  }
  return room > 0;
}

// What the socket does not take now goes with the next entry.
static void push(int flags) {
  static char part[1 << 14];
  if (pushed == written || !is_unchanged(&connection) || !has_memory()) return;
  // `run` drops a connection that shows no token for long, as one does that was not ready for the first entry.
  struct pollfd end = {.fd = connection.fd, .events = POLLRDHUP};
  if (pushed == 0 && syscall(SYS_ppoll, &end, 1, &(struct timespec){0}, NULL, 0) > 0 && end.revents == POLLRDHUP) {
    close_connection();
    connection = moved_high(connect_to_run());
  }
  while (pushed < written) {
    const long length = syscall(SYS_pread64, memory.fd, part, sizeof part, pushed);
    if (length <= 0) return;
    const long sent = syscall(SYS_sendto, connection.fd, part, length, flags | MSG_DONTWAIT | MSG_NOSIGNAL, NULL, 0);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) close_connection();
    if (sent <= 0) return;
    pushed += sent;
  }
}

static void leave(int flags) {
  push(flags);
  errno = holders_errno;
  atomic_store(&holder, 0);
}

void log_leave(void) { leave(0); }
void log_leave_unhurried(void) { leave(MSG_MORE); }

bool log_is_open(void) { return is_open; }

static void name_for(uint64_t label, char name[static 64]) {
  snprintf(name, 64, WIREUP_RECORD_NAME "%016llx", (unsigned long long)label);
}

void log_open(uint64_t label) {
  char name[64];
  name_for(label, name);
  is_open = true;
  if (is_unchanged(&memory)) syscall(SYS_close, memory.fd);  // the parent's
  room = 0;
  memory = moved_high((int)syscall(SYS_memfd_create, name, MFD_CLOEXEC));
  log_add(kEntryToken, log_clock(), token, sizeof token);
  if (written > 0) connection = moved_high(connect_to_run());
}

static long parent_of(long pid) {
  char text[128] = "";
  snprintf(text, sizeof text, "/proc/%ld/stat", pid);
  const long file = syscall(SYS_openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  const long length = syscall(SYS_read, file, text, sizeof text - 1);
  syscall(SYS_close, file);
  char* const name_end = length > 0 ? memrchr(text, ')', length) : NULL;  // "PID (NAME) S PARENT ..."
  if (name_end == NULL) return 0;
  char* const parent = name_end + strlen(") S ");
  *strchrnul(parent, ' ') = '\0';
  return number_in(parent);
}

bool ancestor_has_log(uint64_t label) {
  enum { kGenerations = 8 };
  char name[64];
  name_for(label, name);
  long pid = getppid();
  for (int generation = 0; generation < kGenerations && pid > 1; ++generation, pid = parent_of(pid)) {
    char path[64];
    char target[128] = "";
    snprintf(path, sizeof path, "/proc/%ld/fd/%d", pid, first_high_descriptor());
    if (readlink(path, target, sizeof target - 1) > 0 && strstr(target, name) != NULL) return true;
  }
  return false;
}

static void append(enum RecordEntryKind kind, int64_t time, const void* payload, size_t length) {
  struct RecordEntry entry = {kind, (uint32_t)length, time};
  const struct iovec parts[] = {{&entry, sizeof entry}, {(void*)payload, length}};
  is_full = syscall(SYS_pwritev, memory.fd, parts, 2, written, 0) != (long)(sizeof entry + length);
  if (!is_full) written += sizeof entry + length;
}

void log_add(enum RecordEntryKind kind, int64_t time, const void* payload, size_t length) {
  if (!is_open || is_full || !has_memory()) return;
  if (written + length + 2 * sizeof(struct RecordEntry) <= room) {
    append(kind, time, payload, length);
    return;
  }
  if (written > 0 && written + sizeof(struct RecordEntry) <= room) append(kEntryFull, time, NULL, 0);
  is_full = true;
}

void log_add_number(enum RecordEntryKind kind, long long number) {
  log_number(number);
  log_end_text();
  log_add_texts(kind);
}

void log_text(const char* text) {
  const size_t length = strlen(text);
  if (texts_length + length < sizeof texts) memcpy(texts + texts_length, text, length);
  texts_length += length;
}

// snprintf is not safe in a signal handler.
void log_number(long long number) {
  char digits[24] = "";
  char* first = digits + sizeof digits - 1;
  unsigned long long rest = number < 0 ? 0 - (unsigned long long)number : (unsigned long long)number;
  do {
    *--first = (char)('0' + rest % 10);
  } while ((rest /= 10) > 0);
  if (number < 0) *--first = '-';
  log_text(first);
}

void log_end_text(void) {
  if (texts_length < sizeof texts) {
    texts[texts_length] = '\0';
    ended_length = texts_length + 1;
  }
  texts_length = ended_length;
}

void log_add_texts(enum RecordEntryKind kind) {
  log_add(kind, log_clock(), texts, ended_length);
  texts_length = ended_length = 0;
}
