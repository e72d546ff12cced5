// Launcher, proxies and ranks as one tree across hosts, with whatever leads to a culprit first.
#pragma once

#include "tui/roster.h"

namespace wireup::tui {

struct ProcessTree {
  // A process or a host. A host gets a row if it does not answer, is blamed and has no process, or has ranks whose
  // parents were not seen.
  struct Row {
    std::optional<ProcessIndex> process;
    std::optional<std::size_t> host;
    std::size_t ranks_below = 0;
    std::optional<Standing> rarest_below;  // of the ranks below, the phase that the fewest of the job's ranks are in
    bool leads_to_culprit = false;
  };

  Tree tree;
  std::vector<Row> rows;       // one for each node
  std::vector<Node> nodes;     // one for each process
  std::vector<Node> culprits;  // in the order shown
  int longest_host = 0;
};

ProcessTree grow_process_tree(const Analysis& job, const Roster& roster);

}  // namespace wireup::tui
