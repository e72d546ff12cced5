// One ELF file that processes have mapped: its symbols, unwind table and source lines. Addresses here are the file's
// own, before loading, so one Module serves every process. The file may be damaged: every read is checked.
#pragma once

#include <elf.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/process.h"
#include "tracer/file_image.h"

struct Dwarf;
struct Elf;

namespace wireup {

class Module {
 public:
  struct Range {
    std::uint64_t start = 0;
    std::uint64_t size = 0;
  };

  // The sorted table of .eh_frame_hdr.
  struct UnwindTable {
    std::uint64_t header = 0;
    std::uint64_t entries = 0;
    std::uint32_t count = 0;
  };

  // An FDE of .eh_frame.
  struct UnwindEntry {
    std::uint64_t address = 0;
    Range function;
  };

  // Null unless the image is an ELF file for this processor. `root` and `path` lead to its separate debug file.
  // An image that was copied from memory gives its load bias, by which the loader has moved its dynamic section.
  static std::unique_ptr<Module> parse(FileImage image, const std::string& root, std::string_view path,
                                       std::optional<std::uint64_t> copied_at_bias = std::nullopt);
  ~Module();

  const std::string& name() const { return name_; }
  std::optional<std::uint64_t> address_of_offset(std::uint64_t file_offset) const;
  // Where an executable mapping of this part of the file starts. With pages of 64 KiB, most of it may be other
  // segments.
  std::optional<std::uint64_t> address_of_mapped_code(std::uint64_t file_offset, std::uint64_t size) const;
  // From the address to the end of its segment; empty outside the file.
  std::string_view bytes_at(std::uint64_t address) const;
  std::string_view code_of(Range function) const { return bytes_at(function.start).substr(0, function.size); }
  const std::optional<UnwindTable>& unwind_table() const { return unwind_table_; }

  // A defined symbol, also a local one where the file has them.
  std::optional<Range> find_symbol(std::string_view name) const;
  // Whether it defines or needs this symbol.
  bool mentions_symbol(std::string_view name) const;
  // By the unwind table, so also in a stripped file.
  std::optional<Range> function_at(std::uint64_t address) const;
  std::optional<UnwindEntry> unwind_entry_for(std::uint64_t address) const;
  std::vector<std::string_view> strings_used_by(Range function) const;

  // The function and source line of an instruction. A symbol names it only if the address lies inside the symbol.
  Frame frame_at(std::uint64_t address) const;

 private:
  struct SymbolTable {
    std::string_view symbols;
    std::string_view names;
  };

  Module(FileImage image, std::string name) : image_{std::move(image)}, name_{std::move(name)} {}
  void read_unwind_table(const Elf64_Phdr& segment);
  void read_dynamic_symbols(const Elf64_Phdr& segment, std::uint64_t bias);
  void read_sections(const FileImage& image);
  void read_debug_file(const std::string& root, std::string_view path);
  template <class Visit>
  void for_each_symbol(Visit visit) const;
  std::string_view symbol_at(std::uint64_t address) const;
  std::string_view inferred_name(std::uint64_t address) const;
  void add_source_line(std::uint64_t address, Frame& frame) const;

  FileImage image_;
  FileImage debug_image_;
  std::string name_;
  std::vector<Elf64_Phdr> loads_;
  std::optional<UnwindTable> unwind_table_;
  std::vector<SymbolTable> symbol_tables_;
  bool has_all_symbols_ = false;
  std::string build_id_;
  std::string debug_link_;
  std::string_view file_with_lines_;

  mutable std::mutex mutex_;  // guards what follows, which is filled on demand
  mutable std::map<std::uint64_t, Frame> frames_;
  mutable std::map<std::string, std::optional<Range>, std::less<>> symbols_;
  mutable Elf* elf_ = nullptr;
  mutable Dwarf* dwarf_ = nullptr;
};

}  // namespace wireup
