#include "diagnosis/traffic_comparison.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/text.h"
#include "diagnosis/requests.h"

namespace wireup {
namespace {

constexpr std::int32_t kRanksFollowed = 4096;  // besides the culprits
constexpr std::size_t kKeysNamed = 6;

using Events = std::vector<const Event*>;

// Turns "bc-12-seg-1/3" into "bc-*". The numbers in a key name ranks, and its number of segments depends on the host.
std::string kind_of_key(std::string_view key) {
  std::string kind;
  for (const char c : split_once(key, "-seg-").first) {
    if (!is_digit(c) || !kind.ends_with('*')) kind += is_digit(c) ? '*' : c;
  }
  return kind;
}

// The recorded or logged requests of one run's main world.
struct Traffic {
  const Capture& capture;
  const WorldView* world = nullptr;
  Events events;
  std::map<std::string, Events> puts;  // by kind of key
  std::set<std::string> missed;        // the kinds of key for which a get failed
  const Event* mapping = nullptr;
  bool is_from_start = false;
  bool was_watched = false;

  Traffic(const Analysis& job, std::optional<WorldId> id) : capture{job.capture()}, was_watched{job.was_watched()} {
    if (job.worlds().empty()) return;
    while (id && capture.worlds[*id].parent < id && capture.worlds[*id].parent) id = capture.worlds[*id].parent;
    world = &job.worlds()[id ? id->index : 0];
    for (const Event& event : capture.timeline) {
      if (!event.protocol || event.origin == Origin::reconstructed || event.world != world->id) continue;
      events.push_back(&event);
      is_from_start = is_from_start || event.operation == Operation::init;
      // A put has no key if another program's line has torn it in two.
      if (event.operation == Operation::put && !event.key.empty() && !contains(event.key, "-seg-"))
        puts[kind_of_key(event.key)].push_back(&event);
      if (event.operation == Operation::get && has_failed(event)) missed.insert(kind_of_key(event.key));
      if (event.value && event.value->kind == ValueKind::process_mapping) mapping = &event;
    }
  }

  RankSet ranks() const { return world->present | world->ended | world->unseen; }
  Fact cite(Fact what, const Event& event) const { return fact::cited(std::move(what), citation_of(capture, event)); }
};

// How the values of one kind of key vary between hosts.
struct Spread {
  std::map<std::string_view, const Event*> by_host;
  std::set<std::string_view> hashes;
  const Event* loopback = nullptr;
  bool has_address = false;

