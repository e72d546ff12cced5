// What the recorder writes and wire/record.h reads. A record is a run of entries, the same in a rank's memory and on
// the connection to `run`. This header is both C and C++.
#pragma once

#include <stdint.h>

#define WIREUP_RECORDER_FILE "libwireup-trace-recorder.so"
// Its value is "TOKEN,PORT,ADDRESS,...": how to reach `run`. Without it the recorder does nothing.
#define WIREUP_RECORD_VARIABLE "WIREUP_TRACE_RECORD"
// What PRRTE's launcher is to put before its daemon's name, as in "env NAME=value ".
#define WIREUP_DAEMON_PREFIX_VARIABLE "WIREUP_TRACE_DAEMON_PREFIX"
#define WIREUP_PRRTE_AGENT_VARIABLE "PRTE_MCA_prte_launch_agent"
// What the name of the memfd that holds a record starts with.
#define WIREUP_RECORD_NAME "wireup-trace-record-1:"

enum {
  kRecordTokenLength = 32,
  kMaxRecordAddresses = 6,
  kMaxRecordEntry = 1 << 16,  // of the payload
  kMaxRecordSize = 16 << 20,
};

// "Fields" are NAME=value, each ended by a NUL. Numbers are decimal text.
enum RecordEntryKind {
  kEntryToken = 1,  // always the first
  kEntryProcess,    // fields: host, pid, parent, name, executable, pmi_fd, "limit NAME", "$VARIABLE"
  kEntryLibraries,  // fields: PATH=size, of each MPI and PMI library
  kEntryConnected,  // to the PMI or PMIx server
  kEntryPmiSent,
  kEntryPmiReceived,
  kEntryPmixSent,
  kEntryPmixReceived,
  kEntryPmixLeftOut,  // how many more bytes were received
  kEntryInitCalled,
  kEntryInitReturned,  // what it returned
  kEntryJoinCalled,    // the name of an MPI function that joins jobs
  kEntryJoinReturned,
  kEntryBacktrace,  // four texts for each frame, innermost first: module, its size, offset, function
  kEntryExec,       // If the record ends here, the process went on as another program.
  kEntryExit,       // the status
  kEntrySignal,     // the number of one that is about to end the process
  kEntryFull,       // Nothing more is recorded, though the process goes on.
};

struct RecordEntry {
  uint32_t kind;
  uint32_t length;  // of the payload that follows
  int64_t time;     // Unix time in nanoseconds, by the rank's host
};
