#pragma once

#include "attach/target.h"

namespace wireup::flux {

// A batch script or an allocation's shell runs in a Flux instance of its own, where it is no job and has no job id.
bool is_in_own_instance();
Result<std::vector<std::string>> hosts_of_own_instance(Deadline deadline);

}  // namespace wireup::flux
