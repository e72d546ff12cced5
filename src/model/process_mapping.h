// PMI_process_mapping: which ranks the launcher says share a host. Nodes are numbers here, not names.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/result.h"

namespace wireup {

class ProcessMapping {
 public:
  // Parses "(vector,(0,2,2))", or Hydra 5's "(vector,[(0,1,2),1]x2,0)". Refuses a mapping of more than kMaxRanks ranks.
  static Result<ProcessMapping> parse(std::string_view text);

  std::int32_t node_of(Rank rank) const;
  std::int32_t node_count() const;
  // How many ranks the mapping places before its pattern repeats. This is not the job's size.
  std::int32_t period() const { return static_cast<std::int32_t>(period_); }

 private:
  // Gives `per` consecutive ranks to each of `nodes` nodes.
  struct Block {
    std::int64_t first_node = 0;
    std::int64_t nodes = 1;
    std::int64_t per = 1;
  };
  struct Entry {
    std::int64_t first_rank = 0;
    std::int64_t ranks_in_blocks = 0;  // The blocks repeat until the next entry's first rank.
    std::vector<Block> blocks;
  };
  class Parser;

  ProcessMapping() = default;

  std::vector<Entry> entries_;
  std::int64_t period_ = 0;
};

}  // namespace wireup
