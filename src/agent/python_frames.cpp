#include "agent/python_frames.h"

#include <set>
#include <thread>

#include "base/files.h"
#include "base/text.h"
#include "base/within.h"
#include "tracer/python/threads.h"

namespace wireup {
namespace {

constexpr Seconds kPythonPatience = 3;
constexpr int kTriesToCatch = 10;

// Owns all that is needed, since the worker that has it may be left behind.
struct PythonProcess {
  std::size_t observation = 0;
  ProcessImage image;
  std::string executable;
  std::vector<Tid> tids;
  std::map<Tid, Address> futexes;  // on which its threads sleep
  std::vector<Tid> restless;       // These were awake, and may sleep on one in a moment.
};

struct PythonReading {
  python::Threads threads;
  std::map<Tid, Address> futexes;
};

// In a container, a thread knows itself by another id.
std::map<Tid, Tid> by_own_ids(Pid pid, const std::vector<Tid>& tids) {
  std::map<Tid, Tid> all;
  bool is_contained = true;
  for (const Tid tid : tids) {
    const std::string status = is_contained ? read_file(proc::path(pid, tid, "status")).value_or("") : "";
    const auto ids = words(proc::field(status, "NSpid"));
    if (ids.size() == 1) is_contained = false;
    all[ids.empty() ? tid : parse_number<Tid>(ids.back()).value_or(tid)] = tid;
  }
  return all;
}

// A thread that waits for the GIL wakes every 5 ms, and on a crowded host is often found waiting for a processor.
bool may_be_between_waits(const ThreadObservation& thread) {
  return (!thread.syscall || arch::syscall_name(thread.syscall->number) == "restart_syscall") &&
         std::ranges::any_of(thread.stack,
                             [](const Frame& frame) { return contains(frame.function, "pthread_cond_timedwait"); });
}

std::optional<Address> futex_of(const std::optional<proc::Syscall>& call) {
  return call && arch::syscall_name(call->number) == "futex" ? std::optional{Address{call->arguments[0]}}
                                                             : std::nullopt;
}

void catch_asleep(Pid pid, std::vector<Tid> restless, std::map<Tid, Address>& futexes) {
  for (int attempt = 0; attempt < kTriesToCatch && !restless.empty(); ++attempt) {
    if (attempt > 0) std::this_thread::sleep_for(std::chrono::milliseconds{2});
    std::erase_if(restless, [&](Tid tid) {
      const auto futex = futex_of(proc::read_syscall(pid, tid).value_or(std::nullopt));
      return futex && futexes.emplace(tid, *futex).second;
    });
  }
}

Result<PythonReading> read_python(const PythonProcess& process, Deadline deadline) {
  const Pid pid = process.image.pid();
  const auto runtime = python::find_runtime(process.image, process.executable);
  if (!runtime) return runtime.error();
  if (!*runtime) return PythonReading{};
  PythonReading reading{python::read_threads(**runtime, by_own_ids(pid, process.tids), deadline), process.futexes};
  if (!reading.threads.gils.empty()) catch_asleep(pid, process.restless, reading.futexes);
  return reading;
}

std::optional<Tid> importer_of(const python::Threads& threads, const std::string& module) {
  std::vector<Tid> importers;  // Each interpreter has its own modules, so there can be several.
  for (const auto& [tid, frames] : threads.frames) {
    if (std::ranges::count(frames.imports, module) > 0) importers.push_back(tid);
  }
  return importers.size() == 1 ? std::optional{importers.front()} : std::nullopt;
}

void describe_python_wait(const python::Threads& threads, Address futex, ThreadObservation& thread) {
  for (const python::Gil& gil : threads.gils) {
    if (futex < gil.start || futex >= gil.end) continue;
    if (gil.holder == thread.tid) return;  // It has got the lock since.
    if (thread.state == RunState::running) thread.state = RunState::sleeping;
    // Its time-out only has it ask again.
    thread.wait = Wait{.syscall = "futex", .target = WaitTarget::gil, .thread = gil.holder, .timed = false};
    thread.gil_switches = gil.switches;
    return;
  }
  const auto own = threads.frames.find(thread.tid);
  if (own == threads.frames.end() || !own->second.awaited_import) return;
  if (!thread.wait || thread.wait->target != WaitTarget::none || thread.wait->timed != false) return;
  Wait& wait = *thread.wait;
  wait.target = WaitTarget::import_lock;
  wait.path = *own->second.awaited_import;
  if (const auto importer = importer_of(threads, wait.path); importer != thread.tid) wait.thread = importer;
}

// A package's command, such as torchrun, is a stub that is installed beside the interpreter which it names.
void mark_installed_command(const std::vector<std::string>& command, PythonStack& stack) {
  if (command.empty() || stack.empty()) return;
  const auto folder_of = [](std::string_view path) { return path.substr(0, path.rfind('/') + 1); };
  PythonFrame& outermost = stack.back();
  if (folder_of(outermost.file).ends_with("/bin/") && folder_of(outermost.file) == folder_of(command.front()))
    outermost.in_library = true;
}

void adopt_python(const PythonReading& reading, Observation& seen) {
  for (ThreadObservation& thread : seen.threads) {
    if (const auto own = reading.threads.frames.find(thread.tid); own != reading.threads.frames.end()) {
      thread.python_stack = own->second.stack;
      thread.init_arguments = own->second.init_arguments;
    }
    mark_installed_command(seen.program.command, thread.python_stack);
    if (const auto futex = reading.futexes.find(thread.tid); futex != reading.futexes.end())
      describe_python_wait(reading.threads, futex->second, thread);
  }
}

PythonProcess plan_reading(const Observation& seen, std::size_t index) {
  PythonProcess process{index, *seen.image, seen.program.executable};
  for (const ThreadObservation& thread : seen.threads) {
    process.tids.push_back(thread.tid);
    if (const auto futex = futex_of(thread.syscall)) process.futexes[thread.tid] = *futex;
    if (may_be_between_waits(thread)) process.restless.push_back(thread.tid);
  }
  return process;
}

}  // namespace

bool may_run_python(const Observation& seen) {
  const auto is_pythons = [](const proc::Mapping& mapping) {
    return mapping.executable && base_name(mapping.path).starts_with("libpython");
  };
  const auto is_in_python = [](const ThreadObservation& thread) {
    return std::ranges::any_of(thread.stack, [](const Frame& frame) { return frame.function.starts_with("_PyEval"); });
  };
  return contains(base_name(seen.program.executable), "python") ||
         (seen.mappings && std::ranges::any_of(*seen.mappings, is_pythons)) ||
         std::ranges::any_of(seen.threads, is_in_python);
}

std::vector<Gap> add_python_frames(std::vector<Observation>& observations, Deadline deadline) {
  const auto processes = std::make_shared<std::vector<PythonProcess>>();
  for (std::size_t i = 0; i < observations.size(); ++i) {
    const Observation& seen = observations[i];
    if (seen.image && may_run_python(seen)) processes->push_back(plan_reading(seen, i));
  }
  if (processes->empty()) return {};
  const Deadline end = deadline.or_within(kPythonPatience);
  const auto results = each_within(processes->size(), few_threads(), end,
                                   [processes, end](std::size_t i) { return read_python((*processes)[i], end); });

  std::set<Gap> gaps;
  for (std::size_t i = 0; i < results.size(); ++i) {
    Observation& seen = observations[(*processes)[i].observation];
    const Result<PythonReading> reading = results[i].value_or(error("they were not read in time"));
    if (reading) adopt_python(*reading, seen);
    if (seen.member.role == Role::other || (reading && reading->threads.is_whole)) continue;
    gaps.insert({GapKind::python_unread, "",
                 reading ? "some threads lack Python frames, which changed while they were read or could not be placed"
                         : "Python's frames are missing: " + reading.error().message});
  }
  return {gaps.begin(), gaps.end()};
}

}  // namespace wireup
