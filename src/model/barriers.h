// Groups a timeline's requests by barrier, and uses the barriers to correct the hosts' clocks.
#pragma once

#include <cstddef>
#include <vector>

#include "model/capture.h"

namespace wireup {

using BarrierEntries = std::vector<std::size_t>;  // indices into the timeline

// The barriers whose ranks were recorded from the start of their PMI connections, in the timeline's order.
std::vector<BarrierEntries> captured_barriers(const Capture& capture);

// A host's clock offset is only as exact as a message's delay, so a barrier can seem to be released before its last
// rank entered. This shifts all the times of some hosts later, by the least amount that removes every such case. It
// also sorts the timeline.
void align_clocks_by_barriers(Capture& capture);

}  // namespace wireup
