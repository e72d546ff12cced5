// Which of a user's processes are one job's. Another job of the same user, and our own helpers, are left out.
#pragma once

#include <set>

#include "discovery/process_table.h"
#include "probes/sockets.h"
#include "protocol/messages.h"

namespace wireup {

using ProcessIdentities = std::set<std::pair<Pid, std::uint64_t>>;

// Parents come before their children. What was selected `before` stays selected, so that a rank is not lost with its
// proxy, nor taken for a stranger once it is a zombie.
std::vector<LocalProcessPtr> select_processes(const ProcessTable& table, const SocketTable& sockets,
                                              const Selector& selector, std::string_view host,
                                              const ProcessIdentities& before);

// The launchers that no other launcher started, ours aside.
std::vector<LocalProcessPtr> outermost_launchers(const ProcessTable& table);

}  // namespace wireup
