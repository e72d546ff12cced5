// A hazard is something wrong with a host, whether or not it explains a stall. `probe` lists every hazard, and fails
// for those that would stop a job. For a job, a hazard is only a note unless it has a Tie.
#pragma once

#include <initializer_list>

#include "diagnosis/facts/hosts.h"
#include "diagnosis/rule.h"

namespace wireup {

// The evidence that a hazard caused the stall, such as ranks that died on the host whose /dev/shm is full.
struct Tie {
  Subject subject = Prerequisite{};
  Phase phase = Phase::launch;
  EvidenceLine evidence;
  Confidence confidence = Confidence::medium;
  Basis basis = Basis::observed;  // `assumed` if the hazard and the stall may only coincide
  bool fatal = false;
};

struct Hazard {
  std::optional<Cause> cause;  // what it would cause; nothing if it only slows a job
  const HostView* host = nullptr;
  Fact fact;    // It holds no figures specific to the host, so that equal hazards on many hosts can be merged.
  Fact detail;  // the host's own figures
  std::optional<Tie> tie;
  bool stops_jobs = true;  // False if most jobs would run in spite of it. `probe` then lists it without a cause.
};
using Hazards = std::vector<Hazard>;

// Turns hazards into claims. Hosts with the same fact share a claim: one for those with a tie, and a note for the rest.
void propose(const Analysis& job, const Hazards& hazards, Claims& found);

// Finds the hosts that differ from the rest in something that should be alike.
class HostTally {
 public:
  void add(const Fact& value, const HostView& host);
  // The most common value; nothing if two values are equally common.
  Fact usual() const;
  // The hosts that do not have the usual value. If there is no usual value, all hosts.
  std::vector<std::pair<Fact, const HostView*>> odd_ones() const;

 private:
  struct Share {
    Fact value;
    std::vector<const HostView*> hosts;
  };
  const Share* largest() const;

  std::map<std::string, Share> shares_;  // by folding key
};

// The host's live ranks that stand inside start-up, in one of these phases.
Processes ranks_in(const Analysis& job, const HostView& host, std::initializer_list<Phase> phases);

// A site script, such as a Prolog,
// that has been running on the host since before the job's last progress. Null if none.
const SiteScript* lasting_site_script(const Analysis& job, const HostView& host);
// Whether the host has no process of the job because Slurm has not started them yet, as opposed to their having ended.
bool starts_no_steps(const Analysis& job, const HostView& host);
// Whether the job waits for ranks, and this host should have a proxy but has none.
bool lacks_proxy(const Analysis& job, const HostView& host);

// Whether the job has failed, the host has no process of the job, and a message that is not a rank's names the host.
bool lost_its_proxy(const Analysis& job, const HostView& host);
// Whether every attempt to start an agent on the host timed out or found it unreachable.
bool answers_no_route(const HostView& host);

// The hazard that explains why our agent could not be started on the host. A launcher would fail in the same way.
std::optional<Hazard> hazard_of_own_login(const HostView& host);
// The hazard that explains why srun could not start our agent on the host, even if ssh then could.
std::optional<Hazard> hazard_of_own_step(const HostView& host);

// Makes a tie from a process that is stuck in the phase that the hazard would block.
Tie by_stuck_process(const Analysis& job, const Process& process, Phase phase, Confidence confidence,
                     Basis basis = Basis::observed);

// Whether the rank died inside start-up. False if it exited with 0, or by a signal that a launcher sends to end a job.
bool died_in_start_up(const Analysis& job, const Process& rank);
// Makes a tie if ranks of the host died inside start-up, or are gone while others wait for them.
// `phase` gets the blame.
std::optional<Tie> by_lost_ranks(const Analysis& job, const HostView& host, Phase phase, Confidence confidence);

// Makes a tie if every rank sits in the same hierarchical collective of Open MPI, and the ranks have sent so little
// that it must be their first. That collective depends on knowing which ranks share a host.
// A deadlock in the program can look the same.
std::optional<Tie> by_first_collective(const Analysis& job);

// Whether the job has made no progress for the stall timeout.
// Until then, a step that every job takes is not worth reporting.
bool is_quiet(const Analysis& job);

// The distinct programs of the host's ranks.
std::vector<const Program*> programs_on(const Analysis& job, const HostView& host);
// The variable's value, or "".
std::string_view setting(const Program& program, const std::string& name);
// The program's variables whose names match one of the patterns, with their values.
Facts settings_like(const Program& program, std::string_view patterns);
inline constexpr std::string_view kTransportVariables =
    "FI_PROVIDER I_MPI_OFI_PROVIDER UCX_TLS MPIR_CVAR_CH4_NETMOD OMPI_MCA_pml OMPI_MCA_btl";
// The program's first library whose file name matches one of the patterns.
const Library* find_library(const Program& program, std::string_view patterns);
// The lowest soft limit among the host's ranks, or the agent's limit if theirs are not known; nothing if unlimited.
std::optional<std::uint64_t> limit_on(const Analysis& job, const HostView& host, const std::string& name);

}  // namespace wireup
