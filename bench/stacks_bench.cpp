// The tracer by itself, for bench/attach.py.
//
//   stacks_bench stacks PID...   backtraces of all threads; prints each pause, in seconds, as a JSON array
//   stacks_bench floor PID...    only stops and releases each thread
//   stacks_bench maps PID...     only has the kernel write out each process's mappings, which any unwinder needs
#include <fmt/ranges.h>

#include "base/files.h"
#include "base/text.h"
#include "base/within.h"
#include "tracer/backtracer.h"
#include "tracer/thread_stop.h"

namespace wireup {
namespace {

constexpr Seconds kPatience = 60;

void stop_and_release(const std::vector<Pid>& pids) {
  std::vector<SeizedThread> threads;
  for (const Pid pid : pids) {
    for (const Tid tid : proc::list_threads(pid)) {
      if (auto thread = SeizedThread::interrupt(tid)) threads.push_back(std::move(*thread));
    }
  }
  for (SeizedThread& thread : threads) {
    thread.wait(Deadline::after(kPatience));
    thread.release();
  }
}

void read_maps(const std::vector<Pid>& pids) {
  each_within(pids.size(), few_threads(), Deadline::after(kPatience),
              [pids](std::size_t i) { return read_file(proc::path(pids[i], "maps")).value_or("").size(); });
}

void print_pauses_of_backtraces(const std::vector<Pid>& pids) {
  const auto modules = std::make_shared<ModuleCache>();
  const auto backtracer = std::make_shared<Backtracer>();
  const auto open_process = [=](std::size_t i) {
    return std::make_shared<ProcessImage>(pids[i], std::make_shared<proc::Mappings>(*proc::read_mappings(pids[i])),
                                          modules);
  };
  const auto images = each_within(pids.size(), few_threads(), Deadline::after(kPatience), open_process);
  // As in the agent, the running threads make one batch, so that the waits for them to stop overlap.
  std::vector<std::vector<ThreadToTrace>> batches(1 + pids.size());
  for (std::size_t i = 0; i < pids.size(); ++i) {
    for (const Tid tid : proc::list_threads(pids[i])) {
      const auto call = *proc::read_syscall(pids[i], tid);
      batches[call ? 1 + i : 0].push_back({images[i].value().get(), tid, call});
    }
  }
  const auto trace_batch = [=](std::size_t i) { return backtracer->trace(batches[i], Deadline::after(kPatience)); };
  std::vector<Seconds> pauses;
  for (const auto& traces : each_within(batches.size(), 2 * few_threads(), Deadline::after(kPatience), trace_batch)) {
    for (const ThreadTrace& trace : traces.value()) {
      if (trace.pause) pauses.push_back(*trace.pause);
    }
  }
  fmt::print("{}\n", pauses);
}

}  // namespace
}  // namespace wireup

int main(int count, char** arguments) {
  std::vector<wireup::Pid> pids;
  for (int i = 2; i < count; ++i) pids.push_back(wireup::parse_number<wireup::Pid>(arguments[i]).value());
  const std::string_view what = count > 1 ? arguments[1] : "";
  if (what == "floor") {
    wireup::stop_and_release(pids);
  } else if (what == "maps") {
    wireup::read_maps(pids);
  } else {
    wireup::print_pauses_of_backtraces(pids);
  }
}
