// The input is a library that a rank has mapped: it is parsed, searched, and unwound through.
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file_descriptor.h"
#include "base/files.h"
#include "fuzz/fuzz.h"
#include "probes/binary.h"
#include "tracer/aarch64_code.h"
#include "tracer/unwinder.h"

using namespace wireup;

namespace {

constexpr std::uint64_t kLoadedAt = std::uint64_t{1} << 32;
constexpr std::uint64_t kStride = 23;
constexpr std::uint64_t kEndOfCode = 0x600;  // in the seeds
constexpr std::size_t kLongestArmCode = 64;

void search(const Module& module) {
  if (const auto symbol = module.find_symbol("MPI_Init")) module.strings_used_by(*symbol);
  module.mentions_symbol("PMI_Init");
  for (std::uint64_t address = 0; address < kEndOfCode; address += kStride) {
    module.frame_at(address);
    const auto function = module.function_at(address);
    fuzz::require(!function || address - function->start < function->size, "a function holds its address");
    const std::string_view bytes = module.bytes_at(address).substr(0, kLongestArmCode);
    aarch64::variables_tested_for(bytes, address, 2);
    for (const std::uint64_t mark : aarch64::signing_marks(bytes))
      fuzz::require(mark < bytes.size(), "a signing mark lies in its entry");
  }
}

void unwind_through(const FileDescriptor& file, const std::string& path, std::uint64_t size) {
  struct stat status{};
  ::fstat(file.get(), &status);
  const proc::Mapping mapping{.start = Address{kLoadedAt},
                              .end = Address{kLoadedAt + size},
                              .executable = true,
                              .inode = status.st_ino,
                              .path = path};
  const ProcessImage image{Pid{::getpid()}, std::make_shared<const proc::Mappings>(1, mapping),
                           std::make_shared<ModuleCache>()};
  Unwinder unwinder;
  for (std::uint64_t address = kLoadedAt; address < kLoadedAt + kEndOfCode; address += kStride) {
    StackCopy copy{.start = Address{0x1000}, .bytes = std::string(256, '\0')};
    copy.registers = arch::registers_of({.stack_pointer = copy.start, .program_counter = Address{address}});
    unwinder.unwind(copy, image);
  }
}

}  // namespace

WIREUP_FUZZ(input) {
  for (const std::optional<std::uint64_t> bias : {std::optional<std::uint64_t>{}, std::optional{kLoadedAt}}) {
    if (const auto module = Module::parse(FileImage::of(std::string{input}), "", "libfuzzed.so", bias)) search(*module);
  }
  const FileDescriptor file{::memfd_create("library", MFD_CLOEXEC)};
  fuzz::require(static_cast<bool>(write_all(file.get(), input)), "the input can be made a file");
  const std::string path = fmt::format("/proc/self/fd/{}", file.get());
  read_binary(path, Depth::mpi);
  unwind_through(file, path, input.size());
}
