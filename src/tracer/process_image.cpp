#include "tracer/process_image.h"

#include <sys/stat.h>

#include "base/text.h"
#include "tracer/memory.h"

namespace wireup {
namespace {

constexpr std::size_t kLargestCopy = std::size_t{256} << 20;
constexpr std::string_view kVdso = "[vdso]";

bool is_same_file(const proc::Mapping& left, const proc::Mapping& right) {
  return left.inode == right.inode && left.device == right.device && left.path == right.path;
}

std::uint64_t size_of(const proc::Mapping& mapping) { return raw(mapping.end) - raw(mapping.start); }

// Overlay and snapshot file systems show other numbers in maps than stat gives; there the headers must agree.
bool is_the_mapped_file(const std::string& path, const FileImage& image, Pid pid, const proc::Mapping& first) {
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0 && status.st_ino == first.inode) return true;
  const auto headers = read_memory(pid, first.start, std::min<std::size_t>(image.bytes.size(), 1024));
  return headers && first.offset == 0 && image.bytes.starts_with(*headers);
}

// Puts what the process has mapped back at its offsets. Section headers, and so local symbols, are not among it.
std::unique_ptr<Module> copy_from_memory(Pid pid, const proc::Mappings& mappings, const proc::Mapping& first) {
  std::string bytes;
  for (const proc::Mapping& part : mappings) {
    if (!is_same_file(part, first) || part.offset > kLargestCopy || part.offset + size_of(part) > kLargestCopy)
      continue;
    const std::string content = read_memory(pid, part.start, size_of(part)).value_or("");
    bytes.resize(std::max(bytes.size(), part.offset + content.size()));
    bytes.replace(part.offset, content.size(), content);
  }
  const bool is_movable = value_at<Elf64_Ehdr>(bytes, 0).value_or(Elf64_Ehdr{}).e_type == ET_DYN;
  return Module::parse(FileImage::of(std::move(bytes)), "", first.path, is_movable ? raw(first.start) : 0);
}

std::unique_ptr<Module> open_module(Pid pid, const proc::Mappings& mappings, const proc::Mapping& mapping) {
  if (mapping.path == kVdso) {
    return Module::parse(FileImage::of(read_memory(pid, mapping.start, size_of(mapping)).value_or("")), "",
                         mapping.path);
  }
  const proc::Mapping& first =
      *std::ranges::find_if(mappings, [&](const auto& other) { return is_same_file(other, mapping); });
  // The process's root leads into its mount namespace, and its exe link to a program that has been deleted.
  const std::string root = proc::path(pid, "root");
  for (const std::string& path : {root + std::string{mapping.path}, proc::path(pid, "exe")}) {
    auto image = FileImage::map(path);
    if (image && is_the_mapped_file(path, *image, pid, first))
      return Module::parse(std::move(*image), root, mapping.path);
  }
  return copy_from_memory(pid, mappings, first);
}

}  // namespace

const Module* ModuleCache::module_of(Pid pid, const proc::Mappings& mappings, const proc::Mapping& mapping) {
  if (mapping.inode == 0 && mapping.path != kVdso) return nullptr;
  std::unique_lock lock{mutex_};
  Entry& entry = entries_[{mapping.device, mapping.inode}];
  lock.unlock();  // A file on a dead file system must hold up only those who need it.
  std::call_once(entry.opened, [&] { entry.module = open_module(pid, mappings, mapping); });
  return entry.module.get();
}

std::optional<Address> LoadedModule::address_of(std::string_view symbol) const {
  const auto found = module->find_symbol(symbol);
  return found ? std::optional{Address{bias + found->start}} : std::nullopt;
}

// By file offset, not by the mapping's start: UCX patches libc, which splits its text into many mappings.
std::optional<ModuleAddress> ProcessImage::locate(Address address) const {
  const proc::Mapping* mapping = proc::find_mapping(*mappings_, address);
  const Module* module =
      mapping != nullptr && mapping->executable ? modules_->module_of(pid_, *mappings_, *mapping) : nullptr;
  const auto own = module != nullptr ? module->address_of_offset(mapping->offset + (raw(address) - raw(mapping->start)))
                                     : std::nullopt;
  return own ? std::optional{ModuleAddress{module, *own}} : std::nullopt;
}

std::optional<LoadedModule> ProcessImage::load(const proc::Mapping& code) const {
  const Module* module = modules_->module_of(pid_, *mappings_, code);
  const auto start = module != nullptr ? module->address_of_mapped_code(code.offset, size_of(code)) : std::nullopt;
  return start ? std::optional{LoadedModule{module, raw(code.start) - *start}} : std::nullopt;
}

std::optional<LoadedModule> ProcessImage::find_module(std::string_view patterns) const {
  const auto code = std::ranges::find_if(*mappings_, [&](const proc::Mapping& mapping) {
    return mapping.executable && matches_any(base_name(mapping.path), patterns);
  });
  return code != mappings_->end() ? load(*code) : std::nullopt;
}

std::optional<LoadedModule> ProcessImage::module_at_path(std::string_view path) const {
  const auto code = std::ranges::find_if(
      *mappings_, [&](const proc::Mapping& mapping) { return mapping.executable && mapping.path == path; });
  return code != mappings_->end() ? load(*code) : std::nullopt;
}

}  // namespace wireup
