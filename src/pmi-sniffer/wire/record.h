// Reads what the recorder wrote for one process (see recorder/format.h). The bytes may arrive in pieces of any size.
// Times are Unix times, by the clock of the process's host.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/proc.h"
#include "base/result.h"
#include "model/gap.h"
#include "pmi-sniffer/recorder/format.h"
#include "pmi-sniffer/wire/decoder.h"

namespace wireup::wire {

// A file on the rank's host. Its size is used to check that the file of that name on our host is the same.
struct RecordedFile {
  std::string path;
  std::optional<std::uint64_t> size;
  auto operator<=>(const RecordedFile&) const = default;
};

struct RecordedFrame {
  RecordedFile module;
  std::uint64_t return_address = 0;  // in the module
  std::string symbol;                // as the dynamic loader knows it
};

struct RecordedProcess {
  std::string token;
  std::string host;  // the name that the host gives itself
  std::optional<Pid> pid;
  std::optional<Pid> parent;
  Program program;              // its name, executable, environment and limits
  proc::Environment variables;  // including those that say which rank it is
  std::vector<RecordedFile> libraries;
  bool lost_pmi_descriptor = false;
  Seconds started = 0;
  Seconds last_entry = 0;
  std::optional<Exit> exit;
  std::vector<RecordedFrame> backtrace;  // set if the process gave up inside MPI_Init
  bool became_other_program = false;     // Its last entry is an exec.
  bool is_cut = false;                   // The record reached its size limit, so the rest is not known.
};

class RecordReader {
 public:
  // An error is final: it means that the bytes are not a record.
  Result<> feed(std::string_view bytes);

  const RecordedProcess& process() const { return process_; }
  // The process's requests and milestones, from its PMI connection on, in order of time. If `is_silent`, the process
  // has ended or gone quiet, and a request that it sent only in part is included.
  std::vector<Event> events(bool is_silent) const;
  // The rank and world that the traffic names. If the process spoke both PMI and PMIx, those of PMIx.
  Client client() const;
  std::uint64_t unframed_bytes() const;
  // Whether the process has loaded an MPI library, called MPI_Init, or used PMI.
  bool shows_mpi() const { return !process_.libraries.empty() || !milestones_.empty() || has_spoken_; }

 private:
  void read_entry(const RecordEntry& entry, std::string_view payload);
  void read_process(std::string_view fields);
  void read_libraries(std::string_view fields);
  void read_backtrace(std::string_view texts);
  void add_milestone(std::string_view command, bool answered);
  Exit& exit();
  bool has_own_server() const;
  std::vector<const Decoder*> decoders() const { return {pmi_.get(), pmix_.get()}; }

  RecordedProcess process_;
  std::string pending_;
  std::size_t size_ = 0;
  bool has_spoken_ = false;
  std::unique_ptr<Decoder> pmi_ = make_pmi_decoder(Origin::captured);
  std::unique_ptr<Decoder> pmix_ = make_pmix_decoder(Origin::captured);
  std::vector<Event> milestones_;
  std::optional<std::size_t> open_init_;  // the index in `milestones_` of an MPI_Init that has not returned
  std::optional<Event> open_join_;        // A join is dropped once it returns, since programs make thousands.
};

// The init state according to the record, for use where the library's own variable cannot be read.
InitState init_state_of(const RecordedProcess& process, const std::vector<Event>& events);

Gap cut_record(std::string host);
Gap unframed_traffic(std::string host);

// Removes the recorder's own frames from a rank's stack, but keeps one if no other frame names the MPI call.
void hide_recorder(Stack& stack);

}  // namespace wireup::wire
