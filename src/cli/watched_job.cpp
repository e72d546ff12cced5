#include "cli/watched_job.h"

#include <csignal>

#include "attach/agent_pool.h"
#include "attach/transports/step_options.h"
#include "base/child_process.h"
#include "base/text.h"
#include "cli/sampling.h"
#include "runtimes/torch_frames.h"

namespace wireup::cli {
namespace {

constexpr Seconds kTargetLife = 5;

Result<> cancel(std::vector<std::string> command, Seconds timeout) {
  const std::string line = shell_join(command);
  // scancel takes these for options.
  const auto done =
      run_command({.arguments = std::move(command), .dropped_variables = "SCANCEL_*"}, Deadline::after(timeout));
  if (!done) return done.error();
  // Inside the job, the command may itself get the signal that it has asked for.
  constexpr int kEndedByTerm = 128 + SIGTERM;
  if (done->status != 0 && done->status != kEndedByTerm)
    return error("`{}` said \"{}\"", line, shortened(trim(done->errors), 200));
  return {};
}

}  // namespace

WatchedJob::WatchedJob(Target target, const Options& options)
    : target_{std::move(target)},
      options_{options.attach},
      extra_hosts_{options.hosts},
      fresh_until_{Deadline::after(kTargetLife)} {
  const auto& launchers = target_.selector.launchers;
  if (!has_scheduler() && !launchers.empty() && launchers.front().host == own_host_name())
    local_launcher_ = launchers.front().pid;
}

Attachment& WatchedJob::agents() { return agents_ ? *agents_ : agents_.emplace(target_, options_); }

Result<> WatchedJob::find_hosts() {
  if (has_scheduler()) return {};
  agents().sample({.may_stop = false});
  auto found = check_found(capture());
  leave_hosts_if_in_the_way();
  return found;
}

bool WatchedJob::has_news() {
  const std::size_t before = std::exchange(agent_count_, agents_ ? agents_->agents().count_agents() : 0);
  const bool has_lost_launcher =
      local_launcher_ && proc::read_stat(*local_launcher_).value_or({.state = 'Z'}).state == 'Z';
  if (has_lost_launcher) local_launcher_.reset();
  const bool has_news = has_lost_launcher || agent_count_ < before;
  may_have_ended_ = may_have_ended_ || has_news;
  return has_news;
}

// A scheduler that does not answer has not said that the job is over.
void WatchedJob::ask_scheduler() {
  if (!has_scheduler()) return;
  auto found = find_job_of(target_.job.scheduler, target_.job.id, Deadline::after(options_.timeout));
  has_ended_ = !found && found.error().code != ETIMEDOUT;
  if (!found) return;
  found->add_trusted_hosts(extra_hosts_);
  target_ = std::move(*found);
}

void WatchedJob::leave_hosts_if_in_the_way() {
  if (step_blocks_others(installed_slurm_release())) agents_.reset();
  agent_count_ = agents_ ? agents_->agents().count_agents() : 0;
}

Glance WatchedJob::glance() {
  if (std::exchange(may_have_ended_, false) || (!agents_ && fresh_until_.passed())) ask_scheduler();
  if (has_ended_) return last_glance_ = {.has_ended = true};
  const std::vector<HostGlance> hosts = agents().glance();
  const bool has_all_hosts = hosts.size() == agents().agents().host_names().size();
  leave_hosts_if_in_the_way();
  if (std::ranges::none_of(hosts, &HostGlance::has_processes) || !has_all_hosts) {
    has_ended_ = has_all_hosts && !has_scheduler();
    ask_scheduler();
  }
  return last_glance_ = {has_ended_, movement_.still_for(hosts, has_all_hosts, TickingClock{}.now())};
}

void WatchedJob::begin_examination() {
  if (!fresh_until_.passed() && !has_samples()) return;  // A sweep needs no second step.
  agents_.reset();
  agent_count_ = 0;
  ask_scheduler();
}

bool WatchedJob::sample() {
  if (!is_running()) return false;
  take_sample(agents());
  return !capture().job.ended;
}

// A job that its scheduler suspends, or is ending, looks just like one that hangs.
JobReading WatchedJob::read() {
  const JobReading reading = read_job(capture());
  if (reading.hang || !silent_hosts().empty()) ask_scheduler();
  return is_running() ? reading : JobReading{};
}

void WatchedJob::end_examination() { leave_hosts_if_in_the_way(); }

std::vector<std::string> WatchedJob::silent_hosts() {
  std::vector<std::string> silent;
  if (!is_running() || !has_samples() || capture().job.ended) return silent;
  for (const Host& host : capture().hosts) {
    if (host.answered == false) silent.push_back(host.name);
  }
  return silent;
}

std::size_t WatchedJob::count_launchers() {
  // Where torchrun runs below another launcher, or on each host, all of one step or store are one launch.
  std::size_t launchers = 0;
  std::set<std::optional<Endpoint>> stores;
  for (const Process& process : capture().processes) {
    if (process.role != Role::launcher || !process.state().is_alive()) continue;
    if (!is_torchrun(capture(), process)) {
      ++launchers;
    } else if (!capture().program_of(process).environment.contains("SLURM_STEP_ID")) {
      stores.insert(capture().launch_of(process).rendezvous->store);
    }
  }
  return has_scheduler() ? launchers + stores.size() : std::max<std::size_t>(launchers, stores.empty() ? 0 : 1);
}

Result<> WatchedJob::end(const Hang& hang, const std::function<void(const std::string&)>& announce) {
  std::vector<std::string> command = target_.cancel_command;
  if (count_launchers() > 1) {
    if (hang.world.step.empty() || command.empty() || contains(command.back(), "."))
      return error("other launches run beside the one that hangs, and it cannot be ended alone");
    command.back() += fmt::format(".{}", split_once(hang.world.step, ".").second);
    announce("step " + command.back());
    return cancel(command, options_.timeout);
  }
  announce("job " + target_.job.id);
  expect_end();
  if (!command.empty()) {
    const auto cancelled = cancel(command, options_.timeout);
    if (cancelled) return {};
    announce(fmt::format("its processes, as {}", cancelled.error().message));
  }
  agents().end_job(Deadline::after(options_.timeout));
  return {};
}

}  // namespace wireup::cli
