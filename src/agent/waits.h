// What a sleeping thread waits on, and who must act for the wait to end.
#pragma once

#include "agent/observation.h"
#include "probes/sockets.h"

namespace wireup {

// From the thread's system call, and the process's descriptors and channel.
Wait describe_wait(const Observation& process, const ThreadObservation& thread, const SocketTable& sockets);

class HolderSearch {
 public:
  HolderSearch(const ProcessTable& table, const SocketTable& sockets) : table_{table}, sockets_{sockets} {}

  // Gives the waits that may hold the process up their holders, and returns all of these, and its tracer.
  std::vector<Pid> fill_holders(Observation& waiter);

 private:
  enum class End : std::uint8_t { any, reading, writing, locking };

  // A lock's holder, a pipe's other end, children. Nothing for a wait that has no holder.
  std::optional<std::vector<Pid>> holders_for(const Observation& waiter, const Wait& wait);
  std::vector<Pid> users_of(const std::string& target, End end, Pid except);
  std::optional<std::vector<Pid>> peers_of(const std::string& socket, Pid except);

  const ProcessTable& table_;
  const SocketTable& sockets_;
  std::optional<std::multimap<std::string, std::pair<Pid, int>>> open_files_;  // of all the user's processes
};

}  // namespace wireup
