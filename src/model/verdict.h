// A diagnosis in words, as report/ writes it. The names here are the JSON contract: add to them, and never rename one.
#pragma once

#include "model/process.h"
#include "model/rank_set.h"

namespace wireup {

// In the order of a typical start-up, though ranks pass through the middle ones several times.
WIREUP_ENUM(Phase, allocation, launch, proxy_callback, rendezvous, exec, before_init, pmi_init, hardware_discovery,
            key_exchange, barrier, shared_memory, fabric_init, connect, spawn, running)

WIREUP_ENUM(Cause, undetermined, bad_process_map, blocked_io, cpu_binding, cpu_topology, daemon_not_found,
            duplicate_host_id, duplicate_host_name, exec_failed, fd_limit, fence_mismatch, firewall, get_wrong_rank,
            gpu_init, hca_port_down, key_never_put, launch_agent_missing, login_script_blocked, loopback_address,
            malformed_message, memlock_limit, mtu_mismatch, name_resolution, nested_launch, no_slots, node_unresponsive,
            peer_job_missing, pmi_fd_lost, pmi_mismatch, pmi_value_too_long, process_stopped, provider_unusable,
            rank_exited_early, rank_not_in_init, roce_address, runtime_bug, shm_unusable, ssh_auth, step_blocked,
            tmpdir_unusable, transport_mismatch, version_mismatch, wrong_interface, x11_probe_hang, out_of_memory,
            bad_route, duplicate_address, ports_exhausted, prolog_blocked, output_blocked, allocation_refused,
            bad_host_list, bad_launch_option, bad_setting, broken_installation, init_misuse, no_sshd, port_in_use,
            process_limit, run_as_root, scheduler_fault, rank_not_in_call, collective_mismatch, deadlock,
            world_size_mismatch, node_missing, wrong_master_address)

WIREUP_ENUM(State, unknown, started, starting, stalled, failed)
WIREUP_ENUM(Confidence, low, medium, high)  // high: the evidence proves it
WIREUP_ENUM(FindingRole, note, cause)

// Something that was seen, and what it is about. JSON has it as one string.
struct Evidence {
  std::string as_string() const { return subject.empty() ? text : subject + ": " + text; }

  std::string subject;  // "ranks 0-2", "proxy", "job.log line 3"; empty if it is about nothing in particular
  RankSet ranks;        // the subject, if that is ranks of the finding's world
  std::string text;
};

struct Finding {
  FindingRole role = FindingRole::note;
  std::optional<Cause> cause;
  std::optional<Phase> phase;
  Confidence confidence = Confidence::low;
  std::optional<WorldId> world;
  RankSet ranks;                   // The culprits, never the ranks that only wait. Empty when a host is at fault.
  std::vector<std::string> hosts;  // the culprits' hosts
  std::string summary;             // a lower-case headline that stands alone
  std::vector<Evidence> evidence;
  std::vector<std::string> help;  // actions
  WIREUP_FIELDS(role, cause, phase, confidence, world, ranks, hosts, summary, evidence, help)
};

// held: ranks stay in one MPI call, waiting for a rank that is blocked, stopped or gone.
// deadlocked: every rank stays in an MPI call.
WIREUP_ENUM(AfterStartState, unknown, moving, held, deadlocked)

// The verdict on a job that is past start-up. It has a cause only if the job hangs.
struct AfterStart : Finding {
  AfterStartState state = AfterStartState::unknown;
  std::optional<Seconds> waiting_seconds;  // how long nothing was seen to move
  bool needs_more_samples = false;         // The state is unknown, and a longer watch would decide it.
  WIREUP_FIELDS(state, role, cause, phase, confidence, world, ranks, hosts, summary, evidence, help, waiting_seconds,
                needs_more_samples)

  bool is_hang() const { return state == AfterStartState::held || state == AfterStartState::deadlocked; }
};

// Who can put a fault right. `job_script` is also a launch command that was typed. `account` is the user's own set-up
// on the cluster, such as ssh keys and the shell's start-up files.
WIREUP_ENUM(Party, program, job_script, account, administrators)

// The verdict for a reader who is no systems programmer, in whole sentences.
struct PlainWords {
  std::string stuck;              // what is stuck and why, or that nothing is
  std::vector<Party> parties;     // Several if it may be any of them; none if that is not known, or nothing is wrong.
  std::string whose;              // the same in words; empty if nothing is known to be wrong
  std::string next;               // what to do
  std::vector<std::string> also;  // the leading finding's help, without the action that `next` stands for
  WIREUP_FIELDS(stuck, parties, whose, next, also)
};

struct Verdict {
  State state = State::unknown;
  std::optional<Phase> phase;
  std::optional<Cause> cause;
  std::optional<Confidence> confidence;
  std::optional<WorldId> world;
  RankSet ranks;
  std::vector<std::string> hosts;
  std::optional<Seconds> waiting_seconds;  // since the last progress
  std::string summary;
  std::vector<Finding> findings;          // the cause first
  std::optional<AfterStart> after_start;  // only where the state is `started`
  PlainWords plain_words;
  WIREUP_FIELDS(state, phase, cause, confidence, world, ranks, hosts, waiting_seconds, summary, findings, after_start,
                plain_words)
};

struct Diagnosis {
  Verdict verdict;
  std::vector<std::optional<Phase>> phases;  // one for each of the capture's processes
};

}  // namespace wireup
