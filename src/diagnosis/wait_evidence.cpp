#include "diagnosis/wait_evidence.h"

#include "base/text.h"
#include "diagnosis/evidence.h"

namespace wireup {
namespace {

constexpr std::size_t kWaitingWorldsShown = 6;

std::size_t count_inside(const Analysis& job, const std::vector<WorldId>& worlds) {
  std::size_t count = 0;
  for (const WorldId world : worlds) count += job.worlds()[world.index].in_start_up.size();
  return count;
}

Fact so_many_wait(std::size_t waiters, std::size_t culprits) {
  return waiters > 0 ? fact::ranks_wait(waiters, culprits) : Fact{};
}

std::vector<WorldId> waiting_worlds(const Analysis& job) {
  std::vector<WorldId> worlds;
  for (const WorldView& world : job.worlds()) {
    if (!world.in_start_up.empty()) worlds.push_back(world.id);
  }
  return worlds;
}

Fact describe_waiting(const Analysis& job, const WorldView& world, const RankSet& ranks, std::optional<Phase> phase) {
  const auto quiet = job.time_without_progress(world.id);
  const History history = job.history_of(world.id, ranks.front());
  if (history.pending != nullptr)
    return fact::request_unanswered(history.pending->operation, history.pending->command, quiet);
  const Process* example = world.find(ranks.front());
  const StackReading none;
  const StackReading& reading = example != nullptr ? job.reading_of(*example) : none;
  return fact::waits_in_phase(
      phase, reading.phase == phase && !reading.phase_frame.empty() ? reading.phase_frame : reading.call_name, quiet);
}

void add_waiters_of(const Analysis& job, const WorldView& world, Claim& claim) {
  RankSet waiting = claim.world == world.id ? world.in_start_up - claim.ranks : world.in_start_up;
  const auto add = [&](const RankSet& ranks, std::optional<Phase> phase) {
    if (ranks.empty()) return;
    claim.evidence.emplace_back(fact::all_of_ranks(ranks, world_to_name(job, world.id)),
                                describe_waiting(job, world, ranks, phase),
                                claim.world == world.id ? ranks : RankSet{});
  };
  for (const Phase phase : all_of<Phase>()) {
    add(waiting & world.in(phase), phase);
    waiting = waiting - world.in(phase);
  }
  add(waiting, std::nullopt);
}

// `peer` is an address and port, or the path of a Unix socket.
Fact name_socket_peer(const Analysis& job, const std::string& peer) {
  const auto owners = job.owners_of(std::string_view{peer}.substr(0, peer.rfind(':')));
  return fact::socket_peer(owners.size() == 1 ? owners.front()->name : "", peer);
}

Fact name_actor(const Analysis& job, const Actor& actor, const Actor& waiter) {
  const Process& process = *actor.process;
  if (actor.process == waiter.process)
    return actor.thread == 0 ? fact::main_thread() : fact::thread(process.threads[actor.thread].tid);
  if (process.role == Role::rank && process.rank && process.world)
    return fact::rank_at(process.rank, world_to_name(job, process.world), std::nullopt, "");
  return fact::command_at(process.pid.value_or(Pid{}), command_of(job, process));
}

Fact part_of_awaited(const Wait& wait) {
  switch (wait.target) {
    case WaitTarget::none: return fact::may_be_awaited();
    case WaitTarget::child: return fact::is_awaited_child();
    case WaitTarget::thread: return fact::is_joined_thread();
    case WaitTarget::lock: return fact::holds_lock();
    case WaitTarget::mutex: return fact::holds_mutex();
    case WaitTarget::loader: return fact::holds_loader_lock();
    case WaitTarget::gil: return fact::holds_gil();
    case WaitTarget::import_lock: return fact::holds_import_lock(wait.path);
    default: return fact::has_other_end(wait.target == WaitTarget::pipe);
  }
}

// Adds what the last process or thread of a chain waits on, and what would release it.
void add_dead_end(const Analysis& job, const WaitChain& chain, Claim& claim) {
  const Actor& last = chain.actors.back();
  const auto outsider =
      std::ranges::find(chain.actors, Relation::outsider, [](const Actor& actor) { return actor.process->relation; });
  const Process& process = *last.process;
  const Wait& wait = wait_of(job.capture(), last);
  const bool has_nobody = wait.holders && wait.holders->empty();
  if (process.relation == Relation::outsider && process.state().run == RunState::stopped && process.pid) {
    claim.evidence.emplace_back(fact::stopped(name_process(job, process), 1));
    claim.help.push_back(fact::send_continue(false, *process.pid, process.host));
  } else if (wait.target == WaitTarget::fifo && has_nobody) {
    claim.evidence.emplace_back(fact::fifo_has_no_peer(wait.path, process.host, wait.writing));
    claim.help.push_back(fact::start_fifo_peer(wait.path, wait.writing));
  } else if (wait.target == WaitTarget::lock && has_nobody) {
    claim.evidence.emplace_back(fact::lock_has_no_holder(process.host, wait.path));
    claim.help.push_back(fact::find_lock_holder(wait.path));
  } else if (wait.target == WaitTarget::semaphore || (wait.target == WaitTarget::mutex && has_nobody)) {
    claim.help.push_back(fact::remove_stale(name_awaited(job, wait), process.host));
  } else if (wait.fd == 0 && !wait.writing) {
    claim.evidence.emplace_back(fact::waits_for_input());
    claim.help.push_back(fact::give_input(!job.has_started()));
  } else if (chain.actors.size() > 1 && process.role == Role::rank && job.position_of(process).in_start_up &&
             &process != chain.actors.front().process) {
    claim.help.push_back(fact::release_before_init());
  } else if (outsider != chain.actors.end() && outsider != chain.actors.begin()) {
    const bool is_server = wait_of(job.capture(), *std::prev(outsider)).target == WaitTarget::socket;
    claim.help.push_back(fact::see_to_outsider(outsider->process->pid.value_or(Pid{}), process.host, is_server));
  } else if (wait.target == WaitTarget::socket && !wait.path.empty() && !job.reading_of(process).in_library &&
             job.reading_of(process).activity == Activity::none) {
    claim.help.push_back(fact::see_to_service(name_socket_peer(job, wait.path)));
  } else if (contains(wait.syscall, "nanosleep") && job.phase_of(process) == Phase::before_init &&
             process.calls.empty()) {
    claim.evidence.emplace_back(fact::sleeps());
  }
}

}  // namespace

Fact count_waiters(const Analysis& job, const Processes& culprits) {
  if (culprits.empty()) return so_many_wait(count_inside(job, waiting_worlds(job)), 1);
  const Waiters waiters = job.waits().waiters_for(culprits);
  const auto is_inside = [&](const Process* rank) {
    return rank->role == Role::rank && rank->rank && !has_ended(*rank) && job.position_of(*rank).in_start_up;
  };
  std::size_t count = count_inside(job, waiters.worlds);
  count -= std::min<std::size_t>(count, std::ranges::count_if(culprits, is_inside));
  // If the culprit is a rank's child, that rank is named as a culprit too, so it is not counted as waiting.
  const RankSet blamed = ranks_of(culprits);
  const auto waits_outside = [&](const Process* rank) {
    return !is_inside(rank) && !(rank->world == culprits.front()->world && rank->rank && blamed.contains(*rank->rank));
  };
  return so_many_wait(count + std::ranges::count_if(waiters.ranks, waits_outside), culprits.size());
}

Fact count_waiters(const Analysis& job, WorldId world, std::size_t culprits) {
  return so_many_wait(count_inside(job, job.waits().waiters_for(world).worlds), culprits);
}

void add_waiters(const Analysis& job, Claim& claim) {
  std::vector<WorldId> worlds = claim.world ? job.waits().waiters_for(*claim.world).worlds : waiting_worlds(job);
  if (claim.world && worlds.empty())
    worlds = job.waits().waiters_for(processes_of(job.worlds()[claim.world->index], claim.ranks)).worlds;
  for (const WorldId world : std::span{worlds}.first(std::min(worlds.size(), kWaitingWorldsShown)))
    add_waiters_of(job, job.worlds()[world.index], claim);
  if (worlds.size() > kWaitingWorldsShown)
    claim.evidence.emplace_back(fact::more_worlds_wait(worlds.size() - kWaitingWorldsShown));
}

Fact name_awaited(const Analysis& job, const Wait& wait) {
  switch (wait.target) {
    case WaitTarget::socket:
      return wait.path.empty() ? Fact{} : fact::socket_awaited(name_socket_peer(job, wait.path), !wait.writing);
    case WaitTarget::fifo: return fact::fifo(wait.path);
    case WaitTarget::lock: return fact::file_lock(wait.path);
    case WaitTarget::semaphore: return fact::semaphore(wait.path);
    case WaitTarget::mutex: return fact::mutex(wait.path);
    case WaitTarget::loader: return fact::loader_lock();
    case WaitTarget::gil: return fact::gil();
    case WaitTarget::import_lock: return fact::import_lock(wait.path);
    case WaitTarget::terminal: return fact::terminal();
    case WaitTarget::pipe: return fact::pipe(wait.fd == 0);
    default: return {};
  }
}

void add_wait_chain(const Analysis& job, Actor start, Claim& claim) {
  const WaitChain chain = job.waits().chain_from(start);
  for (std::size_t i = 1; i < chain.actors.size(); ++i) {
    const Actor& actor = chain.actors[i];
    const Actor& waiter = chain.actors[i - 1];
    const bool is_outsider = actor.process != waiter.process && actor.process->relation == Relation::outsider;
    claim.evidence.emplace_back(fact::chain_step(name_actor(job, actor, waiter),
                                                 part_of_awaited(wait_of(job.capture(), waiter)), is_outsider,
                                                 stack_of_thread(job, *actor.process, actor.thread)));
  }
  const Wait& last = wait_of(job.capture(), chain.actors.back());
  if (chain.is_cycle) {
    claim.evidence.emplace_back(fact::chain_is_cycle(name_awaited(job, last)));
    return;
  }
  if (last.target == WaitTarget::socket || last.target == WaitTarget::semaphore || last.target == WaitTarget::mutex) {
    if (const Fact awaited = name_awaited(job, last))
      claim.evidence.emplace_back(fact::chain_ends_at(chain.actors.size() > 1, awaited));
  }
  add_dead_end(job, chain, claim);
}

}  // namespace wireup
