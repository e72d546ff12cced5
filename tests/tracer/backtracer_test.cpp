#include "tracer/backtracer.h"

#include <gmock/gmock.h>
#include <sys/ptrace.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "base/child_process.h"
#include "base/files.h"
#include "model/capture.h"
#include "support/eventually.h"
#include "support/scratch_directory.h"
#include "tracer/syscall_follower.h"
#include "tracer/thread_stop.h"

namespace wireup {
namespace {

using test::eventually;
using testing::Contains;
using testing::Each;
using testing::Not;

const std::string kTracee = WIREUP_BUILD_DIR "/tests/tracer/tracee";

class Tracee {
 public:
  explicit Tracee(const std::string& manner, char settles_in = 'S', const std::string& program = kTracee)
      : child_{*ChildProcess::start({{program, manner}})} {
    EXPECT_TRUE(eventually([&] { return printed() > 0 && state() == settles_in; }));
  }

  Pid pid() const { return child_.pid(); }
  char state() const { return proc::read_stat(pid())->state; }
  bool is_traced() const { return proc::field(*read_file(proc::path(pid(), "status")), "TracerPid") != "0"; }
  void signal(int number) const { child_.send_signal(number); }
  std::size_t printed() {
    read_available(child_.output(), output_);
    return output_.size();
  }

  ThreadTrace trace(bool may_stop = true, std::optional<Tid> thread = std::nullopt) {
    const Tid tid = thread.value_or(main_thread_of(pid()));
    const ProcessImage image{pid(), std::make_shared<proc::Mappings>(*proc::read_mappings(pid())), modules_};
    const std::array<ThreadToTrace, 1> threads{{{&image, tid, *proc::read_syscall(pid(), tid), may_stop}}};
    return backtracer_.trace(threads, Deadline::after(20)).front();
  }

