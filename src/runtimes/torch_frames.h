// What a thread's native and Python frames say about PyTorch's start-up and collective calls. Python frames are
// recognised by their function names, because redaction replaces their file names.
#pragma once

#include <span>

#include "model/capture.h"
#include "model/verdict.h"

namespace wireup {

inline constexpr std::string_view kTorchInit = "init_process_group";
// The positions of init_process_group's arguments.
// In every release they begin: backend, init_method, timeout, world_size, rank.
enum TorchInitArgument : std::uint8_t { kInitMethod = 1, kInitWorldSize = 3, kInitRank = 4, kTorchInitArguments };

struct TorchPlace {
  // kTorchInit; a collective such as "all_reduce"; "" if the thread is in neither.
  std::string call;
  std::optional<Phase> phase;  // set if the thread waits for the store, or is setting up connections
  std::string phase_frame;     // the function that tells the phase
};
TorchPlace place_in_pytorch(const Stack& stack, const PythonStack& python);

// Whether the interpreter is exiting. The script's frames are then gone, so the stack does not show how far it got.
bool is_python_ending(const Stack& stack);
// A torchrun's phase: `launch` while it loads, then `rendezvous`, `exec` while it supervises workers,
// and `running` once they are done.
std::optional<Phase> phase_of_torchrun(const Stack& stack, const PythonStack& python);
// Whether the thread is a helper of the store, a back end or a Python library, and so cannot end a wait of the program.
bool is_helper_in_pytorch(const Stack& stack, const PythonStack& python);
// A child of a DataLoader that waits to be asked for a batch.
bool is_idle_data_loader(const PythonStack& python);

// Whether the worker has the threads of a process group. They start once init_process_group has made its connections.
bool has_process_group(const Capture& capture, const Process& worker, std::size_t sample);
// Whether these ranks of one world start up through PyTorch and not MPI. Importing torch is not enough for that.
bool meet_through_pytorch(const Capture& capture, std::span<const Process* const> ranks);
bool is_torchrun(const Capture& capture, const Process& process);

}  // namespace wireup
