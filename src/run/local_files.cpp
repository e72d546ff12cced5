#include "run/local_files.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "base/within.h"
#include "runtimes/libraries.h"

namespace wireup {
namespace {

constexpr Seconds kPatience = 5;

// As a process's maps would name it.
std::string real_path(const std::string& path) {
  std::error_code ignored;
  const std::string resolved = std::filesystem::canonical(path, ignored);
  return resolved.empty() ? path : resolved;
}

}  // namespace

template <class Read>
auto LocalFiles::read_if_same(const wire::RecordedFile& file, Read read) {
  using Content = std::invoke_result_t<Read, std::string>;
  if (is_hung_) return Content{};
  auto value = within(Deadline::after(kPatience), [file, read] {
    std::error_code failure;
    return std::filesystem::file_size(file.path, failure) == file.size ? read(real_path(file.path)) : Content{};
  });
  is_hung_ = !value;
  return std::move(value).value_or(Content{});
}

Stack LocalFiles::name_frames(std::span<const wire::RecordedFrame> frames) {
  const auto parse = [](const std::string& path) -> std::shared_ptr<const Module> {
    auto image = FileImage::map(path);
    return image ? Module::parse(std::move(*image), "", path) : nullptr;
  };
  Stack stack;
  for (const wire::RecordedFrame& recorded : frames) {
    const auto [place, is_new] = modules_.try_emplace(recorded.module);
    if (is_new) place->second = read_if_same(recorded.module, parse);
    Frame frame{.function = recorded.symbol, .module = std::string{base_name(recorded.module.path)}};
    if (place->second) frame = place->second->frame_at(recorded.return_address - 1);
    frame.offset = recorded.return_address;
    stack.push_back(std::move(frame));
  }
  wire::hide_recorder(stack);
  return stack;
}

void LocalFiles::describe(std::span<const wire::RecordedFile> libraries, Program& program) {
  for (const wire::RecordedFile& library : libraries) {
    const Depth depth = kind_of_library(base_name(library.path)) == LibraryKind::mpi ? Depth::mpi : Depth::identity;
    const auto [place, is_new] = binaries_.try_emplace(library);
    if (is_new)
      place->second =
          read_if_same(library, [depth](const std::string& path) { return std::pair{path, read_binary(path, depth)}; });
    const auto& [path, binary] = place->second;
    program.libraries.push_back({.path = path.empty() ? library.path : path, .identity = binary.identity});
    if (binary.family == MpiFamily::unknown || !program.mpi_version.empty()) continue;
    program.mpi_family = binary.family;
    program.mpi_version = binary.version;
  }
  std::ranges::sort(program.libraries);
}

}  // namespace wireup
