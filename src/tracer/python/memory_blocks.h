// Reads a process's memory in blocks, and keeps them. The fields of a Python object, and the frames of a thread, lie
// side by side, so one system call serves many small reads.
#pragma once

#include <map>

#include "tracer/memory.h"

namespace wireup::python {

class MemoryBlocks {
 public:
  explicit MemoryBlocks(Pid pid) : pid_{pid} {}

  // Up to `size` bytes; fewer where the mapping ends.
  std::string read(Address address, std::size_t size);
  template <class T>
  std::optional<T> value(Address address) {
    return value_at<T>(read(address, sizeof(T)), 0);
  }
  // Makes later reads show the memory as it is then.
  void forget() { blocks_.clear(); }

 private:
  Pid pid_;
  std::map<std::uint64_t, std::string> blocks_;  // by their addresses
};

}  // namespace wireup::python
