#include "run/recorded_job.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.h"
#include "runtimes/launchers.h"

namespace wireup {
namespace {

constexpr std::uint32_t kFirstSpecialStep = 0xfffffff0;  // Slurm's batch, extern and interactive steps

// What a process's variables and traffic say of its place in the job.
struct Seat {
  std::optional<Rank> rank;
  std::optional<ChannelKind> channel;
  std::string world_name;
  std::optional<std::int32_t> size;
  std::string step;
  bool is_spawned = false;

  auto kind_of_world() const { return std::tuple{channel, size, step, is_spawned}; }
};

bool spoke(const PushedRecord& record, Protocol protocol) {
  return std::ranges::count(record.events, protocol, &Event::protocol) > 0;
}

bool uses_mpi(const PushedRecord& record) { return !record.events.empty() || !record.process.libraries.empty(); }

// Under two launchers, one inside the other, a rank has the variables of both.
std::optional<ChannelKind> channel_of(const PushedRecord& record) {
  const proc::Environment& variables = record.process.variables;
  const bool has_pmix = variables.find("PMIX_RANK").has_value();
  if (spoke(record, Protocol::pmix) || (has_pmix && variables.find("OMPI_COMM_WORLD_RANK"))) return ChannelKind::pmix;
  if (variables.find("PMI_PORT")) return ChannelKind::port;
  if (variables.find("PMI_FD")) return ChannelKind::descriptor;
  return has_pmix ? std::optional{ChannelKind::pmix} : std::nullopt;
}

std::optional<std::int32_t> bounded(std::string_view text, std::int32_t least) {
  const auto number = parse_number<std::int32_t>(text);
  return number >= least && number < kMaxRanks ? number : std::nullopt;
}

Seat seat_of(const PushedRecord& record) {
  const proc::Environment& variables = record.process.variables;
  Seat seat{.channel = channel_of(record), .world_name = record.client.world, .size = record.client.world_size};
  const auto step = parse_number<std::uint32_t>(variables.get("SLURM_STEP_ID"));
  if (step && step < kFirstSpecialStep) seat.step = fmt::format("{}.{}", variables.get("SLURM_JOB_ID"), *step);
  std::string_view rank = seat.step.empty() ? "0" : variables.get("SLURM_PROCID");
  std::string_view size = seat.step.empty() ? "1" : variables.get("SLURM_STEP_NUM_TASKS");
  if (seat.channel == ChannelKind::pmix) {
    seat.world_name = variables.find("PMIX_NAMESPACE").value_or(record.client.world);
    rank = variables.get("PMIX_RANK");
    if (!seat.world_name.starts_with("slurm.pmix.")) size = variables.get("OMPI_COMM_WORLD_SIZE");
  } else if (seat.channel) {
    rank = variables.get(seat.channel == ChannelKind::port ? "PMI_ID" : "PMI_RANK");
    size = variables.get("PMI_SIZE");
    seat.is_spawned = variables.get("PMI_SPAWNED") == "1";
  }
  if (const auto number = bounded(rank, 0)) seat.rank = Rank{*number};
  if (record.client.rank) seat.rank = record.client.rank;
  if (!seat.size) seat.size = bounded(size, 1);
  return seat;
}

struct Candidate {
  RecordedRank rank;
  Seat seat;
};

// A process has a record for each program that it runs; the last one counts.
std::vector<Candidate> one_for_each_process(std::span<const PushedRecord> records) {
  std::vector<Candidate> candidates;
  std::map<std::tuple<std::string_view, std::optional<Pid>, std::optional<Rank>>, std::size_t> latest;
  for (const PushedRecord& record : records) {
    Candidate candidate{.rank = {.record = &record, .started = record.process.started}, .seat = seat_of(record)};
    const auto [place, is_new] = latest.try_emplace({record.process.host, record.process.pid, candidate.seat.rank});
    const PushedRecord* const before = is_new ? nullptr : candidates[place->second].rank.record;
    if (before != nullptr && !before->process.exit && before->events.empty()) {
      candidate.rank.started = candidates[place->second].rank.started;
      candidates[place->second] = std::move(candidate);
    } else {
      place->second = candidates.size();
      candidates.push_back(std::move(candidate));
    }
  }
  // Slurm gives rank variables to the daemons that it starts for another launcher.
  std::erase_if(candidates, [](const Candidate& candidate) {
    const Program& program = candidate.rank.record->process.program;
    return recognise_program(base_name(program.executable)).part != Part::none || is_launcher_script(program.name);
  });
  return candidates;
}

// Of the processes that hold one seat at one time, the rank is the one that uses MPI, or else the first.
std::vector<Candidate> one_for_each_seat(std::vector<Candidate> candidates) {
  const auto weight = [](const PushedRecord& record) { return std::pair{!record.events.empty(), uses_mpi(record)}; };
  std::vector<Candidate> ranks;
  std::map<std::vector<std::string_view>, std::size_t> holders;
  for (Candidate& candidate : candidates) {
    const PushedRecord& record = *candidate.rank.record;
    std::vector<std::string_view> seat{record.process.host};
    for (const char* name : {"PMIX_NAMESPACE", "PMIX_RANK", "PMI_RANK", "PMI_ID", "PMI_FD", "PMI_PORT", "PMI_SPAWNED",
                             "SLURM_STEP_ID", "SLURM_PROCID"}) {
      seat.push_back(record.process.variables.get(name));
    }
    const auto [place, is_new] = holders.try_emplace(seat);
    const PushedRecord* const holder = is_new ? nullptr : ranks[place->second].rank.record;
    const bool is_free =
        holder == nullptr || (holder->closed && *holder->closed < record.process.started - record.clock_offset);
    if (is_free || (!holder->events.empty() && !record.events.empty())) {
      place->second = ranks.size();
      ranks.push_back(std::move(candidate));
    } else if (weight(record) > weight(*holder)) {
      candidate.rank.started = ranks[place->second].rank.started;
      ranks[place->second] = std::move(candidate);
    }
  }
  return ranks;
}

class WorldSorter {
 public:
  // Give it first the ranks that know their world's name.
  WorldId add(const Candidate& candidate) {
    const Seat& seat = candidate.seat;
    const WorldId id = seat.world_name.empty() ? unnamed_world_for(candidate) : named_world_for(candidate);
    if (seat.rank) members_[id.index].ranks.insert(*seat.rank);
    members_[id.index].first_start = std::min(members_[id.index].first_start, start_of(candidate));
    return id;
  }

