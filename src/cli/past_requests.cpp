#include "cli/past_requests.h"

#include <utility>

#include "base/sorting.h"
#include "diagnosis/analysis.h"

namespace wireup::cli {
namespace {

constexpr std::size_t kMostKept = 1 << 14;

bool is_known(const Event* request) { return request != nullptr && request->operation != Operation::other; }

}  // namespace

void PastRequests::close_answered(const Capture& capture) {
  const Analysis job{capture};
  for (Event& request : std::exchange(open_, {})) {
    if (request.world->index >= job.worlds().size()) continue;
    const RankSet& running = job.worlds()[request.world->index].in(Phase::running);
    RankSet past;
    RankSet undecided;
    for (const Rank rank : request.ranks) {
      // That a rank's request cannot be read this time proves nothing.
      const Event* pending = job.history_of(*request.world, rank).pending;
      if (is_known(pending) ? pending->operation != request.operation : running.contains(rank)) {
        past.insert(rank);
      } else if (!is_known(pending)) {
        undecided.insert(rank);
      }
    }
    if (!undecided.empty()) open_.emplace_back(request).ranks = std::move(undecided);
    if (past.empty() || answered_.size() == kMostKept) continue;
    request.ranks = std::move(past);
    request.answered = true;
    request.reply_time = capture.last_sample_time();
    request.detail = "answered between samples";
    answered_.push_back(std::move(request));
  }
}

Capture PastRequests::add_to(Capture capture) {
  close_answered(capture);

  std::ranges::copy_if(capture.timeline, std::back_inserter(open_), [](const Event& event) {
    return is_known(&event) && event.world && !event.answered && event.origin == Origin::reconstructed;
  });
  if (answered_.empty()) return capture;
  if (answered_.size() == kMostKept) {
    capture.gaps.push_back(
        {GapKind::truncated, "", fmt::format("only the first {} answered requests are kept", kMostKept)});
  }
  capture.timeline.insert(capture.timeline.begin(), answered_.begin(), answered_.end());
  sort_heavy(capture.timeline, &Event::time);
  return capture;
}

}  // namespace wireup::cli
