#include "tui/snapshot.h"

#include "diagnosis/diagnose.h"
#include "model/host_list.h"
#include "report/overview.h"
#include "report/wording/verdict.h"

namespace wireup::tui {
namespace {

std::string list_silent_hosts(const Capture& capture) {
  std::vector<std::string> names;
  for (const Host& host : capture.hosts) {
    if (host.answered == false) names.push_back(host.name);
  }
  return fold_host_list(std::move(names), 60);
}

}  // namespace

Snapshot::Snapshot(Capture taken)
    : capture{std::move(taken)},
      job{capture},
      conclusion{diagnose(job)},
      diagnosis{put_in_words(conclusion)},
      waits{picture_of_waits(job, conclusion)},
      title{describe_job(capture)},
      silent_hosts{list_silent_hosts(capture)},
      gaps{describe_gaps(capture)},
      roster{take_roster(job, diagnosis.verdict)},
      map{job, roster},
      processes{grow_process_tree(job, roster)},
      main_calls{grow_call_tree(capture, roster, Threads::main)},
      all_calls{grow_call_tree(capture, roster, Threads::all)},
      traffic{arrange_traffic(job, roster)},
      hosts{job, roster} {}

}  // namespace wireup::tui
