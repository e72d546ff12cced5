#include "tracer/module.h"

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>

#include "base/text.h"
#include "tracer/architecture.h"
#include "tracer/memory.h"

namespace wireup {
namespace {

std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  return offset <= bytes.size() ? bytes.substr(offset, size) : std::string_view{};
}

std::unique_ptr<Elf, int (*)(Elf*)> open_elf(std::string_view bytes) {
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  return {elf_memory(const_cast<char*>(bytes.data()), bytes.size()), elf_end};
}

}  // namespace

std::unique_ptr<Module> Module::parse(FileImage image, const std::string& root, std::string_view path,
                                      std::optional<std::uint64_t> copied_at_bias) {
  const std::string_view bytes = image.bytes;
  const auto header = value_at<Elf64_Ehdr>(bytes, 0);
  if (!header || !bytes.starts_with(ELFMAG) || header->e_ident[EI_CLASS] != ELFCLASS64 ||
      header->e_machine != arch::kElfMachine) {
    return nullptr;
  }
  std::unique_ptr<Module> module{new Module{std::move(image), std::string{base_name(path)}}};
  std::map<Elf64_Word, Elf64_Phdr> others;
  for (std::size_t i = 0; i < header->e_phnum; ++i) {
    const auto segment = value_at<Elf64_Phdr>(bytes, header->e_phoff + i * sizeof(Elf64_Phdr));
    if (!segment) return nullptr;
    if (segment->p_type == PT_LOAD) module->loads_.push_back(*segment);
    others[segment->p_type] = *segment;
  }
  if (others.contains(PT_GNU_EH_FRAME)) module->read_unwind_table(others[PT_GNU_EH_FRAME]);
  if (!copied_at_bias) module->read_sections(module->image_);
  if (module->symbol_tables_.empty() && others.contains(PT_DYNAMIC)) {
    module->read_dynamic_symbols(others[PT_DYNAMIC], copied_at_bias.value_or(0));
  }
  if (module->file_with_lines_.empty() && !root.empty()) module->read_debug_file(root, path);
  // Nobody debugs a start-up by the C library's line numbers, and unpacking them costs more than all else together.
  if (matches_any(module->name_, "libc.so* libc-2.* libpthread* ld-linux* ld-2.*")) module->file_with_lines_ = {};
  return module;
}

Module::~Module() {
  dwarf_end(dwarf_);
  elf_end(elf_);
}

void Module::read_unwind_table(const Elf64_Phdr& segment) {
  // Version 1, and the one choice of encodings that linkers make and libunwind can search.
  constexpr std::string_view kUsualHeader = "\x01\x1b\x03\x3b";
  constexpr std::size_t kHeaderSize = 12;
  const std::string_view bytes = bytes_at(segment.p_vaddr);
  const auto count = value_at<std::uint32_t>(bytes, 8);
  if (!bytes.starts_with(kUsualHeader) || !count || *count > (bytes.size() - kHeaderSize) / 8) return;
  unwind_table_ = {.header = segment.p_vaddr, .entries = segment.p_vaddr + kHeaderSize, .count = *count};
}

// Without section headers the table's length is not stated, but linkers put the names right behind it.
void Module::read_dynamic_symbols(const Elf64_Phdr& segment, std::uint64_t bias) {
  std::map<Elf64_Sxword, std::uint64_t> tags;
  const std::string_view entries = bytes_at(segment.p_vaddr).substr(0, segment.p_filesz);
  for (std::size_t at = 0; const auto entry = value_at<Elf64_Dyn>(entries, at); at += sizeof(Elf64_Dyn)) {
    tags[entry->d_tag] = entry->d_un.d_val;
  }
  const auto address = [&](Elf64_Sxword tag) { return tags[tag] >= bias ? tags[tag] - bias : tags[tag]; };
  std::uint64_t end = address(DT_STRTAB);
  for (const Elf64_Sxword tag : {DT_VERSYM, DT_GNU_HASH, DT_HASH}) {
    if (address(tag) > address(DT_SYMTAB)) end = std::min(end, address(tag));
  }
  if (end <= address(DT_SYMTAB)) return;
  symbol_tables_.push_back({bytes_at(address(DT_SYMTAB)).substr(0, end - address(DT_SYMTAB)),
                            bytes_at(address(DT_STRTAB)).substr(0, tags[DT_STRSZ])});
}

