// Follows real, tiny processes, and checks what was heard and that they are left as they were.
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/file_descriptor.h"
#include "base/files.h"
#include "pmi-sniffer/live/eavesdropper.h"
#include "pmi-sniffer/live/pmi_request.h"
#include "support/eventually.h"
#include "tracer/call_tally.h"
#include "tracer/syscall_follower.h"

namespace wireup::live {
namespace {

using test::eventually;
using testing::ElementsAre;

constexpr Seconds kUntilItEnds = 60;

bool is_traced(Pid pid) { return proc::field(read_file(proc::path(pid, "status")).value_or(""), "TracerPid") != "0"; }

// A copy of this process that runs a function. It is not our child, as no rank is.
class Tracee {
 public:
  explicit Tracee(const std::function<void(int socket)>& body) {
    std::array<int, 2> ends{};
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    socket_.reset(ends[0]);
    const FileDescriptor other{ends[1]};
    const pid_t middle = ::fork();
    if (middle == 0 && ::fork() == 0) {
      socket_.reset();
      const pid_t own = ::getpid();
      if (::write(other.get(), &own, sizeof own) > 0) body(other.get());
    }
    if (middle == 0) ::_exit(0);
    ::waitpid(middle, nullptr, 0);
    EXPECT_EQ(::read(socket_.get(), &pid_, sizeof pid_), sizeof pid_);
  }
  Tracee(const Tracee&) = delete;
  ~Tracee() {
    if (state() != '?') ::kill(raw(pid_), SIGKILL);
  }

  Pid pid() const { return pid_; }
  char state() const { return proc::read_stat(pid_).value_or({}).state; }
  void say(std::string_view text) const { EXPECT_TRUE(write_all(socket_.get(), text)); }
  std::string said() const { return read_to_end(socket_.get(), "socket", 1 << 16).value_or(""); }

