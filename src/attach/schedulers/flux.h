#pragma once

#include "attach/target.h"

namespace wireup::flux {

// Whether we run in a nested Flux instance, as a batch script or an allocation's shell does. There is no job id there.
bool is_in_own_instance();
Result<std::vector<std::string>> hosts_of_own_instance(Deadline deadline);

}  // namespace wireup::flux
