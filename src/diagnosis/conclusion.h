// What diagnosis/ concludes, as data. report/wording/ turns a Claim into a Finding, and a Conclusion into a Verdict.
#pragma once

#include "diagnosis/facts/fact.h"
#include "diagnosis/waits/graph.h"

namespace wireup {

// A claim's subject is the thing that the claim says is wrong. The claim can become the cause only if a stalled wait
// leads to its subject; otherwise it is a note. See docs/verdicts.md.
struct Aside {};         // Nothing waits for it, so the claim is only a note.
struct NextJob {};       // It does not hold this job up, but it would stop most jobs.
struct Standstill {};    // The phase in which the waiting ranks stand, when their waits can be followed no further.
struct Prerequisite {};  // Something that start-up needs and lacks, such as a rank that is gone or a host's proxy.
struct Attempt {};       // A connection, request or call that was itself seen to wait or fail, also after MPI_Init.
using Subject = std::variant<Aside, NextJob, Standstill, Processes, Prerequisite, Attempt>;

struct EvidenceLine {
  EvidenceLine(Fact plain = {}) : fact{std::move(plain)} {}
  EvidenceLine(Fact what, Fact said, RankSet those = {})
      : about{std::move(what)}, ranks{std::move(those)}, fact{std::move(said)} {}

  Fact about;     // a process, some ranks, or a line of a log; empty if the line has no subject
  RankSet ranks;  // if it is about ranks of the claim's world
  Fact fact;
};

struct Claim {
  Subject subject;
  std::optional<Cause> cause;
  std::optional<Phase> phase;
  Confidence confidence = Confidence::low;
  std::optional<WorldId> world;
  RankSet ranks;                   // The culprits, never the ranks that only wait. Empty when a host is at fault.
  std::vector<std::string> hosts;  // the culprits' hosts
  Fact summary;
  Fact waiting;  // how many ranks wait for the culprits
  std::vector<EvidenceLine> evidence;
  Facts help;
  std::string symptom;          // the symptom of the message that the claim rests on; a symptom may have its own fixes
  Basis tie = Basis::observed;  // How well it is known that this fault is what holds the subject up.
  bool fatal = false;           // The job met an error that it cannot go on from.
  bool lasts = true;            // False if a healthy job also passes through this state, as while its nodes arrive.
  bool takes_usual_fixes = true;  // Whether the cause's standard fixes are shown if `help` is empty.
};
using Claims = std::vector<Claim>;

// What the advice on a cause depends on. It holds no name, so there is nothing in it to redact.
struct Circumstances {
  MpiFamily mpi_family = MpiFamily::unknown;
  std::string mpi_version;
  Source source = Source::attach;
  bool launcher_lacks_ipv4 = false;  // It looks names up for IPv4, on hosts that have only IPv6 addresses.
  bool is_python = false;            // The culprit is, or else some rank.
  bool is_under_slurm = false;
  bool has_ended = false;
  bool has_gaps = false;
  bool has_tried_links = false;
  bool can_avoid_hosts = false;  // The job could be run without the hosts that are blamed.
};

// The conclusion on a job that is past start-up. Its claim has a cause only if the job hangs.
struct AfterStartClaim {
  AfterStartState state = AfterStartState::unknown;
  Claim claim;
  std::optional<Seconds> waiting_seconds;  // how long nothing was seen to move
  bool needs_more_samples = false;         // The state is unknown, and a longer watch would decide it.
};

struct Conclusion {
  State state = State::unknown;
  std::optional<Phase> phase;
  std::optional<Cause> cause;  // If there is one, the first claim gives it.
  std::optional<Confidence> confidence;
  std::optional<WorldId> world;
  RankSet ranks;
  std::vector<std::string> hosts;
  std::optional<Seconds> waiting_seconds;  // since the last progress
  Fact summary;                            // used if there is no cause
  Claims claims;
  std::optional<AfterStartClaim> after_start;  // only where the state is `started`
  Circumstances circumstances;
  std::vector<std::optional<Phase>> phases;  // one for each of the capture's processes

  bool is_at_fault() const { return state == State::stalled || state == State::failed; }
  // The claim whose cause the headline names, or a probe's first hazard; null if nothing is blamed.
  const Claim* leading_claim(Source source) const {
    if (after_start) return after_start->claim.cause ? &after_start->claim : nullptr;
    return (cause || source == Source::probe) && !claims.empty() && claims.front().cause ? claims.data() : nullptr;
  }
};

}  // namespace wireup
