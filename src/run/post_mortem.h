// What killed a job may still be there on its hosts, so they are probed once it has failed.
#pragma once

#include "attach/options.h"
#include "model/capture.h"

namespace wireup {

// Where the launcher was told to start ranks: by its options, its host file, or the Slurm allocation that it ran in.
std::vector<std::string> hosts_of_launch(const std::vector<std::string>& command);

struct PostMortem {
  // The launcher's host and the job's, with their facts, and with the job's programs checked on each.
  // A host that does not answer is among them only if the job took the same way there.
  std::vector<Host> hosts;
  std::vector<Gap> gaps;  // one for each host that did not answer
};

PostMortem probe_after_failure(const Capture& dead, const AttachOptions& options, bool tries_links);

}  // namespace wireup
