#include "agent/rdma_watch.h"

#include "base/within.h"

namespace wireup {
namespace {

constexpr Seconds kAdapterPatience = 2;  // The kernel asks the adapter's firmware about each queue pair.

void date_queue_pairs(std::vector<QueuePairs>& now, const std::vector<QueuePairs>& before, Seconds time) {
  for (QueuePairs& group : now) {
    const auto same = std::ranges::find_if(before, [&](const QueuePairs& old) {
      return old.port == group.port && old.type == group.type && old.state == group.state && old.count == group.count;
    });
    group.since = same != before.end() ? same->since : time;
  }
}

// An error that is new was left out before, as it was zero.
void add_growth(std::vector<PortCounter>& now, const std::vector<PortCounter>& before) {
  for (PortCounter& counter : now) {
    if (std::ranges::count(before, counter.port, &PortCounter::port) == 0) continue;
    const auto same = std::ranges::find_if(
        before, [&](const PortCounter& old) { return old.port == counter.port && old.name == counter.name; });
    const std::uint64_t earlier = same != before.end() ? same->total : 0;
    if (counter.total >= earlier) counter.growth = counter.total - earlier;
  }
}

}  // namespace

Result<std::vector<PortCounter>> RdmaWatch::look(std::vector<Observation>& observations, Seconds time,
                                                 Deadline deadline) {
  std::set<Pid> users;
  for (const Observation& seen : observations) {
    const auto is_adapter = [](const std::string& device) { return device.starts_with("/dev/infiniband/uverbs"); };
    if (std::ranges::any_of(seen.program.devices, is_adapter)) users.insert(seen.pid());
  }
  if (users.empty()) return std::vector<PortCounter>{};
  auto now = within(deadline.or_within(kAdapterPatience), [users] {
               return read_rdma_activity(users);
             }).value_or(error("{}", kNoAnswer));
  if (!now) return now.error();
  for (Observation& seen : observations) {
    std::vector<QueuePairs>& groups = now->queue_pairs[seen.pid()];
    date_queue_pairs(groups, before_.queue_pairs[seen.pid()], time);
    seen.queue_pairs = groups;
  }
  add_growth(now->counters, before_.counters);
  before_ = std::move(*now);
  return before_.counters;
}

}  // namespace wireup
