#include "diagnosis/facts/ranks.h"

#include "report/wording/sentences.h"

namespace wireup {

Sentences sentences_of_ranks() {
  return {
      // Late
      {fact::still_loading, "{ranks} {ranks:is/are} still being loaded"},
      {fact::not_in_init, "{ranks} {ranks:has/have} not called MPI_Init"},
      {fact::seems_not_in_init, "{ranks} {ranks:seems/seem} not to have called MPI_Init"},
      {fact::late_and_blocked, "{lateness}, and [{lateness:waits/wait} for {awaited}|{lateness:is/are} blocked]"},
      {fact::in_task_prolog, "{ranks} {ranks:has/have} not started, as Slurm's TaskProlog has not ended"},
      {fact::await_loading,
       "a slow or crowded file system does this; look again in a minute with `wireup-trace attach`, to see whether "
       "they get on"},
      // Gone
      {fact::ended_early, "{ranks} ended before start-up was over"},
      {fact::process_ended, "{process} {how}[{was_in_init} inside MPI_Init]"},
      {fact::host_is_short, "{host} should have {expected:#rank} and has {found}"},
      {fact::host_is_emptied, "{host} has none of its ranks left"},
      {fact::launcher_ended_rest, "the launcher has ended other ranks since"},
      {fact::hidepid_may_hide, "/proc has hidepid there, which would also hide a live rank that is not dumpable"},
      {fact::read_before_error, "MPI_Init failed there: read the lines before this error in the job's output"},
      {fact::find_last_words,
       "look for its last words in the job's output, and in `dmesg` on its host if it was killed"},
      // Odd
      {fact::place_in_start_up, "[in phase {phase}|at an unknown point][, inside {component}]"},
      {fact::stuck_at, "{ranks} {ranks:is/are} stuck {place}"},
      {fact::none_is_behind, "{count:#rank} {count:waits/wait} {place}, and none is behind the others"},
      {fact::others_unseen,
       "{count:#rank} {count:waits/wait} {place}; {unseen} could not be seen[, as {silent} did not answer]"},
      {fact::check_silent_hosts, "check {hosts}: no rank that was seen is behind the others"},
      {fact::already_ended, "{ranks:long} {ranks:has/have} already ended"},
      // The job as a whole
      {fact::all_started, "{ranks:the only rank is/all {ranks} ranks are} past start-up"},
      {fact::started_or_ended, "{ranks} of {of} ranks {ranks:is/are} past start-up; the rest have ended"},
      {fact::started_beside_helpers,
       "every MPI rank is past start-up; besides them, {helpers:#task} {helpers:has/have} loaded no MPI"},
      {fact::no_launcher_yet, "the job runs, and has not started an MPI launcher yet"},
      {fact::none_in_init_yet, "no rank is in MPI_Init yet, and none waits for another"},
      {fact::under_way, "start-up is under way; it last made progress {since_progress} ago"},
      {fact::stalled_unexplained, "start-up makes no progress, and nothing that was seen says why"},
      {fact::failed_unexplained, "the job ended during start-up, and nothing that was seen says why"},
      {fact::ended_unseen, "the job ended before it was seen to start or to stall"},
      {fact::partly_seen_started,
       "{ranks} of {of} ranks {ranks:was/were} seen past start-up, and nothing of the others"},
      {fact::too_little_seen, "no fault was seen, and too little else to say that the job started"},
      {fact::hazards_found, "{count:#hazard} on {hosts}"},
      {fact::no_host_probed, "no host could be probed"},
      {fact::no_hazard_found, "no known hazard on {hosts:#host}[; {silent} more could not be probed]"},
      {fact::launch_without_ipv4,
       "these hosts have only IPv6 addresses, and this mpiexec looks names up for IPv4: launch with `srun`, or have "
       "the hosts given IPv4 addresses"},
  };
}

}  // namespace wireup
