#include "attach/transports/shipping.h"

#include <gmock/gmock.h>

#include "attach/transports/routes.h"

namespace wireup {
namespace {

using testing::ElementsAre;

TEST(Shipping, LooksForTheOtherBuildBesideOurs) {
  EXPECT_THAT(
      places_of_other_build("/x86_64/wt-linux-x86_64/bin/wireup-trace", "x86_64", "aarch64"),
      ElementsAre("/x86_64/wt-linux-aarch64/bin/wireup-trace", "/x86_64/wt-linux-x86_64/bin/wireup-trace-aarch64"));
  EXPECT_THAT(places_of_other_build("/usr/bin/wireup-trace", "aarch64", "x86_64"),
              ElementsAre("/usr/bin/wireup-trace-x86_64"));
}

TEST(Shipping, LearnsTheArchitectureFromAHostThatTurnsTheProgramDown) {
  const Route route =
      explain_failure(Transport::rsh, "its processor is ppc64le\ncommand terminated with exit code 126\n", 1);
  EXPECT_EQ(route.outcome, RouteOutcome::agent_not_found);
  EXPECT_EQ(shipment_for(architecture_told_by(route)).error().message,
            "its processor is ppc64le, on which wireup-trace does not run");
}

}  // namespace
}  // namespace wireup
