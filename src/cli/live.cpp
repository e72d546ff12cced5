#include "cli/live.h"

#include <atomic>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/past_requests.h"
#include "cli/sampling.h"
#include "tui/watch.h"

namespace wireup::cli {
namespace {

// Hosts change slowly, and probing them costs more than a sample.
constexpr Seconds kProbeInterval = 60;

class ViewedJob : public AttachedJob {
 public:
  ViewedJob(Attachment& attachment, Seconds follow, Deadline first_round)
      : AttachedJob{attachment}, follow_{follow}, first_round_{first_round} {}

  bool sample() override {
    if (attachment_.capture().samples.empty()) {
      take_sample(attachment_, {.deadline = first_round_});
    } else {
      const bool probes = next_probe_.passed();
      if (probes) next_probe_ = Deadline::after(kProbeInterval);
      take_sample(attachment_, {.follow = follow_, .probe = probes});
    }
    return !attachment_.capture().job.ended;
  }

 private:
  Seconds follow_;
  Deadline first_round_;
  Deadline next_probe_ = Deadline::after(kProbeInterval);
};

tui::Feed feed_for(Capture first, const Options& options) {
  const auto save = [options](const Capture& capture, const Conclusion& conclusion, const std::string& path) {
    Options one_file = options;
    one_file.live = false;
    one_file.output_paths = {path};
    auto output = Output::open(one_file);
    return output ? output->publish(capture, conclusion, std::nullopt) : output.error();
  };
  return {.first = std::move(first), .save = save, .endings = file_endings()};
}

int leave(const Result<tui::Parting>& parting, Output& output) {
  if (!parting) return refuse(parting.error());
  if (!parting->shown) return refuse(error("stopped before the first sample"), exit_status::kUnknown);
  const int status = report(output, parting->shown->capture, parting->shown->conclusion);
  return parting->last_save ? status : refuse(parting->last_save.error());
}

Result<tui::Parting> sample_and_watch(Target target, Deadline first_round, const Options& options) {
  tui::Feed feed = feed_for({.job = target.job}, options);
  std::atomic<std::size_t> answered = 0;
  std::atomic<std::size_t> asked = target.hosts.size();
  AttachOptions counting = options.attach;
  counting.on_progress = [&](std::size_t now_answered, std::size_t now_asked) {
    answered = now_answered;
    asked = now_asked;
  };
  feed.progress = [&] { return fmt::format("{} of {} answered", answered.load(), count_of(asked, "host")); };
  Attachment attachment{std::move(target), std::move(counting)};
  PastRequests past;
  ViewedJob job{attachment, options.follow, first_round};
  // While traffic is followed, that of a pause would be missed.
  const WatchPolicy policy{.watching = Watching::continuously, .interval = options.follow > 0 ? 0 : options.interval};
  std::optional<Watcher> watcher;
  feed.sample = [&](const std::stop_token& stop, WatchClock& clock) -> Result<Capture> {
    const std::stop_callback interrupt{stop, [&] { attachment.interrupt(); }};
    const bool is_first = !watcher;
    if (is_first) watcher.emplace(policy, job, clock);
    watcher->step();
    answered = 0;
    if (stop.stop_requested()) return Capture{};
    if (const auto found = is_first ? check_found(attachment.capture()) : Result<>{}; !found) return found.error();
    // Agents that follow the traffic hear the replies themselves.
    return options.follow > 0 ? Capture{attachment.capture()} : past.add_to(attachment.capture());
  };
  return tui::watch(std::move(feed));
}

}  // namespace

int watch_job(Target target, Deadline first_round, const Options& options, Output& output) {
  return leave(sample_and_watch(std::move(target), first_round, options), output);
}

int watch_capture(Capture capture, const Options& options, Output& output) {
  return leave(tui::watch(feed_for(std::move(capture), options)), output);
}

}  // namespace wireup::cli
