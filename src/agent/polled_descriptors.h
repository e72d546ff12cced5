// The descriptors that a thread watches in poll, select or epoll_wait.
#pragma once

#include "agent/observation.h"

namespace wireup {

struct PolledDescriptor {
  int fd = -1;
  bool for_writing = false;  // and not for reading
};

// Empty for any other call, and where it watches more than a few.
std::vector<PolledDescriptor> polled_descriptors(const Observation& process, std::string_view name,
                                                 const proc::Syscall& call);

}  // namespace wireup
