// Leads to the rest of the job: the hosts, addresses and steps that the processes seen so far point to.
#pragma once

#include "attach/merger.h"
#include "attach/schedulers/slurm.h"

namespace wireup {

struct Leads {
  std::vector<std::string> hosts;  // the hosts that a remote shell has logged in to
  // The next two may name more hosts than the job uses, or a known host by another name.
  std::vector<std::string> listed_hosts;  // in a launcher's options or host file
  std::vector<std::string> callers;       // the addresses that are connected to a launcher, if no better lead is known
  std::vector<Endpoint> endpoints;
  std::vector<std::uint16_t> launcher_ports;  // the ports that proxies call back to, while no launcher has been found
  std::vector<std::string> names;             // the host names that proxies must resolve
  // For torchruns with no other launcher above them: their store under each of its names,
  // and the hosts that keep it or connect to it.
  std::vector<Rendezvous> meetings;
  std::vector<std::string> meeting_hosts;
  std::vector<slurm::Srun> sruns;
  std::vector<std::string> hosts_with_proxy;  // sorted
  bool is_whole = false;                      // Every rank of every world has been seen.
};

Leads find_leads(Merger& merger);
// The host name that the address resolves to here, which ssh and the user would use;
// the address itself if there is none.
std::string name_of_address(const std::string& address, Deadline deadline);

}  // namespace wireup
