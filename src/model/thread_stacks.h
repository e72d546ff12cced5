// A thread's native and Python stacks together. The native stack alone does not tell two lines of a script apart.
#pragma once

#include "model/capture.h"

namespace wireup {

// Both stacks are from the same sample.
struct ThreadStacks {
  std::optional<Id<Stack>> native;
  std::optional<Id<PythonStack>> python;
  auto operator<=>(const ThreadStacks&) const = default;

  explicit operator bool() const { return native || python; }
  const Stack& native_in(const Capture& capture) const;  // empty if there is none
  const PythonStack& python_in(const Capture& capture) const;
};

ThreadStacks stacks_in_sample(const Thread& thread, std::size_t sample);
// The stacks of the latest sample that has a stack of either kind.
ThreadStacks latest_stacks(const Thread& thread);
// Whether the thread's stacks are the same in the last two samples.
bool has_kept_its_stacks(const Thread& thread);

// The frame to show the user: the innermost in the user's own code, or else the innermost that has a source file.
// Null if there is neither.
const PythonFrame* telling_frame(const PythonStack& stack);

}  // namespace wireup
