// The part that each of a job's processes plays, from its program, its ancestors and its environment.
#pragma once

#include "discovery/process_table.h"

namespace wireup {

struct JobProcess {
  LocalProcessPtr process;
  Role role = Role::other;
  Relation relation = Relation::none;
  LocalProcessPtr server;                // the nearest launcher, proxy or step daemon above it
  std::optional<RankIdentity> identity;  // of a rank, and of the processes around it
  std::string world_name;                // also where a rank's number cannot be read
};

// A wrapper script and its children all have the rank's variables. The outermost of them is taken for the rank,
// until choose_ranks() knows better. Processes that play no part, such as srun's watchdog, are left out.
std::vector<JobProcess> assign_roles(const std::vector<LocalProcessPtr>& parents_first);

// Of the processes that share a rank's variables, makes the outermost one with an MPI library the rank. An MPI program
// that no launcher started becomes a world of its own.
void choose_ranks(const std::vector<JobProcess*>& parents_first, const std::vector<bool>& has_mpi);

}  // namespace wireup
