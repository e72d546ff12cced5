#include "probes/software.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "base/within.h"

namespace wireup {
namespace {

constexpr Seconds kLibraryPatience = 2;

// Open MPI loads and unloads dozens of plug-ins as it starts. Only those that carry messages are worth listing.
bool is_listed(std::string_view name, LibraryKind kind) {
  if (matches_any(name, "mca_* libmca_* pmix_mca_*")) return matches_any(name, "mca_pml_* mca_mtl_* mca_btl_*");
  return kind != LibraryKind::other && kind != LibraryKind::topology;
}

// torch/version.py lies beside the module, and has a line such as: __version__ = '2.4.1+cu121'
std::string read_torch_version(const std::string& module) {
  const std::string file = module.substr(0, module.rfind('/')) + "/version.py";
  const std::string text = is_regular_file(file) ? read_file(file).value_or("") : "";
  const auto parts = words(split_once(split_once(text, "__version__ = ").second, "\n").first, "'\"");
  return parts.empty() ? "" : std::string{parts.front().substr(0, parts.front().find_first_not_of("0123456789."))};
}

struct Reading {
  std::string path;
  Depth depth;
};

}  // namespace

void SoftwareProbe::read_new_files(Pid pid, const std::vector<const proc::Mapping*>& code, bool may_be_rank) {
  const std::string executable = read_link(proc::path(pid, "exe")).value_or("");
  const bool has_mpi_library = std::ranges::any_of(
      code, [](const proc::Mapping* mapping) { return kind_of_library(base_name(mapping->path)) == LibraryKind::mpi; });
  std::vector<Reading> readings;
  std::vector<File*> unread;
  for (const proc::Mapping* mapping : code) {
    const auto [place, is_new] = files_.try_emplace({mapping->device, mapping->inode});
    if (!is_new) continue;
    File& file = place->second;
    file.kind = kind_of_library(base_name(mapping->path));
    file.listed = is_listed(base_name(mapping->path), file.kind);
    if (matches_any(mapping->path, "*/torch/_C.*.so")) {
      const std::string module = proc::path(pid, "root").append(mapping->path);
      file.torch_version =
          within(Deadline::after(kLibraryPatience), [module] { return read_torch_version(module); }).value_or("");
    }
    if (mapping->path == executable && !has_mpi_library) {  // The MPI may be linked statically.
      readings.push_back({proc::path(pid, "exe"), Depth::mpi});
    } else if (file.listed && !mapping->deleted) {  // What now has a deleted library's name is another build.
      readings.push_back({proc::path(pid, "root").append(mapping->path),
                          file.kind == LibraryKind::mpi ? Depth::mpi : Depth::identity});
    } else if (may_be_rank && !has_mpi_library && file.kind == LibraryKind::other && !mapping->deleted) {
      readings.push_back({proc::path(pid, "root").append(mapping->path), Depth::mpi_if_exported});
    } else {
      continue;
    }
    unread.push_back(&file);
  }
  const auto binaries = each_within(readings.size(), 1, Deadline::after(kLibraryPatience), [readings](std::size_t i) {
    return read_binary(readings[i].path, readings[i].depth);
  });
  for (std::size_t i = 0; i < unread.size(); ++i) {
    unread[i]->is_late = !binaries[i];
    unread[i]->binary = binaries[i].value_or(Binary{});
    unread[i]->listed = unread[i]->listed || unread[i]->binary.exports_mpi;
  }
}

void SoftwareProbe::describe(Pid pid, const proc::Mappings& mappings, Program& program, bool may_be_rank) {
  if (mappings.empty()) return;  // The process is a zombie or unreadable, so nothing is known.
  std::vector<const proc::Mapping*> code;
  for (const proc::Mapping& mapping : mappings) {
    if (!mapping.executable || mapping.inode == 0) continue;
    if (code.empty() || code.back()->inode != mapping.inode) code.push_back(&mapping);
  }
  const std::lock_guard lock{mutex_};
  const auto is_known = [&](const proc::Mapping* mapping) {
    return files_.contains({mapping->device, mapping->inode});
  };
  if (!std::ranges::all_of(code, is_known)) read_new_files(pid, code, may_be_rank);

  program.mpi_loaded = false;
  program.libraries.clear();
  for (const proc::Mapping* mapping : code) {
    const File& file = files_.at({mapping->device, mapping->inode});
    const bool holds_mpi = file.binary.family != MpiFamily::unknown || file.binary.exports_mpi;
    if (holds_mpi || file.kind == LibraryKind::mpi || file.kind == LibraryKind::pmi) program.mpi_loaded = true;
    if (file.is_late && program.mpi_loaded == false) program.mpi_loaded.reset();
    if (holds_mpi && program.mpi_version.empty()) {
      program.mpi_family = file.binary.family;
      program.mpi_version = file.binary.version;
    }
    if (file.torch_version) program.torch_version = file.torch_version;
    if (file.listed)
      program.libraries.push_back({.path = std::string{mapping->path}, .identity = file.binary.identity});
  }
  std::ranges::sort(program.libraries);  // The order of addresses differs from rank to rank.
}

}  // namespace wireup
