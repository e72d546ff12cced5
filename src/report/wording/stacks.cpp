#include "report/wording/stacks.h"

#include <fmt/core.h>

#include "report/shown_stack.h"

namespace wireup {
namespace {

constexpr std::size_t kFramesShown = 5;
constexpr std::size_t kScriptFramesShown = 4;  // and the outermost
constexpr std::size_t kLongestFunction = 60;

std::string describe_call(const Wait& wait, std::string name) {
  if (wait.target == WaitTarget::pmi) return fmt::format("{}(PMI socket)", name);
  const bool has_file = !wait.path.empty() && wait.target != WaitTarget::import_lock;
  return has_file ? fmt::format("{}(\"{}\")", name, wait.path) : std::move(name);
}

// libc waits in helpers of its own, which have no names without debug symbols. Since glibc 2.41 most calls do.
std::span<const Frame> from_libcs_entry(const Stack& stack) {
  const auto entry = std::ranges::find_if(stack, [](const Frame& frame) {
    return !is_in_libc(frame) ||
           (!frame.function.empty() && frame.function.find("syscall_cancel") == std::string::npos);
  });
  return {entry != stack.end() && is_in_libc(*entry) ? entry : stack.begin(), stack.end()};
}

// Of the native frames, only main and the user's own innermost keep their lines: that is where to look. Without one of
// the user's, the innermost that has a line keeps it.
void drop_idle_lines(ShownStack& frames) {
  const auto has_line = [](const ShownFrame& frame) { return !frame.is_python() && frame.line; };
  const std::size_t kept =
      key_frames_of(frames).own_line.value_or(std::ranges::find_if(frames, has_line) - frames.begin());
  for (std::size_t i = 0; i < frames.size(); ++i) {
    if (i != kept && has_line(frames[i]) && frames[i].function != "main") frames[i].line.reset();
  }
}

// An offset in a library tells its reader nothing, and the system call does.
void name_innermost(ShownFrame& frame, const Wait& wait) {
  if (!frame.function.empty() || frame.is_python()) return;
  if (is_in_libc(frame)) {
    frame.function = wait.syscall.empty() ? kSomewhereInLibc : wait.syscall;
  } else if (contains(frame.module, ".so")) {
    frame.function = frame.module;
  }
}

// The named frames from the innermost one to main.
ShownStack telling_frames(const fact::CallStack& stack) {
  ShownStack told;
  // In a stripped program, an offset is all that tells one place of an MPI call from another.
  const bool is_native_call =
      stack.python_frames.empty() && !stack.frames.empty() && stack.frames.front().function.starts_with("MPI_");
  for (ShownFrame& frame : interleave(from_libcs_entry(stack.frames), stack.python_frames)) {
    if (frame.is_python()) {
      told.push_back(std::move(frame));
      continue;
    }
    if (frame.function.starts_with("__libc_start") || frame.function == "_start") break;
    const bool is_libcs_own = frame.function.starts_with('_') && is_in_libc(frame);
    const bool makes_mpi_call = is_native_call && told.size() == 1;
    if ((frame.function.empty() || is_libcs_own) && !told.empty() && !makes_mpi_call) continue;
    const bool is_last = frame.function == "main";
    told.push_back(std::move(frame));
    if (is_last) break;
  }
  drop_idle_lines(told);
  if (!told.empty()) name_innermost(told.front(), stack.wait);
  return told;
}

// A line has room for the two ends of a stack; or for its inner end, the user's script, and what that has called. The
// innermost of Python's frames, the MPI call and the user's own line always stay.
std::vector<bool> choose_frames(const ShownStack& frames) {
  std::vector<bool> is_kept(frames.size(), frames.size() <= kFramesShown);
  if (frames.size() <= kFramesShown) return is_kept;
  std::vector<std::size_t> own;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    if (frames[i].kind == FrameKind::script) own.push_back(i);
  }
  is_kept[0] = is_kept[1] = true;
  const KeyFrames key = key_frames_of(frames);
  is_kept[key.mpi_call.value_or(0)] = is_kept[key.own_line.value_or(0)] = true;
  const auto python = std::ranges::find_if(frames, &ShownFrame::is_python);
  if (python != frames.end()) is_kept[python - frames.begin()] = true;
  if (own.empty()) {
    is_kept[2] = is_kept[frames.size() - 2] = is_kept.back() = true;
    return is_kept;
  }
  for (const std::size_t i : std::span{own}.first(std::min(own.size(), kScriptFramesShown))) is_kept[i] = true;
  is_kept[own.back()] = true;
  // A decorator's name does not say what was called.
  std::size_t called = own.front();
  while (called > 1 && frames[called - 1].function == "wrapper") --called;
  if (called > 0) is_kept[called - 1] = true;
  return is_kept;
}

}  // namespace

std::string own_line_of(const fact::CallStack& stack) {
  const ShownStack frames = interleave(stack.frames, stack.python_frames);
  const auto script = std::ranges::find(frames, FrameKind::script, &ShownFrame::kind);
  if (script != frames.end()) return describe_source(*script);
  const std::optional<std::size_t> own = key_frames_of(frames).own_line;
  return own ? describe_source(frames[*own]) : "";
}

std::string describe_stack(const fact::CallStack& stack) {
  const ShownStack frames = telling_frames(stack);
  const std::string& call = stack.wait.syscall.empty() ? stack.wait.kernel_function : stack.wait.syscall;
  if (frames.empty()) return call.empty() ? "state " + name_of(stack.run) : describe_call(stack.wait, call);

  // The user's own line leads, as in a compiler's message, and is not said twice.
  const auto own = std::ranges::find(frames, FrameKind::script, &ShownFrame::kind);
  const bool leads = own != frames.end() && own != frames.begin();
  std::vector<std::string> names;
  for (const ShownFrame& frame : frames) {
    const std::string source = leads && &frame == &*own ? "" : describe_source(frame);
    names.push_back(shortened(frame_name(frame), kLongestFunction) + (frame.inferred ? "?" : "") +
                    (source.empty() ? "" : " (" + source + ")"));
  }
  if (!frames.front().is_python()) names.front() = describe_call(stack.wait, names.front());
  return (leads ? describe_source(*own) + ": " : "") +
         join(with_ellipses(std::move(names), choose_frames(frames)), " < ") +
         (stack.samples > 1 ? fmt::format(", in {} of {} samples", stack.alike, stack.samples) : "");
}

}  // namespace wireup
