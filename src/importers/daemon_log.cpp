// Open MPI says nothing when a daemon never reports, but its verbose log shows which it launched and which reported.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <utility>

#include "base/text.h"
#include "importers/formats.h"
#include "importers/pattern_finder.h"
#include "model/secrets.h"

namespace wireup {
namespace {

constexpr std::size_t kMostDaemons = 10'000;
constexpr std::size_t kLongestDaemonLine = 200;

enum class DaemonStep : std::uint8_t { assigned, sent_for, dials, connected, reported, failed, all_reported };

struct DaemonRow {
  DaemonStep step;
  std::string_view pattern;  // {rank} is the daemon's number
};

// Only a debugging build of ORTE prints the lines that name a daemon.
constexpr auto kDaemonRows = std::to_array<DaemonRow>({
    {DaemonStep::assigned, "assigning new daemon {...},{rank}] to node {peer}"},
    {DaemonStep::sent_for, "final {template|top-level} argv"},
    {DaemonStep::dials, "peer_try_connect: attempting to connect to proc {...},0] on {peer}:{n}"},
    {DaemonStep::connected, "SEND CONNECT ACK"},
    {DaemonStep::reported, "{orted|prted}_report_launch from daemon {...},{rank}] on node"},
    {DaemonStep::failed, "] daemon {rank} failed with status {number}"},
    {DaemonStep::failed, "] daemon [{...},{rank}] failed with status {number}"},
    {DaemonStep::all_reported, "{complete_setup on job|plm:base:launch_apps|STATE ALL DAEMONS REPORTED}"},
});

struct DaemonLaunch {
  std::map<Rank, std::string> awaited;      // the daemons' hosts
  std::map<std::string, Message> dialling;  // by the host that dials
  std::optional<Message> sent_for;
  std::optional<Message> failure;
  bool has_names = false;
  bool is_complete = false;
};

class DaemonLogReader : public FormatReader {
 public:
  explicit DaemonLogReader(LogBuilder& log) : log_{log} {}

  void read(const Entry& entry) override {
    static const PatternFinder finder{kDaemonRows};
    if (entry.kind != EntryKind::process || !contains(entry.body(), "]")) return;
    if (trim(entry.body()).starts_with("pmix:")) return;  // It may log millions of lines.
    finder.find_all(entry.text, [&](const RowMatch& found) { note(kDaemonRows[found.row].step, entry, found.match); });
  }

  void finish() override {
    for (auto& [run, launch] : launches_) {
      if (!launch.is_complete && !has_ranks(run)) add_messages(run, std::move(launch));
    }
  }

 private:
  Message lost_daemon(const Entry& entry, const Match& match) const {
    const std::string_view line = entry.lines_around(match.begin, match.end);
    return {.symptom = symptom::kDaemonLost,
            .text = shortened(without_secrets(single_spaced(line)), kLongestDaemonLine),
            .line = entry.line(match.begin),
            .world = log_.run(),
            .role = Role::launcher,
            .host = std::string{entry.prefix.host},
            .number = parse_number<std::int32_t>(match.number),
            .speaker = speaker::kOpenMpiLauncher};
  }

  void note(DaemonStep step, const Entry& entry, const Match& match) {
    entry.mark_understood(match.begin, match.end);
    DaemonLaunch& launch = launches_[log_.run()];
    if (launch.awaited.size() + launch.dialling.size() > kMostDaemons && !std::exchange(launch.is_complete, true))
      log_.note_cut(
          fmt::format("a launch of more than {} daemons is not searched for those that are missing", kMostDaemons));
    if (launch.is_complete) return;
    const Rank daemon = parse_rank(match.rank).value_or(Rank{});
    const std::string host{entry.prefix.host};
    switch (step) {
      case DaemonStep::assigned:
        launch.awaited[daemon] = match.peer;
        launch.has_names = true;
        break;
      case DaemonStep::sent_for:
        if (!launch.sent_for) launch.sent_for = lost_daemon(entry, match);
        break;
      case DaemonStep::dials:
        launch.dialling[host] = lost_daemon(entry, match);
        launch.dialling[host].role = Role::proxy;
        launch.dialling[host].peers = {std::string{match.peer}};
        break;
      case DaemonStep::connected: launch.dialling.erase(host); break;
      case DaemonStep::reported: launch.awaited.erase(daemon); break;
      case DaemonStep::failed:
        if (launch.failure) break;
        launch.failure = lost_daemon(entry, match);
        launch.failure->fatal = true;
        if (launch.awaited.contains(daemon)) launch.failure->peers = {launch.awaited[daemon]};
        break;
      case DaemonStep::all_reported: launch.is_complete = true; break;
    }
  }

  // Any sign of a rank shows that the daemons did report, even if those lines were cut out of the paste.
  bool has_ranks(WorldId run) const {
    const auto is_of_rank = [&](const auto& item) { return item.world == run && item.role == Role::rank; };
    const auto is_ranks_message = [&](const Message& message) { return !message.by_parts && is_of_rank(message); };
    return std::ranges::any_of(log_.capture().messages, is_ranks_message) ||
           std::ranges::any_of(log_.capture().processes, is_of_rank);
  }

  void add_messages(WorldId run, DaemonLaunch launch) {
    std::vector<Message>& messages = log_.capture().messages;
    const bool gave_up = std::ranges::any_of(messages, [&](const Message& it) { return it.world == run && it.fatal; });
    if (launch.failure) {
      messages.push_back(*std::move(launch.failure));
    } else if (!launch.dialling.empty()) {
      for (auto& [host, message] : launch.dialling) {
        log_.host(host);
        messages.push_back(std::move(message));
      }
    } else if (launch.sent_for && !(launch.has_names && launch.awaited.empty())) {
      // A launcher that gives up on one daemon does not wait for the others.
      if (gave_up && launch.awaited.size() != 1) return;
      for (auto& [daemon, host] : launch.awaited) launch.sent_for->peers.push_back(std::move(host));
      messages.push_back(*std::move(launch.sent_for));
    }
  }

  LogBuilder& log_;
  std::map<WorldId, DaemonLaunch> launches_;
};

}  // namespace

std::unique_ptr<FormatReader> daemon_log_reader(LogBuilder& log) { return std::make_unique<DaemonLogReader>(log); }

}  // namespace wireup
