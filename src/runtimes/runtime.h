// What is known about one MPI, launcher or underlying library, as data. Each has a file in known/, and runtime.cpp
// lists them. Every string here is a list of patterns for matches_any(). A leading star allows for the prefix that a
// bundled copy gets, as in opal_hwloc201_hwloc_topology_load.
#pragma once

#include "base/text.h"
#include "runtimes/functions.h"
#include "runtimes/launchers.h"
#include "runtimes/libraries.h"

namespace wireup::runtimes {

template <class Meaning>
struct Names {
  Meaning meaning;
  std::string_view patterns;
};

// The variables by which a server tells a rank who it is. Each field lists several, and the first that is set counts.
struct RankVariables {
  LauncherKind server;
  std::string_view rank;
  std::string_view world_size;
  std::string_view local_size;
  std::string_view world_name;
};

struct Runtime {
  std::vector<Names<KnownProgram>> programs;
  std::vector<RankVariables> variables;
  std::vector<Names<LibraryKind>> libraries;
  std::string_view bindings;  // its language bindings and other MPI libraries that not every program of a job loads
  std::vector<Banner> banners;
  std::vector<Names<Call>> calls;           // functions, as call_key() spells them
  std::vector<Names<Awaits>> waits;         // MPI calls, by the standard's names
  std::vector<Names<Phase>> phases;         // functions
  std::vector<Names<Activity>> activities;  // functions and libraries
};

Runtime mpi_standard();
Runtime mpich();
Runtime mvapich();
Runtime intel_mpi();
Runtime cray();
Runtime open_mpi();
Runtime pmi();
Runtime slurm();
Runtime flux();
Runtime pytorch();
Runtime fabrics();
Runtime hwloc();
Runtime operating_system();

const std::vector<Runtime>& all();

// Looks a name up in one list of every Runtime. If several rows match, the lowest enumerator wins.
template <class Meaning>
std::optional<Meaning> look_up(std::vector<Names<Meaning>> Runtime::* list, std::string_view name) {
  std::optional<Meaning> found;
  for (const Runtime& runtime : all()) {
    for (const Names<Meaning>& row : runtime.*list) {
      if ((!found || row.meaning < *found) && matches_any(name, row.patterns)) found = row.meaning;
    }
  }
  return found;
}

}  // namespace wireup::runtimes