  // Hydra's reply to a spawn does not name the new world, so the latest spawn before its start is taken.
  Table<World> finish(const std::vector<RecordedRank>& ranks) && {
    std::vector<Seconds> spawned_at(members_.size());
    for (const RecordedRank& rank : ranks) {
      for (const Event& spawn : rank.record->events) {
        if (spawn.operation != Operation::spawn) continue;
        const Seconds time = spawn.time.value_or(0) - rank.record->clock_offset;
        for (std::uint32_t i = 0; i < members_.size(); ++i) {
          const bool may_be_new = spawn.target_world.empty() && (members_[i].seat.is_spawned || !spawn.answered);
          const bool is_named = !spawn.target_world.empty() && spawn.target_world == worlds_.rows[i].name;
          const bool is_latest = may_be_new && time < members_[i].first_start && time >= spawned_at[i];
          if (WorldId{i} == rank.world || (!is_named && !is_latest)) continue;
          spawned_at[i] = is_named ? std::numeric_limits<Seconds>::max() : time;
          worlds_.rows[i].parent = rank.world;
        }
      }
    }
    return std::move(worlds_);
  }

 private:
  struct Members {
    Seat seat;
    Seconds first_start = 0;
    std::set<Rank> ranks;
  };

  static Seconds start_of(const Candidate& candidate) {
    return candidate.rank.started - candidate.rank.record->clock_offset;
  }

  WorldId add_world(const Candidate& first) {
    members_.push_back({first.seat, start_of(first)});
    return worlds_.add({.name = first.seat.world_name, .size = first.seat.size, .step = first.seat.step});
  }

  WorldId named_world_for(const Candidate& candidate) {
    const auto found = by_name_.find(candidate.seat.world_name);
    return found != by_name_.end() ? found->second : by_name_[candidate.seat.world_name] = add_world(candidate);
  }

  // Of the like worlds that lack this rank, the one that started nearest in time.
  WorldId unnamed_world_for(const Candidate& candidate) {
    const Seat& seat = candidate.seat;
    const auto distance = [&](std::uint32_t i) { return std::abs(members_[i].first_start - start_of(candidate)); };
    std::optional<WorldId> best;
    for (std::uint32_t i = 0; i < members_.size(); ++i) {
      Seat like = members_[i].seat;
      if (!seat.size) like.size.reset();  // In port mode, a rank learns that too from the server.
      if (like.kind_of_world() != seat.kind_of_world() || (seat.rank && members_[i].ranks.contains(*seat.rank)))
        continue;
      if (!best || distance(i) < distance(best->index)) best = WorldId{i};
    }
    return best ? *best : add_world(candidate);
  }

  Table<World> worlds_;
  std::vector<Members> members_;  // one for each world
  std::map<std::string, WorldId> by_name_;
};

}  // namespace

RecordedJob find_ranks(std::span<const PushedRecord> records) {
  std::vector<Candidate> candidates = one_for_each_seat(one_for_each_process(records));
  std::ranges::stable_partition(candidates, [](const Candidate& one) { return !one.seat.world_name.empty(); });
  RecordedJob job;
  WorldSorter sorter;
  for (Candidate& candidate : candidates) {
    candidate.rank.world = sorter.add(candidate);
    candidate.rank.rank = candidate.seat.rank;
    candidate.rank.channel = candidate.seat.channel;
    job.ranks.push_back(candidate.rank);
  }
  job.worlds = std::move(sorter).finish(job.ranks);
  std::ranges::stable_sort(job.ranks, {}, [](const RecordedRank& rank) { return std::pair{rank.world, rank.rank}; });
  return job;
}

}  // namespace wireup
