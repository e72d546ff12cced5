// The phase, host and blame of every process, in a compact table that a search can scan without a noticeable delay.
#pragma once

#include <array>

#include "diagnosis/analysis.h"
#include "tui/outline.h"

namespace wireup::tui {

// A phase, or the reason for having none.
enum class Standing : std::uint8_t { unknown = kCountOf<Phase>, unseen, ended };
inline constexpr std::size_t kStandings = raw(Standing::ended) + 1;

constexpr Standing standing_of(Phase phase) { return Standing{raw(phase)}; }
std::string name_of(Standing standing);
char32_t letter_of(Standing standing);  // in lower case
Style style_of(Standing standing);

using ProcessIndex = std::size_t;  // into Capture::processes

// The fields of a process that a search reads, copied into one small row for speed.
struct RosterEntry {
  RowId id = 0;
  std::optional<std::size_t> host;  // in Analysis::hosts
  std::optional<Rank> rank;
  std::optional<Id<Program>> program;
  std::optional<Id<Stack>> stack;  // of the main thread, as are the next two
  std::optional<Id<PythonStack>> python_stack;
  std::optional<Id<Wait>> wait;
  Role role = Role::other;
  Standing standing = Standing::unknown;
  bool is_culprit = false;
};

// The processes that share one Standing.
struct Headcount {
  std::array<std::size_t, kCountOf<Role>> by_role{};
  RankSet ranks;                    // of the world that the verdict is about
  std::optional<Seconds> duration;  // All of these processes have been in the phase for at least this long.
  bool has_culprit = false;

  std::size_t of(Role role) const { return by_role.at(raw(role)); }
};

struct Roster {
  std::vector<RosterEntry> members;  // one for each process
  std::vector<bool> blamed_hosts;    // For each host: the verdict blames the host itself, and not a rank on it.
  std::array<Headcount, kStandings> counts;
};

Roster take_roster(const Analysis& job, const Verdict& verdict);
ProcessIndex index_of(const Capture& capture, const Process& process);

}  // namespace wireup::tui
