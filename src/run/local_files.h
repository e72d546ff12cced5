// A record names files, and this host usually has the same ones. One is read only if its size is the same here.
#pragma once

#include <map>
#include <span>

#include "pmi-sniffer/wire/record.h"
#include "probes/binary.h"
#include "tracer/module.h"

namespace wireup {

// Each file is opened once. After a file system has failed to answer, nothing more is tried.
class LocalFiles {
 public:
  Stack name_frames(std::span<const wire::RecordedFrame> frames);
  // Fills libraries, mpi_family and mpi_version.
  void describe(std::span<const wire::RecordedFile> libraries, Program& program);

 private:
  template <class Read>
  auto read_if_same(const wire::RecordedFile& file, Read read);

  bool is_hung_ = false;
  std::map<wire::RecordedFile, std::shared_ptr<const Module>> modules_;
  std::map<wire::RecordedFile, std::pair<std::string, Binary>> binaries_;  // each with its real path
};

}  // namespace wireup
