// Keeps what we start inside a job from using up the job's memory, for which the OOM killer would take a rank.
#pragma once

#include <cstdint>
#include <string>

namespace wireup {

// One line for sh, which starts no process. It makes the shell the OOM killer's first choice. It fails, and prints
// kNoRoomMark, if the shell's cgroups have less than an agent needs and `more` bytes left.
std::string memory_guard(std::uint64_t more = 0);

}  // namespace wireup
