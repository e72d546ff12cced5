// The ranks that one launch started, as its PMI servers' log shows them. Hydra's names a connection by its
// descriptor, so who is at the other end is worked out at the end, from all that the log has told by then.
#pragma once

#include "importers/log_builder.h"
#include "importers/pmi_conversation.h"
#include "model/process_mapping.h"

namespace wireup {

// What the number means by which a log names a rank's connection.
enum class Numbering : std::uint8_t { descriptor, local_rank, rank };

// The server of one host's ranks.
struct PmiServer {
  std::string host;
  std::optional<std::int32_t> line;  // its first line in the log; none if it was launched and wrote nothing
  std::optional<std::int32_t> launch_line;
  Numbering numbering = Numbering::descriptor;
  bool has_started_ranks = false;
  std::map<std::int32_t, PmiConversation> connections;
};

struct PmiLaunch {
  WorldId world;
  std::string launcher_host;
  std::optional<ProcessMapping> mapping;
  std::map<std::int32_t, PmiServer> servers;  // by Hydra's proxy id, which is the mapping's node
};

// Adds the launch's proxies, ranks and events to the capture.
void add_launch(PmiLaunch launch, LogBuilder& log);

}  // namespace wireup
