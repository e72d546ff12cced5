#include "diagnosis/after_start/judgement.h"

#include "diagnosis/after_start/connected_worlds.h"
#include "diagnosis/link_trials.h"
#include "model/addresses.h"
#include "runtimes/functions.h"

namespace wireup {
namespace {

// How long past the stall timeout it is worth waiting for starved ranks to get CPU time.
constexpr Seconds kLongestWaitForCpu = 60;

// A summary of the RankStatus of all ranks that are judged together.
struct RanksTally {
  Seconds shortest = std::numeric_limits<Seconds>::max();  // the shortest time that any rank has been still
  Seconds longest = 0;
  bool has_lasted = true;
  bool had_chance = true;
  bool is_sure = true;
  bool is_whole = true;  // No rank is missing that may be alive.
};

RanksTally group_ranks(const Analysis& job, const ConnectedWorlds& worlds, StatusReader& reader, Judgement& found) {
  using PythonSite = std::optional<Id<PythonStack>>;
  RanksTally tally;
  std::map<std::tuple<Doing, Change, WorldId, std::string, std::optional<Frame>, PythonSite>, LikeRanks> groups;
  for (const WorldView* world : worlds) {
    tally.is_whole = tally.is_whole && world->unnumbered.empty() && (world->unseen.empty() || job.saw_every_host());
    for (const Process* rank : world->processes) {
      if (!world->present.contains(*rank->rank)) continue;
      const RankStatus own = reader.read(*rank);
      tally.shortest = std::min(tally.shortest, own.still_for);
      tally.longest = std::max(tally.longest, own.still_for);
      tally.has_lasted = tally.has_lasted && own.has_lasted;
      tally.had_chance = tally.had_chance && own.had_chance;
      tally.is_sure = tally.is_sure && own.is_sure;
      std::optional<Frame> site;
      if (own.place.caller) site = job.capture().stack_of(rank->threads[own.actor.thread])[*own.place.caller];
      const bool stays = own.doing != Doing::moves && !rank->threads.empty();
      const PythonSite python = stays ? latest_python_stack(rank->threads[own.actor.thread]) : std::nullopt;
      LikeRanks& group = groups[{own.doing, own.change, world->id, own.place.call, site, python}];
      if (group.ranks.empty()) group.first = own;
      group.ranks.push_back(rank);
    }
  }
  for (auto& [key, group] : groups) found.groups.push_back(std::move(group));
  std::ranges::stable_sort(found.groups, {},
                           [](const LikeRanks& group) { return std::pair{group.first.doing, group.ranks.size()}; });
  return tally;
}

template <class Test>
bool has_socket(const Processes& ranks, Test test) {
  return std::ranges::any_of(ranks, [&](const Process* rank) { return std::ranges::any_of(rank->sockets, test); });
}

// The calls of this kind and the ranks in each, the largest group first.
std::vector<std::pair<std::string_view, Processes>> sides_of(const Judgement& found, Awaits kind) {
  std::map<std::string_view, Processes> by_call;
  for (const LikeRanks& group : found.groups) {
    if (awaited_by(group.first.place.call) == kind)
      std::ranges::copy(group.ranks, std::back_inserter(by_call[group.first.place.call]));
  }
  std::vector<std::pair<std::string_view, Processes>> sides{by_call.begin(), by_call.end()};
  std::ranges::stable_sort(sides, std::greater{}, [](const auto& side) { return side.second.size(); });
  return sides;
}

bool is_stuck_on_storage(const Analysis& job, const Process& rank) {
  const Actor last = job.waits().chain_from({&rank}).actors.back();
  const Wait& wait = wait_of(job.capture(), last);
  if (last.process->threads.empty() || wait.target == WaitTarget::child) return false;
  return last.process->threads[last.thread].state == RunState::uninterruptible || wait.target == WaitTarget::file;
}

// Leaves out each blocked rank that only waits for another blocked rank's lock or pipe, unless they form a cycle.
Processes roots_among(const Analysis& job, const Processes& blocked) {
  const std::set<const Process*> all{blocked.begin(), blocked.end()};
  Processes roots;
  std::ranges::copy_if(blocked, std::back_inserter(roots), [&](const Process* rank) {
    const WaitChain chain = job.waits().chain_from({rank});
    return chain.is_cycle || std::ranges::none_of(chain.actors, [&](const Actor& actor) {
             return actor.process != rank && all.contains(actor.process);
           });
  });
  return roots;
}

// Blames stopped ranks first, then blocked ranks, then ranks that are gone.
// The earlier kinds are less likely to be an effect of the others.
void blame_absent(const Analysis& job, const ConnectedWorlds& worlds, Judgement& found) {
  found.culprits = found.ranks_that(Doing::stopped);
  if (!found.culprits.empty()) {
    found.cause = Cause::process_stopped;
    return;
  }
  found.culprits = roots_among(job, found.ranks_that(Doing::blocked));
  Processes on_storage = found.culprits;
  std::erase_if(on_storage, [&](const Process* rank) { return !is_stuck_on_storage(job, *rank); });
  if (!on_storage.empty()) found.culprits = on_storage;
  if (!found.culprits.empty()) {
    found.cause = on_storage.empty() ? Cause::rank_not_in_call : Cause::blocked_io;
    return;
  }
  for (const WorldView* world : worlds) {
    if (found.cause || (world->ended.empty() && world->unseen.empty())) continue;
    found.cause = Cause::rank_not_in_call;
    found.world = world->id;
    found.gone = world->ended | world->unseen;
  }
}

// Blames ranks when all are in MPI calls. If the collectives differ, the minority is blamed. If some ranks are in a
// collective, which waits for everyone, the ranks that send or receive instead are blamed.
void blame_calls(Judgement& found) {
  const auto collective = sides_of(found, Awaits::group);
  const auto pairwise = sides_of(found, Awaits::peers);
  const bool is_mismatch = pairwise.empty() && collective.size() > 1;
  found.cause = is_mismatch ? Cause::collective_mismatch : Cause::deadlock;
  const bool has_larger_side = is_mismatch && collective[0].second.size() > collective[1].second.size();
  const auto odd = has_larger_side       ? std::span{collective}.subspan(1)
                   : !collective.empty() ? std::span{pairwise}
                                         : std::span{pairwise}.first(0);
  for (const auto& [call, ranks] : odd) std::ranges::copy(ranks, std::back_inserter(found.culprits));
}

Caveat caveat_of(const Analysis& job, const ConnectedWorlds& worlds, const Judgement& found) {
  const auto is_between_hosts = [](const Socket& socket) {
    return socket.state == SocketState::established && socket.peer.host != socket.local.host &&
           !is_loopback(socket.peer.host);
  };
  const auto is_unconnected = [&](const WorldView* world) {
    return seems_unconnected(job, *world) && !has_socket(world->processes, is_between_hosts);
  };
  const auto leads_outside = [&](const Socket& socket) {
    return is_between_hosts(socket) && job.is_outside_job(socket.peer.host);
  };
  if (std::ranges::any_of(worlds, is_unconnected)) return Caveat::unconnected;
  if (has_socket(found.ranks_that(Doing::waits), leads_outside)) return Caveat::outside_peer;
  return found.cause == Cause::deadlock && sides_of(found, Awaits::peers).empty() ? Caveat::same_call : Caveat::none;
}

Doubt doubt_of(const RanksTally& tally, const Judgement& found) {
  const Processes waiters = found.ranks_that(Doing::waits);
  if (!tally.is_whole || !found.ranks_that(Doing::unseen).empty()) return Doubt::ranks_unseen;
  if (waiters.empty()) return Doubt::nobody_waits;
  if (!found.ranks_that(Doing::sleeps).empty()) return Doubt::ranks_sleep;
  if (!tally.has_lasted) return Doubt::too_brief;
  if (!tally.had_chance) return Doubt::short_of_cpu;
  if (found.groups.front().first.doing != Doing::waits) return Doubt::none;
  if (std::ranges::all_of(found.groups,
                          [](const LikeRanks& group) { return group.first.place.call == "MPI_Finalize"; }))
    return Doubt::all_finalize;
  const auto is_unanswered = [](const Socket& socket) {
    return socket.state == SocketState::syn_sent || (socket.send_queue > 0 && socket.retransmits > 0);
  };
  if (has_socket(waiters, is_unanswered)) return Doubt::packets_lost;
  return tally.is_sure ? Doubt::none : Doubt::messages_hidden;
}

Judgement judge_worlds(const Analysis& job, const ConnectedWorlds& worlds, StatusReader& reader) {
  Judgement found{.world = worlds.front()->id};
  const RanksTally tally = group_ranks(job, worlds, reader, found);
  if (found.groups.front().first.doing == Doing::moves) {
    found.state = AfterStartState::moving;
    found.confidence = Confidence::high;
    return found;
  }
  found.doubt = doubt_of(tally, found);
  found.needs_more_samples = (found.doubt == Doubt::too_brief || found.doubt == Doubt::short_of_cpu) &&
                             tally.longest < job.capture().stall_timeout + kLongestWaitForCpu;
  if (found.doubt != Doubt::ranks_unseen) found.still_for = tally.shortest;
  if (found.doubt != Doubt::none) return found;

  blame_absent(job, worlds, found);
  found.state = found.cause ? AfterStartState::held : AfterStartState::deadlocked;
  if (!found.cause) {
    blame_calls(found);
    found.caveat = caveat_of(job, worlds, found);
  }
  found.confidence = tally.is_sure && found.caveat == Caveat::none ? Confidence::high : Confidence::medium;
  if (!found.culprits.empty()) found.world = found.culprits.front()->world;
  std::erase_if(found.culprits, [&](const Process* rank) { return rank->world != found.world; });
  std::ranges::sort(found.culprits, {}, &Process::rank);
  return found;
}

auto gravity_of(const Judgement& found) {
  return std::tuple{found.cause.has_value(), found.needs_more_samples, found.state == AfterStartState::unknown,
                    found.confidence};
}

}  // namespace

Processes Judgement::ranks_that(Doing doing) const {
  Processes ranks;
  for (const LikeRanks& group : groups) {
    if (group.first.doing == doing) std::ranges::copy(group.ranks, std::back_inserter(ranks));
  }
  return ranks;
}

Judgement judge_after_start(const Analysis& job) {
  const Capture& capture = job.capture();
  std::optional<Judgement> worst;
  if (!capture.job.ended && !capture.job.exit_status) {
    StatusReader reader{job};
    for (const ConnectedWorlds& worlds : connected_worlds_of(job)) {
      Judgement found = judge_worlds(job, worlds, reader);
      if (!worst || gravity_of(found) > gravity_of(*worst)) worst = std::move(found);
    }
  }
  return std::move(worst).value_or(Judgement{.doubt = Doubt::not_sampled});
}

}  // namespace wireup
