#include "tui/roster.h"

#include <fmt/core.h>

#include "report/lead.h"

namespace wireup::tui {
namespace {

Standing standing_of(const Analysis& job, const Process& process) {
  if (has_ended(process)) return Standing::ended;
  if (!process.states.empty() && process.state().run == RunState::unseen) return Standing::unseen;
  const std::optional<Phase> phase = job.phase_of(process);
  return phase ? tui::standing_of(*phase) : Standing::unknown;
}

// A change of phase counts as progress, so every process has been in its phase since the job's last progress at least.
// A process's start, or the time of its unanswered request, may show that it has been there longer.
std::optional<Seconds> time_in_phase(const Analysis& job, const Process& process) {
  const std::optional<Seconds> now = job.capture().last_sample_time();
  std::optional<Seconds> since;
  if (job.phase_of(process) == Phase::before_init) {
    since = process.started;
  } else if (process.role == Role::rank && process.world && process.rank) {
    if (const Event* pending = job.history_of(*process.world, *process.rank).pending) since = pending->time;
  }
  return std::max(job.time_without_progress(), now && since ? std::optional{*now - *since} : std::nullopt);
}

std::optional<std::size_t> host_index(const Analysis& job, std::string_view name) {
  const HostView* host = job.host(name);
  return host == nullptr ? std::nullopt : std::optional<std::size_t>{host - job.hosts().data()};
}

void mark_culprits(const Analysis& job, const Finding& cause, Roster& roster) {
  if (cause.world && !cause.ranks.empty()) {
    for (const Process* rank : job.worlds().at(cause.world->index).processes) {
      if (cause.ranks.contains(*rank->rank)) roster.members[index_of(job.capture(), *rank)].is_culprit = true;
    }
    return;
  }
  for (const std::string& name : cause.hosts) {
    if (const auto host = host_index(job, name)) roster.blamed_hosts[*host] = true;
  }
}

void count(const Analysis& job, const Process& process, const RosterEntry& member, Headcount& here) {
  // A launcher or proxy is counted only until it has started its ranks. After that it has no phase of its own.
  const bool is_launching = process.role != Role::other && member.standing <= tui::standing_of(Phase::exec);
  if (process.role != Role::rank && !is_launching) return;
  const bool is_first = std::ranges::all_of(here.by_role, std::logical_not{});
  ++here.by_role.at(raw(process.role));
  here.has_culprit |= member.is_culprit;
  if (member.standing >= tui::standing_of(Phase::running)) return;
  const std::optional<Seconds> duration = time_in_phase(job, process);
  here.duration = is_first ? duration : std::min(here.duration, duration);
}

void count_worlds(const Analysis& job, WorldId shown, Roster& roster) {
  Headcount& unseen = roster.counts[raw(Standing::unseen)];
  unseen.by_role = {};
  for (const WorldView& world : job.worlds()) {
    unseen.by_role[raw(Role::rank)] += world.unseen.size() - std::min(world.unseen.size(), world.unnumbered.size());
    if (world.id != shown) continue;
    if (world.unnumbered.empty()) unseen.ranks = world.unseen;
    for (const Process* rank : world.processes) {
      const Standing standing = roster.members[index_of(job.capture(), *rank)].standing;
      if (standing != Standing::unseen) roster.counts[raw(standing)].ranks.insert(*rank->rank);
    }
  }
}

}  // namespace

std::string name_of(Standing standing) {
  switch (standing) {
    case Standing::unknown: return "no known phase";
    case Standing::unseen: return "not seen";
    case Standing::ended: return "ended";
  }
  return wireup::name_of(Phase{raw(standing)});
}

char32_t letter_of(Standing standing) {
  constexpr std::u32string_view kLetters = U"alpzemihkbsfcwru?x";
  static_assert(kLetters.size() == kStandings);
  return kLetters[raw(standing)];
}

Style style_of(Standing standing) {
  if (standing >= Standing::unknown) return Style::faint;
  const Phase phase{raw(standing)};
  if (phase == Phase::running) return Style::good;
  if (phase == Phase::barrier) return Style::waiting;
  return phase <= Phase::before_init ? Style::early : Style::busy;
}

ProcessIndex index_of(const Capture& capture, const Process& process) { return &process - capture.processes.data(); }

Roster take_roster(const Analysis& job, const Verdict& verdict) {
  const Capture& capture = job.capture();
  Roster roster{.blamed_hosts = std::vector<bool>(job.hosts().size())};
  for (const Process& process : capture.processes) {
    const std::string name =
        process.pid ? fmt::format("{}", *process.pid) : fmt::format("#{}", index_of(capture, process));
    roster.members.push_back(
        {.id = row_id(name, row_id(process.host)),
         .host = host_index(job, process.host),
         .rank = process.rank,
         .program = process.program,
         .stack = process.threads.empty() ? std::nullopt : latest_stack(process.threads.front()),
         .python_stack = process.threads.empty() ? std::nullopt : latest_python_stack(process.threads.front()),
         .wait = process.state().wait,
         .role = process.role,
         .standing = standing_of(job, process)});
  }
  for (const Finding& finding : verdict.findings) {
    if (finding.role == FindingRole::cause) mark_culprits(job, finding, roster);
  }
  if (const AfterStart* hang = later_hang(verdict)) mark_culprits(job, *hang, roster);
  for (const Process& process : capture.processes) {
    const RosterEntry& member = roster.members[index_of(capture, process)];
    count(job, process, member, roster.counts[raw(member.standing)]);
  }
  count_worlds(job, blamed_by(verdict).world.value_or(WorldId{}), roster);
  // Ranks that were never found cannot be told apart, so they are marked only if all of them are blamed.
  Headcount& unseen = roster.counts[raw(Standing::unseen)];
  unseen.has_culprit = !unseen.ranks.empty() && (unseen.ranks - blamed_by(verdict).ranks).empty();
  return roster;
}

}  // namespace wireup::tui
