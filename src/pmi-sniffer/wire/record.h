// Reads what the recorder wrote in one process (recorder/format.h), in pieces cut anywhere. Times are Unix times by
// the clock of the process's host.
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

// The size tells whether a file of that name on another host is the same one.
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
  std::string host;  // what it calls itself
  std::optional<Pid> pid;
  std::optional<Pid> parent;
  Program program;              // its name, executable, environment and limits
  proc::Environment variables;  // also those that say which rank it is
  std::vector<RecordedFile> libraries;
  bool lost_pmi_descriptor = false;
  Seconds started = 0;
  Seconds last_entry = 0;
  std::optional<Exit> exit;
  std::vector<RecordedFrame> backtrace;  // if it gave up inside MPI_Init
  bool became_other_program = false;     // Its last entry is an exec.
  bool is_cut = false;                   // The record is full, so the rest of its history is not known.
};

class RecordReader {
 public:
  // An error is final: these are not the bytes of a record.
  Result<> feed(std::string_view bytes);

  const RecordedProcess& process() const { return process_; }
  // Its requests and its milestones from the connection on, in order of time. Of a process that has ended or fallen
  // silent, a request that it left unfinished is included.
  std::vector<Event> events(bool is_silent) const;
  // As the traffic names it. PMIx wins if it spoke both protocols.
  Client client() const;
  std::uint64_t unframed_bytes() const;
  // Whether the process has an MPI library, or has acted as if it had.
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
  std::optional<std::size_t> open_init_;  // among the milestones
  std::optional<Event> open_join_;        // One that has returned is not kept: programs make them by the thousand.
};

// As far as the record tells. This serves where the library's own variable cannot be read.
InitState init_state_of(const RecordedProcess& process, const std::vector<Event>& events);

Gap cut_record(std::string host);
Gap unframed_traffic(std::string host);

// Takes the recorder's own frames out of a rank's stack, except one that alone names the MPI call.
void hide_recorder(Stack& stack);

}  // namespace wireup::wire
