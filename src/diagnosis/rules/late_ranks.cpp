// Ranks that the others wait for in vain: those that have not called MPI_Init, and those that are gone.
#include <fmt/core.h>

#include <csignal>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/hazards.h"
#include "diagnosis/printed.h"
#include "diagnosis/rules/rules.h"
#include "model/host_list.h"

namespace wireup::rules {
namespace {

bool is_awaited(const Analysis& job, const WorldView& world) { return !job.waits().waiters_for(world.id).empty(); }

// A late rank that waits for another late rank, as for its lock, is no culprit.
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

// ", and waits for an answer from login", where no other rank has come to wait for it.
std::string own_wait_clause(const Analysis& job, const Processes& culprits) {
  const auto awaited_by = [&](const Process* rank) {
    return name_awaited(job, wait_of(job.capture(), job.waits().chain_from({rank}).actors.back()));
  };
  const std::string awaited = awaited_by(culprits.front());
  const bool is_alike = std::ranges::all_of(culprits, [&](const Process* rank) { return awaited_by(rank) == awaited; });
  return is_alike && !awaited.empty() ? fmt::format(", and {} for {}", agree(culprits.size(), "waits", "wait"), awaited)
                                      : fmt::format(", and {} blocked", agree(culprits.size(), "is", "are"));
}

// With no stack and no init state: the waiters have the threads or sockets that MPI_Init makes, and this rank has not.
bool looks_untouched_by_init(const Analysis& job, const Process& rank, const Process& waiter) {
  return !job.phase_of(rank) && !job.position_of(rank).in_start_up && rank.state().run == RunState::sleeping &&
         rank.threads.size() == 1 && rank.sockets.empty() && (waiter.threads.size() > 1 || !waiter.sockets.empty());
}

void not_in_init(const Analysis& job, const WorldView& world, Candidates& found) {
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
  const std::string_view what =
      is_loading  ? agree(late.size(), "is still being loaded", "are still being loaded")
      : is_proved ? agree(late.size(), "has not called MPI_Init", "have not called MPI_Init")
                  : agree(late.size(), "seems not to have called MPI_Init", "seem not to have called MPI_Init");
  Finding finding =
      blame(job, culprits, Cause::rank_not_in_init, is_loading ? Phase::exec : Phase::before_init,
            is_proved && !are_all_blocked && std::ranges::none_of(culprits, is_inferred) ? Confidence::high
                                                                                         : Confidence::medium,
            fmt::format("{} {}{}{}", name_ranks(job, world, late), what,
                        are_all_blocked ? own_wait_clause(job, culprits) : "", waiting_clause(job, culprits)));
  const bool is_waited_for = is_awaited(job, world);
  const auto is_in_prolog = [&](const Process* rank) {
    return setting(job.capture().program_of(*rank), "SLURM_SCRIPT_CONTEXT") == "prolog_task";
  };
  if (std::ranges::all_of(culprits, is_in_prolog)) {
    finding.cause = Cause::prolog_blocked;
    finding.phase = Phase::exec;
    finding.summary =
        fmt::format("{} {} not started, as Slurm's TaskProlog has not ended{}", name_ranks(job, world, late),
                    agree(late.size(), "has", "have"), waiting_clause(job, culprits));
  }
  if (!is_waited_for) finding.cause.reset();
  // A step that runs no MPI program has nothing to be late for.
  const bool is_one_of_several = job.worlds().size() > 1 || job.launchers().size() > 1;
  if (!is_waited_for && is_one_of_several && job.capture().program_of(*culprits.front()).mpi_loaded == false) return;
  // The launcher waits for ranks that are all in the loader, and that is all there is to say of the job.
  const bool is_where_job_stands = !is_waited_for && is_loading && late == world.present;
  if (is_where_job_stands) {
    finding.cause = Cause::undetermined;
    finding.confidence = Confidence::medium;
    finding.help.emplace_back("a slow or crowded file system does this; attach again to see whether they get on");
  }
  found.push_back({.finding = std::move(finding),
                   .explains = is_waited_for         ? Explains::who
                               : is_where_job_stands ? Explains::where
                                                     : Explains::nothing});
}

std::string describe_exit(const Exit& exit) {
  if (exit.signal) return fmt::format("was killed by signal {} ({})", *exit.signal, ::strsignal(*exit.signal));
  return exit.code ? fmt::format("exited with status {}", *exit.code) : "has ended";
}

bool hides_a_process(const Analysis& job, const HostView& host) {
  return std::ranges::any_of(
      job.capture().gaps, [&](const Gap& gap) { return gap.kind == GapKind::process_hidden && gap.host == host.name; });
}

// Below slurmstepd, which hidepid hides as well, nothing tells a hidden rank from one that has ended.
void doubt_under_hidepid(const Analysis& job, const WorldView& world, Finding& finding) {
  const auto may_hide_ranks = [&](const std::string& name) {
    const HostView& host = *job.host(name);
    return host.proxies.empty() && host.answered() && host.facts->identity &&
           host.facts->identity->hides_processes == true;
  };
  if (!job.capture().worlds[world.id].step.empty() && std::ranges::any_of(finding.hosts, may_hide_ranks)) {
    finding.confidence = Confidence::medium;
    finding.evidence.emplace_back("/proc has hidepid there, which would also hide a live rank that is not dumpable");
  }
}

// The hosts that hold fewer of the world's ranks than they should, each with the evidence.
std::map<std::string, std::string> short_hosts(const Analysis& job, const WorldView& world, std::size_t& shortfall) {
  std::map<std::string, std::string> hosts;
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
      hosts[std::string{host.name}] =
          fmt::format("{} should have {} and has {}", host.name, count_of(*expected, "rank"), found);
    }
  }
  return hosts;
}

