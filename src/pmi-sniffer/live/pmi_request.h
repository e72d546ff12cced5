// Finds the pending request of a PMI-1 or PMI-2 client whose thread is blocked reading its socket. Such a client has
// only one request open, and the only record of it is on that thread's stack.
#pragma once

#include "model/event.h"
#include "tracer/process_image.h"

namespace wireup::live {

struct WaitingThread {
  const Stack& frames;                   // empty if it could not be unwound
  std::optional<Address> stack_pointer;  // not known without the right to trace it
};

// Returns an unanswered event with no time, host or sender.
// If the kind of request is not known, its command is "request".
Event pmi_request_of(const ProcessImage& client, const WaitingThread& thread);

}  // namespace wireup::live
