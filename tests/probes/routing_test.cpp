#include "probes/routing.h"

#include <gmock/gmock.h>

namespace wireup {
namespace {

TEST(Routing, ReadsTheKernelsRoutes) {
  const auto routes = parse_ip_routes(
      "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT\n"
      "eth0\t00000000\tFE0200C0\t0003\t0\t0\t100\t00000000\t0\t0\t0\n"
      "eth0\t000200C0\t00000000\t0001\t0\t0\t0\t00FFFFFF\t0\t0\t0\n"
      "*\t070200C0\t00000000\t0005\t0\t0\t0\tFFFFFFFF\t0\t0\t0\n");
  std::vector<std::string> read;
  for (const IpRoute& route : routes.value())
    read.push_back(route.destination + " via " + route.gateway + " dev " + route.interface);
  EXPECT_THAT(read, testing::ElementsAre("0.0.0.0/0 via 192.0.2.254 dev eth0", "192.0.2.0/24 via  dev eth0",
                                         "192.0.2.7/32 via  dev "));
}

TEST(Routing, KnowsNoRoutesWhereTheTableCannotBeRead) { EXPECT_FALSE(parse_ip_routes("")); }

TEST(Routing, KeepsTheNeighbourThatIsDialledOfAHostThatHasMany) {
  std::string table = "IP address  HW type  Flags  HW address  Mask  Device\n";
  for (int host = 1; host < 200; ++host)
    table += "192.0.2." + std::to_string(host) + "  0x1  0x2  02:00:5e:00:53:01  *  eth0\n";
  table += "192.0.2.200  0x1  0x0  00:00:00:00:00:00  *  eth0\n";
  const auto neighbours = parse_neighbours(table, {"192.0.2.150"});
  ASSERT_EQ(neighbours.size(), 16U);
  EXPECT_EQ(neighbours[0].address, "192.0.2.150");
  EXPECT_EQ(neighbours[0].card, card_of("02:00:5e:00:53:01"));
  EXPECT_EQ(neighbours[1].address, "192.0.2.200");
  EXPECT_FALSE(neighbours[1].card);
}

}  // namespace
}  // namespace wireup
