#include "importers/log.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <map>

#include "importers/formats.h"
#include "importers/site_files.h"

namespace wireup {
namespace {

// Launchers report the ranks that they have ended themselves too, by a signal's name or number.
bool ended_by_itself(const Message& message) {
  constexpr std::array kSignalled{SIGINT, SIGKILL, SIGTERM, 128 + SIGINT, 128 + SIGKILL, 128 + SIGTERM};
  if (message.symptom != symptom::kRankExited) return message.symptom == symptom::kRankCrashed;
  return message.number && std::ranges::find(kSignalled, *message.number) == kSignalled.end();
}

// Only ranks that the log also shows elsewhere are marked. Nothing tells that the others died in start-up.
void mark_ended_ranks(Capture& capture) {
  std::map<std::pair<std::optional<WorldId>, Rank>, Process*> ranks;
  for (Process& process : capture.processes) {
    if (process.rank && !process.exit) ranks[{process.world, *process.rank}] = &process;
  }
  for (const Message& message : capture.messages) {
    if (!ended_by_itself(message)) continue;
    for (const auto [first, last] : message.ranks.ranges()) {
      const auto begin = ranks.lower_bound({message.world, Rank{first}});
      const auto end = ranks.upper_bound({message.world, Rank{last}});
      for (auto rank = begin; rank != end; ++rank) rank->second->exit = Exit{.code = message.number};
      ranks.erase(begin, end);
    }
  }
}

}  // namespace

Capture read_logs(std::span<const LogText> logs) {
  LogBuilder log;
  // Traffic comes first, since it tells where one run ends and the next begins.
  std::array readers{pmi_log_reader(log), pmix_log_reader(log), daemon_log_reader(log), backtrace_reader(log),
                     strace_reader(log),  facts_reader(log),    message_reader(log)};
  log.capture().logs = for_each_entry(logs, [&](const Entry& entry) {
    if (entry.kind == EntryKind::command) log.start_run(entry);
    for (const auto& reader : readers) {
      if (!entry.is_routine) reader->read(entry);
    }
  });
  // The traffic's reader finishes last, since the other readers may tell which rank is which.
  std::ranges::reverse(readers);
  for (const auto& reader : readers) reader->finish();
  mark_ended_ranks(log.capture());
  note_site_files(log.capture());
  return std::move(log).finish();
}

}  // namespace wireup