void Module::read_sections(const FileImage& image) {
  const auto elf = open_elf(image.bytes);
  std::size_t section_names = 0;
  if (!elf || elf_getshdrstrndx(elf.get(), &section_names) != 0) return;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    GElf_Shdr names{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type == SHT_NOBITS) continue;
    const char* name = elf_strptr(elf.get(), section_names, header.sh_name);
    if (name != nullptr && matches_any(name, ".debug_line .zdebug_line")) file_with_lines_ = image.bytes;
    const bool has_symbols = header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM;
    if (!has_symbols || gelf_getshdr(elf_getscn(elf.get(), header.sh_link), &names) == nullptr) continue;
    symbol_tables_.push_back(
        {slice(image.bytes, header.sh_offset, header.sh_size), slice(image.bytes, names.sh_offset, names.sh_size)});
    has_all_symbols_ = has_all_symbols_ || header.sh_type == SHT_SYMTAB;
  }
  const void* id = nullptr;
  if (const ssize_t size = dwelf_elf_gnu_build_id(elf.get(), &id); size > 1)
    build_id_.assign(static_cast<const char*>(id), size);
  GElf_Word checksum = 0;
  if (const char* link = dwelf_elf_gnu_debuglink(elf.get(), &checksum)) debug_link_ = base_name(link);
}

void Module::read_debug_file(const std::string& root, std::string_view path) {
  if (build_id_.empty()) return;
  const std::string id = to_hex(build_id_);
  std::vector<std::string> places{fmt::format("/usr/lib/debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2))};
  if (!debug_link_.empty() && debug_link_ != name_) {
    const std::string directory{path.substr(0, path.size() - name_.size())};
    places.insert(places.end(), {directory + debug_link_, directory + ".debug/" + debug_link_});
  }
  for (const std::string& place : places) {
    const auto image = FileImage::map(root + place);
    if (!image) continue;
    Module candidate{*image, name_};
    candidate.read_sections(*image);
    if (candidate.build_id_ != build_id_) continue;
    debug_image_ = *image;
    return read_sections(debug_image_);
  }
}

std::optional<std::uint64_t> Module::address_of_offset(std::uint64_t file_offset) const {
  for (const Elf64_Phdr& load : loads_) {
    if (file_offset >= load.p_offset && file_offset - load.p_offset < load.p_filesz)
      return load.p_vaddr + (file_offset - load.p_offset);
  }
  return std::nullopt;
}

std::optional<std::uint64_t> Module::address_of_mapped_code(std::uint64_t file_offset, std::uint64_t size) const {
  for (const Elf64_Phdr& load : loads_) {
    if ((load.p_flags & PF_X) != 0 && file_offset < load.p_offset + load.p_filesz && load.p_offset < file_offset + size)
      return load.p_vaddr - load.p_offset + file_offset;
  }
  return std::nullopt;
}

std::string_view Module::bytes_at(std::uint64_t address) const {
  for (const Elf64_Phdr& load : loads_) {
    if (address >= load.p_vaddr && address - load.p_vaddr < load.p_filesz) {
      return slice(slice(image_.bytes, load.p_offset, load.p_filesz), address - load.p_vaddr, load.p_filesz);
    }
  }
  return {};
}

std::optional<Module::Range> Module::function_at(std::uint64_t address) const {
  const auto entry = unwind_entry_for(address);
  return entry ? std::optional{entry->function} : std::nullopt;
}

std::optional<Module::UnwindEntry> Module::unwind_entry_for(std::uint64_t address) const {
  if (!unwind_table_) return std::nullopt;
  const std::string_view entries = bytes_at(unwind_table_->entries);
  const auto field = [&](std::size_t entry, std::size_t at) {
    return unwind_table_->header + value_at<std::int32_t>(entries, entry * 8 + at).value_or(0);
  };
  std::size_t low = 0;
  for (std::size_t high = unwind_table_->count; low < high;) {
    const std::size_t middle = (low + high) / 2;
    if (field(middle, 0) <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low == 0) return std::nullopt;
  // An FDE holds its length, its CIE, the function's start and then the function's size, each in four bytes.
  const Range function{field(low - 1, 0), value_at<std::uint32_t>(bytes_at(field(low - 1, 4)), 12).value_or(0)};
  if (address - function.start >= function.size) return std::nullopt;
  return UnwindEntry{.address = field(low - 1, 4), .function = function};
}

}  // namespace wireup
