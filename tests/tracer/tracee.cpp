// A program to be traced. Its argument says how it is to wait; it prints a line once it is about to.
#include <alloca.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <ctime>

namespace tracee {

void announce() { static_cast<void>(!::write(STDOUT_FILENO, "\n", 1)); }

[[gnu::noinline]] void sleep_forever(int /*tag*/) {
  announce();
  while (true) ::pause();
}

// Its frame can be left only by the frame pointer, which /proc does not show.
[[gnu::noinline]] void needs_registers(std::size_t size) {
  void* volatile room = alloca(size);
  sleep_forever(room != nullptr ? 1 : 0);
}

[[gnu::noinline]] void spin_in_vdso() {
  announce();
  for (timespec now{};;) ::clock_gettime(CLOCK_MONOTONIC, &now);
}

[[gnu::noinline]] void await_vfork() {
  if (::vfork() != 0) return;  // NOLINT(bugprone-unsafe-functions): it is the one way to be uninterruptible at will.
  char byte = 0;
  announce();
  ::_exit(static_cast<int>(::read(STDIN_FILENO, &byte, 1)));
}

// Answers each queued signal with a byte, so that a lost one shows.
[[gnu::noinline]] void echo_signals() {
  std::signal(SIGRTMIN, [](int) { announce(); });
  spin_in_vdso();
}

// Leaves return addresses on the stack, where the next function keeps variables that it has not set yet.
[[gnu::noinline]] void litter(int depth) {
  void* volatile room = alloca(depth);
  if (depth > 0 && room != nullptr) litter(depth - 1);
}

// Like each of the following, it ends the program if it notices a stop, and its frame needs the frame pointer.
[[gnu::noinline]] void await_events(std::size_t size) {
  auto* const events = static_cast<epoll_event*>(alloca(size * sizeof(epoll_event)));
  const int poller = ::epoll_create(1);
  announce();
  ::_exit(::epoll_wait(poller, events, 1, -1));
}

[[gnu::noinline]] void write_to_full_pipe(std::size_t size) {
  std::array<int, 2> ends{};
  void* const bytes = alloca(size);
  announce();
  ::_exit(::pipe(ends.data()) == 0 && ::write(ends[1], bytes, size) > 0 ? 1 : 2);
}

[[gnu::noinline]] void wait_with_array(int poller, int timeout, std::size_t size) {
  auto* const events = static_cast<epoll_event*>(alloca(size * sizeof(epoll_event)));
  if (::epoll_wait(poller, events, 1, timeout) < 0) ::_exit(1);
}

[[gnu::noinline]] void returned_long_ago(int poller, int depth) {
  void* volatile room = alloca(64);
  depth > 0 && room != nullptr ? returned_long_ago(poller, depth - 1) : wait_with_array(poller, 0, 1);
}

[[gnu::noinline]] void await_above_old_frames() {
  const int poller = ::epoll_create(1);
  announce();
  returned_long_ago(poller, 5);
  wait_with_array(poller, -1, 1000);
}

// It sleeps and wakes hundreds of times in each write.
[[gnu::noinline]] void transfer() {
  static std::array<char, std::size_t{32} << 20> bytes;
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) return;
  if (::fork() == 0) {
    while (::read(ends[0], bytes.data(), bytes.size()) > 0) continue;
    ::_exit(0);
  }
  for (int round = 0; ::write(ends[1], bytes.data(), bytes.size()) == std::ssize(bytes); ++round) {
    if (round == 1) announce();
  }
  ::_exit(1);
}

// A signal that it handles must still end its wait, and one that it ignores must not.
[[gnu::noinline]] void echo_interruptions() {
  std::signal(SIGUSR1, [](int) {});
  const int poller = ::epoll_create(1);
  for (epoll_event event{};; ::epoll_wait(poller, &event, 1, -1)) announce();
}

void* second_thread(void* /*argument*/) {
  sleep_forever(2);
  return nullptr;
}

}  // namespace tracee

int main(int count, char** arguments) {
  const auto is = [&](const char* name) { return count > 1 && std::strcmp(arguments[1], name) == 0; };
  if (is("alloca")) tracee::needs_registers(std::strlen(arguments[0]));
  tracee::litter(20);
  if (is("epoll")) tracee::await_events(100 + count);
  if (is("write")) tracee::write_to_full_pipe(100'000 + count);
  if (is("stale")) tracee::await_above_old_frames();
  if (is("transfer")) tracee::transfer();
  if (is("interruptions")) tracee::echo_interruptions();
  if (is("vdso")) tracee::spin_in_vdso();
  if (is("vfork")) tracee::await_vfork();
  if (is("signals")) tracee::echo_signals();
  if (pthread_t thread{}; is("threads") && ::pthread_create(&thread, nullptr, tracee::second_thread, nullptr) == 0) {
    ::pthread_join(thread, nullptr);
  }
  tracee::sleep_forever(0);
}
