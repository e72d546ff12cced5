#include "attach/merger.h"

#include <malloc.h>

#include <cmath>
#include <set>

#include "attach/completion.h"
#include "base/sorting.h"
#include "base/text.h"
#include "model/barriers.h"
#include "model/host_list.h"
#include "model/process_room.h"
#include "model/walk.h"

namespace wireup {
namespace {

// Two agents on one host may compute slightly different start times, since each works out the boot time anew.
constexpr Seconds kSameStart = 0.5;
constexpr std::size_t kMostEvents = std::size_t{1} << 22;

void shift_times(Capture& capture, Seconds by) {
  const auto shift = [by](std::optional<Seconds>& time) {
    if (time) *time += by;
  };
  for (Sample& sample : capture.samples) shift(sample.time);
  for (Process& process : capture.processes) {
    shift(process.started);
    if (process.exit) shift(process.exit->time);
    if (process.channel) shift(process.channel->quiet_since);
    for (QueuePairs& group : process.queue_pairs) shift(group.since);
    for (Socket& socket : process.sockets) shift(socket.still_since);
  }
  for (Event& event : capture.timeline) {
    shift(event.time);
    shift(event.reply_time);
  }
}

// Moves the rows that the processes refer to from one table to another, and updates the references.
template <class Row>
void move_rows(const Table<Row>& from, Table<Row>& to, Interner<Row>& interner, std::vector<Process>& processes) {
  std::vector<std::optional<Id<Row>>> moved(from.rows.size());
  walk<Id<Row>>(processes, [&](Id<Row>& id) {
    if (!moved[id.index]) moved[id.index] = interner.add(to, from[id]);
    id = *moved[id.index];
  });
}

// `now` holds only the latest sample's stack, if any. This puts the earlier samples' stacks in front of it.
template <class Stacks>
void continue_stacks(Stacks earlier, Stacks& now, std::size_t samples) {
  if (earlier.empty() && now.empty()) return;
  earlier.resize(samples);
  earlier.back() = now.empty() ? std::nullopt : now.front();
  now = std::move(earlier);
}

// Replaces `earlier` by `now`, but keeps the states and stacks of the earlier samples.
void continue_history(Process& earlier, Process now, std::size_t samples) {
  now.states.insert(now.states.begin(), earlier.states.begin(), earlier.states.end() - 1);
  for (Thread& thread : now.threads) {
    const auto before = std::ranges::find(earlier.threads, thread.tid, &Thread::tid);
    Thread past = before != earlier.threads.end() ? std::move(*before) : Thread{};
    continue_stacks(std::move(past.stacks), thread.stacks, samples);
    continue_stacks(std::move(past.python_stacks), thread.python_stacks, samples);
  }
  // A process loses its command line and environment as it begins to exit, and with them its rank, so keep the earlier
  // ones. A task that has become a torchrun or a wrapper has rightly lost its rank.
  const bool has_started_workers = now.role == Role::launcher || now.relation == Relation::wrapper;
  if ((now.exit || (earlier.rank && !now.rank && !has_started_workers)) && earlier.program) {
    earlier.exit = now.exit;
    earlier.states = std::move(now.states);
    earlier.threads = std::move(now.threads);
    earlier.sockets.clear();
    earlier.queue_pairs.clear();
  } else {
    earlier = std::move(now);
  }
}

std::size_t growing_rows(const Capture& capture) {
  return capture.processes.size() + capture.stacks.rows.size() + capture.python_stacks.rows.size() +
         capture.waits.rows.size();
}

bool is_essential(const Process& process) { return process.role != Role::other; }

// Whether the job has ended. A surviving shell or batch script does not keep it alive. If some host did not answer, the
// job counts as ended only if Slurm has said so.
bool has_gone(const Capture& capture, const std::vector<Host>& hosts) {
  const bool had_launch = std::ranges::any_of(capture.processes, is_essential);
  const auto lives = [&](const Process& process) {
    return process.state().is_alive() && (is_essential(process) || !had_launch);
  };
  if (capture.samples.size() < 2 || capture.processes.empty() || std::ranges::any_of(capture.processes, lives))
    return false;
  const auto is_refused = [](const Host& host) {
    return std::ranges::count(host.routes, RouteOutcome::ended, &Route::outcome) > 0;
  };
  const auto is_unseen = [](const Process& process) { return process.state().run == RunState::unseen; };
  return std::ranges::any_of(hosts, is_refused) || std::ranges::none_of(capture.processes, is_unseen);
}

}  // namespace

void Merger::begin_sample() {
  capture_.samples.emplace_back();
  for (Process& process : capture_.processes) {
    process.states.emplace_back();
    for (Thread& thread : process.threads) {
      thread.stacks.emplace_back();
      if (!thread.python_stacks.empty()) thread.python_stacks.emplace_back();
    }
  }
}

// A world has no name if its ranks' server was not seen. Such a world is assumed to be the job's first.
WorldId Merger::adopt_world(const World& world) {
  auto& rows = capture_.worlds.rows;
  const bool is_first = !rows.empty() && (world.name.empty() || (rows.front().name.empty() && !world.parent));
  const auto [place, is_new] = worlds_.try_emplace(world.name, WorldId{});
  if (is_new && !is_first) place->second = capture_.worlds.add({});
  World& known = capture_.worlds[place->second];
  if (!world.name.empty()) known.name = world.name;
  if (world.size && (!world.name.empty() || !known.size)) known.size = world.size;
  if (!world.step.empty()) known.step = world.step;
  return place->second;
}

void Merger::adopt_worlds(Capture& fragment) {
  std::vector<WorldId> ids;
  ids.reserve(fragment.worlds.rows.size());
  for (const World& world : fragment.worlds.rows) ids.push_back(adopt_world(world));
  walk<WorldId>(fragment, [&](WorldId& id) { id = ids[id.index]; });
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const auto parent = fragment.worlds.rows[i].parent;
    if (parent && parent != ids[i]) capture_.worlds[ids[i]].parent = parent;
  }
}

