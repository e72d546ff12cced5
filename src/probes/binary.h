// What can be read from a library or program on disk: which build it is, and which MPI it contains.
#pragma once

#include <string>

#include "model/process.h"

namespace wireup {

struct Binary {
  std::string identity;  // as in Library; "" if the file cannot be read
  MpiFamily family = MpiFamily::unknown;
  std::string version;
  // It defines PMPI_Comm_rank, which every MPI library does and a profiling wrapper does not.
  bool exports_mpi = false;
};

// How much of a file to read. The identity is in its first page, but looking for an MPI reads its constants and
// symbols, a megabyte or two. `mpi_if_exported` reads the constants only if the file exports MPI functions.
enum class Depth : std::uint8_t { identity, mpi_if_exported, mpi };
Binary read_binary(const std::string& path, Depth depth);

}  // namespace wireup
