// Reads from memory, without stopping the process, what a PMIx client waits for and who has entered a server's fences.
// A layout that fails any check gives an error, never a guess. The events have no time, host or sender.
#pragma once

#include <string>
#include <vector>

#include "model/event.h"
#include "tracer/process_image.h"

namespace wireup::live {

// The client's unanswered requests, oldest first. If it has uncommitted puts, one put event comes before them. A client
// keeps no copy of a fence's participants, and nothing that tells a connect from a disconnect.
Result<std::vector<Event>> pmix_requests_of(const ProcessImage& client);

// A fence, connect or disconnect that its server has not released.
struct PmixCollective {
  Event request;
  std::vector<std::pair<std::string, Rank>> entered;  // the server's own clients that have entered, as world and rank
};

Result<std::vector<PmixCollective>> pmix_collectives_of(const ProcessImage& server);

// Whether the collective can be the one that a client's request entered.
bool may_have_entered(const Event& request, const PmixCollective& collective);

}  // namespace wireup::live
