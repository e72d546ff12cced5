// PyTorch's torchrun, its store, and the back ends Gloo and NCCL. runtimes/torch_frames.h reads their stacks.
#include "runtimes/runtime.h"

namespace wireup::runtimes {

Runtime pytorch() {
  Runtime known;
  // Since PyTorch 2.3 an agent renames itself pt_elastic, also when Accelerate or another program runs it.
  known.programs = {{{Part::launcher, LauncherKind::torchrun}, "torchrun pt_elastic"}};
  known.variables = {{LauncherKind::torchrun, "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", ""}};
  known.waits = {
      {Awaits::peers, "send recv Store.wait"},
      {Awaits::group,
       "all_reduce* all_gather* all_to_all* reduce reduce_scatter* broadcast gather scatter barrier monitored_barrier "
       "new_group destroy_process_group backward Work.wait"},
  };
  return known;
}

}  // namespace wireup::runtimes
