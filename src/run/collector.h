// Receives the records that ranks push. It only reads, and only from connections that start with this run's token.
#pragma once

#include <limits>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <unordered_set>
#include <vector>

#include "base/deadline.h"
#include "base/file_descriptor.h"
#include "base/result.h"
#include "pmi-sniffer/wire/record.h"

namespace wireup {

// One process's record as far as it has come. Its times are still those of its host.
struct PushedRecord {
  wire::RecordedProcess process;
  std::vector<Event> events;
  wire::Client client;
  std::uint64_t unframed_bytes = 0;
  Seconds clock_offset = 0;       // Its clock is at least this far ahead of ours.
  std::optional<Seconds> closed;  // by our clock
};

class Collector {
 public:
  // Ranks can connect at once. If this fails, contact() still makes them keep records, which agents can read.
  Result<> listen();
  // Starts the thread that reads.
  void start();

  // The value of WIREUP_RECORD_VARIABLE.
  const std::string& contact() const { return contact_; }
  // When a rank's record last grew by anything but its end, as Unix time; 0 before the first.
  Seconds last_progress() const;
  // The processes that were turned away, because we could open no more descriptors.
  std::size_t turned_away() const;
  // Whether memory ran out, so that all records were dropped.
  bool has_given_up() const;
  std::vector<PushedRecord> records() const;  // in order of arrival
  // Waits until every connection has ended.
  void drain(Deadline deadline) const;

 private:
  // A connection that has yet to show the token.
  struct Stranger {
    int fd;
    Deadline until;
  };

  struct Stream {
    FileDescriptor socket;
    std::list<Stranger>::iterator as_stranger;  // unless it is ours
    wire::RecordReader reader;
    std::size_t bytes = 0;
    bool is_ours = false;
    Seconds clock_offset = std::numeric_limits<Seconds>::lowest();
    Seconds last_heard = 0;
    std::optional<bool> is_first_of_rank;

    // A rank's script that polls starts recorded processes all the time, and gets nowhere.
    bool matters() const { return is_first_of_rank == true || reader.shows_mpi(); }
  };

  void serve(const std::stop_token& stop);
  void give_up();
  void drop_oldest_stranger();
  void accept_all();
  void read_from(int fd);
  bool take(Stream& stream, std::string_view bytes);
  void close(int fd);

  std::string token_;
  std::string contact_ = std::string(kRecordTokenLength, '0');
  FileDescriptor listener_;
  FileDescriptor poller_;
  FileDescriptor doorbell_;  // wakes the thread when it is to end
  std::size_t most_open_ = 0;

  mutable std::mutex mutex_;  // guards what follows
  std::list<Stream> streams_;
  std::map<int, std::list<Stream>::iterator> open_;
  std::list<Stranger> strangers_;  // the oldest first
  std::unordered_set<std::size_t> seats_;
  Seconds last_progress_ = 0;
  std::size_t turned_away_ = 0;
  bool has_given_up_ = false;
  std::jthread thread_;  // last, so that it ends first
};

}  // namespace wireup
