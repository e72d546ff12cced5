// Brings the agent to a host that lacks this version of the program, over the channel that then carries its requests.
// The copy has no name from before its first byte, so nothing is left however the agent ends.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"

namespace wireup {

struct Shipment {
  std::shared_ptr<const std::string> program;  // It is empty if the script only looks for one that is installed.
  // One line for sh. It prints kReadyForProgram, reads the program from standard input, and runs it as an agent.
  std::string script;
  std::string note;  // for the route of a host whose agent has started like this
};

inline constexpr std::string_view kReadyForProgram = "wireup-trace-ready";
// How a script's complaint starts on a host that cannot run its program. What `uname -m` says there follows.
inline constexpr std::string_view kOtherProcessor = "its processor is ";

// For a host of this architecture, or of our own if it is empty. Each file is read once, and shared by all shipments.
Result<Shipment> shipment_for(const std::string& architecture);

// Where the build for another architecture may lie, if ours is at this path. The likeliest place comes first.
std::vector<std::string> places_of_other_build(std::string_view own_path, std::string_view own_architecture,
                                               std::string_view architecture);

}  // namespace wireup
