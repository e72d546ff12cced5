// A rank's link to its PMI or PMIx server, and since when it has been quiet.
#pragma once

#include "agent/observation.h"
#include "probes/sockets.h"

namespace wireup {

// Fills channel and channel_state, from the environment and descriptors.
void find_channel(Observation& rank, const SocketTable& sockets);

// A Unix socket keeps no times. But no byte can have passed since its blocked reader, or its server, last ran.
class QuietClock {
 public:
  // Fills is_only_woken, and Channel::quiet_since where TCP has not. Call it before any thread is stopped, which counts
  // as running.
  void date_channels(std::vector<Observation>& observations);

 private:
  struct Earlier {
    std::optional<Seconds> quiet_since;
    std::optional<std::uint64_t> bytes_read;
    std::optional<std::uint64_t> bytes_written;
    bool was_waiting = false;
    bool was_reading = false;
  };

  std::map<std::pair<Pid, std::uint64_t>, Earlier> earlier_;
};

}  // namespace wireup
