// What the records alone say of how far a job has come.
#pragma once

#include "model/capture.h"

namespace wireup {

// Whether every rank of every MPI world has returned from MPI_Init, or finalized. False if there is no such world.
bool all_ranks_started(const Capture& capture);
// Whether the ranks of every world met in a barrier, finalized and exited with 0.
bool all_ranks_ended_well(const Capture& capture);

// The ranks that should exist and have neither a record nor a process.
std::size_t count_unrecorded_ranks(const Capture& capture);

}  // namespace wireup
