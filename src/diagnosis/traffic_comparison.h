// Where the traffic of a start-up that fails departs from that of one that works.
#pragma once

#include "diagnosis/analysis.h"
#include "diagnosis/conclusion.h"

namespace wireup {

WIREUP_ENUM(DiffTopic, outcome, value, step, key, time, hosts, software, environment)

struct TrafficDifference {
  DiffTopic topic = DiffTopic::value;
  Fact summary;
  Fact good;
  Fact bad;
};

// Lists, in this order: values whose nature changed (such as an address that became loopback), the first request at
// which the runs differ, and keys that only one run puts.
std::vector<TrafficDifference> compare_traffic(const Analysis& good, const Analysis& bad, const Conclusion& of_bad);

}  // namespace wireup
