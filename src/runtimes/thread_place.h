// Whether a thread is the program's, and where it has entered MPI. The agent and the diagnosis must agree on this.
#pragma once

#include "model/process.h"

namespace wireup {

struct ThreadPlace {
  // False for a library's helper thread, and for an idle OpenMP worker.
  bool is_programs = false;
  // The index of the frame that made the MPI call. Empty if the thread is outside MPI, or in a callback from MPI.
  std::optional<std::size_t> caller;
  std::string call;  // "MPI_Bcast"; "" if no frame names it
};

ThreadPlace place_of_thread(const Stack& stack);
// The same, but if the program has loaded PyTorch, its collective calls count as MPI calls.
ThreadPlace place_of_thread(const Stack& stack, const PythonStack& python, const Program& program);

// Whether a thread waits for a file system or a lock, and so not for other ranks, even inside an MPI call.
bool waits_for_storage(RunState state, const Wait& wait);

}  // namespace wireup
