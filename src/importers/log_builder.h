// The capture that the readers of a log's formats fill together. Each run of a job is a world with no parent, and
// every process, event and message names its world, so that diagnosis/ can tell the runs apart.
#pragma once

#include <set>
#include <tuple>

#include "importers/entries.h"
#include "model/capture.h"

namespace wireup {

// What one line of a log tells about a process's identity.
struct Clues {
  WorldId world;
  std::string_view host;
  std::optional<Pid> pid;
  std::optional<Rank> rank;
};

class LogBuilder {
 public:
  LogBuilder();

  Capture& capture() { return capture_; }

  // The run that is being read. It comes into being when it is first asked for.
  WorldId run();
  void start_run();
  void start_run(const Entry& command);
  // The current run's ranks have left MPI, so a later error or backtrace belongs to another run.
  void finish_run();
  bool is_finished(WorldId run) const { return finished_.contains(run); }
  // The latest run that did not finish, or a new one.
  WorldId unfinished_run();
  WorldId spawned_world();
  // The program that the current run's ranks execute.
  Program& program();

  // A line shows that the job has this MPI, or one that is derived from it.
  void note_mpi(MpiFamily family);

  Host& host(std::string_view name);
  // Finds the process that the clues fit, or adds a rank, and records the clues. The reference lasts until the next
  // call.
  Process& process(const Clues& clues, std::optional<std::int32_t> line);
  Id<Stack> add(const Stack& stack) { return stacks_.add(capture_.stacks, stack); }
  void add(Event event);
  // A large job's log has millions of requests, and each reader keeps only so many.
  void leave_out(std::size_t events) { events_left_out_ += events; }

  // States a limit that the log has passed, once however often it is called.
  void note_cut(std::string what) { cuts_.insert(std::move(what)); }

  Capture finish() &&;

 private:
  Capture capture_;
  std::optional<WorldId> run_;
  std::vector<WorldId> runs_;
  std::set<WorldId> finished_;
  std::vector<std::string> command_;  // of the run that comes next
  std::optional<std::int32_t> command_line_;
  std::optional<std::int32_t> command_size_;
  std::map<WorldId, Id<Program>> programs_;
  std::map<std::string, std::size_t, std::less<>> hosts_;
  std::map<std::pair<WorldId, Rank>, std::size_t> by_rank_;
  std::map<std::tuple<WorldId, std::string, Pid>, std::size_t> by_pid_;
  Interner<Stack> stacks_;
  std::set<std::string> cuts_;
  std::size_t events_left_out_ = 0;
};

// Reads one format. It sees every entry, and ignores those of other formats.
class FormatReader {
 public:
  virtual ~FormatReader() = default;
  virtual void read(const Entry& entry) = 0;
  virtual void finish() {}
};

// The number that is the whole text, if a job can have that rank.
std::optional<Rank> parse_rank(std::string_view text);
// Likewise, if a job can have that many ranks.
std::optional<std::int32_t> parse_size(std::string_view text);

}  // namespace wireup
