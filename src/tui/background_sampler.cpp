#include "tui/background_sampler.h"

#include <utility>

namespace wireup::tui {

BackgroundSampler::BackgroundSampler(decltype(Feed::sample) sample, std::function<void()> wake)
    : sample_{std::move(sample)}, wake_{std::move(wake)}, thread_{[this](const std::stop_token& stop) { run(stop); }} {}

Result<SharedSnapshot> BackgroundSampler::next_snapshot(const std::stop_token& stop) {
  auto capture = sample_(stop, *this);
  if (!capture) return capture.error();
  if (stop.stop_requested()) return SharedSnapshot{};
  return std::make_shared<const Snapshot>(std::move(*capture));
}

Wake BackgroundSampler::sleep(Seconds wait) {
  std::vector<SharedSnapshot> discarded;  // It is freed after the lock is released.
  std::unique_lock lock{mutex_};
  changed_.wait_until(lock, stop_, Deadline::after(wait).time_point(), [&] { return is_wanted_; });
  changed_.wait(lock, stop_, [&] { return is_wanted_ || !is_paused_; });
  discarded.swap(discarded_);
  was_wanted_ = std::exchange(is_wanted_, false);
  sampling_since_ = Clock::now();
  return stop_.stop_requested() ? Wake::leave : Wake::due;
}

void BackgroundSampler::run(const std::stop_token& stop) {
  stop_ = stop;
  while (true) {
    std::optional<Result<SharedSnapshot>> outcome = next_snapshot(stop);
    if (stop.stop_requested()) return;
    const bool has_ended = *outcome && (**outcome)->capture.job.ended;
    const bool is_last = !*outcome || has_ended;
    {
      const std::scoped_lock lock{mutex_};
      sampling_since_.reset();
      if (was_wanted_ || is_last || !is_paused_) ready_.swap(outcome);
      // Once the job has ended, its capture repeats the last sample, so the age on the screen must not restart.
      if (!has_ended || !ready_at_) ready_at_ = Clock::now();
    }
    wake_();
    if (is_last) return;
  }
}

std::optional<Result<SharedSnapshot>> BackgroundSampler::take() {
  const std::scoped_lock lock{mutex_};
  if (ready_) shown_at_ = ready_at_;
  return std::exchange(ready_, std::nullopt);
}

void BackgroundSampler::discard(SharedSnapshot snapshot) {
  const std::scoped_lock lock{mutex_};
  discarded_.push_back(std::move(snapshot));
}

void BackgroundSampler::sample_now() {
  const std::scoped_lock lock{mutex_};
  is_wanted_ = true;
  changed_.notify_all();
}

void BackgroundSampler::toggle_pause() {
  const std::scoped_lock lock{mutex_};
  is_paused_ = !is_paused_;
  changed_.notify_all();
}

Status BackgroundSampler::status() const {
  const auto time_since = [](std::optional<Clock::time_point> then) {
    return then ? std::optional{std::chrono::duration<Seconds>{Clock::now() - *then}.count()} : std::nullopt;
  };
  const std::scoped_lock lock{mutex_};
  return {.is_live = true,
          .is_paused = is_paused_,
          .age = time_since(shown_at_),
          .sampling_for = time_since(sampling_since_)};
}

}  // namespace wireup::tui