void Merger::adopt_tables(Capture& from, std::vector<Process>& processes) {
  move_rows(from.stacks, capture_.stacks, interners_.stacks, processes);
  move_rows(from.python_stacks, capture_.python_stacks, interners_.python_stacks, processes);
  move_rows(from.waits, capture_.waits, interners_.waits, processes);
  move_rows(from.programs, capture_.programs, interners_.programs, processes);
  move_rows(from.launch_parts, capture_.launch_parts, interners_.launch_parts, processes);
  move_rows(from.labels, capture_.labels, interners_.labels, processes);
}

void Merger::adopt_process(HostRecord& record, Process process, Seconds started) {
  const Pid pid = process.pid.value_or(Pid{});
  const std::size_t samples = capture_.samples.size();
  auto known = std::ranges::lower_bound(record.processes, pid, {}, &Known::pid);
  while (known != record.processes.end() && known->pid == pid && std::abs(known->started - started) > kSameStart)
    ++known;
  if (known == record.processes.end() || known->pid != pid) {
    known = record.processes.insert(known, {pid, static_cast<std::uint32_t>(capture_.processes.size()), started});
    if (samples == 1) {
      capture_.processes.push_back(std::move(process));
      return;
    }
    capture_.processes.emplace_back().states.resize(samples,
                                                    {.run = record.has_answered ? RunState::absent : RunState::unseen});
  }
  continue_history(capture_.processes[known->index], std::move(process), samples);
}

