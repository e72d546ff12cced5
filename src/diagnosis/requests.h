// What the rules about traffic share. They read events alike, whether captured, reconstructed or logged.
#pragma once

#include "diagnosis/analysis.h"

namespace wireup {

// "ranks 0-1: GETNB lab.card from rank 2, no reply", with the log's line where there is one.
Evidence quote_request(const Analysis& job, const Event& event);
// "rank 0 on node01", or what is known of that.
std::string name_sender(const Analysis& job, const Event& event);
// Where a rank runs, by its process or else by its traffic; "" if that is not known.
std::string_view host_of_rank(const Analysis& job, const WorldView& world, Rank rank);

// As blame(), for ranks of which there may be nothing but traffic. `facts` lead the evidence.
Finding blame_ranks(const Analysis& job, std::optional<WorldId> world, const RankSet& ranks, Finding facts);
Finding blame_sender(const Analysis& job, const Event& event, Finding facts);

bool has_failed(const Event& request);
// Whether the launcher or one of the event's ranks ended with an error, or such a rank sent an abort.
bool ended_badly(const Analysis& job, const Event& event);
// Whether some of the world's ranks have not come to MPI_Init, or left while others wait: that explains any wait.
bool lacks_ranks(const WorldView& world);

}  // namespace wireup
