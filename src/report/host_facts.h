// What the probes found on each host, as named lines of text. Values come from the job: print them with printable().
#pragma once

#include <string>
#include <vector>

#include "model/capture.h"

namespace wireup {

WIREUP_ENUM(HostTopic, system, network, shared_memory, hca, cpu, limits, software, environment)

// "shared memory", "HCA"
std::string_view topic_title(HostTopic topic);

struct HostFact {
  HostTopic topic = HostTopic::system;
  std::string name;
  std::string value;
  bool comparable = true;  // False for what differs between healthy hosts too: addresses, ids, free bytes.
};

// The limits that bear on start-up, of a host or a program.
std::vector<HostFact> limit_facts(const std::map<std::string, std::uint64_t>& limits);

class HostFacts {
 public:
  explicit HostFacts(const Capture& capture);  // which must outlive it

  // In order of topic. What is not known is left out.
  std::vector<HostFact> of(const Host& host) const;
  // Whether the launcher runs there, and no proxy or rank.
  bool only_launches(const Host& host) const;

 private:
  struct HostProcesses {
    std::vector<const Process*> ranks;
    bool launcher = false;
    bool proxy = false;
  };

  const Capture& capture_;
  std::map<std::string_view, HostProcesses> processes_;
  std::vector<std::string> variables_;  // that any rank has set
};

}  // namespace wireup