 private:
  ChildProcess child_;
  std::string output_;
  std::shared_ptr<ModuleCache> modules_ = std::make_shared<ModuleCache>();
  Backtracer backtracer_;
};

std::vector<std::string> names_in(const ThreadTrace& trace) {
  std::vector<std::string> names;
  names.reserve(trace.backtrace.frames.size());
  for (const Frame& frame : trace.backtrace.frames) names.push_back(frame_name(frame));
  return names;
}

// Innermost first. How many frames the C library has in a system call depends on its release.
std::vector<Frame> frames_outside_libc(const ThreadTrace& trace) {
  std::vector<Frame> frames = trace.backtrace.frames;
  std::erase_if(frames, [](const Frame& frame) { return frame.module == "libc.so.6"; });
  return frames;
}

auto has(const char* function) { return Contains(testing::StartsWith(function)); }

TEST(Backtracer, UnwindsASleepingThreadWithNoStopAndGivesNamesAndLines) {
  Tracee tracee{"sleep"};
  const ThreadTrace trace = tracee.trace();
  EXPECT_TRUE(trace.backtrace.complete);
  EXPECT_FALSE(trace.pause);
  EXPECT_THAT(names_in(trace), has("main"));
  const Frame frame = frames_outside_libc(trace).at(0);
  EXPECT_THAT(frame.function, testing::StartsWith("tracee::sleep_forever"));
  EXPECT_THAT(frame.file, testing::EndsWith("tracee.cpp"));
  EXPECT_EQ(frame.line, 18);
}

TEST(Backtracer, StopsAThreadOnlyWhereThatFallsShortAndOnlyOnce) {
  Tracee tracee{"alloca"};
  const ThreadTrace first = tracee.trace();
  EXPECT_TRUE(first.pause);
  EXPECT_THAT(first.backtrace.frames, Each(testing::Field(&Frame::inferred, false)));
  EXPECT_THAT(names_in(first), has("main"));
  ASSERT_TRUE(eventually([&] { return tracee.state() == 'S'; }));
  const ThreadTrace second = tracee.trace();
  EXPECT_FALSE(second.pause);
  EXPECT_EQ(second.backtrace.frames, first.backtrace.frames);
}

TEST(Backtracer, FindsTheSameFramesWithoutAStopAndMarksThem) {
  Tracee tracee{"alloca"};
  const ThreadTrace searched = tracee.trace(false);
  EXPECT_FALSE(searched.pause);
  Stack expected = tracee.trace().backtrace.frames;
  const auto main = std::ranges::find(expected, "main", &Frame::function);
  ASSERT_NE(main, expected.end());
  for (Frame& frame : std::span{main, expected.end()}) frame.inferred = true;
  EXPECT_EQ(searched.backtrace.frames, expected);
}

TEST(Backtracer, NeverStopsAThreadWhoseCallWouldNotice) {
  for (const char* manner : {"epoll", "write"}) {
    Tracee tracee{manner};
    const ThreadTrace trace = tracee.trace();
    EXPECT_FALSE(trace.pause) << manner;
    ASSERT_TRUE(trace.backtrace.complete) << manner;
    EXPECT_EQ(frames_outside_libc(trace).at(1).function, "main") << manner;
    EXPECT_EQ(tracee.state(), 'S') << manner;
  }
}

TEST(Backtracer, ShowsNoCallerThatHasReturned) {
  Tracee tracee{"stale"};
  EXPECT_THAT(names_in(tracee.trace()), Not(has("tracee::returned_long_ago")));
}

TEST(Backtracer, DoesNotCutShortATransferThatLooksLikeARunningThread) {
  Tracee tracee{"transfer"};
  for (int look = 0; look < 100 && tracee.state() != 'Z'; ++look) tracee.trace();
  EXPECT_NE(tracee.state(), 'Z');
}

TEST(SeizedThread, RestartsAWaitThatItsStopHasEnded) {
  Tracee tracee{"epoll"};
  ASSERT_TRUE((*SeizedThread::interrupt(main_thread_of(tracee.pid()))).wait(Deadline::after(20)));
  EXPECT_TRUE(eventually([&] { return tracee.state() == 'S'; }));
}

TEST(FollowSyscalls, DisturbsNoCallThatAThreadIsIn) {
  for (const char* manner : {"epoll", "write"}) {
    Tracee tracee{manner};
    EXPECT_THAT(follow_syscalls({{tracee.pid()}}, Deadline::after(0.2), [](Pid, const arch::SyscallStop&) {}),
                testing::IsEmpty());
    EXPECT_TRUE(eventually([&] { return tracee.state() == 'S' && !tracee.is_traced(); })) << manner;
  }
}

TEST(FollowSyscalls, LetsOnlyAHandledSignalEndAWait) {
  Tracee tracee{"interruptions"};
  const std::jthread follower{
      [pid = tracee.pid()] { follow_syscalls({{pid}}, Deadline::after(60), [](Pid, const arch::SyscallStop&) {}); }};
  for (const int signal : {SIGWINCH, SIGCHLD, SIGUSR1}) {
    EXPECT_TRUE(eventually([&] { return tracee.is_traced() && tracee.state() == 'S'; }));
    tracee.signal(signal);
  }
  EXPECT_TRUE(eventually([&] { return tracee.printed() >= 2 && tracee.state() == 'S'; }));
  EXPECT_EQ(tracee.printed(), 2U);
  tracee.signal(SIGKILL);
}

TEST(Backtracer, FindsItsWayOutOfTheVdso) {
  Tracee tracee{"vdso", 'R'};
  EXPECT_TRUE(eventually([&] {
    const ThreadTrace trace = tracee.trace();
    if (trace.pause) {
      EXPECT_THAT(names_in(trace), has("main"));
    }
    return trace.pause && trace.backtrace.frames.front().module == "[vdso]";
  }));
}

TEST(Backtracer, ReadsEveryThread) {
  Tracee tracee{"threads"};
  const std::vector<Tid> threads = proc::list_threads(tracee.pid());
  ASSERT_EQ(threads.size(), 2U);
  const Tid second = threads[threads[0] == main_thread_of(tracee.pid()) ? 1 : 0];
  EXPECT_THAT(names_in(tracee.trace(true, second)), has("tracee::second_thread"));
}

TEST(Backtracer, InventsNoNameInAStrippedProgram) {
  Tracee tracee{"sleep", 'S', kTracee + ".stripped"};
  const ThreadTrace trace = tracee.trace();
  EXPECT_TRUE(trace.backtrace.complete);
  EXPECT_THAT(frame_name(frames_outside_libc(trace).at(0)), testing::StartsWith("tracee.stripped+0x"));
  EXPECT_THAT(names_in(trace), Each(Not(testing::HasSubstr("tracee::"))));
}

TEST(Backtracer, ReadsAProgramThatHasBeenReplacedOnDisk) {
  const test::ScratchDirectory scratch;
  std::filesystem::copy(kTracee, scratch.path("program"));
  Tracee tracee{"sleep", 'S', scratch.path("program")};
  std::filesystem::remove(scratch.path("program"));
  std::filesystem::copy("/bin/true", scratch.path("program"));
  EXPECT_THAT(names_in(tracee.trace()), has("tracee::sleep_forever"));
}

TEST(Module, OutlivesAFileThatIsCutShortOnDisk) {
  const test::ScratchDirectory scratch;
  const std::string path = scratch.path("program");
  std::filesystem::copy(kTracee, path);
  const auto module = Module::parse(*FileImage::map(path), "", path);
  const std::uint64_t main = module->find_symbol("main")->start;
  std::filesystem::resize_file(path, 0);
  EXPECT_EQ(module->frame_at(main).function, "");
}

TEST(Module, PlacesAMappingOfCodeThatHoldsTheOtherSegmentsToo) {
  // As lld lays out a small library. With pages of 64 KiB, each segment's mapping starts at the file's first byte.
  struct {
    Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
                      .e_machine = arch::kElfMachine,
                      .e_phoff = sizeof(Elf64_Ehdr),
                      .e_phnum = 3};
    std::array<Elf64_Phdr, 3> loads{{{PT_LOAD, PF_R, 0, 0, 0, 0x600},
                                     {PT_LOAD, PF_R | PF_X, 0x600, 0x10600, 0, 0x200},
                                     {PT_LOAD, PF_R | PF_W, 0x800, 0x20800, 0, 0xa000}}};
  } const file;
  const auto module = Module::parse(FileImage::of({reinterpret_cast<const char*>(&file), sizeof file}), "", "small.so");
  EXPECT_EQ(module->address_of_mapped_code(0, 0x10000), 0x10000U);
  EXPECT_EQ(module->address_of_mapped_code(0x1000, 0x1000), std::nullopt);
}

TEST(Backtracer, LeavesAStoppedProcessStopped) {
  Tracee tracee{"alloca"};
  tracee.signal(SIGSTOP);
  ASSERT_TRUE(eventually([&] { return tracee.state() == 'T'; }));
  EXPECT_THAT(names_in(tracee.trace()), has("main"));
  EXPECT_TRUE(eventually([&] { return tracee.state() == 'T'; }));
  tracee.signal(SIGCONT);
  EXPECT_TRUE(eventually([&] { return tracee.state() == 'S'; }));
}

TEST(Backtracer, GivesWhatItCanOfAThreadThatAnotherToolTraces) {
  Tracee tracee{"alloca"};
  ASSERT_EQ(::ptrace(PTRACE_SEIZE, raw(tracee.pid()), nullptr, nullptr), 0);
  const ThreadTrace trace = tracee.trace();
  EXPECT_THAT(names_in(trace), has("tracee::sleep_forever"));
  ASSERT_TRUE(trace.refusal);
  EXPECT_EQ(trace.refusal->code, EPERM);
}

TEST(Backtracer, LetsGoOfAThreadThatNeverStops) {
  Tracee tracee{"vfork", 'D'};
  EXPECT_THAT(names_in(tracee.trace()), Contains(testing::HasSubstr("vfork")));
  EXPECT_TRUE(eventually([&] { return !tracee.is_traced(); }));
}

TEST(Backtracer, LosesNoSignal) {
  constexpr std::size_t kSignals = 50;
  Tracee tracee{"signals", 'R'};
  for (std::size_t i = 0; i < kSignals; ++i) {
    tracee.signal(SIGRTMIN);
    tracee.trace();
  }
  EXPECT_TRUE(eventually([&] { return tracee.printed() == kSignals + 1; }));
}

}  // namespace
}  // namespace wireup
