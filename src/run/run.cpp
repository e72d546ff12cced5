#include "run/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "attach/attachment.h"
#include "base/child_process.h"
#include "base/files.h"
#include "base/text.h"
#include "model/host_list.h"
#include "model/secret_values.h"
#include "run/collector.h"
#include "run/launcher.h"
#include "run/merge.h"
#include "run/output_relay.h"
#include "run/post_mortem.h"
#include "run/preload.h"
#include "run/start_up.h"
#include "runtimes/launchers.h"
#include "watch/watcher.h"

namespace wireup {
namespace {

constexpr Seconds kTick = 0.1;
constexpr Seconds kLongestTick = 2;
constexpr Seconds kSampleInterval = 0.5;
constexpr std::size_t kMostSamples = 4;
constexpr double kRarestLooks = 60;  // in stall timeouts, where only a late first connection could still end the job
constexpr Seconds kGrace = 3;        // for a launcher to end its job
constexpr Seconds kLastWords = 1;    // for output and records that are still on their way
constexpr Seconds kProbeTimeout = 10;
constexpr Seconds kLongestShutdown = 60;  // A job that outlives a signal by more than this was not ended by it.

// What a signal did to the ranks says nothing of why they had not started.
void forget_since(Seconds time, std::vector<PushedRecord>& records) {
  for (PushedRecord& record : records) {
    const Seconds by_its_clock = time + record.clock_offset;
    if (record.closed >= time) record.closed.reset();
    if (record.process.exit && record.process.exit->time >= by_its_clock) record.process.exit.reset();
    if (!record.closed && !record.process.exit) record.process.backtrace.clear();
    std::erase_if(record.events, [&](const Event& event) { return event.time >= by_its_clock; });
  }
}

// The ranks' records serve as its glances, so agents are there only while it is examined.
class LaunchedJob : private JobSampler {
 public:
  LaunchedJob(const RunOptions& options, const RunHooks& hooks, Launcher& launcher, const Collector& collector,
              OutputRelay& relay, std::vector<Gap> gaps)
      : options_{options},
        hooks_{hooks},
        launcher_{launcher},
        collector_{collector},
        relay_{relay},
        gaps_{std::move(gaps)} {}

  RunOutcome until_the_end() {
    watch();
    agents_.reset();
    const auto exit = launcher_.wait(Deadline::after(0));
    relay_.finish(kLastWords);
    collector_.drain(Deadline::after(kLastWords));
    // A job that has not moved since it was reported has only been ended, and that report is the better one.
    if (!was_killed_ && reported_at_ < std::max(collector_.last_progress(), launched_at_)) report_end(*exit);
    // A job whose last words fitted into the relay's pipe has not learnt that their reader was gone.
    const auto copied = relay_.outcome();
    if (copied || status_of(*exit) != 0) return {status_of(*exit), was_killed_};
    hooks_.tell(copied.error().message);
    return {status_of({.signal = SIGPIPE}), was_killed_};
  }

 private:
  // Until the command has ended.
  void watch() {
    TickingClock clock{kTick, [this](Deadline until) {
                         if (launcher_.wait(until)) return Wake::leave;
                         const Seconds before = std::exchange(progress_, collector_.last_progress());
                         return progress_ > before ? Wake::news : Wake::due;
                       }};
    WatchPolicy policy{.watching = Watching::until_the_end,
                       .stall_timeout = options_.attach.stall_timeout,
                       .interval = kSampleInterval};
    if (!options_.any_hang) policy.rarest_examinations = kRarestLooks;
    Watcher watcher{policy, *this, clock};
    for (WatchEvent event = watcher.step(); event != WatchEvent::over; event = watcher.step()) {
      if (event != WatchEvent::hang) continue;
      hooks_.report(examined_);
      reported_at_ = unix_time();
      if (options_.kill_on_stall && run_ends_job(*watcher.reading().hang, options_.any_hang)) {
        end_job();
      } else {
        hooks_.tell("the job is left as it is; interrupt it to end it");
      }
    }
  }

  JobReading judge(Capture& capture) const {
    hooks_.read_messages(capture);
    return hooks_.judge(capture);
  }

  // Nothing that such a job has printed can change its verdict, and to load the messages is most of what `run` costs.
  bool needs_no_messages(const Capture& capture) const {
    return !options_.always_reads_messages && capture.job.exit_status == 0 && all_ranks_ended_well(capture) &&
           hooks_.judge(capture).state == State::started;
  }

