// What decides where a host's IPv4 packets go, and whether it can open one more connection.
#pragma once

#include <set>

#include "model/host.h"
#include "probes/viewpoint.h"

namespace wireup {

// Parses /proc/net/route. Returns nothing if the table has more entries than a capture keeps.
std::optional<std::vector<IpRoute>> parse_ip_routes(std::string_view table);
// Parses /proc/net/arp. The table can have an entry for every host of the job, so only a few are kept, `dialled` first.
std::vector<Neighbour> parse_neighbours(std::string_view table, const std::set<std::string>& dialled);
// The checksum of a hardware address such as "02:00:5e:00:53:01".
std::uint32_t card_of(std::string_view hardware_address);

// Fills in the routes, the neighbours and has_free_port. For the last, it binds a port for a moment, but never listens.
Network probe_routing(const Viewpoint& view, const std::set<std::string>& dialled);

}  // namespace wireup
