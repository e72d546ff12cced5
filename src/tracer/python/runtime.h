// Finds CPython in a process, and tells its version, by exported symbols alone.
#pragma once

#include "tracer/process_image.h"
#include "tracer/python/layout.h"
#include "tracer/python/memory_blocks.h"

namespace wireup::python {

struct Runtime {
  Pid pid{};
  Layout layout;
  Address state{};      // _PyRuntime
  Address code_type{};  // PyCode_Type, by which a pointer to code is told from any other
  int minor = 0;        // of Python 3
  mutable MemoryBlocks memory{pid};
};

// Nothing if neither the executable nor a libpython has an interpreter. An error if its version is not known.
Result<std::optional<Runtime>> find_runtime(const ProcessImage& image, std::string_view executable);

}  // namespace wireup::python
