// The part of base/proc.h that reads /proc/PID/maps. These files are most of what an agent reads, so it is tuned.
#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <unordered_set>

#include "base/file_descriptor.h"
#include "base/proc.h"

namespace wireup::proc {
namespace {

// Reads a number and steps over the one character that follows it. Unlike from_chars, it does not branch on whether a
// digit is a letter, which in an address cannot be predicted.
std::uint64_t take_number(std::string_view& text, unsigned base) {
  std::uint64_t value = 0;
  std::size_t length = 0;
  for (; length < text.size() && text[length] >= '0' && text[length] != ':'; ++length)
    value = (value * base) + (text[length] & 15) + (9 * (text[length] >> 6));
  text.remove_prefix(std::min<std::size_t>(length + 1, text.size()));
  return value;
}

// All ranks map the same few hundred files, so each path is stored once.
std::string_view lasting_copy(std::string_view path) {
  thread_local std::unordered_set<std::string_view> known_to_thread;  // This saves taking the lock.
  if (const auto known = known_to_thread.find(path); known != known_to_thread.end()) return *known;
  static std::mutex mutex;
  static auto& paths = *new std::unordered_set<std::string>;  // An abandoned thread may outlive static objects.
  const std::lock_guard lock{mutex};
  return *known_to_thread.insert(*paths.emplace(path).first).first;
}

std::optional<Mapping> parse_mapping(std::string_view line) {
  Mapping mapping;
  mapping.start = Address{take_number(line, 16)};
  mapping.end = Address{take_number(line, 16)};
  if (line.size() < 5) return std::nullopt;
  mapping.writable = line[1] == 'w';
  mapping.executable = line[2] == 'x';
  mapping.shared = line[3] == 's';
  line.remove_prefix(5);
  mapping.offset = take_number(line, 16);
  const auto device_major = take_number(line, 16);
  mapping.device = makedev(device_major, take_number(line, 16));
  mapping.inode = take_number(line, 10);
  while (line.starts_with(' ')) line.remove_prefix(1);
  constexpr std::string_view kDeleted = " (deleted)";
  mapping.deleted = line.ends_with(kDeleted);
  if (mapping.deleted) line.remove_suffix(kDeleted.size());
  mapping.path = line;
  return mapping;
}

// Returns what follows the last whole line.
std::string_view add_mappings(std::string_view text, Mappings& mappings) {
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    auto mapping = parse_mapping(text.substr(0, end));
    if (!mapping) continue;
    const bool continues_file = !mappings.empty() && mappings.back().path == mapping->path;
    mapping->path = continues_file ? mappings.back().path : lasting_copy(mapping->path);
    mappings.push_back(*mapping);
  }
  return text;
}

}  // namespace

Result<Mappings> read_mappings(Pid pid) {
  const std::string name = path(pid, "maps");
  const FileDescriptor file{::open(name.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return system_error("cannot read " + name);
  // The text is parsed a piece at a time, into a list that keeps its room: fresh memory costs more than parsing.
  thread_local Mappings found;
  found.clear();
  std::array<char, 32768> text;  // A line holds one path, of which each character takes four at most.
  for (std::size_t kept = 0;;) {
    const ssize_t count = ::read(file.get(), text.data() + kept, text.size() - kept);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return system_error("cannot read " + name);
    if (count == 0) return Mappings{found};
    const std::string_view rest = add_mappings({text.data(), kept + count}, found);
    kept = rest.size();
    std::memmove(text.data(), rest.data(), kept);
  }
}

Mappings parse_mappings(std::string_view text) {
  Mappings mappings;
  add_mappings(std::string{text} + '\n', mappings);
  return mappings;
}

const Mapping* find_mapping(const Mappings& mappings, Address address) {
  const auto found = std::ranges::upper_bound(mappings, address, {}, &Mapping::end);
  return found != mappings.end() && found->start <= address ? &*found : nullptr;
}

}  // namespace wireup::proc
