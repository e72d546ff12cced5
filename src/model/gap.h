#pragma once

#include "model/reflect.h"

namespace wireup {

WIREUP_ENUM(GapKind, other, host_unreachable, scheduler_silent, launcher_not_found, ptrace_refused, process_unreadable,
            stack_incomplete, unknown_layout, probe_failed, not_recorded, truncated, process_hidden, unknown_runtime,
            python_unread)

// Something that could not be seen. Keep host names out of the message, so that the report can merge equal gaps.
struct Gap {
  GapKind kind = GapKind::other;
  std::string host;
  std::string message;  // what was not seen, why, and what would make it visible
  WIREUP_FIELDS(kind, host, message)
  auto operator<=>(const Gap&) const = default;
};

}  // namespace wireup
