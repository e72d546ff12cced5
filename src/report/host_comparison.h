// How a job's hosts differ, for every renderer. The work is linear in the number of hosts.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "report/host_facts.h"

namespace wireup {

struct HostVariant {
  std::string value;
  std::vector<std::string> hosts;  // in the capture's order; show them with fold_host_list()
};

struct HostDifference {
  std::string name;
  std::vector<HostVariant> variants;  // two or more, the rarest first
};

struct CommonFact {
  std::string name;
  std::string value;
  std::size_t hosts = 0;  // on which it is known
};

struct TopicComparison {
  HostTopic topic = HostTopic::system;
  std::vector<HostDifference> differences;  // the one with the smallest minority first
  std::vector<CommonFact> alike;
};

struct HostComparison {
  std::vector<std::string> hosts;       // those of which anything is known
  std::vector<TopicComparison> topics;  // in the order of HostTopic, without the empty ones

  std::size_t difference_count() const;
};

// A host that only runs the launcher is left out: a login node differs from compute nodes in most things.
HostComparison compare_hosts(const Capture& capture);

// How far the comparison goes: "no difference in 41 facts collected from each of n[1-2]; nothing was collected from
// n3". It is "" for a job on one host.
std::string describe_coverage(const Capture& capture, const HostComparison& comparison);

}  // namespace wireup
