#pragma once

#include "model/capture.h"

namespace wireup {

// Reserves room for `more` processes, in steps that spare a large job the copy of its nearly complete list.
void make_room_for_processes(Capture& capture, std::size_t more);

}  // namespace wireup
