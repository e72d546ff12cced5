// One host of a job: how it was reached, and what the probes found there as its ranks see it.
#pragma once

#include "model/process.h"

namespace wireup {

struct Identity {
  std::string hostname;  // the name that the host gives itself
  std::string host_id;   // gethostid(), as 8 hex digits
  std::string boot_id;
  std::string kernel;
  std::string os;
  std::optional<std::int32_t> ptrace_scope;  // Yama's
  std::optional<bool> hides_processes;       // Whether /proc is mounted with hidepid.
  WIREUP_FIELDS(hostname, host_id, boot_id, kernel, os, ptrace_scope, hides_processes)
};

struct Interface {
  std::string name;
  bool up = false;
  std::uint32_t mtu = 0;
  std::vector<std::string> addresses;  // "192.0.2.10/24"
  // A checksum of the MAC address, which can be compared but does not reveal the address.
  std::optional<std::uint32_t> card;
  WIREUP_FIELDS(name, up, mtu, addresses, card)
};

// An entry of the main IPv4 routing table, or the route to one address that a policy rule takes from another table.
struct IpRoute {
  std::string destination;  // "192.0.2.0/24"
  std::string gateway;      // "" for hosts on the same link
  std::string interface;    // "" if the route only discards or rejects
  std::uint32_t metric = 0;
  std::optional<std::uint32_t> table;  // if not the main one
  WIREUP_FIELDS(destination, gateway, interface, metric, table)
};

// An entry of the ARP table.
struct Neighbour {
  std::string address;
  std::optional<std::uint32_t> card;  // as in Interface; empty if no machine has answered ARP for the address
  WIREUP_FIELDS(address, card)
};

WIREUP_ENUM(LookupResult, resolved, not_found, timed_out)

struct NameLookup {
  std::string name;
  LookupResult result = LookupResult::resolved;
  std::vector<std::string> addresses;
  Seconds took = 0;
  WIREUP_FIELDS(name, result, addresses, took)
};

// The result of a trial connection between two agents.
// `large_lost`: a short message was echoed, but a long one was not.
WIREUP_ENUM(LinkOutcome, failed, passed, refused, unreachable, timed_out, wrong_peer, large_lost)

// Where an agent listens for trial connections from other agents.
struct LinkOffer {
  std::uint16_t port = 0;
  std::string token;
  WIREUP_FIELDS(port, token)
};

struct LinkPeer {
  std::string name;
  std::vector<std::string> addresses;  // "192.0.2.10/24"
  LinkOffer offer;
  WIREUP_FIELDS(name, addresses, offer)
};

struct LinkTrial {
  std::string peer;  // the host that the trial connected to
  std::string address;
  LinkOutcome outcome = LinkOutcome::failed;
  WIREUP_FIELDS(peer, address, outcome)
};

struct Network {
  std::vector<Interface> interfaces;
  std::vector<NameLookup> lookups;
  std::vector<LinkTrial> links;  // from `probe --connect`, or tried because the job's own connections are missing
  std::optional<std::vector<IpRoute>> ip_routes;  // left out if the table is too large
  std::vector<Neighbour> neighbours;  // only a few entries, starting with addresses that the job fails to connect to
  std::optional<bool> has_free_port;  // Whether the kernel could give out an ephemeral TCP port.
  WIREUP_FIELDS(interfaces, lookups, links, ip_routes, neighbours, has_free_port)
};

inline constexpr std::string_view kNoAnswer = "no answer in time";  // FileSystem::problem of a file system that hangs

inline constexpr std::string_view kNetworkFileSystems = "nfs nfs4 lustre gpfs beegfs ceph panfs cifs smb3 wekafs";

struct FileSystem {
  std::string path;
  std::string type;
  std::optional<std::uint64_t> size;
  std::optional<std::uint64_t> free;
  std::optional<bool> writable;
  std::string problem;                       // why it could not be examined or written
  std::optional<std::uint64_t> path_length;  // kept separately, because redaction changes the length of `path`
  WIREUP_FIELDS(path, type, size, free, writable, problem, path_length)
};

struct Segment {
  std::string path;  // or "SysV id 4711"
  std::uint64_t size = 0;
  std::vector<Pid> mapped_by;  // the job's processes
  bool stale = false;          // No process maps it.
  WIREUP_FIELDS(path, size, mapped_by, stale)
};

struct SharedMemory {
  FileSystem dev_shm;
  FileSystem tmpdir;
  std::vector<Segment> segments;  // the most widely shared first, then the stale ones
  std::uint32_t omitted_segments = 0;
  std::map<std::string, std::uint64_t> sysv_limits;
  WIREUP_FIELDS(dev_shm, tmpdir, segments, omitted_segments, sysv_limits)
};

struct Gid {
  std::int32_t index = 0;
  std::string gid;
  std::string type;
  std::string interface;
  WIREUP_FIELDS(index, gid, type, interface)
};

struct HcaPort {
  std::int32_t number = 0;
  std::string state;  // "ACTIVE", "DOWN", "INIT"
  std::string physical_state;
  std::string rate;
  std::string link_layer;
  std::optional<std::uint32_t> lid;
  std::optional<std::uint32_t> subnet_manager_lid;
  std::vector<Gid> gids;
  WIREUP_FIELDS(number, state, physical_state, rate, link_layer, lid, subnet_manager_lid, gids)
};

struct Hca {
  std::string name;
  std::string model;
  std::string firmware;
  std::string driver;
  std::string guid;
  std::optional<std::int32_t> numa_node;
  std::vector<std::string> device_files;
  std::vector<HcaPort> ports;
  WIREUP_FIELDS(name, model, firmware, driver, guid, numa_node, device_files, ports)
};

// Packets or errors of an RDMA port, whichever job they belong to.
struct PortCounter {
  std::string port;  // "mlx5_0:1"
  std::string name;  // kPacketsSent, kPacketsReceived, or the driver's name for an error
  std::uint64_t total = 0;
  std::optional<std::uint64_t> growth;  // since the sample before
  WIREUP_FIELDS(port, name, total, growth)
};
inline constexpr std::string_view kPacketsSent = "packets_sent";
inline constexpr std::string_view kPacketsReceived = "packets_received";

struct Cpu {
  std::string model;
  std::optional<std::int32_t> packages;
  std::optional<std::int32_t> numa_nodes;
  std::optional<std::int32_t> cores;
  std::optional<std::int32_t> hardware_threads;
  std::string allowed;          // the job's cpuset, such as "0-15"
  std::optional<double> quota;  // in CPUs
  WIREUP_FIELDS(model, packages, numa_nodes, cores, hardware_threads, allowed, quota)
};

// A file or directory that was checked on a host. Either the host has no ranks and the ranks on other hosts use the
// path, or the job has failed and needed the path.
struct PathCheck {
  std::string path;
  std::string problem;  // why a rank could not use it; empty if it could
  bool is_program = false;
  // The first library that the program needs and the loader cannot supply; checked only after a job has failed.
  std::string unloadable_library;
  WIREUP_FIELDS(path, problem, is_program, unloadable_library)
};

// The result of trying to start an agent by one route.
// This is evidence, because the job's launcher uses the same route.
//   connection_refused: the host is up, but its sshd or slurmd refuses the connection.
//   login_ended: ssh logged in, but the shell exited without running the command.
WIREUP_ENUM(RouteOutcome, failed, answered, name_not_resolved, unreachable, login_refused, host_key_refused,
            login_blocked, agent_not_found, other_version, timed_out, ended, no_room, connection_refused, login_ended)

struct Route {
  std::string via;  // "local", "srun", "ssh" or "rsh"
  RouteOutcome outcome = RouteOutcome::failed;
  std::string message;
  WIREUP_FIELDS(via, outcome, message)
};

// A script of the site that Slurm's daemon is running: a Prolog, an Epilog or a health check.
struct SiteScript {
  std::vector<std::string> command;
  Seconds age = 0;  // how long it had been running when the host was probed
  WIREUP_FIELDS(command, age)
};

struct Host {
  std::string name;              // as the job names it; unique in a capture
  std::optional<bool> answered;  // in the last sample; not known for a log
  std::vector<std::string> aliases;
  std::vector<Route> routes;
  std::optional<Seconds> clock_offset;  // already subtracted from every time in the capture
  std::optional<Identity> identity;
  std::optional<Network> network;
  std::optional<SharedMemory> shared_memory;
  std::optional<std::vector<Hca>> hcas;
  std::optional<Cpu> cpu;
  std::map<std::string, std::uint64_t> limits;  // a rank's resource limits, or the agent's if the host has no rank
  std::vector<PathCheck> paths;
  std::vector<FileSystem> silent_mounts;   // network file systems that the job uses, and that do not answer
  std::vector<PortCounter> port_counters;  // from the last sample, where the job has queue pairs
  std::optional<std::uint64_t> oom_kills;  // in the nearest cgroup with a memory limit that holds the job's processes
  std::optional<FileSystem> working_directory;  // of a rank, or else of a proxy or the launcher
  std::vector<SiteScript> site_scripts;
  WIREUP_FIELDS(name, answered, aliases, routes, clock_offset, identity, network, shared_memory, hcas, cpu, limits,
                paths, silent_mounts, port_counters, oom_kills, working_directory, site_scripts)
};

}  // namespace wireup
