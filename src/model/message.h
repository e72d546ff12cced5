// What a job printed, and the facts that were recognised in it.
#pragma once

#include "model/process.h"
#include "model/rank_set.h"

namespace wireup {

struct OutputLine {
  std::string text;
  std::optional<std::int32_t> line;
  WIREUP_FIELDS(text, line)
};

// A file that a capture was read from. Lines are numbered on through all files; Capture::cite undoes that.
struct LogFile {
  std::string name;
  std::int32_t first_line = 1;
  std::int32_t lines = 0;  // that are not blank
  std::int32_t understood = 0;
  WIREUP_FIELDS(name, first_line, lines, understood)
};

// What a message reports, whichever program printed it and in whatever words. `noise` looks like an error and is
// printed by healthy jobs too; `greeting` is a program's own "hello from rank 1 of 4".
WIREUP_ENUM(Symptom, other, noise, slots_exhausted, step_waiting, step_created, launch_agent_missing, name_not_resolved,
            login_refused, host_key_refused, host_silent, daemon_not_found, daemon_lost, tmpdir_unusable, tmpdir_shared,
            recursive_launch, launcher_silent, connect_failed, daemon_message_unreadable, versions_differ,
            program_not_started, out_of_files, pmi_unsupported, pmi_absent, pmi_descriptor_lost, pmi_line_cut,
            plugin_missing, pmix_not_initialised, request_unreadable, local_ranks_missing, process_map_unusable,
            runtime_defect, key_not_found, fence_timed_out, fence_lacks_hosts, fence_not_sent, pmi_failed, no_interface,
            binding_failed, no_cores_seen, thread_pinned, gpu_unavailable, shm_short, shm_failed, bus_error,
            provider_failed, provider_complained, memory_not_locked, memlock_low, port_down, roce_unresolved,
            transports_differ, wrong_peer, peer_unreachable, call_failed, rank_crashed, rank_skipped_init, rank_exited,
            interrupted, job_succeeded, greeting, out_of_memory, step_refused, fabric_silent)

// The subjects of a call_failed that are MPI_Init or a part of it, for matches_any().
inline constexpr std::string_view kInitCalls =
    "*_Init* *_INIT* mpi_init *rte_init opal_init pmix_init *Session_init init";

// Messages that differ only in their rank are one.
struct Message {
  Symptom symptom = Symptom::other;
  std::string text;
  std::optional<std::int32_t> line;
  std::optional<WorldId> world;    // in a log: the run that it belongs to
  Role role = Role::other;         // of the process that printed it
  std::string host;                // where it happened
  std::vector<std::string> peers;  // the other hosts or addresses that it names
  RankSet ranks;
  std::string subject;                 // the file, device, key, function or program that it names
  std::string reason;                  // the system's words, such as "No route to host"
  std::optional<std::int32_t> number;  // the size, status, sequence number or CPU that it names
  Stack calls;                         // of an MPICH error stack
  std::int32_t count = 1;              // how often it was printed
  bool fatal = false;                  // It says that a process or the job gave up.
  WIREUP_FIELDS(symptom, text, line, world, role, host, peers, ranks, subject, reason, number, calls, count, fatal)
};

}  // namespace wireup
