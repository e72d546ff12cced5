// Where one rank stands in start-up, from its init state, stack, wait, sockets and traffic.
#pragma once

#include "diagnosis/stack_reading.h"
#include "model/addresses.h"
#include "model/capture.h"

namespace wireup {

struct Position {
  std::optional<Phase> phase;
  // The rank is inside MPI_Init, a first connection or a spawn. This can be true even if the phase is not known.
  bool in_start_up = false;
  bool operator==(const Position&) const = default;
};

// What the timeline says of one rank.
struct History {
  const Event* pending = nullptr;  // its latest unanswered request
  const Event* last = nullptr;     // its latest request
  bool entered_init = false;
  bool left_init = false;
  bool finalized = false;
  bool aborted = false;
};

struct RankEvidence {
  const Process& process;
  ProcessState state;
  const StackReading* stack;  // null if none was taken
  const Wait* wait;
  History history;
  bool among_spawned = false;        // The job has spawned worlds.
  const Socket* dialling = nullptr;  // a connection that the MPI library is opening, and that has had no answer
};

Position position_of_rank(const RankEvidence& rank);
// The position of a PyTorch worker. It ignores the state of any MPI library that the worker has loaded.
Position position_of_worker(const RankEvidence& rank, bool may_have_pytorch, bool has_process_group);

// The process's connect to another host that has gone unanswered for the longest; null if it has none.
const Socket* unanswered_connect(const Process& process);
std::optional<Phase> phase_of_operation(Operation operation);

}  // namespace wireup
