#include "model/process_room.h"

namespace wireup {

// A vector that doubles needs three times its size for a moment. The worlds' sizes say where it will end, and so the
// last step is taken early; not at once, since they are only what the job claims.
void make_room_for_processes(Capture& capture, std::size_t more) {
  const std::size_t needed = capture.processes.size() + more;
  if (needed <= capture.processes.capacity()) return;
  std::size_t ranks = 0;
  for (const World& world : capture.worlds.rows) ranks += world.size.value_or(0);
  const std::size_t expected = ranks + (ranks / 8);
  const std::size_t largest_step = 16 * needed;
  capture.processes.reserve(std::clamp(expected <= largest_step ? expected : expected / 8, 2 * needed, largest_step));
}

}  // namespace wireup
