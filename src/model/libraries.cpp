#include "model/libraries.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.h"

namespace wireup {
namespace {

struct Libraries {
  LibraryKind kind;
  std::string_view patterns;
};

// The first row that fits wins.
constexpr Libraries kLibraries[] = {
    {LibraryKind::mpi,
     "libmpi.so* libmpi_*.so* libmpich*.so* libmpifort*.so* libmpicxx*.so* libfmpich.so* "
     "libmpi-*.so* libmvapich*.so* libopen_mpi.so*"},
    {LibraryKind::pmi,
     "libpmi.so* libpmi2.so* libpmix.so* libpmix-*.so* libpals.so* libslurm_pmi.so* mca_pmix_*.so "
     "pmix_mca_*.so"},
    {LibraryKind::fabric,
     "libucp.so* libuct.so* libuct_*.so* libucs.so* libucm.so* libucc.so* libfabric.so* lib*-fi.so "
     "libibverbs.so* librdmacm.so* libibumad.so* lib*-rdmav*.so libmlx4.so* libmlx5.so* "
     "libefa.so* libpsm2.so* libpsm_infinipath.so* libcxi.so* libdat2.so* libdaplofa.so* "
     "libhcoll.so* libxpmem.so*"},
    {LibraryKind::topology,
     "libhwloc*.so* hwloc_*.so libX11.so* libxcb.so* libXNVCtrl.so* libcuda.so* libcudart.so* "
     "libnvidia-*.so* libOpenCL.so* libze_*.so* libhsa-runtime*.so* libamdhip*.so* "
     "librocm_smi*.so*"},
    {LibraryKind::runtime, "libopen-rte*.so* libopen-pal*.so* libprrte.so* mca_*.so libmca_*.so* libslurm*.so*"},
};

}  // namespace

LibraryKind kind_of_library(std::string_view base_name) {
  static const auto patterns = [] {
    std::vector<std::pair<std::string_view, LibraryKind>> all;
    for (const Libraries& row : kLibraries) {
      for (const auto pattern : words(row.patterns)) all.emplace_back(pattern, row.kind);
    }
    return all;
  }();
  const auto found =
      std::ranges::find_if(patterns, [&](const auto& row) { return matches_pattern(base_name, row.first); });
  return found != patterns.end() ? found->second : LibraryKind::other;
}

}  // namespace wireup
