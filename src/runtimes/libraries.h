// What part a shared library plays in an MPI start-up, told by its file's name.
#pragma once

#include "model/process.h"

namespace wireup {

// If a name fits several kinds, the first in this list wins: mca_pmix_ext.so is `pmi`.
enum class LibraryKind : std::uint8_t {
  other,
  mpi,       // the MPI library and its language bindings
  pmi,       // a PMI or PMIx client
  fabric,    // UCX, libfabric, verbs, PSM and their providers
  topology,  // hwloc, and the GPU and X11 libraries that it probes
  runtime,   // Open MPI's lower layers and plug-ins, PRRTE, Slurm
};

LibraryKind kind_of_library(std::string_view base_name);
// The MPI library itself, and not one of its language bindings.
bool is_core_of_mpi(std::string_view base_name);

// A string in the library that identifies an MPI derived from MPICH, and that survives stripping.
struct Banner {
  std::string_view text;
  MpiFamily family;
};
std::vector<Banner> known_banners();

}  // namespace wireup
