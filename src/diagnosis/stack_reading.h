// What one stack says about start-up. A frame counts only if it lies in an MPI, PMI, fabric or topology library, so
// that a program's own function is not mistaken for a library function of the same name.
#pragma once

#include "runtimes/functions.h"

namespace wireup {

struct StackReading {
  Call call = Call::none;      // the outermost MPI call
  std::string call_name;       // "MPI_Allreduce"
  std::optional<Phase> phase;  // from the innermost frame that belongs to a known phase
  std::string phase_frame;     // that frame's name
  Activity activity = Activity::none;
  bool in_library = false;      // Some frame lies in an MPI, PMI or fabric library.
  bool reaches_bottom = false;  // The unwind went as far as main or the thread's entry.
  std::string component;        // the innermost plug-in or library that is not just waiting, such as "mca_coll_han"
};

// Set `every_frame_counts` for a statically linked MPI or a launcher, whose functions are in the executable itself.
StackReading read_stack(const Stack& stack, bool every_frame_counts = false);
// Reads the stack of a PyTorch worker or agent.
// init_process_group is Call::start_up, and any collective is Call::other.
StackReading read_pytorch_stack(const Stack& stack, const PythonStack& python);

}  // namespace wireup
