#include "base/proc.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>

#include "base/file_descriptor.h"
#include "base/files.h"
#include "base/proc_descriptors.h"

namespace wireup {
namespace {

// A copy of this process, which changes its descriptors and then stops.
class StoppedChild {
 public:
  explicit StoppedChild(const std::function<void()>& change) : pid_{::fork()} {
    if (pid_ == Pid{}) {
      change();
      ::raise(SIGSTOP);
      ::_exit(0);
    }
    ::waitpid(raw(pid_), nullptr, WUNTRACED);
  }
  StoppedChild(const StoppedChild&) = delete;
  ~StoppedChild() {
    ::kill(raw(pid_), SIGKILL);
    ::waitpid(raw(pid_), nullptr, 0);
  }

  Pid pid() const { return pid_; }

 private:
  Pid pid_;
};

proc::Descriptors read_one_by_one(Pid pid) {
  proc::Descriptors all;
  for (const std::string& name : list_directory(proc::path(pid, "fd")).value_or({}))
    all.push_back({std::stoi(name), read_link(proc::path(pid, "fd/" + name)).value_or("")});
  return all;
}

TEST(Descriptors, AreTheSameWithAndWithoutASibling) {
  constexpr int kFirst = 100;
  const FileDescriptor null{::open("/dev/null", O_RDONLY | O_CLOEXEC)};
  const auto inherit = [&] {
    for (int fd = kFirst; fd < kFirst + 200; fd += 2) ::dup2(null.get(), fd);
  };
  const StoppedChild first{inherit};
  const StoppedChild second{[&] {
    inherit();
    const int zero = ::open("/dev/zero", O_RDONLY | O_CLOEXEC);
    ::close(kFirst + 10);
    ::dup2(zero, kFirst + 20);   // in place of one that the sibling has
    ::dup2(zero, kFirst + 101);  // between two of them
    ::dup2(zero, kFirst + 500);  // past them all
  }};
  const proc::Sibling sibling{first.pid(), std::make_shared<proc::Descriptors>(read_one_by_one(first.pid()))};
  const proc::Descriptors expected = read_one_by_one(second.pid());

  EXPECT_EQ(proc::read_descriptors(second.pid()).value_or({}), expected);
  EXPECT_EQ(proc::read_descriptors(second.pid(), sibling).value_or({}), expected);
  EXPECT_EQ(proc::target_of(expected, kFirst + 20), "/dev/zero");
  EXPECT_EQ(proc::target_of(expected, kFirst + 10), "");
}

TEST(Descriptors, AreReadWhenTheSiblingHasEnded) {
  const StoppedChild child{[] {}};
  const proc::Descriptors expected = read_one_by_one(child.pid());
  const proc::Sibling ended{StoppedChild{[] {}}.pid(), std::make_shared<proc::Descriptors>(expected)};
  EXPECT_EQ(proc::read_descriptors(child.pid(), ended).value_or({}), expected);
}

TEST(Mappings, OutliveTheTextThatTheyWereReadFrom) {
  std::string text =
      "1000-2000 r--p 00000000 08:01 7    /lib/a b.so (deleted)\n"
      "2000-3000 r-xp 00001000 08:01 7    /lib/a b.so (deleted)\n"
      "3000-4000 rw-p 00000000 00:00 0 \n";
  const proc::Mappings mappings = proc::parse_mappings(text);
  std::ranges::fill(text, 'x');
  ASSERT_EQ(mappings.size(), 3);
  EXPECT_EQ(mappings[1].path, "/lib/a b.so");
  EXPECT_TRUE(mappings[1].deleted && mappings[1].executable);
  EXPECT_EQ(mappings[2].path, "");
}

}  // namespace
}  // namespace wireup
