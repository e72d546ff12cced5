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

// A log file that a capture was read from. Line numbers continue from one file to the next, and Capture::cite turns a
// number back into a file and a line.
struct LogFile {
  std::string name;
  std::int32_t first_line = 1;
  std::int32_t lines = 0;  // how many of its lines are not blank
  std::int32_t understood = 0;
  WIREUP_FIELDS(name, first_line, lines, understood)
};

// A symptom is what a message reports, whichever program printed it and in whatever words. data/symptoms.toml lists all
// symptoms; these are the ones that the code refers to by name.
namespace symptom {
inline constexpr const char* kBusError = "bus-error";
inline constexpr const char* kCallFailed = "call-failed";
inline constexpr const char* kConnectFailed = "connect-failed";
inline constexpr const char* kDaemonDied = "daemon-died";
inline constexpr const char* kDaemonLost = "daemon-lost";
inline constexpr const char* kDaemonMessageUnreadable = "daemon-message-unreadable";
inline constexpr const char* kDaemonNotFound = "daemon-not-found";
inline constexpr const char* kDeviceMissing = "device-missing";
inline constexpr const char* kError = "error";
inline constexpr const char* kFenceLacksHosts = "fence-lacks-hosts";
inline constexpr const char* kFenceNotSent = "fence-not-sent";
inline constexpr const char* kFenceTimedOut = "fence-timed-out";
inline constexpr const char* kGreeting = "greeting";
inline constexpr const char* kHostSilent = "host-silent";
inline constexpr const char* kInitError = "init-error";
inline constexpr const char* kInterrupted = "interrupted";
inline constexpr const char* kJobSucceeded = "job-succeeded";
inline constexpr const char* kMadeSingletons = "made-singletons";
inline constexpr const char* kNameNotResolved = "name-not-resolved";
inline constexpr const char* kNoCoresSeen = "no-cores-seen";
inline constexpr const char* kNoise = "noise";
inline constexpr const char* kOutOfFiles = "out-of-files";
inline constexpr const char* kPeerUnreachable = "peer-unreachable";
inline constexpr const char* kPmiAbsent = "pmi-absent";
inline constexpr const char* kPmiDescriptorLost = "pmi-descriptor-lost";
inline constexpr const char* kPmiFailed = "pmi-failed";
inline constexpr const char* kProgramNotStarted = "program-not-started";
inline constexpr const char* kProviderComplained = "provider-complained";
inline constexpr const char* kRankCrashed = "rank-crashed";
inline constexpr const char* kRankExited = "rank-exited";
inline constexpr const char* kRankSkippedInit = "rank-skipped-init";
inline constexpr const char* kRunsAlone = "runs-alone";
inline constexpr const char* kRuntimeDefect = "runtime-defect";
inline constexpr const char* kShmFailed = "shm-failed";
inline constexpr const char* kShmShort = "shm-short";
inline constexpr const char* kSlotsExhausted = "slots-exhausted";
inline constexpr const char* kStepWaiting = "step-waiting";
inline constexpr const char* kStoreBarrier = "store-barrier";
inline constexpr const char* kThreadPinned = "thread-pinned";
inline constexpr const char* kTmpdirUnusable = "tmpdir-unusable";
}  // namespace symptom

// The speakers that the code refers to by name. A speaker is the software that prints a message; see data/messages/.
namespace speaker {
inline constexpr const char* kHydra = "Hydra";
inline constexpr const char* kOpenMpi = "Open MPI";
inline constexpr const char* kOpenMpiLauncher = "Open MPI's launcher";
inline constexpr const char* kPyTorch = "PyTorch";
inline constexpr const char* kSlurm = "Slurm";
}  // namespace speaker

// Patterns, for matches_any(), of the names of MPI_Init and its parts, as the subject of a `call-failed` message.
inline constexpr std::string_view kInitCalls =
    "*_Init* *_INIT* mpi_init *rte_init opal_init pmix_init *Session_init init";

// A recognised line of output. Lines that differ only in their rank become one Message.
struct Message {
  std::string symptom = symptom::kError;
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
  Stack calls;                         // the functions of an MPICH error stack
  std::int32_t count = 1;              // how often it was printed
  bool fatal = false;                  // It says that a process or the job gave up.
  std::string speaker;                 // the software that printed it, such as "Hydra"; empty if not known
  std::string error;                   // the name of `reason`, such as "EHOSTUNREACH"
  // No catalogue entry matches the line, so it was read by its parts; `subject` is then the call that failed, if any.
  bool by_parts = false;
  WIREUP_FIELDS(symptom, text, line, world, role, host, peers, ranks, subject, reason, number, calls, count, fatal,
                speaker, error, by_parts)
};

}  // namespace wireup
