#include "agent/records.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "base/files.h"
#include "base/sorting.h"
#include "base/text.h"
#include "model/timeline.h"
#include "pmi-sniffer/wire/record.h"

namespace wireup {
namespace {

constexpr Seconds kSilence = 1;  // after which a request that was written only in part is taken to be cut short
constexpr std::size_t kMostRecordedEvents = 32768;  // of a host, which keeps an agent within its memory

std::optional<int> record_descriptor(const Observation& rank) {
  if (!rank.is_rank() || !rank.descriptors) return std::nullopt;
  const auto is_record = [](const auto& open) { return open.target.starts_with("/memfd:" WIREUP_RECORD_NAME); };
  const auto found = std::ranges::find_if(*rank.descriptors, is_record);
  return found != rank.descriptors->end() ? std::optional{found->fd} : std::nullopt;
}

std::optional<wire::RecordReader> read_record(const Observation& rank, int fd) {
  const auto bytes = read_file(proc::path(rank.pid(), fmt::format("fd/{}", fd)), kMaxRecordSize);
  wire::RecordReader reader;
  // A forked child holds its parent's record. In a container, the record's pid is not the one that we see.
  if (!bytes || !reader.feed(*bytes) || reader.process().pid == rank.process().stat.parent) return std::nullopt;
  return reader;
}

}  // namespace

void add_recorded_history(const std::vector<Observation>& observations, Capture& fragment, Deadline deadline) {
  for (Stack& stack : fragment.stacks.rows) wire::hide_recorder(stack);
  std::vector<RankSet> recorded(fragment.worlds.rows.size());
  std::vector<Event> history;
  std::set<Gap> gaps;
  for (std::size_t i = 0; i < observations.size(); ++i) {
    Process& rank = fragment.processes.at(i);
    const auto fd = rank.world && rank.rank ? record_descriptor(observations[i]) : std::nullopt;
    if (!fd) continue;
    // A history is taken whole or not at all: in a part of one, a key would seem never to have been put.
    if (deadline.passed() || history.size() >= kMostRecordedEvents) {
      gaps.insert({GapKind::truncated, "",
                   fmt::format("the agent read only some ranks' records: it stops at its deadline, or after {} events",
                               kMostRecordedEvents)});
      break;
    }
    const auto record = read_record(observations[i], *fd);
    if (!record) continue;
    if (record->unframed_bytes() > 0) gaps.insert(wire::unframed_traffic(""));
    // Of a full record, the end is missing: that is where the rank waits.
    if (record->process().is_cut) {
      gaps.insert(wire::cut_record(""));
      continue;
    }
    std::vector<Event> events = record->events(unix_time() - record->process().last_entry > kSilence);
    InitState& init = rank.states.back().init;
    if (init == InitState::unknown) init = wire::init_state_of(record->process(), events);
    if (events.empty()) continue;
    recorded[rank.world->index].insert(*rank.rank);
    events.push_back({.time = rank.started, .command = std::string{milestone::kStarted}, .origin = Origin::captured});
    for (Event& event : events) {
      event.world = rank.world;
      event.ranks = {*rank.rank};
      rename_world(event, record->client().world, fragment.worlds[*rank.world].name);
      history.push_back(std::move(event));
    }
  }
  fragment.gaps.insert(fragment.gaps.end(), gaps.begin(), gaps.end());
  if (history.empty()) return;
  remove_ranks(fragment.timeline, recorded);
  std::ranges::move(history, std::back_inserter(fragment.timeline));
  sort_heavy(fragment.timeline, &Event::time);
}

}  // namespace wireup
