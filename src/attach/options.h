#pragma once

#include <functional>
#include <string>

#include "base/deadline.h"
#include "model/reflect.h"

namespace wireup {

WIREUP_ENUM(Via, automatic, srun, ssh, local)

struct AttachOptions {
  Via via = Via::automatic;
  std::string rsh;       // a shell command that takes the place of ssh
  Seconds timeout = 30;  // for one round of asking the hosts
  Seconds stall_timeout = 5;
  std::size_t fan_out = 256;  // the most hosts that one host logs in to, while relays work
  bool may_stop = true;
  // Called on the sampling thread whenever a host answers.
  std::function<void(std::size_t answered, std::size_t asked)> on_progress;
};

}  // namespace wireup