 private:
  FileDescriptor socket_;
  Pid pid_{};
};

void await_tracer() {
  eventually([] { return is_traced(Pid{::getpid()}); });
  ::usleep(1);  // By the end of a call, the tracer has had its first stop.
}

void send(int socket, std::string_view text) { (void)write_all(socket, text); }

void receive(int socket, int flags = 0) {
  std::array<char, 256> buffer{};
  ::recv(socket, buffer.data(), buffer.size(), flags);
}

void ignore_calls(Pid /*pid*/, const arch::SyscallStop& /*call*/) {}

TEST(Following, DecodesTheTrafficOfAThreadThatStartsLater) {
  const Tracee rank{[](int socket) {
    await_tracer();
    std::thread{[socket] {
      std::array<std::string, 2> halves{"cmd=put kvsname=job ke", "y=card value=1\n"};
      const std::array parts{iovec{halves[0].data(), halves[0].size()}, iovec{halves[1].data(), halves[1].size()}};
      if (::writev(socket, parts.data(), 2) < 0) return;
      receive(socket, MSG_PEEK);
      receive(socket);
      send(socket, "cmd=barrier_in\n");
    }}.join();
  }};
  rank.say("cmd=put_result rc=0\n");
  Eavesdropper listener{[](Pid, ino_t) { return PmiSocket{}; }};
  follow_syscalls({{rank.pid()}}, Deadline::after(kUntilItEnds),
                  [&](Pid pid, const arch::SyscallStop& call) { listener.hear(pid, call, 0); });
  ASSERT_EQ(listener.conversations().size(), 1);
  std::vector<std::string> heard;
  for (const Event& event : listener.conversations()[0]->decoder->events()) {
    heard.push_back(event.command + " " + event.key + (event.answered ? "" : "?"));
  }
  EXPECT_THAT(heard, ElementsAre("put card", "barrier_in ?"));
}

TEST(Following, SumsUpWhatAProcessPollsFor) {
  const Tracee rank{[](int) {
    await_tracer();
    for (int i = 0; i < 5000; ++i) std::ignore = ::access("/no/such/flag", F_OK);
  }};
  CallTally tally;
  follow_syscalls({{rank.pid()}}, Deadline::after(kUntilItEnds),
                  [&](Pid pid, const arch::SyscallStop& call) { tally.add(pid, call); });
  const CallCount most = tally.summary().at(0);
  EXPECT_EQ(most.path, "/no/such/flag");
  EXPECT_EQ(most.error, "No such file or directory");
  EXPECT_EQ(most.count, 5000);
}

TEST(Following, HandsSignalsOn) {
  const Tracee rank{[](int socket) {
    static volatile std::sig_atomic_t received = 0;
    std::signal(SIGUSR1, [](int) { received = received + 1; });
    await_tracer();
    for (int i = 0; i < 20; ++i) ::raise(SIGUSR1);
    send(socket, std::to_string(received));
  }};
  follow_syscalls({{rank.pid()}}, Deadline::after(kUntilItEnds), ignore_calls);
  EXPECT_EQ(rank.said(), "20");
}

TEST(Following, LeavesASuspendedProcessSuspendedAndASleeperAsleep) {
  const auto wait_for_a_word = [](int socket) {
    receive(socket);
    send(socket, "woke");
  };
  const Tracee suspended{wait_for_a_word};
  const Tracee sleeper{wait_for_a_word};
  ::kill(raw(suspended.pid()), SIGSTOP);
  ASSERT_TRUE(eventually([&] { return suspended.state() == 'T'; }));
  suspended.say("go");
  EXPECT_TRUE(follow_syscalls({{suspended.pid()}, {sleeper.pid()}}, Deadline::after(0.1), ignore_calls).empty());
  EXPECT_TRUE(eventually([&] { return suspended.state() == 'T' && sleeper.state() == 'S'; }));
  EXPECT_TRUE(eventually([&] { return !is_traced(suspended.pid()) && !is_traced(sleeper.pid()); }));
  sleeper.say("go");
  EXPECT_EQ(sleeper.said(), "woke");
}

TEST(Following, LetsGoForAnExecAndThenFollowsTheNewProgram) {
  const Tracee rank{[](int) {
    await_tracer();
    ::execl("/bin/sh", "sh", "-c",
            "until grep -q 'TracerPid:.[1-9]' /proc/$$/status; do :; done; test -e /no/such/flag", nullptr);
  }};
  bool saw_exec = false;
  CallTally tally;
  follow_syscalls({{rank.pid()}}, Deadline::after(kUntilItEnds), [&](Pid pid, const arch::SyscallStop& call) {
    saw_exec = saw_exec || arch::syscall_name(call.number) == "execve";
    if (call.result == -ENOENT) tally.add(pid, call);
  });
  EXPECT_FALSE(saw_exec);
  EXPECT_THAT(tally.summary(), testing::Contains(testing::Field(&CallCount::path, "/no/such/flag")));
}

TEST(Following, SaysWhyAProcessCannotBeFollowed) {
  const auto refusals = follow_syscalls({{Pid{::getpid()}}}, Deadline::after(kUntilItEnds), ignore_calls);
  ASSERT_EQ(refusals.size(), 1);
  EXPECT_EQ(refusals[0].second.code, EPERM);
}

TEST(PendingRequest, IsTheTextThatTheInnermostFramesPointTo) {
  const std::string reply = "cmd=get_result rc=0 value=1\n";
  const std::string request = "cmd=get kvsname=job key=card\n";
  const std::string older = "cmd=barrier_in\n";
  const std::vector<const char*> stack{nullptr, reply.c_str(), request.c_str(), older.c_str()};
  const Pid self{::getpid()};
  const ProcessImage image{self, std::make_shared<proc::Mappings>(*proc::read_mappings(self)), nullptr};
  const Address top{reinterpret_cast<std::uintptr_t>(stack.data())};
  EXPECT_EQ(pmi_request_of(image, {{}, top}).key, "card");
  // A frame's name outweighs a pointer, which may be left over from an earlier call.
  EXPECT_EQ(pmi_request_of(image, {{{.function = "PMI_KVS_Put"}}, top}).command, "put");
  EXPECT_EQ(pmi_request_of(image, {{}, std::nullopt}).command, "request");
}

}  // namespace
}  // namespace wireup::live
