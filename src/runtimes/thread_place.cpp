#include "runtimes/thread_place.h"

#include "base/text.h"
#include "runtimes/functions.h"
#include "runtimes/libraries.h"
#include "runtimes/torch_frames.h"

namespace wireup {
namespace {

// Libraries that start or park threads for others, and so do not show whose a thread is.
constexpr std::string_view kThreadKeepers =
    "libc.so* libc-2.* libpthread* ld-linux* ld-2.* [vdso] libstdc++* libevent* libgomp* libomp* libiomp*";

std::string_view bare_name(const Frame& frame) {
  return std::string_view{frame.function}.substr(0, frame.function.find_first_of("@.( "));
}

// The PMPI_ prefix identifies an MPI that is linked statically, or whose library has a name that we do not know.
bool is_mpis_frame(const Frame& frame) {
  const LibraryKind kind = kind_of_library(frame.module);
  return kind == LibraryKind::mpi || kind == LibraryKind::runtime || frame.function.starts_with("PMPI_");
}

bool is_programs_frame(const Frame& frame) {
  return kind_of_library(frame.module) == LibraryKind::other && !matches_any(frame.module, kThreadKeepers);
}

}  // namespace

ThreadPlace place_of_thread(const Stack& stack) {
  ThreadPlace place{.is_programs = std::ranges::any_of(stack, is_programs_frame)};
  const auto entry = std::find_if(stack.rbegin(), stack.rend(), is_mpis_frame);
  if (entry == stack.rend() || std::none_of(stack.rbegin(), entry, is_programs_frame)) {
    place.is_programs = place.is_programs && entry == stack.rend();
    return place;
  }
  // MPI may call back into the program, as for a user-defined reduction. The thread is then not waiting in MPI.
  const auto is_called_back = [&](const Frame& inner) {
    return inner.module != entry->module && is_programs_frame(inner) &&
           std::any_of(stack.rbegin(), entry, [&](const Frame& outer) { return outer.module == inner.module; });
  };
  if (std::any_of(entry, stack.rend(), is_called_back)) return place;
  place.caller = stack.rend() - entry;
  // Take the outermost MPI name, since a name further in may be of a call that MPI makes itself.
  for (auto frame = entry; frame != stack.rend() && place.call.empty(); ++frame)
    place.call = standard_name_of(bare_name(*frame));
  return place;
}

ThreadPlace place_of_thread(const Stack& stack, const PythonStack& python, const Program& program) {
  ThreadPlace place = place_of_thread(stack);
  if (!program.torch_version || place.caller || stack.empty()) return place;
  if (is_helper_in_pytorch(stack, python)) return {};
  place.call = place_in_pytorch(stack, python).call;
  if (place.call.empty()) return place;
  const auto is_interpreters = [](const Frame& frame) { return contains(frame.function, "PyEval_EvalFrame"); };
  place.caller = std::find_if(stack.begin(), stack.end() - 1, is_interpreters) - stack.begin();
  return place;
}

bool waits_for_storage(RunState state, const Wait& wait) {
  return state == RunState::uninterruptible || wait.target == WaitTarget::file || wait.target == WaitTarget::fifo ||
         wait.target == WaitTarget::lock;
}

}  // namespace wireup
