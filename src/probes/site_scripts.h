// What Slurm's daemon runs for the site. No step starts on a host until its Prolog has ended.
#pragma once

#include "model/host.h"

namespace wireup {

// They are root's, so only their command lines show, and under hidepid nothing.
std::vector<SiteScript> find_site_scripts();

}  // namespace wireup
