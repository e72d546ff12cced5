// Keeps the ends of the job's standard output and error. A file or a device is the job's own to write to, so that it
// meets a full disk as it would without us; a file is read back. A pipe, socket or terminal gets a copy, made by a
// process that lasts as long as the job writes: the job does not notice if wireup-trace is killed or held up.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "base/deadline.h"
#include "base/file_descriptor.h"
#include "base/result.h"
#include "model/message.h"
#include "probes/output.h"

namespace wireup {

class OutputRelay {
 public:
  // This forks, so call it before any thread is started.
  static Result<OutputRelay> start();

  // What the job gets as its descriptor 1 or 2: a terminal if ours is one, and the same for both if ours are.
  int input_for(int fd) const { return inputs_.contains(fd) ? inputs_.at(fd).get() : fd; }
  void close_inputs() { inputs_.clear(); }

  // Waits until all is copied, also to a slow reader. A daemon that the job left behind can keep the streams open, so
  // a relay that has nothing to write gets only `patience`.
  void finish(Seconds patience);
  // Fails if the copy could not be written.
  Result<> outcome() const;
  OutputTail last_lines() const;

 private:
  struct Tail;
  OutputRelay() = default;

  std::map<int, FileDescriptor> inputs_;
  std::map<int, off_t> file_starts_;
  std::vector<std::shared_ptr<Tail>> tails_;
  FileDescriptor done_;  // ends with the relay
};

}  // namespace wireup
