// Which MPI, PMI and fabric libraries a process has loaded.
#pragma once

#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "base/proc.h"
#include "probes/binary.h"
#include "runtimes/libraries.h"

namespace wireup {

// Looks at each file once, however many processes map it. Safe to share between threads.
class SoftwareProbe {
 public:
  // Fills in mpi_loaded, mpi_family, mpi_version, libraries and torch_version. Files that do not answer cost two
  // seconds, but only the first time. If `may_be_rank`, libraries with unknown names are searched for an MPI too.
  void describe(Pid pid, const proc::Mappings& mappings, Program& program, bool may_be_rank = true);

 private:
  struct File {
    LibraryKind kind = LibraryKind::other;
    bool listed = false;   // whether it goes into Program::libraries
    bool is_late = false;  // It could not be read in time, so its contents are not known.
    Binary binary;
    std::optional<std::string> torch_version;  // set for the extension module through which Python loads PyTorch
  };
  using FileId = std::pair<dev_t, ino_t>;

  void read_new_files(Pid pid, const std::vector<const proc::Mapping*>& code, bool may_be_rank);

  std::mutex mutex_;
  std::map<FileId, File> files_;
};

}  // namespace wireup
