// One capture, with all that the views need of it worked out. The sampling thread makes it, which is where the work
// that grows with the job belongs; after that it never changes.
#pragma once

#include <memory>

#include "diagnosis/conclusion.h"
#include "report/wait_picture.h"
#include "tui/call_tree.h"
#include "tui/host_table.h"
#include "tui/process_tree.h"
#include "tui/rank_map.h"
#include "tui/traffic.h"

namespace wireup::tui {

struct Snapshot {
  explicit Snapshot(Capture taken);
  Snapshot(const Snapshot&) = delete;  // Its parts refer to each other.

  Capture capture;
  Analysis job;
  Conclusion conclusion;
  Diagnosis diagnosis;  // in words
  WaitPicture waits;
  std::vector<std::string> title;
  std::string silent_hosts;  // as a folded list
  std::vector<std::string> gaps;
  Roster roster;
  RankMap map;
  ProcessTree processes;
  CallTree main_calls;
  CallTree all_calls;
  Traffic traffic;
  HostTable hosts;
};

using SharedSnapshot = std::shared_ptr<const Snapshot>;

}  // namespace wireup::tui
