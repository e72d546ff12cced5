// This process's record: a memfd that agents can read, of which each new part is also pushed to `run`. Nothing here
// raises a signal, changes errno, or waits, except for 20 ms at most when the connection is opened.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "pmi-sniffer/recorder/format.h"

// Reads WIREUP_RECORD_VARIABLE, and says whether this process runs under `run`.
bool log_configure(void);

// Entries are added between these two. Entering fails in a vfork child, and in a signal handler that interrupted us.
bool log_enter(void);
void log_leave(void);
// Likewise, but the kernel may gather entries for 200 ms, or until the process ends. A packet for each is costly.
void log_leave_unhurried(void);

bool log_is_open(void);
// `label` tells the records of one rank's processes from those of any other.
void log_open(uint64_t label);
bool ancestor_has_log(uint64_t label);

int64_t log_clock(void);
void log_add(enum RecordEntryKind kind, int64_t time, const void* payload, size_t length);
void log_add_number(enum RecordEntryKind kind, long long number);

// An entry of texts is put together piece by piece. What does not fit is left out.
void log_text(const char* text);
void log_number(long long number);
void log_end_text(void);
void log_add_texts(enum RecordEntryKind kind);
