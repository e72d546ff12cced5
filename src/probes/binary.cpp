#include "probes/binary.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "base/file_descriptor.h"
#include "base/text.h"
#include "runtimes/libraries.h"

namespace wireup {
namespace {

constexpr std::size_t kLargestSection = std::size_t{32} << 20;
constexpr std::string_view kNul{"\0", 1};

struct Constants {
  std::string_view bytes;
  std::uint64_t address = 0;

  std::size_t find(std::string_view text) const {
    const void* found = bytes.empty() ? nullptr : ::memmem(bytes.data(), bytes.size(), text.data(), text.size());
    return found ? static_cast<const char*>(found) - bytes.data() : std::string_view::npos;
  }
  bool hold(std::string_view text) const { return find(text) != std::string_view::npos; }
  // The strings in `length` bytes from `offset` on.
  std::vector<std::string_view> strings(std::size_t offset, std::size_t length) const {
    return words(bytes.substr(std::min(offset, bytes.size()), length), kNul);
  }
};

template <class Wanted>
Elf_Scn* find_section(Elf* elf, GElf_Shdr& header, Wanted wanted) {
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); section; section = elf_nextscn(elf, section)) {
    if (gelf_getshdr(section, &header) && header.sh_size <= kLargestSection && wanted()) return section;
  }
  return nullptr;
}

Constants read_constants(Elf* elf) {
  std::size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  GElf_Shdr header{};
  Elf_Scn* section = find_section(elf, header, [&] {
    const char* name = elf_strptr(elf, names, header.sh_name);
    return name && name == std::string_view{".rodata"};
  });
  const Elf_Data* data = elf_getdata(section, nullptr);
  if (!data || !data->d_buf) return {};
  return {.bytes = {static_cast<const char*>(data->d_buf), data->d_size}, .address = header.sh_addr};
}

// Recognises an MPI by a string that even a statically linked program keeps: a topic of Open MPI's help files, or a key
// of MPICH's error table. Open MPI is tried first, since its ROMIO brings some of MPICH's keys along.
MpiFamily family_of(const Constants& constants) {
  const auto is_held = [&](const Banner& row) { return constants.hold(row.text); };
  const std::vector<Banner> banners = known_banners();
  // Only wireup-trace itself holds all the banners.
  if (std::ranges::all_of(banners, is_held)) return MpiFamily::unknown;
  if (constants.hold("mpi_init:startup:internal-failure")) return MpiFamily::open_mpi;
  if (!constants.hold("**inittwice")) return MpiFamily::unknown;
  const auto banner = std::ranges::find_if(banners, is_held);
  return banner != banners.end() ? banner->family : MpiFamily::mpich;
}

bool is_version(std::string_view text) {
  const auto [major, rest] = split_once(text, ".");
  return parse_number<unsigned>(major) && parse_number<unsigned>(rest.substr(0, 1)) && !contains(text, " ");
}

std::string first_version(const std::vector<std::string_view>& candidates) {
  const auto found = std::ranges::find_if(candidates, is_version);
  return found != candidates.end() ? std::string{*found} : "";
}

std::string version_by_symbol(Elf* elf, const Constants& constants, GElf_Word table_type) {
  GElf_Shdr header{};
  Elf_Data* table = elf_getdata(find_section(elf, header, [&] { return header.sh_type == table_type; }), nullptr);
  GElf_Sym symbol{};
  for (int i = 0; table && gelf_getsym(table, i, &symbol); ++i) {
    const std::uint64_t offset = symbol.st_value - constants.address;
    if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || offset >= constants.bytes.size()) continue;
    const char* name = elf_strptr(elf, header.sh_link, symbol.st_name);
    if (name && matches_any(name, "MPII_Version_string MPIR_Version_string ompi_version_string")) {
      return first_version(constants.strings(offset, symbol.st_size));
    }
  }
  return {};
}

