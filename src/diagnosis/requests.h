// Helpers for the rules about PMI traffic. They treat recorded, reconstructed and logged events alike.
#pragma once

#include "diagnosis/analysis.h"
#include "diagnosis/conclusion.h"
#include "diagnosis/facts/traffic.h"

namespace wireup {

// An evidence line that shows the request, with its line number if it is from a log.
EvidenceLine quote_request(const Analysis& job, const Event& event);
Fact name_sender(const Analysis& job, const Event& event);
// The event's place in a log, such as "line 12"; "" if it is not from a log.
std::string citation_of(const Capture& capture, const Event& event);
// Where a rank runs, by its process or else by its traffic; "" if that is not known.
std::string_view host_of_rank(const Analysis& job, const WorldView& world, Rank rank);

// Like blame(), but also for ranks that are known only from their traffic. Evidence already in `claim` stays first.
Claim blame_ranks(const Analysis& job, std::optional<WorldId> world, const RankSet& ranks, Claim claim);
Claim blame_sender(const Analysis& job, const Event& event, Claim claim);

bool has_failed(const Event& request);
// Whether the launcher or one of the event's ranks ended with an error, or such a rank sent an abort.
bool ended_badly(const Analysis& job, const Event& event);
// Whether some ranks of the world have not called MPI_Init, or have ended while others wait. That explains any wait.
bool lacks_ranks(const WorldView& world);

}  // namespace wireup
