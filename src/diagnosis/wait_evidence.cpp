#include "diagnosis/wait_evidence.h"

#include <fmt/core.h>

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

std::string clause_for(std::size_t waiters, std::size_t culprits) {
  if (waiters == 0) return "";
  return fmt::format("; {} {} for {}", count_of(waiters, "rank"), agree(waiters, "waits", "wait"),
                     culprits > 1 ? "them" : "it");
}

std::vector<WorldId> waiting_worlds(const Analysis& job) {
  std::vector<WorldId> worlds;
  for (const WorldView& world : job.worlds()) {
    if (!world.in_start_up.empty()) worlds.push_back(world.id);
  }
  return worlds;
}

std::string describe_waiting(const Analysis& job, const WorldView& world, const RankSet& ranks,
                             std::optional<Phase> phase) {
  const auto quiet = job.time_without_progress(world.id);
  const std::string duration = quiet ? " for at least " + format_duration(*quiet) : "";
  const History history = job.history_of(world.id, ranks.front());
  if (history.pending != nullptr) return fmt::format("{} unanswered{}", history.pending->command, duration);
  const Process* example = world.find(ranks.front());
  const StackReading none;
  const StackReading& reading = example != nullptr ? job.reading_of(*example) : none;
  const std::string place = phase ? "in phase " + name_of(*phase) : "inside start-up";
  const std::string& frame =
      reading.phase == phase && !reading.phase_frame.empty() ? reading.phase_frame : reading.call_name;
  return fmt::format("{}{}{}", place, frame.empty() ? "" : " (" + frame + ")", duration);
}

void add_waiters_of(const Analysis& job, const WorldView& world, Finding& finding) {
  RankSet waiting = finding.world == world.id ? world.in_start_up - finding.ranks : world.in_start_up;
  const auto add = [&](const RankSet& ranks, std::optional<Phase> phase) {
    if (ranks.empty()) return;
    finding.evidence.push_back(Evidence::about(ranks.describe() + world_suffix(job, world.id),
                                               describe_waiting(job, world, ranks, phase),
                                               finding.world == world.id ? ranks : RankSet{}));
  };
  for (const Phase phase : all_of<Phase>()) {
    add(waiting & world.in(phase), phase);
    waiting = waiting - world.in(phase);
  }
  add(waiting, std::nullopt);
}

// "192.0.2.1:27000", or the path of a Unix socket.
std::string name_socket_peer(const Analysis& job, const std::string& peer) {
  const auto owners = job.owners_of(std::string_view{peer}.substr(0, peer.rfind(':')));
  return owners.size() == 1 ? fmt::format("{} ({})", owners.front()->name, peer) : peer;
}

std::string name_actor(const Analysis& job, const Actor& actor, const Actor& waiter) {
  const Process& process = *actor.process;
  if (actor.process == waiter.process)
    return actor.thread == 0 ? "its main thread" : fmt::format("its thread {}", process.threads[actor.thread].tid);
  if (process.role == Role::rank && process.rank && process.world)
    return fmt::format("rank {}{}", *process.rank, world_suffix(job, *process.world));
  return fmt::format("pid {} ({})", process.pid.value_or(Pid{}), command_of(job, process));
}

std::string_view part_of_awaited(const Wait& wait) {
  switch (wait.target) {
    case WaitTarget::none: return "may be what it waits for";
    case WaitTarget::child: return "is the child that it waits for";
    case WaitTarget::thread: return "is the one whose end it waits for";
    case WaitTarget::lock: return "holds the lock";
    case WaitTarget::mutex: return "holds the mutex";
    case WaitTarget::loader: return "holds the dynamic loader's lock";
    case WaitTarget::pipe: return "has the other end of the pipe";
    default: return "has the other end";
  }
}

// What the last of a chain waits on, and what would release it.
void add_dead_end(const Analysis& job, const WaitChain& chain, Finding& finding) {
  const Actor& last = chain.actors.back();
  const auto outsider =
      std::ranges::find(chain.actors, Relation::outsider, [](const Actor& actor) { return actor.process->relation; });
  const Process& process = *last.process;
  const Wait& wait = wait_of(job.capture(), last);
  const bool has_nobody = wait.holders && wait.holders->empty();
  if (wait.target == WaitTarget::fifo && has_nobody) {
    finding.evidence.push_back(fmt::format("{} is a FIFO that none of your processes on {} has open for {}", wait.path,
                                           process.host, wait.writing ? "reading" : "writing"));
    finding.help.push_back(fmt::format("start the program that {} {}, or use a regular file",
                                       wait.writing ? "reads" : "feeds", shell_quote(wait.path)));
  } else if (wait.target == WaitTarget::lock && has_nobody) {
    finding.evidence.push_back(
        fmt::format("none of your processes on {} holds the lock on {}", process.host, wait.path));
    finding.help.push_back(
        fmt::format("look for the holder of {} on other hosts, with lslocks", shell_quote(wait.path)));
  } else if (wait.target == WaitTarget::semaphore || (wait.target == WaitTarget::mutex && has_nobody)) {
    finding.help.push_back(
        fmt::format("a run that was killed may have left {} taken; if no other job uses it, remove it on {}",
                    name_awaited(job, wait), process.host));
  } else if (wait.fd == 0 && !wait.writing) {
    finding.evidence.emplace_back("it waits for standard input, which launchers give to rank 0 alone");
    finding.help.emplace_back("give the job its input (< FILE), or read it after MPI_Init");
  } else if (chain.actors.size() > 1 && process.role == Role::rank && job.position_of(process).in_start_up &&
             &process != chain.actors.front().process) {
    finding.help.emplace_back("MPI_Init waits for every rank, so let go of what the others need before calling it");
  } else if (outsider != chain.actors.end() && outsider != chain.actors.begin()) {
    const std::string who = fmt::format("pid {} on {}", outsider->process->pid.value_or(Pid{}), process.host);
    finding.help.push_back(wait_of(job.capture(), *std::prev(outsider)).target == WaitTarget::socket
                               ? fmt::format("see why {} does not answer", who)
                               : fmt::format("let {} finish, or end it", who));
  } else if (wait.target == WaitTarget::socket && !wait.path.empty() && !job.reading_of(process).in_library &&
             job.reading_of(process).activity == Activity::none) {
    finding.help.push_back(fmt::format("see why the service at {} does not answer", name_socket_peer(job, wait.path)));
  } else if (contains(wait.syscall, "nanosleep") && job.phase_of(process) == Phase::before_init &&
             process.calls.empty()) {
    finding.evidence.emplace_back(
        "it sleeps; if it polls for something, `wireup-trace attach --follow 2` shows for what");
  }
}

}  // namespace

