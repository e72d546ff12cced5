// What Cray MPICH, its PMI and its launchers add to MPICH.
#include "runtimes/runtime.h"

namespace wireup::runtimes {

Runtime cray() {
  Runtime known;
  known.programs = {
      {{Part::launcher, LauncherKind::unknown}, "aprun"},
      {{Part::proxy, LauncherKind::pals}, "palsd"},
  };
  known.variables = {{LauncherKind::pals, "PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_SIZE", "PALS_APID"}};
  known.libraries = {{LibraryKind::pmi, "libpals.so*"}};
  known.bindings = "libmpi_gtl_*";
  known.banners = {{"CRAY MPICH", MpiFamily::cray_mpich}};
  known.phases = {{Phase::pmi_init, "_pmi_init _pmi_mmap_init _pmi_mmap_tmp _pmi_inet_setup _pmi_control_net_init"}};
  return known;
}

}  // namespace wireup::runtimes
