// Everything that was observed of one job, and nothing that was concluded. Collectors and importers fill a Capture,
// diagnosis/ reads it, and its JSON form is the saved file.
#pragma once

#include "model/event.h"
#include "model/gap.h"
#include "model/host.h"
#include "model/message.h"
#include "model/process.h"

namespace wireup {

WIREUP_ENUM(Source, attach, run, log, probe)
WIREUP_ENUM(LauncherKind, unknown, hydra, intel_hydra, orte, prrte, srun, mpirun_rsh, pals, flux, torchrun)

WIREUP_ENUM(Omission, output, arguments)  // what the user asked to leave out of the capture

struct Step {
  std::string id;  // "4711.0"
  std::string name;
  std::vector<std::string> hosts;
  std::optional<std::int32_t> tasks;
  WIREUP_FIELDS(id, name, hosts, tasks)
};

struct Job {
  std::string id;         // the scheduler's, or the launcher's as "host:pid"
  std::string scheduler;  // "Slurm"
  std::string user;
  LauncherKind launcher = LauncherKind::unknown;
  MpiFamily mpi_family = MpiFamily::unknown;
  std::string mpi_version;
  std::vector<std::string> command;
  std::vector<Step> steps;  // the scheduler's numbered steps, without the step that runs our agents
  bool ended = false;
  std::optional<std::int32_t> exit_status;  // the launcher's
  bool suspended = false;                   // whether the scheduler listed the job as suspended when we asked
  // Set only by `probe` without a job: the caller's variables that would choose the next job's transport and ports.
  std::map<std::string, std::string> settings;
  // These two are for a ticket, and are collected only for a report that is saved or is not plain text.
  std::string scheduler_version;          // "Slurm 24.11.5"
  std::vector<std::string> launch_lines;  // of the batch script: its directives, modules and launch commands
  WIREUP_FIELDS(id, scheduler, user, launcher, mpi_family, mpi_version, command, steps, ended, exit_status, suspended,
                settings, scheduler_version, launch_lines)
};

struct Sample {
  std::optional<Seconds> time;
  WIREUP_FIELDS(time)
};

struct Capture {
  Source source = Source::attach;
  std::optional<Seconds> started_at;  // The launcher's start, as Unix time: the zero of every other time.
  Seconds stall_timeout = 5;          // How long start-up must have made no progress to count as stalled.
  Job job;
  Table<World> worlds;
  std::vector<Sample> samples;
  std::vector<Host> hosts;
  std::vector<Process> processes;
  Table<Stack> stacks;
  Table<PythonStack> python_stacks;
  Table<Wait> waits;
  Table<Program> programs;
  Table<LaunchPart> launch_parts;
  Table<std::string> labels;
  std::vector<Event> timeline;     // in order of time, or of a log's lines
  std::vector<OutputLine> output;  // the end of what the job printed
  std::vector<Message> messages;
  std::vector<LogFile> logs;
  std::vector<std::string> message_files;  // the site's own message files that were used to read and explain the job
  std::vector<Gap> gaps;
  bool redacted = false;  // Names and paths have been replaced by stand-ins such as "host1".
  std::vector<Omission> omitted;
  WIREUP_FIELDS(source, started_at, stall_timeout, job, worlds, samples, hosts, processes, stacks, waits, programs,
                launch_parts, labels, timeline, output, messages, logs, message_files, gaps, redacted, omitted,
                python_stacks)

  // These return an empty object if the value is not known, so that callers need no check.
  const Program& program_of(const Process& process) const;
  const LaunchPart& launch_of(const Process& process) const;
  const Wait& wait_of(const Process& process) const;  // of the main thread, in the last sample
  const Stack& stack_of(const Thread& thread) const;  // the latest that was taken
  const Stack& stack_of(const Process& process) const;
  const PythonStack& python_stack_of(const Thread& thread) const;  // see latest_python_stack
  const PythonStack& python_stack_of(const Process& process) const;

  // Names a line for the report: "line 12", or "b.log line 3" if there are several logs; "output" for a live job.
  std::string cite(std::optional<std::int32_t> line) const;
  const Host* find_host(std::string_view name) const;
  std::optional<Seconds> last_sample_time() const { return samples.empty() ? std::nullopt : samples.back().time; }
};

std::optional<Id<Stack>> latest_stack(const Thread& thread);
// The Python stack from the latest sample that has a stack of either kind, so it is never older than the native one.
std::optional<Id<PythonStack>> latest_python_stack(const Thread& thread);

// "read", or "libmpi.so.12+0x1a2b" where no name is known.
std::string frame_name(const Frame& frame);
// "MPICH 4.0.2"; "" for an unknown family.
std::string mpi_name(MpiFamily family, std::string_view version = {});

}  // namespace wireup
