#include "report/shown_stack.h"

#include <fmt/core.h>

#include "base/text.h"
#include "runtimes/functions.h"
#include "runtimes/libraries.h"
#include "runtimes/torch_frames.h"

namespace wireup {
namespace {

// A compiler may split the function, and give each part a suffix.
bool runs_bytecode(const Frame& frame) { return frame.function.starts_with("_PyEval_EvalFrameDefault"); }

// A program that has the interpreter linked in has frames of its own in the same module.
bool is_interpreters(const Frame& frame) {
  return matches_any(frame.module, "python python2* python3* libpython* platform-python*") ||
         (matches_any(frame.function, "_Py* Py*_* pymain_*") && !frame.function.starts_with("PyInit_"));
}

// Each import is half a dozen of these, which Python's own tracebacks leave out too. The innermost frame says what an
// import is at, unless it only passes a call on.
bool is_import_plumbing(const PythonFrame& frame, bool is_innermost) {
  return frame.file.starts_with("<frozen importlib._bootstrap") &&
         (!is_innermost || frame.function == "_call_with_frames_removed");
}

// What starts a process or a thread. A stack that has nothing else was cut short, and these are where it waits.
std::span<const Frame> without_start(std::span<const Frame> native) {
  const auto last = std::find_if(native.rbegin(), native.rend(), [](const Frame& frame) {
    return !is_in_libc(frame) && !frame.module.starts_with("libpthread") && frame.function != "_start";
  });
  return last != native.rend() ? native.first(native.rend() - last) : native;
}

bool is_mpi_call(const ShownFrame& frame) {
  if (frame.is_python()) return frame.function == kTorchInit;
  return call_of_function(frame.function, kind_of_library(frame.module) == LibraryKind::other) != Call::none;
}

// Libraries have lines too where their debugging symbols are installed, and so has code from the system's headers.
bool is_own_line(const ShownFrame& frame) {
  constexpr std::string_view kSystemLibraries =
      "libc.so* libc-2.* libm.so* libpthread* ld-* libstdc++* libgcc* libgfortran* libgomp* libwireup-trace* *python*";
  return !frame.is_python() && frame.line && kind_of_library(frame.module) == LibraryKind::other &&
         !matches_any(frame.module, kSystemLibraries) && !frame.file.starts_with("/usr/include/");
}

}  // namespace

ShownStack interleave(std::span<const Frame> native, const PythonStack& python) {
  ShownStack shown;
  auto next = python.begin();
  const auto add_one_call = [&] {
    for (bool has_ended = false; next != python.end() && !has_ended; ++next) {
      has_ended = next->entry;
      if (is_import_plumbing(*next, next == python.begin())) continue;
      shown.push_back({{.function = next->function, .file = next->file, .line = next->line},
                       next->in_library ? FrameKind::library : FrameKind::script});
    }
  };
  for (const Frame& frame : python.empty() ? native : without_start(native)) {
    if (python.empty() || !is_interpreters(frame)) shown.push_back({frame});
    if (runs_bytecode(frame)) add_one_call();
  }
  while (next != python.end()) add_one_call();
  return shown;
}

std::string describe_source(const ShownFrame& frame) {
  std::string_view file = base_name(frame.file);
  if (frame.is_python() && matches_any(file, "__init__.py __main__.py") && file.size() < frame.file.size()) {
    const std::string_view package = base_name({frame.file.data(), frame.file.size() - file.size() - 1});
    file = std::string_view{frame.file}.substr(frame.file.size() - file.size() - 1 - package.size());
  }
  if (frame.line && !file.empty()) return fmt::format("{}:{}", file, *frame.line);
  return frame.is_python() ? std::string{file} : "";
}

std::string describe_frame(const ShownFrame& frame) {
  const std::string source = describe_source(frame);
  return frame_name(frame) + (frame.inferred ? "?" : "") + (source.empty() ? "" : " (" + source + ")");
}

std::string distinct_name(const ShownFrame& frame) {
  return frame.is_python() ? describe_frame(frame) : frame_name(frame);
}

std::vector<std::string> with_ellipses(std::vector<std::string> names, const std::vector<bool>& is_kept) {
  std::vector<std::string> kept;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (is_kept[i] || i == 0 || is_kept[i - 1]) kept.push_back(is_kept[i] ? std::move(names[i]) : "...");
  }
  return kept;
}

KeyFrames key_frames_of(const ShownStack& stack) {
  KeyFrames key;
  const auto outside_call = std::find_if(stack.rbegin(), stack.rend(), is_mpi_call).base();
  if (outside_call != stack.begin()) key.mpi_call = outside_call - stack.begin() - 1;
  const auto own = std::find_if(outside_call, stack.end(), is_own_line);
  if (own != stack.end()) key.own_line = own - stack.begin();
  return key;
}

bool is_in_libc(const Frame& frame) { return matches_any(frame.module, "libc.so* libc-2.*"); }

}  // namespace wireup
