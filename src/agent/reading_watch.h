// Sees from sample to sample whether processes get on with the files that they read.
#pragma once

#include "agent/observation.h"
#include "discovery/selection.h"

namespace wireup {

class ReadingWatch {
 public:
  // Sets reads_on of those that have yet to get through MPI_Init.
  void look(std::vector<Observation>& observations);

 private:
  // The furthest that each has been in each file: one that reads a file again and again gets nowhere.
  std::map<ProcessIdentities::value_type, std::map<std::string, std::uint64_t>> furthest_;
};

}  // namespace wireup
