// Network file systems that do not answer. A process that is stuck on one is blamed by held_processes.cpp.
#include "diagnosis/hazards.h"
#include "diagnosis/rules/rules.h"

namespace wireup::rules {

void mounts(const Analysis& job, Claims& found) {
  Hazards hazards;
  for (const HostView& host : job.hosts()) {
    if (host.facts == nullptr) continue;
    for (const FileSystem& mount : host.facts->silent_mounts) {
      // A parallel file system stops answering if one server is lost, and that server may hold none of the job's files.
      hazards.push_back({.cause = Cause::blocked_io,
                         .host = &host,
                         .fact = fact::mount_silent(mount.type, mount.path),
                         .stops_jobs = mount.type.starts_with("nfs")});
    }
  }
  propose(job, hazards, found);
}

}  // namespace wireup::rules
