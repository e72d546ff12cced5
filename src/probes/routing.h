// What decides where a host's IPv4 packets go, and whether it can open one more connection.
#pragma once

#include <set>

#include "model/host.h"
#include "probes/viewpoint.h"

namespace wireup {

// From the text of /proc/net/route. Nothing if it has more entries than a capture keeps.
std::optional<std::vector<IpRoute>> parse_ip_routes(std::string_view table);
// From the text of /proc/net/arp. A host knows as many neighbours as the job has hosts, so only a few are kept.
std::vector<Neighbour> parse_neighbours(std::string_view table, const std::set<std::string>& dialled);
// The checksum of a hardware address such as "02:00:5e:00:53:01".
std::uint32_t card_of(std::string_view hardware_address);

// Fills the routes, the neighbours and has_free_port. The port is taken for a moment, and never listened on.
Network probe_routing(const Viewpoint& view, const std::set<std::string>& dialled);

}  // namespace wireup
