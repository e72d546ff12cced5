// Selects a user's processes that belong to one job.
// The user's other jobs, and wireup-trace's own processes, are left out.
#pragma once

#include <set>

#include "discovery/process_table.h"
#include "probes/sockets.h"
#include "protocol/messages.h"

namespace wireup {

using ProcessIdentities = std::set<std::pair<Pid, std::uint64_t>>;

// Parents come before their children. A process that was selected `before` stays selected, so that a rank is still
// known after its proxy has died, or once it is a zombie.
std::vector<LocalProcessPtr> select_processes(const ProcessTable& table, const SocketTable& sockets,
                                              const Selector& selector, std::string_view host,
                                              const ProcessIdentities& before);

// The launchers that no other launcher started, leaving out those that start our agents.
std::vector<LocalProcessPtr> outermost_launchers(const ProcessTable& table);

}  // namespace wireup
