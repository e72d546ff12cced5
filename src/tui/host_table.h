// The shape of the table of hosts: a row for each fact, a column for each host. The cells are looked up when shown.
#pragma once

#include "report/host_comparison.h"
#include "tui/roster.h"

namespace wireup::tui {

struct HostTable {
  struct Row {
    std::string name;
    std::optional<HostTopic> topic;  // none for a heading
    const HostDifference* difference = nullptr;
  };

  HostTable(const Analysis& job, const Roster& roster);
  HostTable(const HostTable&) = delete;

  HostFacts facts;
  HostComparison comparison;
  std::vector<const Host*> columns;  // First come the hosts that are blamed, do not answer, or differ from most.
  Tree tree;
  std::vector<Row> rows;  // one for each node

  // The host's facts, after one that says how the host was reached.
  std::vector<HostFact> facts_of(const Host& host) const;
};

}  // namespace wireup::tui