  explicit Spread(const Events& puts) {
    for (const Event* put : puts) {
      if (!put->value || put->host.empty() || !by_host.try_emplace(put->host, put).second) continue;
      hashes.insert(put->value->hash);
      const auto& endpoints = put->value->endpoints;
      has_address = has_address || !endpoints.empty();
      if (!endpoints.empty() && std::ranges::all_of(endpoints, is_loopback, &Endpoint::host)) loopback = put;
    }
  }
};

Fact show_put(const Traffic& run, const Event& put) {
  const Value& value = *put.value;
  const Fact shown = !value.text.empty()        ? fact::value(value.text)
                     : !value.endpoints.empty() ? fact::value(value.endpoints.front().host)
                                                : fact::opaque_value(value.length, value.hash);
  return run.cite(fact::host_puts(put.host, shown), put);
}

Fact show_two(const Traffic& run, const Spread& spread) {
  const Event& first = *spread.by_host.begin()->second;
  const auto other = std::ranges::find_if(spread.by_host, [&](const auto& put) {
    return put.second != &first && (spread.hashes.size() == 1 || put.second->value->hash != first.value->hash);
  });
  if (other == spread.by_host.end()) return show_put(run, first);
  return fact::values({show_put(run, first), show_put(run, *other->second)});
}

std::optional<TrafficDifference> compare_values(const std::string& key, const Traffic& good, const Traffic& bad) {
  const Spread before{good.puts.at(key)};
  const Spread after{bad.puts.at(key)};
  if (before.by_host.empty() || after.by_host.empty()) return std::nullopt;
  if (before.has_address && before.loopback == nullptr && after.loopback != nullptr) {
    return TrafficDifference{DiffTopic::value, fact::loopback_in_bad_run(key), show_two(good, before),
                             show_put(bad, *after.loopback)};
  }
  const bool is_equal = after.hashes.size() == 1;
  if (before.by_host.size() < 2 || after.by_host.size() < 2 || is_equal == (before.hashes.size() == 1))
    return std::nullopt;
  const ValueKind kind = after.by_host.begin()->second->value->kind;
  if (kind == ValueKind::segments) return std::nullopt;
  return TrafficDifference{DiffTopic::value, fact::equal_in_one_run(kind == ValueKind::host_id, key, is_equal),
                           show_two(good, before), show_two(bad, after)};
}

struct TrafficStep {
  Fact fact;
  std::string key;  // equal for steps that count as the same
  const Event* event = nullptr;
};
using Steps = std::vector<TrafficStep>;

// Describes a request as a step to compare; empty if it is not compared. A get is compared only if it went wrong,
// because even healthy runs differ in which keys a rank reads, and in what order.
Fact describe_step(const Event& event, const Traffic& good, bool has_same_layout) {
  const bool has_key = event.operation == Operation::put || event.operation == Operation::get;
  const std::string key = has_key ? kind_of_key(event.key) : "";
  const bool is_usual_miss = event.operation == Operation::get && good.missed.contains(key);
  const bool went_wrong = !event.answered || (has_failed(event) && !is_usual_miss);
  if (event.operation == Operation::other || event.operation == Operation::finalize) return {};
  if (!went_wrong && (event.operation == Operation::get || (has_key && !has_same_layout))) return {};
  const bool has_outcome = event.operation != Operation::abort;
  return fact::traffic_step(event.operation, key, has_outcome && !event.answered,
                            has_outcome && event.answered && went_wrong);
}

std::map<Rank, Steps> steps_of(const Traffic& run, const RankSet& ranks, const Traffic& good, bool has_same_layout) {
  std::map<Rank, Steps> steps;
  for (const Event* event : run.events) {
    const Fact step = describe_step(*event, good, has_same_layout);
    const std::string key = folding_key(step);
    for (const Rank rank : step ? event->ranks& ranks : RankSet{}) {
      Steps& own = steps[rank];
      if (own.empty() || own.back().key != key || event->operation == Operation::barrier)
        own.push_back({step, key, event});
    }
  }
  return steps;
}

// The first step at which one rank's two runs differ.
struct Fork {
  std::size_t barriers = 0;  // how many barriers the rank had passed by then
  bool only_waits = false;   // The rank is in a barrier, so it only waits for a rank that went wrong earlier.
  std::size_t index = 0;
  TrafficStep good;
  TrafficStep bad;

