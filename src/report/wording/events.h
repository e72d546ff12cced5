// An event in words, for findings and renderers alike.
#pragma once

#include <string>
#include <vector>

#include "model/event.h"

namespace wireup {

// What happened, without who or when: "barrier_in, no reply", "get btl.tcp.4.1 from rank 3: PMIX_ERR_TIMEOUT".
std::string describe_event(const Event& event);
// In everyday words: "waiting for the other ranks"
std::string_view purpose_of(Operation operation);
// The protocol's words after their meaning: "waiting for the other ranks: barrier_in, no reply"
std::string explain_event(const Event& event);
// "0.412 s"; "by 0.412 s" for a request that was reconstructed; "line 12" where a log has no times.
std::string describe_time(const Event& event);
// "ranks 0-1 of job.1 and all of job.2"
std::string describe_participants(const std::vector<Participants>& participants);

}  // namespace wireup