  Capture completed(Capture capture, std::span<const PushedRecord> records) const {
    capture.source = Source::run;
    capture.stall_timeout = options_.attach.stall_timeout;
    capture.job.command = options_.command;
    OutputTail output = relay_.last_lines();
    capture.output = std::move(output.lines);
    // An agent may have read the same file.
    std::erase_if(capture.gaps,
                  [&](const Gap& gap) { return std::ranges::count(output.gaps, gap.message, &Gap::message) > 0; });
    capture.gaps.insert(capture.gaps.end(), output.gaps.begin(), output.gaps.end());
    capture.gaps.insert(capture.gaps.end(), gaps_.begin(), gaps_.end());
    merge_records(records, capture);
    remove_secrets(capture, SecretValues::own());
    return capture;
  }

  Capture without_agents(Seconds now) const {
    Capture capture{.started_at = started_at_, .job = target_.job, .samples = {{now - started_at_}}};
    capture.job.launcher = recognise_program(base_name(options_.command.front())).kind;
    return capture;
  }

  Glance glance() override {
    const auto still_for = [this] { return unix_time() - std::max(progress_, launched_at_); };
    if (was_killed_) return {};
    if (still_for() < options_.attach.stall_timeout) return {.still_for = still_for()};
    // A script may start another job, of which no record will tell if it hangs before its first rank.
    const auto launch = launcher_.latest_launch(Deadline::after(kLongestTick));
    launched_at_ = std::max(launched_at_, launch.value_or(0));
    const auto has_gone = [](const PushedRecord& record) { return record.closed || record.process.exit; };
    const bool is_between_jobs = !launch && progress_ > 0 && std::ranges::all_of(collector_.records(), has_gone);
    return is_between_jobs ? Glance{} : Glance{.still_for = still_for()};
  }

  // Those of earlier jobs would say that all is well with a launcher whose ranks have sent none.
  std::vector<PushedRecord> current_records() const {
    return launched_at_ > progress_ ? std::vector<PushedRecord>{} : collector_.records();
  }

  Capture recorded() const { return completed(without_agents(unix_time()), current_records()); }

  void begin_examination() override {
    const Capture known = recorded();
    records_show_start_ = all_ranks_started(known);
    agents_.emplace(target_with(known), options_.attach);
  }

  bool sample() override {
    agents_->sample();
    return true;
  }

  void try_links() override { agents_->try_links(); }

  JobReading read() override {
    examined_ = agents_->capture().samples.empty() ? recorded() : completed(agents_->capture(), current_records());
    if (!examined_.started_at) examined_.started_at = started_at_;
    JobReading reading = judge(examined_);
    if (reading.state == State::started && !records_show_start_) seen_started_ = examined_;
    if (agents_->capture().samples.size() > kMostSamples) agents_->thin_samples(reading.sample_with_progress);
    return agents_->capture().job.ended ? JobReading{} : reading;
  }

  void end_examination() override {
    agents_.reset();
    examined_ = {};
  }

  // Ranks tell of hosts that the launcher's command line does not.
  Target target_with(const Capture& recorded) const {
    Target target = target_;
    for (const Process& rank : recorded.processes) {
      const bool is_slurms = !recorded.worlds[*rank.world].step.empty();  // srun reaches those, by Slurm's names
      if (!rank.exit && !is_slurms && is_host_name(rank.host)) target.hosts.push_back(rank.host);
    }
    return target;
  }

  // The launcher gets the chance to clean up, but the fault may be that it cannot reach its ranks.
  void end_job() {
    hooks_.tell("ending the job");
    was_killed_ = true;
    launcher_.send_signal(SIGTERM);
    launcher_.send_signal(SIGCONT);
    launcher_.wait(Deadline::after(kGrace));
    agents_->end_job(Deadline::after(kProbeTimeout));
    launcher_.send_signal(SIGKILL);
  }

  void report_end(const Exit& exit) {
    std::vector<PushedRecord> records = collector_.records();
    const Seconds interrupted_at = Launcher::interrupted_at();
    if (exit.time.value_or(0) - interrupted_at < kLongestShutdown) return report_interruption(interrupted_at, records);

    Capture capture = ended(without_agents(unix_time()), records, exit);
    if (needs_no_messages(capture)) return hooks_.report(capture);
    if (seen_started_ && judge(capture).state != State::started) {
      capture = std::move(*seen_started_);  // It has the ranks that could not push.
      capture.job.ended = true;
      capture.job.exit_status = status_of(exit);
    }
    if (const JobReading reading = judge(capture); reading.state == State::failed) {
      capture = ended(probed(capture, reading.wants_link_trials), records, exit);
      judge(capture);
    }
    hooks_.report(capture);
  }

  void report_interruption(Seconds time, std::vector<PushedRecord>& records) {
    forget_since(time, records);
    Capture capture = completed(without_agents(time), records);
    if (seen_started_ && !all_ranks_started(capture)) capture = std::move(*seen_started_);
    capture.job.ended = true;
    capture.stall_timeout = std::min(capture.stall_timeout, AttachOptions{}.stall_timeout);  // The user lost patience.
    if (judge(capture).state != State::started) {
      capture.gaps.push_back({.message = "this is the job as it was when it was interrupted, without stacks; with a "
                                         "shorter --stall-timeout they are taken in time"});
    }
    hooks_.report(capture);
  }