void Merger::add(AgentPool::Answer answer) {
  Capture& fragment = answer.reply.fragment;
  HostRecord& record = hosts_[answer.host];
  // The reply was made between our request and its arrival, which bounds the clock offset.
  // If the bounds allow 0, use 0.
  record.least_offset = std::max(record.least_offset, answer.reply.sent_at - answer.answered_at);
  record.most_offset = std::min(record.most_offset, answer.reply.received_at - answer.asked_at);
  const bool agrees = record.least_offset <= 0 && record.most_offset >= 0;
  const Seconds offset = agrees ? 0 : (record.least_offset + record.most_offset) / 2;

  const auto probe_gaps =
      std::ranges::stable_partition(fragment.gaps, [](const Gap& gap) { return gap.kind != GapKind::probe_failed; });
  std::vector<PortCounter> counters = std::move(fragment.hosts.front().port_counters);
  if (fragment.hosts.front().identity) {
    record.facts = std::move(fragment.hosts.front());
    record.probe_gaps.assign(probe_gaps.begin(), probe_gaps.end());
  }
  fragment.gaps.erase(probe_gaps.begin(), probe_gaps.end());
  record.facts.clock_offset = offset;
  record.facts.port_counters = std::move(counters);

  const Seconds shift = -offset - capture_.started_at.value_or(0);
  shift_times(fragment, shift);
  capture_.samples.back().time = std::max(capture_.samples.back().time, fragment.samples.front().time);
  if (capture_.job.launcher == LauncherKind::unknown || fragment.job.launcher == LauncherKind::intel_hydra)
    capture_.job.launcher = fragment.job.launcher;
  adopt_worlds(fragment);
  make_room_for_processes(capture_, fragment.processes.size());
  record.processes.reserve(fragment.processes.size());
  adopt_tables(fragment, fragment.processes);
  for (const Known& known : record.processes) capture_.processes[known.index].states.back() = {.run = RunState::absent};
  for (Process& process : fragment.processes) {
    process.host = answer.host;
    const Seconds started = process.started.value_or(0) - shift;
    adopt_process(record, std::move(process), started);
  }
  record.news = {
      .timeline = std::move(fragment.timeline), .output = std::move(fragment.output), .gaps = std::move(fragment.gaps)};
}

void Merger::adopt_news() {
  std::erase_if(capture_.timeline, [this](const Event& event) {
    const auto record = hosts_.find(event.host);
    return record != hosts_.end() && record->second.news;
  });
  std::vector<OutputLine> output;
  for (auto& [name, record] : hosts_) {
    record.has_answered = record.has_answered || record.news;
    Capture news = std::exchange(record.news, std::nullopt).value_or(Capture{});
    for (Event& event : news.timeline) capture_.timeline.emplace_back(std::move(event)).host = name;
    output.insert(output.end(), news.output.begin(), news.output.end());
    news.gaps.insert(news.gaps.end(), record.probe_gaps.begin(), record.probe_gaps.end());
    for (Gap& gap : news.gaps) capture_.gaps.emplace_back(std::move(gap)).host = name;
  }
  if (!output.empty()) capture_.output = std::move(output);
  sort_heavy(capture_.timeline, &Event::time);
  if (capture_.timeline.size() <= kMostEvents) return;
  capture_.timeline.erase(capture_.timeline.begin(), capture_.timeline.end() - kMostEvents);
  capture_.gaps.push_back(
      {GapKind::truncated, "", fmt::format("the timeline holds only the last {} events", kMostEvents)});
}

// Sorts ranks into spawned worlds whose names do not tell them apart. A launcher starts one spawned world after
// another, so the first rank 0 to start is in the first world, the second in the second, and so on.
void Merger::number_like_worlds() {
  std::vector<std::string> stems;
  stems.reserve(capture_.worlds.rows.size());
  for (const World& world : capture_.worlds.rows) {
    stems.emplace_back(contains(world.name, kOrdinalMark) ? split_once(world.name, kOrdinalMark).first : "");
  }
  std::vector<const Process*> ranks;
  for (const Process& process : capture_.processes) {
    if (process.role == Role::rank && process.world && process.rank && !stems[process.world->index].empty())
      ranks.push_back(&process);
  }
  if (ranks.empty()) return;
  std::ranges::stable_sort(ranks, {}, &Process::started);
  std::map<std::pair<std::string, Rank>, int> counts;
  std::map<std::tuple<std::string, WorldId, Rank>, WorldId> moves;
  for (const Process* rank : ranks) {
    World world = capture_.worlds[*rank->world];
    const std::string& stem = stems[rank->world->index];
    world.name = fmt::format("{}{}{}", stem, kOrdinalMark, ++counts[{stem, *rank->rank}]);
    const WorldId id = moves[{rank->host, *rank->world, *rank->rank}] = adopt_world(world);
    capture_.worlds[id].parent = world.parent;
  }
  const auto world_now = [&](const std::string& host, WorldId world, Rank rank) {
    const auto move = moves.find({host, world, rank});
    return move != moves.end() ? move->second : world;
  };
  for (Process& process : capture_.processes) {
    if (process.world && process.rank) process.world = world_now(process.host, *process.world, *process.rank);
  }
  for (Event& event : std::exchange(capture_.timeline, {})) {
    std::map<std::optional<WorldId>, RankSet> shares;
    for (const Rank rank : event.ranks)
      shares[event.world ? world_now(event.host, *event.world, rank) : event.world].insert(rank);
    if (shares.empty()) shares[event.world];
    for (auto& [world, share] : shares) {
      event.world = world;
      event.ranks = std::move(share);
      capture_.timeline.push_back(event);
    }
  }
}

