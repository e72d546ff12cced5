// What the name of a function on a stack says about start-up.
#pragma once

#include "model/verdict.h"

namespace wireup {

// A kind of MPI or PMI call. A `join` makes one communicator of two groups.
enum class Call : std::uint8_t { none, start_up, spawn, join, finalize, other };

// Work that points to a cause of its own, in whichever phase it happens. If a stack shows several, the first in this
// list wins: an X11 probe that waits for the resolver is the resolver's fault.
enum class Activity : std::uint8_t {
  resolving_name,
  probing_x11,
  probing_gpu,
  probing_cpu,
  awaiting_step,
  loading,
  none
};

// Whom an MPI call waits for. `nobody`: the call returns by itself, as MPI_Test does, or is not known.
enum class Awaits : std::uint8_t { nobody, peers, group };

// Set `may_be_programs_own` for a frame in the executable. Only known MPI names then count, since the program's own
// routines may start with mpi_ too.
Call call_of_function(std::string_view name, bool may_be_programs_own);
// "MPI_Bcast" for PMPI_Bcast, mpi_bcast_ and the like; "" for a function that is no MPI call.
std::string standard_name_of(std::string_view name);
Awaits awaited_by(std::string_view standard_name);
std::optional<Phase> phase_of_function(std::string_view name);
Activity activity_of_function(std::string_view name, std::string_view library);

}  // namespace wireup
