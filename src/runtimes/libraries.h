// What part a shared library plays in an MPI start-up, told by its file's name.
#pragma once

#include "model/process.h"

namespace wireup {

// A name that fits several kinds is of the first: mca_pmix_ext.so is PMI.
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

// A constant that tells a descendant of MPICH from it, and that stripping leaves.
struct Banner {
  std::string_view text;
  MpiFamily family;
};
std::vector<Banner> known_banners();

}  // namespace wireup
