// Turns a copy of a thread's registers and stack into frames, after the thread has been released.
#pragma once

#include <memory>
#include <mutex>

#include "tracer/architecture.h"
#include "tracer/process_image.h"

namespace wireup {

struct StackCopy {
  arch::Registers registers;
  Address start{};
  std::string bytes;
};

// From just below the stack pointer to the end of its mapping, within a limit.
Result<StackCopy> copy_stack(const ProcessImage& image, const arch::Registers& registers);

inline constexpr std::size_t kMostFrames = 256;

// What a frame keeps while the function that it has called runs. If this differs, that is another call.
struct FrameState {
  std::size_t variables = 0;  // a hash of its part of the stack, and of its callers'
  // Of a thread that was not stopped, only those are known that an inner frame has saved.
  std::array<std::optional<std::uint64_t>, std::tuple_size_v<decltype(arch::kPreservedRegisters)>> registers;

  bool differs_from(const FrameState& other) const;
};

struct Backtrace {
  Stack frames;
  std::vector<FrameState> states;  // one for each frame
  bool complete = false;           // It reaches the thread's outermost frame.
  // If it ends for want of the frame pointer, which /proc does not show: the stack pointer of its last frame.
  std::optional<Address> lacks_frame_pointer_at;
  bool lacks_link_register = false;         // It ends in an Arm leaf function, of a thread that was not stopped.
  std::optional<ModuleAddress> last_place;  // in the code, of its last frame
};

// libunwind with accessors of our own; libunwind-ptrace is fifteen times slower and loses its way in split mappings.
// Code addresses are rewritten to (module, offset), so that its cache serves every process despite ASLR. Where
// unwind information ends, the backtrace ends: no chain of frame pointers is assumed. Safe to share between threads.
class Unwinder {
 public:
  Unwinder();
  ~Unwinder();

  Backtrace unwind(const StackCopy& copy, const ProcessImage& image);

 private:
  struct AddressSpace;
  struct Walk;

  std::unique_ptr<AddressSpace> borrow();

  std::mutex mutex_;
  std::vector<std::unique_ptr<AddressSpace>> idle_;  // One for each thread at work, so none waits for a stuck one.
};

}  // namespace wireup
