// Files in gzip, zstd and UTF-16, through all that `analyze` does to open one.
#include <sys/mman.h>

#include "base/file_descriptor.h"
#include "base/files.h"
#include "fuzz/fuzz.h"
#include "importers/load.h"
#include "model/validate.h"

using namespace wireup;

WIREUP_FUZZ(input) {
  const FileDescriptor file{::memfd_create("input", MFD_CLOEXEC)};
  fuzz::require(static_cast<bool>(write_all(file.get(), input)), "the input is written");
  const std::string path = fmt::format("/proc/self/fd/{}", file.get());
  const auto capture = load_capture(std::array{path});
  fuzz::require(capture || capture.error().message.starts_with(path), "a refusal names the file");
  fuzz::require(!capture || validate(*capture), "the capture is valid");
}
