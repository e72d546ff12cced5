#include "diagnosis/stack_reading.h"

#include <fmt/core.h>

#include "base/text.h"
#include "runtimes/libraries.h"
#include "runtimes/torch_frames.h"

namespace wireup {
namespace {

// Open MPI finishes setting up a communicator in the first collective on it.
constexpr std::string_view kLateSetUpFrames = "mca_coll_*_comm_create* *coll_sm_lazy_enable";
constexpr std::string_view kBottomFrames =
    "main MAIN__ _start __libc_start_main* __libc_start_call_main start_thread *clone *clone3 _dl_start_user";
constexpr std::string_view kIdleFrames = "opal_progress* *event_base_loop *_dispatch ompi_sync_wait_mt sync_wait_st";
constexpr std::string_view kSleepFrames = "*usleep *nanosleep* opal_progress* *sched_yield";

// Without the marks that compilers and symbol versions add: "read@@GLIBC_2.2.5", "Init_shm_barrier.part.0".
std::string_view plain_name(const Frame& frame) {
  return std::string_view{frame.function}.substr(0, frame.function.find_first_of("@.( "));
}

bool is_executable(std::string_view module) {
  return !module.empty() && !module.starts_with('[') && !contains(module, ".so") && !contains(module, "vdso");
}

Activity activity_of(const Stack& stack) {
  Activity activity = Activity::none;
  for (const Frame& frame : stack) activity = std::min(activity, activity_of_function(plain_name(frame), frame.module));
  if (activity != Activity::none) return activity;
  // Until the dynamic loader starts the program, the loader's own frame is the outermost.
  return !stack.empty() && matches_any(stack.back().module, "ld-linux* ld-2.* ld64.so*") ? Activity::loading
                                                                                         : Activity::none;
}

// Open MPI's fences do not block, so they show no PMIx frame: the start-up function itself sleeps or polls.
bool polls_for_fence(const Stack& stack, std::size_t index) {
  if (!matches_any(plain_name(stack[index]), "ompi_mpi_init ompi_mpi_instance_init*")) return false;
  // A stripped Open MPI 5 has an unnamed frame between the two.
  if (index > 0 && stack[index - 1].function.empty() && stack[index - 1].module == stack[index].module) --index;
  return index == 0 || matches_any(plain_name(stack[index - 1]), kSleepFrames);
}

std::string component_of(const Frame& frame) {
  const std::string_view name = plain_name(frame);
  if (name.starts_with("mca_")) {
    const auto parts = split(name, '_');
    if (parts.size() > 3 && parts[2] != "base") return fmt::format("mca_{}_{}", parts[1], parts[2]);
  }
  return std::string{split_once(frame.module, ".so").first};
}

void read_frame(const Stack& stack, std::size_t index, StackReading& reading) {
  const Frame& frame = stack[index];
  const std::string_view name = plain_name(frame);
  if (!reading.phase) {
    reading.phase = polls_for_fence(stack, index) ? Phase::barrier : phase_of_function(name);
    if (reading.phase) reading.phase_frame = name;
  }
  // The outermost call is the program's; MPI_Init makes other MPI calls of its own.
  const Call call = call_of_function(name, is_executable(frame.module));
  if (call != Call::none && (!frame.inferred || reading.call == Call::none)) {
    reading.call = call;
    reading.call_name = name.starts_with("PMPI_") ? name.substr(1) : name;
  }
  const std::string component = component_of(frame);
  const bool is_better = reading.component.empty() || matches_any(component, "mca_coll_* mca_osc_*");
  if (is_better && !matches_any(name, kIdleFrames) &&
      !matches_any(component, "libopen-pal* libevent* libc libpthread")) {
    reading.component = component;
  }
}

// A shared library with an unknown name counts as an MPI if the stack shows an MPI entry point inside it.
LibraryKind kind_of_module(const Stack& stack, std::string_view module) {
  const LibraryKind kind = kind_of_library(module);
  const auto enters_mpi = [&](const Frame& frame) {
    return frame.module == module && matches_any(plain_name(frame), "PMPI_* MPI_Init MPI_Init_thread");
  };
  return kind == LibraryKind::other && contains(module, ".so") && std::ranges::any_of(stack, enters_mpi)
             ? LibraryKind::mpi
             : kind;
}

}  // namespace

StackReading read_stack(const Stack& stack, bool every_frame_counts) {
  StackReading reading{.activity = activity_of(stack)};
  for (std::size_t i = 0; i < stack.size(); ++i) {
    const Frame& frame = stack[i];
    // A thread that cannot be stopped is unwound with few registers, often only as far as the program's own code.
    const bool is_programs_own = !every_frame_counts && is_executable(frame.module);
    reading.reaches_bottom = reading.reaches_bottom || is_programs_own || matches_any(plain_name(frame), kBottomFrames);
    const LibraryKind kind = kind_of_module(stack, frame.module);
    // A frame with no module counts too: in a pasted backtrace, gdb prints the source line instead of the library.
    if (kind == LibraryKind::other && !every_frame_counts && !frame.module.empty()) continue;
    read_frame(stack, i, reading);
    reading.in_library = reading.in_library || (kind != LibraryKind::other && kind != LibraryKind::topology);
  }
  const auto sets_up = [](const Frame& frame) { return matches_any(plain_name(frame), kLateSetUpFrames); };
  if (reading.call == Call::other && std::ranges::any_of(stack, sets_up)) reading.call = Call::join;
  reading.in_library =
      reading.in_library || reading.call != Call::none || (reading.phase && reading.phase != Phase::hardware_discovery);
  return reading;
}

StackReading read_pytorch_stack(const Stack& stack, const PythonStack& python) {
  TorchPlace place = place_in_pytorch(stack, python);
  const StackReading native = read_stack(stack);
  return {.call = place.call == kTorchInit ? Call::start_up
                  : place.call.empty()     ? Call::none
                                           : Call::other,
          .call_name = place.call,
          .phase = place.phase,
          .phase_frame = std::move(place.phase_frame),
          .activity = native.activity,
          .in_library = !place.call.empty(),
          .reaches_bottom = (native.reaches_bottom || !python.empty()) && !is_python_ending(stack)};
}

}  // namespace wireup
