// What a library or program on disk says of itself: which build it is, and which MPI it holds.
#pragma once

#include <string>

#include "model/process.h"

namespace wireup {

struct Binary {
  std::string identity;  // as in Library; "" if the file cannot be read
  MpiFamily family = MpiFamily::unknown;
  std::string version;
  bool exports_mpi = false;  // It defines PMPI_Comm_rank, as every MPI library does and no tool that wraps one.
};

// Looking for an MPI reads the file's constants and symbols, a megabyte or two; the identity is in its first page.
// `mpi_if_exported` reads the constants only of a file that exports an MPI.
enum class Depth : std::uint8_t { identity, mpi_if_exported, mpi };
Binary read_binary(const std::string& path, Depth depth);

}  // namespace wireup
