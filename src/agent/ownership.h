// How an agent that root has started becomes the job's owner. A job's processes name the files that an agent opens, so
// it must not open them with root's rights.
#pragma once

#include "protocol/messages.h"

namespace wireup {

// Does nothing unless this is root. Refuses if the kernel has the job's processes under another user than the one
// that the scheduler named.
Result<> become_owner(const Selector& selector, Deadline deadline);

}  // namespace wireup
