// What one rank of a started job is doing, and how well that is proved.
#pragma once

#include "diagnosis/analysis.h"
#include "runtimes/thread_place.h"

namespace wireup {

enum class Doing : std::uint8_t {
  moves,    // The rank, or a process that it waits for, has recently made progress.
  unseen,   // The capture lacks its stack, or the comparison between its samples.
  sleeps,   // It will wake by itself, or has lately woken, or is in an MPI call that is not known to block.
  stopped,  // by a signal, a debugger or a frozen cgroup
  blocked,  // outside MPI, or on a file system inside it
  waits,    // in an MPI call that only other ranks can end
};

struct RankStatus {
  Doing doing = Doing::unseen;
  Actor actor;                   // its thread that is in MPI, or else its main thread
  ThreadPlace place;             // of that thread
  Change change = Change::none;  // the change that shows it to be moving
  Seconds still_for = 0;
  bool has_lasted = false;  // It has been still for the stall timeout, and for enough samples.
  bool had_chance = true;   // It got enough CPU time to have moved, if it could.
  bool is_sure = true;      // Everything that could end its wait was observed.
};

// Caches what it reads from each stack, since many ranks share one.
class StatusReader {
 public:
  explicit StatusReader(const Analysis& job) : job_{job} {}

  RankStatus read(const Process& rank);

 private:
  const ThreadPlace& place_of(const Process& rank, const Thread& thread);
  void read_threads(const Process& rank, RankStatus& found);
  void follow_waits(const Process& rank, RankStatus& found) const;

  const Analysis& job_;
  std::map<std::pair<std::optional<Id<Stack>>, std::optional<Id<PythonStack>>>, ThreadPlace> places_;
};

}  // namespace wireup