std::string waiting_clause(const Analysis& job, const Processes& culprits) {
  if (culprits.empty()) return clause_for(count_inside(job, waiting_worlds(job)), 1);
  const Waiters waiters = job.waits().waiters_for(culprits);
  const auto is_inside = [&](const Process* rank) {
    return rank->role == Role::rank && rank->rank && !has_ended(*rank) && job.position_of(*rank).in_start_up;
  };
  std::size_t count = count_inside(job, waiters.worlds);
  count -= std::min<std::size_t>(count, std::ranges::count_if(culprits, is_inside));
  return clause_for(count + waiters.ranks.size() - std::ranges::count_if(waiters.ranks, is_inside), culprits.size());
}

std::string waiting_clause(const Analysis& job, WorldId world, std::size_t culprits) {
  return clause_for(count_inside(job, job.waits().waiters_for(world).worlds), culprits);
}

void add_waiters(const Analysis& job, Finding& finding) {
  std::vector<WorldId> worlds = finding.world ? job.waits().waiters_for(*finding.world).worlds : waiting_worlds(job);
  if (finding.world && worlds.empty())
    worlds = job.waits().waiters_for(processes_of(job.worlds()[finding.world->index], finding.ranks)).worlds;
  for (const WorldId world : std::span{worlds}.first(std::min(worlds.size(), kWaitingWorldsShown)))
    add_waiters_of(job, job.worlds()[world.index], finding);
  if (worlds.size() > kWaitingWorldsShown)
    finding.evidence.push_back(fmt::format("ranks of {} more worlds wait too", worlds.size() - kWaitingWorldsShown));
}

std::string name_awaited(const Analysis& job, const Wait& wait) {
  switch (wait.target) {
    case WaitTarget::socket:
      return wait.path.empty() ? "" : (wait.writing ? "" : "an answer from ") + name_socket_peer(job, wait.path);
    case WaitTarget::fifo: return "the FIFO " + wait.path;
    case WaitTarget::lock: return "the lock on " + wait.path;
    case WaitTarget::semaphore: return "the semaphore " + wait.path;
    case WaitTarget::mutex: return wait.path.empty() ? "a mutex" : "a mutex in " + wait.path;
    case WaitTarget::loader: return "the dynamic loader's lock";
    case WaitTarget::terminal: return "the terminal";
    case WaitTarget::pipe: return wait.fd == 0 ? "standard input" : "a pipe";
    default: return "";
  }
}

void add_wait_chain(const Analysis& job, Actor start, Finding& finding) {
  const WaitChain chain = job.waits().chain_from(start);
  for (std::size_t i = 1; i < chain.actors.size(); ++i) {
    const Actor& actor = chain.actors[i];
    const Actor& waiter = chain.actors[i - 1];
    const bool is_outsider = actor.process != waiter.process && actor.process->relation == Relation::outsider;
    finding.evidence.push_back(fmt::format(
        "{} {}{}, and is in {}", name_actor(job, actor, waiter), part_of_awaited(wait_of(job.capture(), waiter)),
        is_outsider ? ", is not part of the job" : "", describe_stack(job, *actor.process, actor.thread)));
  }
  const Wait& last = wait_of(job.capture(), chain.actors.back());
  if (chain.is_cycle) {
    const std::string awaited = name_awaited(job, last);
    finding.evidence.push_back(fmt::format("the last of these waits for {}an earlier one: a deadlock",
                                           awaited.empty() ? "" : awaited + ", and so for "));
    return;
  }
  if (last.target == WaitTarget::socket || last.target == WaitTarget::semaphore || last.target == WaitTarget::mutex) {
    if (const std::string awaited = name_awaited(job, last); !awaited.empty())
      finding.evidence.push_back(fmt::format("{} waits for {}", chain.actors.size() > 1 ? "that one" : "it", awaited));
  }
  add_dead_end(job, chain, finding);
}

}  // namespace wireup
