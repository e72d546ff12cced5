#include "tracer/python/memory_blocks.h"

namespace wireup::python {

std::string MemoryBlocks::read(Address address, std::size_t size) {
  constexpr std::size_t kBlockSize = 1024;  // It divides the page size, so a block is readable whole or not at all.
  if (size > kBlockSize) return read_memory(pid_, address, size).value_or("");
  std::string bytes;
  while (bytes.size() < size) {
    const std::uint64_t next = raw(address) + bytes.size();
    const auto [block, is_new] = blocks_.try_emplace(next - (next % kBlockSize));
    if (is_new) block->second = read_memory(pid_, Address{block->first}, kBlockSize).value_or("");
    if (block->second.size() < kBlockSize) break;
    bytes.append(block->second, next % kBlockSize, size - bytes.size());
  }
  return bytes;
}

}  // namespace wireup::python
