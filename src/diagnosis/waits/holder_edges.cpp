#include "diagnosis/waits/edges.h"

namespace wireup::edges {
namespace {

// Whether the wait is for something specific,
// unlike a listener's wait for connections or an idle worker's wait for work.
bool awaits_something_named(const Wait& wait) {
  if (wait.target == WaitTarget::socket) return !wait.path.empty();
  return wait.target != WaitTarget::none && wait.target != WaitTarget::pmi && wait.target != WaitTarget::pipe &&
         wait.target != WaitTarget::device;
}

// A wait on a condition variable, future or thread barrier does not show who will end it. If exactly one other thread
// is blocked on something specific, assume that the main thread waits for that thread.
void guess_awaited_thread(const Analysis& job, const Process& process, WaitGraph& graph) {
  std::vector<Actor> blocked;
  for (std::size_t i = 1; i < process.threads.size(); ++i) {
    if (awaits_something_named(wait_of(job.capture(), {&process, i}))) blocked.push_back({&process, i});
  }
  if (blocked.size() == 1) graph.add({Actor{&process}, blocked.front(), Basis::assumed});
}

void add_edges_of(const Analysis& job, Actor waiter, WaitGraph& graph) {
  const Process& process = *waiter.process;
  const Wait& wait = wait_of(job.capture(), waiter);
  if (wait.thread) {
    const auto thread = std::ranges::find(process.threads, *wait.thread, &Thread::tid);
    if (thread != process.threads.end())
      graph.add({waiter, Actor{&process, static_cast<std::size_t>(thread - process.threads.begin())}});
  }
  if (!wait.holders || wait.target == WaitTarget::pmi) return;
  for (const Pid pid : *wait.holders) {
    const Process* holder = job.find(process.host, pid);
    if (holder != nullptr && !has_ended(*holder)) graph.add({waiter, Actor{holder}});
  }
}

}  // namespace

void add_holders(const Analysis& job, WaitGraph& graph) {
  const auto leads_on = [](const Wait& wait) { return wait.thread || wait.holders || wait.syscall == "futex"; };
  if (std::ranges::none_of(job.capture().waits.rows, leads_on)) return;
  for (const Process& process : job.capture().processes) {
    if (has_ended(process)) continue;
    for (std::size_t i = 0; i < std::max<std::size_t>(1, process.threads.size()); ++i)
      add_edges_of(job, {&process, i}, graph);
    const Wait& wait = job.capture().wait_of(process);
    const bool is_in_own_code =
        process.role == Role::rank ? job.phase_of(process) == Phase::before_init : process.role == Role::other;
    if (is_in_own_code && wait.target == WaitTarget::none && wait.syscall == "futex")
      guess_awaited_thread(job, process, graph);
  }
}

}  // namespace wireup::edges
