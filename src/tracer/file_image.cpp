#include "tracer/file_image.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <mutex>

#include "base/file_descriptor.h"

namespace wireup {
namespace {

// Writable, privately, because libelf may update the headers of sections that it decompresses.
constexpr int kImageAccess = PROT_READ | PROT_WRITE;
constexpr int kImageFlags = MAP_PRIVATE | MAP_NORESERVE;

// A signal handler walks the list of these, so none is ever freed: one that is unmapped has the size 0.
struct MappedRange {
  std::uintptr_t start = 0;
  std::atomic<std::size_t> size;
  MappedRange* next = nullptr;
};
std::atomic<MappedRange*> mapped_ranges;
const std::uintptr_t kPageSize = ::sysconf(_SC_PAGESIZE);

void fill_lost_pages(int signal, siginfo_t* fault, void* /*context*/) {
  const auto page = reinterpret_cast<std::uintptr_t>(fault->si_addr) & ~(kPageSize - 1);
  for (const MappedRange* range = mapped_ranges; range != nullptr; range = range->next) {
    const std::size_t size = range->size;
    if (page - range->start < size && ::mmap(reinterpret_cast<void*>(page), range->start + size - page, kImageAccess,
                                             kImageFlags | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED) {
      return;
    }
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

MappedRange* guard_against_truncation(void* start, std::size_t size) {
  static std::once_flag installed;
  std::call_once(installed, [] {
    struct sigaction action{};
    action.sa_sigaction = fill_lost_pages;
    action.sa_flags = SA_SIGINFO;
    ::sigaction(SIGBUS, &action, nullptr);
  });
  auto* const range = new MappedRange{reinterpret_cast<std::uintptr_t>(start), size, mapped_ranges};
  while (!mapped_ranges.compare_exchange_weak(range->next, range)) {
  }
  return range;
}

}  // namespace

std::optional<FileImage> FileImage::map(const std::string& path) {
  const FileDescriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const auto size = static_cast<std::size_t>(status.st_size);
  void* start = ::mmap(nullptr, size, kImageAccess, kImageFlags, file.get(), 0);
  if (start == MAP_FAILED) return std::nullopt;
  const auto unmap = [range = guard_against_truncation(start, size)](void* at) {
    ::munmap(at, range->size.exchange(0));
  };
  return FileImage{{static_cast<const char*>(start), size}, std::shared_ptr<void>{start, unmap}};
}

FileImage FileImage::of(std::string bytes) {
  auto owner = std::make_shared<std::string>(std::move(bytes));
  return {*owner, owner};
}

}  // namespace wireup
