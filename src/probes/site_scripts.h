// The site scripts that slurmd is running. No step starts on a host until its Prolog has ended.
#pragma once

#include "model/host.h"

namespace wireup {

// The scripts run as root, so only their command lines can be read, and under hidepid nothing can.
std::vector<SiteScript> find_site_scripts();

}  // namespace wireup
