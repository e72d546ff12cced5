// Ranks that the others wait for in vain: those that have not called MPI_Init, and those that are gone.
#include <csignal>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/pytorch.h"
#include "diagnosis/facts/ranks.h"
#include "diagnosis/hazards.h"
#include "diagnosis/printed.h"
#include "diagnosis/rules/rules.h"
#include "model/host_list.h"
#include "runtimes/torch_frames.h"

namespace wireup::rules {
namespace {

bool is_awaited(const Analysis& job, const WorldView& world) { return !job.waits().waiters_for(world.id).empty(); }

// Leaves out each late rank that only waits for another late rank, for example for its lock.
RankSet without_waiters(const Analysis& job, const WorldView& world, const RankSet& late) {
  RankSet roots;
  for (const Rank number : late) {
    const Process* rank = world.find(number);
    const WaitChain chain = rank != nullptr ? job.waits().chain_from({rank}) : WaitChain{};
    const auto is_other_late_rank = [&](const Actor& actor) {
      const Process& other = *actor.process;
      return other.world == world.id && other.rank && other.rank != number && late.contains(*other.rank);
    };
    if (chain.is_cycle || std::ranges::none_of(chain.actors, is_other_late_rank)) roots.insert(number);
  }
  return roots.empty() ? late : roots;
}

// The lock, pipe or peer that all the culprits wait for; empty if they differ.
Fact awaited_by_all(const Analysis& job, const Processes& culprits) {
  const auto awaited_by = [&](const Process* rank) {
    return name_awaited(job, wait_of(job.capture(), job.waits().chain_from({rank}).actors.back()));
  };
  const Fact first = awaited_by(culprits.front());
  const auto awaits_it = [&](const Process* rank) { return folding_key(awaited_by(rank)) == folding_key(first); };
  return std::ranges::all_of(culprits, awaits_it) ? first : Fact{};
}

// A guess for a rank with no stack and no init state. It has probably not called MPI_Init if it lacks the threads and
// sockets that MPI_Init has made in a waiting rank.
bool looks_untouched_by_init(const Analysis& job, const Process& rank, const Process& waiter) {
  return !job.phase_of(rank) && !job.position_of(rank).in_start_up && rank.state().run == RunState::sleeping &&
         (rank.threads.size() == 1 || job.is_pytorch()) && rank.sockets.empty() &&
         (waiter.threads.size() > 1 || !waiter.sockets.empty());
}

void not_in_init(const Analysis& job, const WorldView& world, Claims& found) {
  RankSet late = world.in(Phase::before_init) | world.in(Phase::exec);
  const bool is_proved = !late.empty();
  const Process* waiter = world.in_start_up.empty() ? nullptr : world.find(world.in_start_up.front());
  for (const Process* rank : world.processes) {
    if (!is_proved && waiter != nullptr && looks_untouched_by_init(job, *rank, *waiter)) late.insert(*rank->rank);
  }
  const bool is_loading = late == world.in(Phase::exec);
  const bool are_all_blocked = late == world.present && job.waits().is_waiter(StartUp{world.id});
  late = without_waiters(job, world, late);
  const Processes culprits = processes_of(world, late);
  if (culprits.empty()) return;

  const auto is_inferred = [&](const Process* rank) {
    return rank->state().init_inferred && job.capture().stack_of(*rank).empty() &&
           job.capture().program_of(*rank).mpi_loaded != false;
  };
  const Fact who = name_ranks(job, world, late);
  const Fact lateness = is_loading  ? fact::still_loading(who)
                        : is_proved ? fact::not_in_init(who)
                                    : fact::seems_not_in_init(who);
  const bool is_sure = is_proved && !are_all_blocked && std::ranges::none_of(culprits, is_inferred);
  Claim claim = blame(job, culprits, Cause::rank_not_in_init, is_loading ? Phase::exec : Phase::before_init,
                      is_sure ? Confidence::high : Confidence::medium,
                      are_all_blocked ? fact::late_and_blocked(lateness, awaited_by_all(job, culprits)) : lateness);
  claim.waiting = count_waiters(job, culprits);
  const bool is_waited_for = is_awaited(job, world);
  const auto is_in_prolog = [&](const Process* rank) {
    return setting(job.capture().program_of(*rank), "SLURM_SCRIPT_CONTEXT") == "prolog_task";
  };
  if (std::ranges::all_of(culprits, is_in_prolog)) {
    claim.cause = Cause::prolog_blocked;
    claim.lasts = false;
    claim.phase = Phase::exec;
    claim.summary = fact::in_task_prolog(who);
    claim.help.clear();  // What the site's script waits for is not the user's to release.
  }
  if (!is_waited_for) {
    claim.subject = Aside{};
    claim.cause.reset();
  }
  // A step that runs no MPI program is not late for MPI_Init.
  const bool is_one_of_several = job.worlds().size() > 1 || job.launchers().size() > 1;
  if (!is_waited_for && is_one_of_several && !world.uses_pytorch &&
      job.capture().program_of(*culprits.front()).mpi_loaded == false)
    return;
  // All ranks are still in the dynamic loader, so none is late. The claim then names only the phase.
  if (!is_waited_for && is_loading && late == world.present) {
    claim.subject = Standstill{};
    claim.cause = Cause::undetermined;
    claim.confidence = Confidence::medium;
    claim.help.push_back(fact::await_loading());
  }
  found.push_back(std::move(claim));
}

Fact describe_exit(const Exit& exit) {
  return fact::exit(exit.signal, exit.signal ? ::strsignal(*exit.signal) : "", exit.code);
}

bool hides_a_process(const Analysis& job, const HostView& host) {
  return std::ranges::any_of(
      job.capture().gaps, [&](const Gap& gap) { return gap.kind == GapKind::process_hidden && gap.host == host.name; });
}

// hidepid hides slurmstepd too, so under Slurm a hidden rank cannot be told from one that has ended.
void doubt_under_hidepid(const Analysis& job, const WorldView& world, Claim& claim) {
  const auto may_hide_ranks = [&](const std::string& name) {
    const HostView& host = *job.host(name);
    return host.proxies.empty() && host.answered() && host.facts->identity &&
           host.facts->identity->hides_processes == true;
  };
  if (!job.capture().worlds[world.id].step.empty() && std::ranges::any_of(claim.hosts, may_hide_ranks)) {
    claim.confidence = Confidence::medium;
    claim.evidence.emplace_back(fact::hidepid_may_hide());
  }
}

// The hosts that hold fewer of the world's ranks than they should, each with the evidence.
std::map<std::string, Fact> short_hosts(const Analysis& job, const WorldView& world, std::size_t& shortfall) {
  std::map<std::string, Fact> hosts;
  for (const HostView& host : job.hosts()) {
    if (!host.answered() || hides_a_process(job, host)) continue;
    std::size_t found = 0;
    std::optional<std::int32_t> expected;
    for (const Process* rank : host.ranks) {
      if (rank->world != world.id || (!rank->rank && has_ended(*rank))) continue;
      ++found;
      if (const auto size = job.capture().launch_of(*rank).local_size) expected = size;
    }
    if (expected && std::cmp_less(found, *expected)) {
      shortfall += *expected - found;
      hosts[std::string{host.name}] = fact::host_is_short(host.name, *expected, found);
    }
  }
  return hosts;
}

// The hosts whose Hydra proxy has exited normally, as it does with its last rank. Its ssh then exits with 0 and loses
// its command line, which named the host. So the hosts are taken from the launcher's list, and only if the number of
// empty hosts equals the number of finished ssh processes.
std::vector<std::string> hosts_of_finished_proxies(const Analysis& job) {
  std::size_t shells = 0;
  std::size_t finished = 0;
  std::vector<const HostView*> still_visited;
  for (const Process& process : job.capture().processes) {
    if (process.relation != Relation::remote_shell) continue;
    ++shells;
    if (process.exit && process.exit->code == 0) ++finished;
    const auto& targets = job.capture().launch_of(process).target_hosts;
    if (!has_ended(process) && !targets.empty()) still_visited.push_back(job.host(targets.front()));
  }
  // Since MPICH 4.2, Hydra reaps each ssh at once, and aborts if one has failed. So if no dead ssh is left to count,
  // one may still have ended normally.
  if (job.capture().job.launcher == LauncherKind::hydra && shells > 0 && shells == still_visited.size()) finished = 1;

  std::vector<std::string> bare;
  for (const Process* launcher : job.launchers()) {
    for (const std::string& name : job.capture().launch_of(*launcher).target_hosts) {
      const HostView* host = job.host(name);
      if (host != nullptr && host->proxies.empty() && host->ranks.empty() &&
          std::ranges::count(still_visited, host) == 0)
        bare.emplace_back(host->name);
    }
  }
  return bare.size() == finished ? bare : std::vector<std::string>{};
}

// The hosts that the launcher used for this world, and on which none of its ranks is left.
std::vector<std::string> emptied_hosts(const Analysis& job, const WorldView& world) {
  std::vector<std::string> used = hosts_of_finished_proxies(job);
  for (const Step& step : job.capture().job.steps) {
    if (step.id == job.capture().worlds[world.id].step) used.insert(used.end(), step.hosts.begin(), step.hosts.end());
  }
  for (const HostView& host : job.hosts()) {
    // Hydra's proxy exits with its last rank, so a Hydra proxy without ranks has not started them yet.
    if (job.capture().job.launcher == LauncherKind::hydra) break;
    const auto is_settled = [&](const Process* proxy) { return job.phase_of(*proxy) != Phase::proxy_callback; };
    if (std::ranges::any_of(host.proxies, is_settled)) used.emplace_back(host.name);
  }
  std::erase_if(used, [&](const std::string& name) {
    const HostView* host = job.host(name);
    const auto is_of_world = [&](const Process* rank) { return rank->world == world.id && rank->rank; };
    const auto is_dialling = [&](const Process* proxy) { return job.phase_of(*proxy) == Phase::proxy_callback; };
    return host == nullptr || !host->answered() || starts_no_steps(job, *host) ||
           std::ranges::any_of(host->ranks, is_of_world) || std::ranges::any_of(host->proxies, is_dialling);
  });
  return used;
}

// Blames the ranks that were never seen, unless a silent host or an unreadable process could account for them.
void add_missing_ranks(const Analysis& job, const WorldView& world, Claim& claim) {
  if (world.unseen.empty() ||
      !std::ranges::all_of(world.unnumbered, [](const Process* rank) { return has_ended(*rank); }))
    return;
  std::size_t shortfall = 0;
  auto hosts = short_hosts(job, world, shortfall);
  const bool all_answered = job.saw_every_host();
  if (shortfall < world.unseen.size() && all_answered) {
    for (const std::string& host : emptied_hosts(job, world)) hosts[host] = fact::host_is_emptied(host);
  }
  for (const Process* agent : job.launchers()) {
    const auto own =
        is_torchrun(job.capture(), *agent) && !has_ended(*agent) ? job.phase_of_agent(*agent) : std::nullopt;
    if (own >= Phase::rendezvous && all_answered) hosts[agent->host] = fact::agent_has_no_worker(agent->host);
  }
  // Under torchrun, workers start only once every agent has come, and a live agent stays connected to the store. So if
  // no host has the missing workers, their agent has exited.
  const bool had_agents = !world.processes.empty() && job.daemon_above(*world.processes.front()) != nullptr &&
                          is_torchrun(job.capture(), *job.daemon_above(*world.processes.front()));
  if (hosts.empty() && had_agents && all_answered) {
    claim.ranks |= world.unseen;
    claim.confidence = Confidence::medium;
    claim.evidence.emplace_back(fact::agent_has_left(world.unseen));
  }
  if (hosts.empty()) return;
  // An unseen rank may be on a silent host. Name the unseen ranks only if all of them are known to be gone.
  if (all_answered || shortfall == world.unseen.size()) claim.ranks |= world.unseen;
  for (auto& [host, evidence] : hosts) {
    claim.hosts.push_back(host);
    if (claim.evidence.size() < 4) claim.evidence.emplace_back(std::move(evidence));
  }
  doubt_under_hidepid(job, world, claim);
  for (const Process* zombie : world.unnumbered) {
    if (zombie->exit && claim.evidence.size() < 6)
      claim.evidence.emplace_back(fact::process_ended(name_process(job, *zombie), describe_exit(*zombie->exit), false));
  }
}

bool all_were_in_init(const Analysis& job, const Processes& ranks) {
  return std::ranges::all_of(ranks, [&](const Process* rank) { return job.position_of(*rank).in_start_up; });
}

// Whether the rank's record just stops. The recorder sees an exit, a crash or an abort, but not a kill.
bool went_silently(const Analysis& job, const Process& rank) {
  return rank.exit && !rank.exit->code && !rank.exit->signal && job.capture().stack_of(rank).empty();
}

bool was_told_to_end(const Process* rank) {
  return rank->exit && (rank->exit->signal == SIGKILL || rank->exit->signal == SIGTERM || rank->exit->signal == SIGINT);
}

bool gave_up(const Analysis& job, const Process& rank) {
  return rank.exit && rank.exit->code != 0 && !went_silently(job, rank) && !was_told_to_end(&rank);
}

// The ranks that ended first and by themselves.
// Once one rank has gone, the launcher kills the others, and those are not culprits.
Processes first_to_end(const Analysis& job, const WorldView& world) {
  Processes ended = processes_of(world, world.ended);
  std::erase_if(ended, [&](const Process* rank) { return job.phase_of(*rank) == Phase::running; });

  if (!std::ranges::all_of(ended, was_told_to_end)) std::erase_if(ended, was_told_to_end);
  const auto is_silent = [&](const Process* rank) { return went_silently(job, *rank); };
  // If all ranks were killed inside MPI_Init, as when a step is cancelled,
  // their order means nothing and none is blamed.
  if (!std::ranges::all_of(ended, is_silent) || (world.present.empty() && all_were_in_init(job, ended)))
    std::erase_if(ended, is_silent);
  if (!world.present.empty()) return ended;
  const auto was_in_init = [&](const Process* rank) { return job.position_of(*rank).in_start_up; };
  if (!all_were_in_init(job, ended)) {
    std::erase_if(ended, was_in_init);
  } else if (!ended.empty()) {
    ended = {*std::ranges::min_element(
        ended, {}, [](const Process* rank) { return rank->exit ? rank->exit->time.value_or(1e18) : 1e18; })};
  }
  return ended;
}

void quote_once(const Analysis& job, const Message& message, Claim& claim) {
  EvidenceLine line = quote(job.capture(), message);
  const auto says_it = [&](const EvidenceLine& known) { return folding_key(known.fact) == folding_key(line.fact); };
  if (std::ranges::none_of(claim.evidence, says_it)) claim.evidence.push_back(std::move(line));
}

// If a rank printed that MPI_Init failed, its exit is only an effect. Lower the confidence, and point to the error.
void add_failed_init(const Analysis& job, Claim& claim) {
  const Message* call = job.printed().failed_start_up_call();
  if (call == nullptr) return;
  claim.confidence = Confidence::medium;
  if (const auto phase = job.printed().phase_of_failure()) claim.phase = phase;
  quote_once(job, *call, claim);
  claim.help = {fact::read_before_error()};
}

// The catalogue cannot know a program's or wrapper's own error messages, so quote the lines that read like errors.
void add_unknown_errors(const Analysis& job, Claim& claim) {
  for (const Message* error : job.printed().unknown_errors()) {
    claim.evidence.push_back(quote(job.capture(), *error));
    // If the first error names the culprit's host, it may give a deeper cause than the rank's exit.
    const auto is_named = [&](const std::string& host) { return contains(error->text, host); };
    if (error == job.printed().first_error() && error->speaker.empty() && std::ranges::any_of(claim.hosts, is_named))
      claim.confidence = Confidence::medium;
  }
}

// Drops the silently killed ranks on other hosts than the one that the launcher named. A rank that overflows its stack
// leaves the same record as a killed rank. But the launcher names the host where it saw the first death, and only then
// kills the ranks elsewhere.
void keep_to_host_of_first_death(const Analysis& job, Claim& claim, Processes& ended) {
  const Message* death = job.printed().failure();
  const auto is_elsewhere = [&](const Process* rank) { return job.host(rank->host) != job.host(death->host); };
  if (death == nullptr || death->symptom != symptom::kRankExited || std::ranges::all_of(ended, is_elsewhere)) return;
  quote_once(job, *death, claim);
  const auto is_victim = [&](const Process* rank) { return is_elsewhere(rank) && went_silently(job, *rank); };
  if (std::erase_if(ended, is_victim) > 0) claim.evidence.emplace_back(fact::launcher_ended_rest());
}

void exited_early(const Analysis& job, const WorldView& world, Claims& found) {
  Processes ended = first_to_end(job, world);
  // If some rank printed that its MPI_Init failed,
  // the ranks that vanished without a message were killed by the launcher.
  if (const Message* call = job.printed().failed_start_up_call(); call != nullptr && !call->ranks.empty()) {
    std::erase_if(ended,
                  [&](const Process* rank) { return went_silently(job, *rank) && !call->ranks.contains(*rank->rank); });
  }
  const bool others_had_begun =
      std::ranges::any_of(world.processes, [&](const Process* rank) { return job.position_of(*rank).in_start_up; });
  // A rank that dies at once can end the job before any other rank begins to wait. A script can do so before it has
  // loaded MPI, but if the job has other steps, a step without MPI may be only a helper.
  const bool one_gave_up = (world.uses_mpi || job.worlds().size() == 1) && job.capture().job.exit_status != 0 &&
                           (job.printed().failure() != nullptr ||
                            std::ranges::any_of(ended, [&](const Process* rank) { return gave_up(job, *rank); }));
  if (!is_awaited(job, world) && !(job.capture().job.exit_status && (others_had_begun || one_gave_up))) return;

  // A barrier needs every rank, so a missing rank certainly blocks it. A get needs only one, and the rank that is gone
  // may simply have finished.
  const bool only_gets_wait =
      !world.uses_pytorch && !world.in_start_up.empty() && world.in_start_up == world.in(Phase::key_exchange);
  Claim claim{.subject = Prerequisite{},
              .cause = Cause::rank_exited_early,
              .phase = Phase::before_init,
              .confidence = only_gets_wait ? Confidence::medium : Confidence::high,
              .world = world.id,
              .fatal = world.present.empty()};
  keep_to_host_of_first_death(job, claim, ended);
  claim.ranks = ranks_of(ended);
  claim.hosts = hosts_of(ended);

  if (!ended.empty()) {
    const Process& first = *ended.front();
    const Position position = job.position_of(first);
    if (position.in_start_up) {
      claim.phase = position.phase.value_or(Phase::pmi_init);
      claim.help = {fact::find_last_words()};
    }
    // If all ranks die inside MPI_Init, the first may only have been the quickest to meet a common fault. And in a job
    // that has ended, a killed rank may be the launcher's victim.
    const bool may_be_victim = job.capture().job.ended && went_silently(job, first);
    if (position.in_start_up && (world.present.empty() || may_be_victim)) claim.confidence = Confidence::medium;
    claim.evidence.emplace_back(fact::process_ended(name_process(job, first),
                                                    describe_exit(first.exit.value_or(Exit{})), position.in_start_up));
    if (!job.capture().stack_of(first).empty()) claim.evidence.push_back(describe_process(job, first));
    const auto& messages = job.capture().messages;
    const auto last_words = std::ranges::find_if(
        messages, [&](const Message& message) { return message.fatal && message.ranks.contains(*first.rank); });
    if (last_words != messages.end()) quote_once(job, *last_words, claim);
  }
  // A job that has failed may never have started its other ranks, so they do not count as missing.
  if (!job.capture().job.exit_status || ended.empty()) add_missing_ranks(job, world, claim);
  if (claim.hosts.empty() && claim.ranks.empty()) return;
  std::ranges::sort(claim.hosts, host_order);
  claim.hosts.erase(std::unique(claim.hosts.begin(), claim.hosts.end()), claim.hosts.end());

  claim.summary = fact::ended_early(fact::ranks_at(claim.ranks, std::nullopt, claim.hosts));
  claim.waiting = count_waiters(job, world.id, std::max<std::size_t>(claim.ranks.size(), 1));
  add_failed_init(job, claim);
  if (job.printed().failed_start_up_call() == nullptr) add_unknown_errors(job, claim);
  add_waiters(job, claim);
  found.push_back(std::move(claim));
}

}  // namespace

void late_ranks(const Analysis& job, Claims& found) {
  for (const WorldView& world : job.worlds()) {
    // In a live PyTorch job, such a world is the tasks that have not started torchrun yet. head_count.cpp reports them.
    if (job.is_pytorch() && !world.uses_pytorch && job.was_watched()) continue;
    exited_early(job, world, found);
    not_in_init(job, world, found);
  }
}

}  // namespace wireup::rules