void Merger::end_sample(std::vector<Host> hosts, std::vector<Gap> gaps) {
  capture_.job.ended = has_gone(capture_, hosts);
  if (capture_.job.ended) {
    // Keep what the previous sample saw, unless this one brings recorded traffic that shows how the job ended.
    for (auto& [name, record] : hosts_) {
      if (record.news && std::ranges::count(record.news->timeline, Origin::captured, &Event::origin) == 0)
        record.news.reset();
    }
    adopt_news();
    number_like_worlds();
    drop_sample(capture_.samples.size() - 1);
    return;
  }
  capture_.hosts.clear();
  for (Host& reached : hosts) {
    Host& host = capture_.hosts.emplace_back(hosts_[reached.name].facts);
    host.name = std::move(reached.name);
    host.answered = reached.answered;
    host.aliases = std::move(reached.aliases);
    host.routes = std::move(reached.routes);
  }
  std::ranges::sort(capture_.hosts, host_order, &Host::name);
  capture_.gaps = std::move(gaps);
  adopt_news();
  number_like_worlds();
  if (!capture_.samples.back().time) capture_.samples.back().time = unix_time() - capture_.started_at.value_or(0);
  if (!capture_.started_at) {
    capture_.started_at = launch_time(capture_);
    shift_times(capture_, -*capture_.started_at);
  }
  align_clocks_by_barriers(capture_);
  complete_capture(capture_);
  ::malloc_trim(0);  // The hosts' news have left holes all over the heap, too small for what the diagnosis needs.
}

void Merger::drop_sample(std::size_t index) {
  const auto drop = [index](auto& list) { list.erase(list.begin() + static_cast<std::ptrdiff_t>(index)); };
  drop(capture_.samples);
  for (Process& process : capture_.processes) {
    drop(process.states);
    for (Thread& thread : process.threads) {
      drop(thread.stacks);
      if (!thread.python_stacks.empty()) drop(thread.python_stacks);
    }
  }
  if (growing_rows(capture_) > size_when_swept_ + size_when_swept_ / 4) drop_unused();
}

// Drops the helper processes and table rows that no kept sample uses. Over a long watch, scripts keep starting
// short-lived children, and spinning ranks keep showing new stacks.
void Merger::drop_unused() {
  const auto is_forgotten = [](const Process& process) {
    return !is_essential(process) && std::ranges::all_of(process.states, [](const ProcessState& state) {
      return state.run == RunState::absent || state.run == RunState::unseen;
    });
  };
  std::vector<std::size_t> new_index;
  new_index.reserve(capture_.processes.size());
  std::size_t kept = 0;
  for (const Process& process : capture_.processes)
    new_index.push_back(is_forgotten(process) ? capture_.processes.size() : kept++);
  for (auto& [name, record] : hosts_) {
    for (Known& known : record.processes) known.index = static_cast<std::uint32_t>(new_index[known.index]);
    std::erase_if(record.processes, [kept](const Known& known) { return known.index >= kept; });
  }
  std::erase_if(capture_.processes, is_forgotten);
  Capture old{.stacks = std::exchange(capture_.stacks, {}),
              .python_stacks = std::exchange(capture_.python_stacks, {}),
              .waits = std::exchange(capture_.waits, {}),
              .programs = std::exchange(capture_.programs, {}),
              .launch_parts = std::exchange(capture_.launch_parts, {}),
              .labels = std::exchange(capture_.labels, {})};
  interners_ = {};
  adopt_tables(old, capture_.processes);
  size_when_swept_ = growing_rows(capture_);
}

const Host* Merger::facts_of(const std::string& host) const {
  const auto found = hosts_.find(host);
  return found != hosts_.end() && found->second.facts.identity ? &found->second.facts : nullptr;
}

}  // namespace wireup
