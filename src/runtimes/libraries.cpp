#include "runtimes/libraries.h"

#include "runtimes/runtime.h"

namespace wireup {

// This is called for every frame, so the patterns are split only once.
LibraryKind kind_of_library(std::string_view base_name) {
  static const auto patterns = [] {
    std::vector<std::pair<LibraryKind, std::string_view>> all;
    for (const runtimes::Runtime& runtime : runtimes::all()) {
      for (const auto& row : runtime.libraries) {
        for (const auto pattern : words(row.patterns)) all.emplace_back(row.meaning, pattern);
      }
    }
    std::ranges::sort(all);
    return all;
  }();
  const auto found =
      std::ranges::find_if(patterns, [&](const auto& row) { return matches_pattern(base_name, row.second); });
  return found != patterns.end() ? found->first : LibraryKind::other;
}

bool is_core_of_mpi(std::string_view base_name) {
  const auto is_its_binding = [&](const runtimes::Runtime& runtime) {
    return matches_any(base_name, runtime.bindings);
  };
  return kind_of_library(base_name) == LibraryKind::mpi && std::ranges::none_of(runtimes::all(), is_its_binding);
}

std::vector<Banner> known_banners() {
  std::vector<Banner> banners;
  for (const runtimes::Runtime& runtime : runtimes::all())
    banners.insert(banners.end(), runtime.banners.begin(), runtime.banners.end());
  return banners;
}

}  // namespace wireup