  Capture ended(Capture capture, std::span<const PushedRecord> records, Exit exit) const {
    capture.job.ended = true;
    capture.job.exit_status = status_of(exit);
    exit.time = exit.time.value_or(0) - started_at_;
    capture.processes.push_back(
        {.host = own_host_name(),
         .pid = launcher_.pid(),
         .role = Role::launcher,
         .program = capture.programs.add({.name = std::string{base_name(options_.command.front())},
                                          .command = options_.command,
                                          .directory = read_link("/proc/self/cwd").value_or("")}),
         .launch = capture.launch_parts.add({.target_hosts = hosts_of_launch(options_.command)}),
         .started = 0,
         .exit = exit,
         .states = {{.run = RunState::absent}}});
    capture = completed(std::move(capture), records);
    if (capture.worlds.rows.empty() || count_unrecorded_ranks(capture) > 0) capture.gaps.push_back(unrecorded(capture));
    return capture;
  }

  Gap unrecorded(const Capture& capture) const {
    const std::string who = capture.worlds.rows.empty()
                                ? "no rank sent a record"
                                : count_of(count_unrecorded_ranks(capture), "rank") + " sent no record";
    const std::string_view why =
        collector_.has_given_up() ? "this process ran out of memory for records; raise `ulimit -v`"
        : collector_.turned_away() > 0
            ? "this process may not open a descriptor for each; raise `ulimit -Hn`"
            : "they never started, are linked statically, did not get LD_PRELOAD (--export=NONE, -genvnone), or cannot "
              "connect to this host";
    return {.kind = GapKind::not_recorded, .message = fmt::format("{}: {}", who, why)};
  }

  Capture probed(const Capture& dead, bool tries_links) const {
    Capture capture = without_agents(unix_time());
    auto [hosts, gaps] = probe_after_failure(dead, options_.attach, tries_links);
    capture.hosts = std::move(hosts);
    capture.gaps.insert(capture.gaps.end(), gaps.begin(), gaps.end());
    return capture;
  }

  const RunOptions& options_;
  const RunHooks& hooks_;
  Launcher& launcher_;
  const Collector& collector_;
  OutputRelay& relay_;
  std::vector<Gap> gaps_;
  Seconds started_at_ = launcher_.started_at();
  Target target_ = target_of_child(launcher_.pid());

  // As Unix times.
  Seconds progress_ = 0;               // in the records
  Seconds launched_at_ = started_at_;  // of the latest launcher
  Seconds reported_at_ = 0;

  std::optional<Attachment> agents_;
  Capture examined_;
  bool records_show_start_ = false;
  std::optional<Capture> seen_started_;  // by agents alone
  bool was_killed_ = false;
};

}  // namespace

Result<RunOutcome> run_job(const RunOptions& options, const RunHooks& hooks) {
  auto relay = OutputRelay::start();
  if (!relay) return error("{}", relay.error().message);
  std::vector<Gap> gaps;
  const auto go_on_after = [&](const Error& failure, std::string_view without) {
    gaps.push_back({.kind = GapKind::not_recorded, .message = fmt::format("{}, so {}", failure.message, without)});
    hooks.tell(gaps.back().message);
  };
  Collector collector;
  if (const auto listening = collector.listen(); !listening)
    go_on_after(listening.error(), "only agents can read them");
  Variables variables;
  if (const auto recorder = find_recorder(read_link("/proc/self/exe").value_or(""))) {
    variables = preload_variables(proc::read_environment(Pid{::getpid()}).value_or({}), *recorder, collector.contact());
  } else {
    go_on_after(recorder.error(), "the job runs unrecorded");
  }

  auto launcher =
      Launcher::start(options.command, variables,
                      {.output = relay->input_for(STDOUT_FILENO), .errors = relay->input_for(STDERR_FILENO)});
  relay->close_inputs();
  if (!launcher) return launcher.error();
  // Whatever becomes of our report, the exit status is still owed.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  try {
    collector.start();
    return LaunchedJob{options, hooks, *launcher, collector, *relay, std::move(gaps)}.until_the_end();
  } catch (const std::exception& failure) {
    // The job may have taken all threads or memory. Were we to leave, its batch script would end, and the job with it.
    hooks.tell(fmt::format("cannot watch the job any longer, and it runs on: {}", failure.what()));
  }
  std::optional<Exit> exit;
  while (!exit) exit = launcher->wait(Deadline::after(kLongestTick));
  relay->finish(kLastWords);
  return RunOutcome{.status = status_of(*exit)};
}

}  // namespace wireup
