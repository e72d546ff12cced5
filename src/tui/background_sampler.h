// Takes samples on a thread of its own, and hands them over as snapshots.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "tui/frame.h"
#include "tui/watch.h"

namespace wireup::tui {

class BackgroundSampler : private WatchClock {
 public:
  // `wake` is called on the sampling thread when take() has something.
  BackgroundSampler(decltype(Feed::sample) sample, std::function<void()> wake);

  std::optional<Result<SharedSnapshot>> take();
  // Has the sampling thread free the snapshot. For a large job that takes long enough to delay the answer to a key.
  void discard(SharedSnapshot snapshot);
  void sample_now();
  // While sampling is paused, take() gives only the samples that sample_now() asked for.
  void toggle_pause();
  Status status() const;

 private:
  using Clock = Deadline::Clock;

  void run(const std::stop_token& stop);
  Wake sleep(Seconds wait) override;
  Result<SharedSnapshot> next_snapshot(const std::stop_token& stop);

  decltype(Feed::sample) sample_;
  std::function<void()> wake_;
  // Only the sampling thread uses these two, so they need no lock.
  std::stop_token stop_;
  bool was_wanted_ = false;  // sample_now() asked for the sample that is being taken.

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<Result<SharedSnapshot>> ready_;
  std::vector<SharedSnapshot> discarded_;
  bool is_paused_ = false;
  bool is_wanted_ = true;
  std::optional<Clock::time_point> sampling_since_;
  std::optional<Clock::time_point> ready_at_;
  std::optional<Clock::time_point> shown_at_;

  std::jthread thread_;  // last, so that it stops before the rest is destroyed
};

}  // namespace wireup::tui
