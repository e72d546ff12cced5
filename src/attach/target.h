// Turns what the user typed into the job that is meant: its hosts, and how to recognise its processes.
#pragma once

#include <set>

#include "base/result.h"
#include "protocol/messages.h"

namespace wireup {

// Whether our agents' step would fit within the job's memory limit, as far as Slurm can tell.
enum class StepRoom : std::uint8_t {
  enough,    // There is room, or no limit is enforced.
  unknown,   // Slurm did not answer, as when a host is dead, or its figure cannot be relied on.
  doubtful,  // The job is near its limit, or Slurm does not measure its memory.
};

// Hosts on which one srun can start agents.
struct Allocation {
  std::string slurm_job_id;
  std::vector<std::string> hosts;
  StepRoom room = StepRoom::enough;
};

struct Target {
  Job job;
  Selector selector;
  std::vector<std::string> hosts;  // More may be found once the launcher has been seen.
  std::vector<Allocation> allocations;
  // Hosts that the scheduler or the caller named, as opposed to the job itself.
  // Root logs in only to these and to an allocation's hosts.
  std::set<std::string> trusted_hosts;
  std::vector<Gap> gaps;
  std::vector<std::string> names;  // names that every host should resolve, besides those that the job turns out to use
  std::vector<std::string> cancel_command;  // the scheduler's command that ends this job or step, and no other

  void add_trusted_hosts(const std::vector<std::string>& more);
};

// Something that can be attached to.
struct Listing {
  std::string id;
  std::string scheduler;  // empty for a launcher on this host
  std::string state;
  std::string name;
  std::vector<std::string> hosts;
  std::optional<Seconds> age;
  std::string user;
  std::optional<std::int32_t> cores;  // how many the scheduler has given it
  WIREUP_FIELDS(id, scheduler, state, name, hosts, age, user, cores)
};

struct Listings {
  std::vector<Listing> jobs;  // the running ones first
  std::vector<Gap> gaps;
  WIREUP_FIELDS(jobs, gaps)
};

// `attachable` means everyone's jobs for root, and the caller's own jobs for anyone else.
enum class Whose : std::uint8_t { own, attachable };
Listings list_jobs(Whose whose, Deadline deadline);
// The id of the scheduler's job that this process runs in, or "".
std::string own_job_id();

// The errors of the find_ functions are whole sentences that say what to do next. A pending job gives EAGAIN.
//
// `id` is a scheduler's job id or, if no scheduler knows such a job, the PID of a launcher on this host.
Result<Target> find_job(std::string_view id, Deadline deadline);
// Asks only the named scheduler, and never takes `id` for a PID. The error's code is ETIMEDOUT if it did not answer.
Result<Target> find_job_of(std::string_view scheduler, std::string_view id, Deadline deadline);
// `place` is "PID" or "HOST:PID".
Result<Target> find_launcher(std::string_view place);
// The target for a child of ours, which need not be a launcher itself.
Target target_of_child(Pid pid);
// A target with hosts and no job, for `probe`. An empty list means this host.
Target target_of_hosts(std::vector<std::string> hosts);

std::string own_host_name();

}  // namespace wireup
