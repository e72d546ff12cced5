// A thread's stack as people read it: Python's frames stand in the place of the interpreter's own.
#pragma once

#include "model/thread_stacks.h"

namespace wireup {

// `script` is Python that is the user's own, and `library` is other Python.
enum class FrameKind : std::uint8_t { native, library, script };

struct ShownFrame : Frame {
  FrameKind kind = FrameKind::native;

  bool is_python() const { return kind != FrameKind::native; }
};
using ShownStack = std::vector<ShownFrame>;  // innermost frame first

// Without Python frames it is the native stack as it is. Every renderer's frames come from here.
ShownStack interleave(std::span<const Frame> native, const PythonStack& python);

// The texts below hold a job's own words: pass them through printable(), or escape them.

// "solver.c:12", "torch/__init__.py:7"; "" if the file is not known.
std::string describe_source(const ShownFrame& frame);
// "main (solver.c:12)", "MPI_Init", "libmpi.so.12+0x1a2b"; a frame that was inferred ends in "?".
std::string describe_frame(const ShownFrame& frame);
// What tells a frame from its siblings in the merged stacks: its name, and in Python its line too.
std::string distinct_name(const ShownFrame& frame);
// The names that are kept, with "..." for each run of the others.
std::vector<std::string> with_ellipses(std::vector<std::string> names, const std::vector<bool>& is_kept);

// The places of the two native frames that no shortened stack may hide.
struct KeyFrames {
  std::optional<std::size_t> mpi_call;  // the outermost, which is the one that the program made
  std::optional<std::size_t> own_line;  // the innermost of the user's own code that has a line, outside that call
};
KeyFrames key_frames_of(const ShownStack& stack);

// For a frame of libc that has no name. Its offset would mean nothing at the start of a line.
inline constexpr std::string_view kSomewhereInLibc = "(C library)";
bool is_in_libc(const Frame& frame);

}  // namespace wireup