// Hydra's proxy leaves with its last rank, and then the ssh that started it ends well. That ssh no longer says where
// it went, so the launcher's list of hosts must leave no doubt.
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
  // Since 4.2, Hydra reaps each ssh at once, and gives up if one has failed: so one that is gone has ended well.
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

// Hosts that the launcher used, where no rank is left to say how many there should be.
std::vector<std::string> emptied_hosts(const Analysis& job, const WorldView& world) {
  std::vector<std::string> used = hosts_of_finished_proxies(job);
  for (const Step& step : job.capture().job.steps) {
    if (step.id == job.capture().worlds[world.id].step) used.insert(used.end(), step.hosts.begin(), step.hosts.end());
  }
  for (const HostView& host : job.hosts()) {
    // Hydra's proxy leaves with its last rank, so one that has none has yet to start them.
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

// Ranks that were never seen, and that no silent host or unreadable process can account for.
void add_missing_ranks(const Analysis& job, const WorldView& world, Finding& finding) {
  if (world.unseen.empty() ||
      !std::ranges::all_of(world.unnumbered, [](const Process* rank) { return has_ended(*rank); }))
    return;
  std::size_t shortfall = 0;
  auto hosts = short_hosts(job, world, shortfall);
  const bool all_answered = job.saw_every_host();
  if (shortfall < world.unseen.size() && all_answered) {
    for (const std::string& host : emptied_hosts(job, world))
      hosts[host] = fmt::format("{} has none of its ranks left", host);
  }
  if (hosts.empty()) return;
  // Which of the unseen ranks are the missing ones is known only if all of them are.
  if (all_answered || shortfall == world.unseen.size()) finding.ranks |= world.unseen;
  for (auto& [host, evidence] : hosts) {
    finding.hosts.push_back(host);
    if (finding.evidence.size() < 4) finding.evidence.push_back(std::move(evidence));
  }
  doubt_under_hidepid(job, world, finding);
  for (const Process* zombie : world.unnumbered) {
    if (zombie->exit && finding.evidence.size() < 6)
      finding.evidence.push_back(name_process(job, *zombie) + " " + describe_exit(*zombie->exit));
  }
}

bool all_were_in_init(const Analysis& job, const Processes& ranks) {
  return std::ranges::all_of(ranks, [&](const Process* rank) { return job.position_of(*rank).in_start_up; });
}

// A record shows no signal for a rank that was killed, but it shows an exit, a crash or an abort.
bool went_silently(const Analysis& job, const Process& rank) {
  return rank.exit && !rank.exit->code && !rank.exit->signal && job.capture().stack_of(rank).empty();
}

// Once one rank has gone, launchers end the others. Only those that went of themselves, and first, are culprits.
Processes first_to_end(const Analysis& job, const WorldView& world) {
  Processes ended = processes_of(world, world.ended);
  std::erase_if(ended, [&](const Process* rank) { return job.phase_of(*rank) == Phase::running; });
  const auto was_told_to = [](const Process* rank) {
    return rank->exit &&
           (rank->exit->signal == SIGKILL || rank->exit->signal == SIGTERM || rank->exit->signal == SIGINT);
  };
  if (!std::ranges::all_of(ended, was_told_to)) std::erase_if(ended, was_told_to);
  const auto is_silent = [&](const Process* rank) { return went_silently(job, *rank); };
  // Where all were killed, as when a step is cancelled, the order in which they fell means nothing.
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

// A rank that says that MPI_Init has failed did not leave of its own accord, so its end is not the whole cause.
void add_failed_init(const Analysis& job, const Printed& printed, Finding& finding) {
  const Message* call = printed.failed_start_up_call();
  if (call == nullptr) return;
  finding.confidence = Confidence::medium;
  if (const auto phase = printed.phase_of_failure()) finding.phase = phase;
  const Evidence words = quote(job.capture(), *call);
  if (std::ranges::find(finding.evidence, words) == finding.evidence.end()) finding.evidence.push_back(words);
  finding.help = {"MPI_Init failed there: read the lines before this error in the job's output"};
}

// No table knows what a program or its wrapper says as it gives up, so the lines that read like errors are shown.
void add_unknown_errors(const Analysis& job, Finding& finding) {
  constexpr std::size_t kLinesShown = 2;
  const Capture& capture = job.capture();
  std::set<std::string_view> known;
  for (const Message& message : capture.messages) known.insert(message.text);
  std::size_t shown = 0;
  for (const OutputLine& line :
       capture.source != Source::log ? std::span{capture.output} : std::span<const OutputLine>{}) {
    const bool reads_like_one =
        matches_any(line.text, "*rror:* *ERROR* *annot* *denied* *No?such* *not?found* *ailed*");
    if (!reads_like_one || contains(line.text, "srun: ") || line.text.starts_with('[') ||
        !known.insert(line.text).second)
      continue;
    finding.evidence.push_back(Evidence::about(capture.cite(line.line), shortened(line.text, 200)));
    // Its host has said why, in words that may name a deeper cause.
    if (std::ranges::any_of(finding.hosts, [&](const std::string& host) { return contains(line.text, host); }))
      finding.confidence = Confidence::medium;
    if (++shown == kLinesShown) break;
  }
}

void exited_early(const Analysis& job, const WorldView& world, const Printed& printed, Candidates& found) {
  Processes ended = first_to_end(job, world);
  // Where another rank has said that it gave up, the launcher has ended those that went without a word.
  if (const Message* call = printed.failed_start_up_call(); call != nullptr && !call->ranks.empty()) {
    std::erase_if(ended,
                  [&](const Process* rank) { return went_silently(job, *rank) && !call->ranks.contains(*rank->rank); });
  }
  const bool others_had_begun =
      std::ranges::any_of(world.processes, [&](const Process* rank) { return job.position_of(*rank).in_start_up; });
  if (!is_awaited(job, world) && !(job.capture().job.exit_status && others_had_begun)) return;

  // A barrier needs every rank. A get needs one, and the rank that is gone may just have finished.
  const bool only_gets_wait = !world.in_start_up.empty() && world.in_start_up == world.in(Phase::key_exchange);
  Finding finding{.cause = Cause::rank_exited_early,
                  .phase = Phase::before_init,
                  .confidence = only_gets_wait ? Confidence::medium : Confidence::high,
                  .world = world.id,
                  .ranks = ranks_of(ended),
                  .hosts = hosts_of(ended)};
  if (!ended.empty()) {
    const Process& first = *ended.front();
    const Position position = job.position_of(first);
    if (position.in_start_up) {
      finding.phase = position.phase.value_or(Phase::pmi_init);
      finding.help = {"look for its last words in the job's output, and in `dmesg` on its host if it was killed"};
    }
    // Where all die inside MPI_Init, the first may only have been the quickest to meet their common fault.
    // And in a job that has ended, one that was killed may be the launcher's victim.
    const bool may_be_victim = job.capture().job.ended && went_silently(job, first);
    if (position.in_start_up && (world.present.empty() || may_be_victim)) finding.confidence = Confidence::medium;
    finding.evidence.push_back(fmt::format("{} {}{}", name_process(job, first),
                                           describe_exit(first.exit.value_or(Exit{})),
                                           position.in_start_up ? " inside MPI_Init" : ""));
    if (!job.capture().stack_of(first).empty()) finding.evidence.push_back(describe_process(job, first));
    const auto& messages = job.capture().messages;
    const auto last_words = std::ranges::find_if(
        messages, [&](const Message& message) { return message.fatal && message.ranks.contains(*first.rank); });
    if (last_words != messages.end()) finding.evidence.push_back(quote(job.capture(), *last_words));
  }
  add_missing_ranks(job, world, finding);
  if (finding.hosts.empty() && finding.ranks.empty()) return;
  std::ranges::sort(finding.hosts, host_order);
  finding.hosts.erase(std::unique(finding.hosts.begin(), finding.hosts.end()), finding.hosts.end());

  const std::size_t count = std::max<std::size_t>(finding.ranks.size(), 1);
  finding.summary = fmt::format(
      "{}{} ended before start-up was over{}", finding.ranks.empty() ? "a rank" : finding.ranks.describe(4),
      finding.hosts.empty() ? "" : " on " + fold_host_list(finding.hosts, 40), waiting_clause(job, world.id, count));
  add_failed_init(job, printed, finding);
  if (printed.failed_start_up_call() == nullptr) add_unknown_errors(job, finding);
  add_waiters(job, finding);
  found.push_back({.finding = std::move(finding), .explains = Explains::who, .fatal = world.present.empty()});
}

}  // namespace

void late_ranks(const Analysis& job, Candidates& found) {
  const Printed printed{job};
  for (const WorldView& world : job.worlds()) {
    exited_early(job, world, printed, found);
    not_in_init(job, world, found);
  }
}

}  // namespace wireup::rules
