// A PMI handshake that a healthy server never finished, which is a bug in the runtime. The claim has low confidence, so
// that any other explanation wins.
#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/traffic.h"
#include "diagnosis/rules/rules.h"

namespace wireup::rules {
namespace {

constexpr Seconds kLongerThanAnyHandshake = 30;

// The rank's server, if it has read all the rank's bytes, has brought another rank to the barrier, and now sleeps.
const Process* idle_server_of(const Analysis& job, const Process& rank) {
  if (!rank.channel || rank.channel->unread_by_server > 0 || rank.state().channel != ChannelState::open) return nullptr;
  const Process* server = job.find(rank.host, rank.channel->server);
  if (server == nullptr || server->state().run != RunState::sleeping) return nullptr;
  const auto was_served = [&](const Process* other) {
    return other->channel && other->channel->server == server->pid && job.phase_of(*other) == Phase::barrier;
  };
  return std::ranges::any_of(job.host(rank.host)->ranks, was_served) ? server : nullptr;
}

}  // namespace

void lost_requests(const Analysis& job, Claims& found) {
  for (const WorldView& world : job.worlds()) {
    if (job.time_without_progress(world.id).value_or(0) < kLongerThanAnyHandshake) continue;
    const RankSet& stuck = world.in(Phase::pmi_init);
    const Processes ranks = processes_of(world, stuck);
    const bool rest_wait =
        world.unseen.empty() && world.ended.empty() && (stuck | world.in(Phase::barrier)) == world.present;
    const auto is_forgotten = [&](const Process* rank) {
      return rank->state().run == RunState::sleeping && idle_server_of(job, *rank) != nullptr;
    };
    if (ranks.empty() || !rest_wait || !std::ranges::all_of(ranks, is_forgotten)) continue;
    Claim claim = blame(job, ranks, Cause::runtime_bug, Phase::pmi_init, Confidence::low,
                        fact::handshake_lost(name_ranks(job, world, stuck)));
    claim.waiting = count_waiters(job, ranks);
    claim.evidence.emplace_back(fact::server_is_idle(name_process(job, *idle_server_of(job, *ranks.front()))));
    found.push_back(std::move(claim));
  }
}

}  // namespace wireup::rules
