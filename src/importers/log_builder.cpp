#include "importers/log_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/sorting.h"
#include "base/text.h"
#include "model/secrets.h"

namespace wireup {
namespace {

constexpr std::size_t kMostRuns = 200;
constexpr std::size_t kMostWorlds = 10'000;
constexpr std::size_t kLongestCommand = 400;

// The number of ranks, where the command gives one for the whole job.
std::optional<std::int32_t> size_asked_for(std::string_view command) {
  static const Pattern option{"{-np|-n|--np|--ntasks=|--ntasks} {number}"};
  if (contains(command, " : ")) return std::nullopt;
  for (std::size_t at = 0; (at = command.find(" -", at)) != std::string_view::npos;) {
    const auto found = option.match(command, ++at);
    if (found && command[at + 1] != 'N') return parse_size(found->number);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Rank> parse_rank(std::string_view text) {
  const auto rank = parse_number<Rank>(text);
  return rank && raw(*rank) >= 0 && raw(*rank) < kMaxRanks ? rank : std::nullopt;
}

std::optional<std::int32_t> parse_size(std::string_view text) {
  const auto size = parse_number<std::int32_t>(text);
  return size && *size > 0 && *size <= kMaxRanks ? size : std::nullopt;
}

LogBuilder::LogBuilder() {
  capture_.source = Source::log;
  capture_.samples.emplace_back();
}

WorldId LogBuilder::run() {
  if (run_) return *run_;
  run_ = runs_.emplace_back(capture_.worlds.add({.size = std::exchange(command_size_, {})}));
  if (!command_.empty()) {
    if (capture_.job.command.empty()) capture_.job.command = command_;
    capture_.processes.push_back({.role = Role::launcher,
                                  .world = run_,
                                  .program = capture_.programs.add({.command = std::exchange(command_, {})}),
                                  .line = command_line_,
                                  .states = {{}}});
  }
  return *run_;
}

void LogBuilder::start_run() {
  if (runs_.size() < kMostRuns) return run_.reset();
  note_cut(fmt::format("the log has more than {} runs, and the later ones are read as one", kMostRuns));
}

void LogBuilder::start_run(const Entry& command) {
  start_run();
  const std::string_view text = command.text.substr(1, kLongestCommand);
  command_.clear();
  // Secrets are removed before the line is split, because a quoted value may be several words.
  const std::string line = without_secrets({"sh", "-c", std::string{split_once(text, "\n").first}}).back();
  for (const std::string_view word : words(line)) command_.emplace_back(word);
  command_line_ = command.line();
  command_size_ = size_asked_for(join(command_, " "));
}

void LogBuilder::finish_run() { finished_.insert(run()); }

WorldId LogBuilder::unfinished_run() {
  if (!is_finished(run())) return run();
  const auto earlier = std::find_if(runs_.rbegin(), runs_.rend(), [&](WorldId other) { return !is_finished(other); });
  if (earlier != runs_.rend()) return *earlier;
  start_run();
  return run();
}

WorldId LogBuilder::spawned_world() {
  const WorldId parent = run();
  if (capture_.worlds.rows.size() < kMostWorlds) return capture_.worlds.add({.parent = parent});
  note_cut(fmt::format("the log has more than {} worlds, and later ones are read as their parents", kMostWorlds));
  return parent;
}

Program& LogBuilder::program() {
  const auto [place, is_new] = programs_.try_emplace(run());
  if (is_new) place->second = capture_.programs.add({});
  return capture_.programs[place->second];
}

void LogBuilder::note_mpi(MpiFamily family) {
  MpiFamily& known = capture_.job.mpi_family;
  // The other libraries of MPICH's family print MPICH's messages too, and an MPI's launcher may start PyTorch.
  const bool tells_more = known == MpiFamily::unknown || known == MpiFamily::mpich || family == MpiFamily::pytorch;
  if (family != MpiFamily::unknown && tells_more) known = family;
}

Host& LogBuilder::host(std::string_view name) {
  auto place = hosts_.find(name);
  if (place == hosts_.end()) {
    place = hosts_.emplace(name, capture_.hosts.size()).first;
    capture_.hosts.push_back({.name = std::string{name}});
  }
  return capture_.hosts[place->second];
}

Process& LogBuilder::process(const Clues& clues, std::optional<std::int32_t> line) {
  const auto by_rank = clues.rank ? by_rank_.find({clues.world, *clues.rank}) : by_rank_.end();
  const auto by_pid = clues.pid ? by_pid_.find({clues.world, std::string{clues.host}, *clues.pid}) : by_pid_.end();
  const std::size_t index = by_rank != by_rank_.end() ? by_rank->second
                            : by_pid != by_pid_.end() ? by_pid->second
                                                      : capture_.processes.size();
  if (index == capture_.processes.size()) {
    capture_.processes.push_back({.role = Role::rank, .world = clues.world, .line = line, .states = {{}}});
  }
  Process& process = capture_.processes[index];
  if (process.host.empty() && !clues.host.empty()) process.host = host(clues.host).name;
  if (!process.pid) process.pid = clues.pid;
  if (!process.rank) process.rank = clues.rank;
  if (process.rank) by_rank_.try_emplace({clues.world, *process.rank}, index);
  if (process.pid) by_pid_.try_emplace({clues.world, process.host, *process.pid}, index);
  return process;
}

void LogBuilder::add(Event event) {
  event.origin = Origin::logged;
  capture_.timeline.push_back(std::move(event));
}

Capture LogBuilder::finish() && {
  // Readers add each rank's events together.
  sort_heavy(capture_.timeline, &Event::line);
  for (Process& process : capture_.processes) {
    const auto program = programs_.find(*process.world);
    if (process.role == Role::rank && program != programs_.end()) process.program = program->second;
  }
  if (events_left_out_ > 0) {
    capture_.gaps.push_back({.kind = GapKind::truncated,
                             .message = fmt::format("the timeline is full: {} of the log are not in it",
                                                    count_of(events_left_out_, "request"))});
  }
  for (const std::string& cut : cuts_) capture_.gaps.push_back({.kind = GapKind::truncated, .message = cut});
  return std::move(capture_);
}

}  // namespace wireup
