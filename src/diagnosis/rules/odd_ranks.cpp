// What can be said when no rule knows the reason: which ranks differ from the rest, and where they stand.
#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/ranks.h"
#include "diagnosis/rules/rules.h"

namespace wireup::rules {
namespace {

struct RankGroup {
  std::optional<Phase> phase;
  Processes ranks;
};

// Groups ranks by phase, MPI call and component, the smallest group first.
std::vector<RankGroup> like_ranks(const Analysis& job, const Processes& ranks) {
  std::map<std::tuple<std::optional<Phase>, std::string_view, std::string_view>, Processes> by_place;
  for (const Process* rank : ranks) {
    const StackReading& reading = job.reading_of(*rank);
    // A spinning rank is caught in a different inner library in each sample. Only these plug-ins stay the same.
    const bool is_steady = reading.component.starts_with("mca_coll_") || reading.component.starts_with("mca_osc_");
    by_place[{job.phase_of(*rank), reading.call_name, is_steady ? std::string_view{reading.component} : ""}].push_back(
        rank);
  }
  std::vector<RankGroup> groups;
  groups.reserve(by_place.size());
  for (auto& [place, members] : by_place) groups.push_back({std::get<0>(place), std::move(members)});
  std::ranges::stable_sort(groups, {}, [](const RankGroup& group) { return group.ranks.size(); });
  return groups;
}

// The group that the others most likely wait for. Ranks in a barrier only wait for others, and so usually do ranks in
// shared-memory set-up or in a get, so those are chosen last or never.
const RankGroup* group_behind(const std::vector<RankGroup>& groups) {
  for (const auto& victims : {std::vector{Phase::barrier, Phase::key_exchange, Phase::shared_memory, Phase::running},
                              std::vector{Phase::barrier, Phase::shared_memory, Phase::running},
                              std::vector{Phase::barrier, Phase::running}}) {
    for (const RankGroup& group : groups) {
      if (!group.phase || std::ranges::find(victims, *group.phase) == victims.end()) return &group;
    }
  }
  return nullptr;
}

Fact describe_place(const Analysis& job, const RankGroup& group) {
  return fact::place_in_start_up(group.phase, job.reading_of(*group.ranks.front()).component);
}

std::vector<std::string> silent_hosts(const Analysis& job) {
  std::vector<std::string> silent;
  for (const HostView& host : job.hosts()) {
    if (host.facts != nullptr && host.facts->answered == false) silent.emplace_back(host.name);
  }
  return silent;
}

Claim nobody_differs(const Analysis& job, const WorldView& world, const RankGroup& largest) {
  Claim claim = blame(job, {}, Cause::undetermined, largest.phase, Confidence::low, {});
  claim.world = world.id;
  const std::size_t count = world.in_start_up.size();
  const Fact place = describe_place(job, largest);
  const auto silent = silent_hosts(job);
  claim.summary = world.unseen.empty() ? fact::none_is_behind(count, place)
                                       : fact::others_unseen(count, place, world.unseen, silent);
  if (!world.unseen.empty() && !silent.empty()) claim.help.push_back(fact::check_silent_hosts(silent));
  claim.evidence.insert(claim.evidence.begin(), describe_process(job, *largest.ranks.front()));
  return claim;
}

void undetermined(const Analysis& job, const WorldView& world, Claims& found) {
  const auto groups = like_ranks(job, processes_of(world, world.present));
  if (groups.empty()) return;
  const RankGroup* behind = groups.size() > 1 ? group_behind(groups) : nullptr;
  Claim claim;
  if (behind != nullptr) {
    const RankSet ranks = ranks_of(behind->ranks);
    claim = blame(job, behind->ranks, Cause::undetermined, behind->phase ? behind->phase : groups.back().phase,
                  Confidence::medium, fact::stuck_at(name_ranks(job, world, ranks), describe_place(job, *behind)));
    claim.waiting = count_waiters(job, behind->ranks);
  } else {
    const auto waits = [&](const RankGroup& group) { return job.position_of(*group.ranks.front()).in_start_up; };
    const auto largest = std::find_if(groups.rbegin(), groups.rend(), waits);
    claim = nobody_differs(job, world, largest != groups.rend() ? *largest : groups.back());
  }
  claim.subject = Standstill{};
  found.push_back(std::move(claim));
}

void gone_after_start_up(const WorldView& world, Claims& found) {
  const RankSet gone = world.ended | world.unseen;
  if (gone.empty() || world.present.empty()) return;
  found.push_back({.phase = Phase::running,
                   .confidence = Confidence::high,
                   .world = world.id,
                   .summary = fact::already_ended(gone)});
}

}  // namespace

void odd_ranks(const Analysis& job, Claims& found) {
  const bool has_started = job.has_started();
  for (const WorldView& world : job.worlds()) {
    if (!world.in_start_up.empty()) undetermined(job, world, found);
    if (has_started) gone_after_start_up(world, found);
  }
}

}  // namespace wireup::rules
