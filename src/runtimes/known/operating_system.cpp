// The C library's resolver and loader, and the remote shells.
#include "runtimes/runtime.h"

namespace wireup::runtimes {

Runtime operating_system() {
  Runtime known;
  known.programs = {{{Part::remote_shell}, "ssh rsh rsh-* qrsh blaunch pbs_tmrsh"}};
  known.activities = {
      {Activity::resolving_name, "*getaddrinfo *getnameinfo *gethostbyname* *gethostbyaddr*"},
      {Activity::resolving_name, "*res_context_* _nss_dns_* libnss_dns* libresolv*"},
      {Activity::loading, "_dl_start* dl_main _dl_sysdep_start"},
  };
  return known;
}

}  // namespace wireup::runtimes