  auto order() const { return std::tie(barriers, only_waits, index, good.key, bad.key); }
};

// A rank that sent any request must have sent init first, even if that line is garbled or missing in its log.
void assume_init(Steps& steps, const Steps& other) {
  const auto starts_with_init = [](const Steps& some) { return some.front().event->operation == Operation::init; };
  if (!steps.empty() && other.size() > 1 && !starts_with_init(steps) && starts_with_init(other))
    steps.insert(steps.begin(), other.front());
}

std::optional<Fork> find_fork(const Steps& good, const Steps& bad, bool bad_has_started, bool may_lack_lines) {
  const auto [in_good, in_bad] = std::ranges::mismatch(good, bad, {}, &TrafficStep::key, &TrafficStep::key);
  const bool bad_goes_wrong = in_bad != bad.end() && (!in_bad->event->answered || has_failed(*in_bad->event) ||
                                                      in_bad->event->operation == Operation::abort);
  if ((in_good == good.end() && !bad_goes_wrong) || (in_bad == bad.end() && bad_has_started)) return std::nullopt;
  if (may_lack_lines && bad_has_started && !bad_goes_wrong) return std::nullopt;
  const auto is_barrier = [](const TrafficStep& step) { return step.event->operation == Operation::barrier; };
  return Fork{.barriers = static_cast<std::size_t>(std::count_if(good.begin(), in_good, is_barrier)),
              .only_waits = in_bad != bad.end() && is_barrier(*in_bad),
              .index = static_cast<std::size_t>(in_good - good.begin()),
              .good = in_good != good.end() ? *in_good : TrafficStep{},
              .bad = in_bad != bad.end() ? *in_bad : TrafficStep{}};
}

std::optional<TrafficDifference> first_fork(const Traffic& good, const Traffic& bad, const Conclusion& of_bad) {
  const RankSet ranks = good.ranks() & bad.ranks() & (RankSet::below(kRanksFollowed) | of_bad.ranks);
  const bool has_same_layout = good.ranks() == bad.ranks() && (good.mapping == nullptr || bad.mapping == nullptr ||
                                                               good.mapping->value == bad.mapping->value);
  const bool may_lack_lines = !good.was_watched || !bad.was_watched;
  auto bad_steps = steps_of(bad, ranks, good, has_same_layout);
  std::optional<Fork> first;
  RankSet parted;
  for (auto& [rank, good_steps] : steps_of(good, ranks, good, has_same_layout)) {
    assume_init(good_steps, bad_steps[rank]);
    assume_init(bad_steps[rank], good_steps);
    const auto fork = find_fork(good_steps, bad_steps[rank], of_bad.state == State::started, may_lack_lines);
    if (!fork || (first && first->order() < fork->order())) continue;
    if (!first || fork->order() < first->order()) {
      first = fork;
      parted = {};
    }
    parted.insert(rank);
  }
  if (!first) return std::nullopt;
  const auto show = [&](const Traffic& run, const TrafficStep& step) {
    return step.event != nullptr ? run.cite(step.fact, *step.event) : fact::no_request(first->index == 0);
  };
  const auto barriers = first->barriers > 0 ? std::optional{first->barriers} : std::nullopt;
  return TrafficDifference{DiffTopic::step, fact::runs_part(parted, barriers), show(good, first->good),
                           show(bad, first->bad)};
}

Fact keys_only_in(const Traffic& run, const Traffic& other) {
  Facts keys;
  for (const auto& [key, puts] : run.puts) {
    if (other.puts.contains(key)) continue;
    if (keys.size() == kKeysNamed) return fact::some_keys(keys, true);
    keys.push_back(fact::key_name(key));
  }
  return keys.empty() ? Fact{} : fact::some_keys(keys, false);
}

}  // namespace

std::vector<TrafficDifference> compare_traffic(const Analysis& good_job, const Analysis& bad_job,
                                               const Conclusion& of_bad) {
  const Traffic good{good_job, std::nullopt};
  const Traffic bad{bad_job, of_bad.world};
  std::vector<TrafficDifference> found;
  for (const auto& [key, puts] : good.puts) {
    if (auto changed = bad.puts.contains(key) ? compare_values(key, good, bad) : std::nullopt)
      found.push_back(*changed);
  }
  if (good.mapping != nullptr && bad.mapping != nullptr && good.mapping->value != bad.mapping->value) {
    found.push_back({DiffTopic::value, fact::mapping_differs(),
                     good.cite(fact::value(good.mapping->value->text), *good.mapping),
                     bad.cite(fact::value(bad.mapping->value->text), *bad.mapping)});
  }
  if (!good.is_from_start || !bad.is_from_start) return found;
  if (auto fork = first_fork(good, bad, of_bad)) found.push_back(std::move(*fork));
  if (const Fact keys = keys_only_in(good, bad))
    found.push_back({DiffTopic::key, fact::keys_in_one_run(true), keys, fact::not_put()});
  if (const Fact keys = keys_only_in(bad, good))
    found.push_back({DiffTopic::key, fact::keys_in_one_run(false), fact::not_put(), keys});
  return found;
}

}  // namespace wireup