bool exports_function(Elf* elf, std::string_view function) {
  GElf_Shdr header{};
  Elf_Data* table = elf_getdata(find_section(elf, header, [&] { return header.sh_type == SHT_DYNSYM; }), nullptr);
  GElf_Sym symbol{};
  for (int i = 0; table && gelf_getsym(table, i, &symbol); ++i) {
    const char* name = symbol.st_shndx != SHN_UNDEF ? elf_strptr(elf, header.sh_link, symbol.st_name) : nullptr;
    if (name && name == function) return true;
  }
  return false;
}

// Since 4.1, MPICH hides its version symbol. The version string is then found next to the library's ABI number, such as
// "18:2:6", because the same source file defines both.
std::string version_beside_abi(const Constants& constants) {
  constexpr std::size_t kReach = 96;
  const std::string_view bytes = constants.bytes;
  for (auto colon = bytes.find(':'); colon != std::string_view::npos; colon = bytes.find(':', colon + 1)) {
    if (colon < kReach || bytes[colon - 1] < '0' || bytes[colon - 1] > '9') continue;
    const auto start = bytes.rfind('\0', colon) + 1;
    const auto numbers = split(split_once(bytes.substr(start, 16), kNul).first, ':');
    const auto is_number = [](std::string_view text) { return parse_number<unsigned>(text).has_value(); };
    if (numbers.size() != 3 || !std::ranges::all_of(numbers, is_number)) continue;
    std::string version = first_version(constants.strings(colon - kReach, 2 * kReach));
    if (!version.empty()) return version;
  }
  return {};
}

// The version is the word after the banner, or the next string if the banner is a printf format.
std::string version_in_banner(const Constants& constants, std::string_view banner) {
  for (Constants rest = constants; rest.hold(banner);) {
    rest.bytes.remove_prefix(rest.find(banner) + banner.size());
    std::string version = first_version(words(rest.bytes.substr(0, 48), std::string_view{" ,\0", 3}));
    if (!version.empty()) return version;
  }
  return {};
}

// Intel's and Cray's libraries need their banners, because their version symbol gives the MPICH that they are built on.
std::string version_of(Elf* elf, const Constants& constants, MpiFamily family) {
  if (family == MpiFamily::intel_mpi) return version_in_banner(constants, "Intel(R) MPI Library ");
  if (family == MpiFamily::cray_mpich) return version_in_banner(constants, "CRAY MPICH version ");
  std::string version = version_by_symbol(elf, constants, SHT_DYNSYM);
  if (version.empty() && family != MpiFamily::open_mpi) version = version_beside_abi(constants);
  return version.empty() ? version_by_symbol(elf, constants, SHT_SYMTAB) : version;
}

}  // namespace

Binary read_binary(const std::string& path, Depth depth) {
  const FileDescriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat status{};
  if (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  Binary binary{.identity = fmt::format("{} bytes", status.st_size)};

  elf_version(EV_CURRENT);
  // The file is read and not mapped, since a library that is being overwritten would kill us with SIGBUS.
  const std::unique_ptr<Elf, int (*)(Elf*)> elf{elf_begin(file.get(), ELF_C_READ, nullptr), elf_end};
  if (!elf) return binary;
  const void* build_id = nullptr;
  if (const ssize_t length = dwelf_elf_gnu_build_id(elf.get(), &build_id); length > 0) {
    binary.identity = to_hex({static_cast<const char*>(build_id), static_cast<std::size_t>(length)});
  }
  // PMPI_Init would not do: our own recorder exports it.
  binary.exports_mpi = depth == Depth::mpi_if_exported && exports_function(elf.get(), "PMPI_Comm_rank");
  if (depth != Depth::mpi && !binary.exports_mpi) return binary;

  const Constants constants = read_constants(elf.get());
  binary.family = family_of(constants);
  if (binary.family != MpiFamily::unknown) binary.version = version_of(elf.get(), constants, binary.family);
  return binary;
}

}  // namespace wireup
