#include "tracer/syscall_follower.h"

#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "base/files.h"
#include "base/within.h"
#include "tracer/interruption.h"
#include "tracer/thread_stop.h"

namespace wireup {
namespace {

constexpr Seconds kTimeToLetGo = 1;
constexpr Seconds kBetweenRetries = 0.01;  // to seize a thread that was in an exec or a transfer

// What the tracing thread shares with a caller that may give up on it.
struct Audience {
  std::mutex mutex;
  const SyscallListener* listener = nullptr;
  std::vector<std::pair<Pid, Error>> refusals;
};

// This changes with every exec, as it holds addresses that the kernel draws anew.
std::string exec_mark(Pid pid) { return read_file(proc::path(pid, "auxv")).value_or(""); }

StopEffect effect_of_stop_now(Pid pid, Tid tid) {
  const auto call = proc::read_syscall(pid, tid).value_or(std::nullopt);
  return call ? effect_of_stop(tid, *call) : StopEffect::none;
}

class Follower {
 public:
  explicit Follower(std::shared_ptr<Audience> audience) : audience_{std::move(audience)} {}

  void seize(const FollowedProcess& process) {
    // A thread that is seized reports those that it starts, so this ends once every thread has stopped at least once.
    for (bool found_new = true; found_new;) {
      found_new = false;
      for (const Tid tid : proc::list_threads(process.pid)) {
        if (is_followed(tid) || (!process.with_main_thread && tid == main_thread_of(process.pid))) continue;
        if (effect_of_stop_now(process.pid, tid) == StopEffect::may_cut_short) {
          postponed_[process.pid] = process;
          continue;
        }
        auto thread = SeizedThread::interrupt(tid);
        if (!thread) return refuse(process.pid, thread.error());
        threads_.push_back({process.pid, std::move(*thread)});
        found_new = true;
      }
    }
  }

  void run(Deadline until) {
    for (int idle = 0; !until.passed() && !(threads_.empty() && in_exec_.empty() && postponed_.empty());) {
      idle = serve_stops() ? 0 : idle + 1;
      back_off(idle);
      if (!(in_exec_.empty() && postponed_.empty()) && next_retry_.passed()) seize_the_rest();
    }
    const Deadline deadline = Deadline::after(kTimeToLetGo);
    for (int idle = 0; !threads_.empty() && !deadline.passed(); back_off(idle++)) let_go();
  }

 private:
  struct Followed {
    Pid pid;
    SeizedThread thread;
    bool has_stopped = false;
  };

  bool is_followed(Tid tid) const {
    return std::ranges::any_of(threads_, [&](const Followed& one) { return one.thread.tid() == tid; });
  }

  void refuse(Pid pid, const Error& why) {
    const std::lock_guard lock{audience_->mutex};
    if (why.code != ESRCH) audience_->refusals.emplace_back(pid, why);
  }

  // Threads are asked in turn, so that one that spins on a call cannot starve the others.
  bool serve_stops() {
    bool any = false;
    for (auto one = threads_.begin(); one != threads_.end();) {
      const auto stop = one->thread.poll();
      any = any || stop;
      one = !stop || serve(*one, *stop) ? std::next(one) : threads_.erase(one);
    }
    return any;
  }

  // Says whether the thread is still followed.
  bool serve(Followed& one, StopReason stop) {
    if (stop.kind == StopReason::Kind::ended) return false;
    if (!std::exchange(one.has_stopped, true)) one.thread.seize_its_threads();
    if (stop.kind == StopReason::Kind::new_thread) adopt_started_thread(one);
    if (stop.kind == StopReason::Kind::syscall) {
      const auto call = arch::syscall_of_stopped_thread(one.thread.tid());
      // A traced process does not get the rights of a setuid program, such as a container's starter.
      if (call && !call->result && arch::syscall_name(call->number).starts_with("execve")) {
        in_exec_[one.pid] = exec_mark(one.pid);
        return false;
      }
      const std::lock_guard lock{audience_->mutex};
      if (call && call->result && audience_->listener != nullptr) (*audience_->listener)(one.pid, *call);
    }
    one.thread.run_to_syscall();
    return true;
  }

  void adopt_started_thread(const Followed& parent) {
    if (auto started = parent.thread.started_thread()) threads_.push_back({parent.pid, std::move(*started)});
  }

  void seize_the_rest() {
    next_retry_ = Deadline::after(kBetweenRetries);
    for (const auto& [pid, process] : std::exchange(postponed_, {})) {
      if (!in_exec_.contains(pid)) seize(process);
    }
    std::erase_if(in_exec_, [this](const auto& entry) {
      const std::string mark = exec_mark(entry.first);
      if (mark == entry.second || (!mark.empty() && mark.front() == '\0')) return false;  // The exec is not over.
      if (!mark.empty()) seize({entry.first});
      return true;
    });
  }

  // A thread can be detached only at a stop. One that never stops, or that a stop would disturb, is released by the end
  // of the tracing thread.
  void let_go() {
    for (auto one = threads_.begin(); one != threads_.end();) {
      const bool is_left_asleep = !one->thread.poll() && one->has_stopped &&
                                  effect_of_stop_now(one->pid, one->thread.tid()) != StopEffect::none;
      if (!is_left_asleep) one->thread.interrupt_again();
      const auto stop = one->thread.poll();
      if (stop && stop->kind == StopReason::Kind::new_thread) adopt_started_thread(*one);
      one = stop || is_left_asleep ? threads_.erase(one) : std::next(one);
    }
  }

  std::shared_ptr<Audience> audience_;
  std::list<Followed> threads_;
  std::map<Pid, std::string> in_exec_;        // with the mark from before
  std::map<Pid, FollowedProcess> postponed_;  // with a thread in a call that a stop may cut short
  Deadline next_retry_ = Deadline::after(0);
};

}  // namespace

std::vector<std::pair<Pid, Error>> follow_syscalls(const std::vector<FollowedProcess>& processes, Deadline until,
                                                   const SyscallListener& listener) {
  const auto audience = std::make_shared<Audience>();
  audience->listener = &listener;
  run_tasks(1, 1, Deadline::after(until.remaining() + 2 * kTimeToLetGo), [=](std::size_t) {
    // The threads that it leaves seized are free once this one has been joined.
    std::async(std::launch::async, [&] {
      Follower follower{audience};
      for (const FollowedProcess& process : processes) follower.seize(process);
      follower.run(until);
    }).get();
  });
  const std::lock_guard lock{audience->mutex};
  audience->listener = nullptr;
  return audience->refusals;
}

}  // namespace wireup
