#include "diagnosis/facts/output.h"

#include "report/wording/sentences.h"

namespace wireup {

Sentences sentences_of_output() {
  return {
      // Lines
      {fact::citation, "{place}"},
      {fact::message, "{line}[ ({times} times)]"},
      {fact::meaning, "{pattern:pattern}"},
      {fact::printed_on, "[ on {hosts}]"},
      {fact::named_peers, "[{peers:long}|a host]"},
      {fact::first_error,
       "[{is_after_start_up}a later MPI call failed, so start-up was over|nothing shows that start-up failed]; the "
       "first "
       "error is: {line}"},
      {fact::unknown_errors, "the job printed an error that is not known"},
      {fact::complaints, "these lines are not known, and may say what is amiss"},
      {fact::may_be_after_start_up, "nothing shows that this happened in start-up: {meaning}"},
      {fact::need_not_be_cause, "a message that need not be the cause: {meaning}"},
      {fact::after_start_up, "start-up was over by then: {meaning}"},
      {fact::job_went_on, "the job went on after this message: {meaning}"},
      {fact::may_be_later_fence, "this is not the step's first fence, so it may be the one in MPI_Finalize"},
      {fact::thread_pinned_outside,
       "on {host} a progress thread is pinned to CPU {cpu}, and the ranks have only CPUs {owned}"},
      {fact::then_aborted, "a rank then sent abort"},
      {fact::call_failed, "[{is_spawn}a spawn|{call}] failed, and no message that is known says why"},
      {fact::innermost_call, "the innermost call that failed is {function}"},
      // Logs
      {fact::sent_no_request, "{ranks} [{has_died}died before the first PMI request|never sent a PMI request]"},
      {fact::late_or_exited, "a log cannot tell a rank that is late from one that has exited"},
      {fact::unmentioned, "the log has no line of {ranks}, and all other ranks wait in the first fence"},
      {fact::outside_mpi, "{rank} is outside MPI, and others wait in MPI_Init"},
      {fact::held_in_start_up, "a rank is held in start-up[, in phase {phase}][ ({frame})]"},
      {fact::take_all_stacks, "take the stacks of all ranks: the culprit's is the one that differs"},
      {fact::left_init, "this rank has left MPI_Init; if the job hangs, it does so later, in the program's own work"},
      {fact::compare_later_stacks,
       "while it hangs, `wireup-trace attach` compares all ranks, and names the one that the others wait for"},
      {fact::crashed, "{process} crashed in start-up"},
      {fact::aborted, "{sender} aborted the job, and the log does not say why"},
      {fact::trace_ends, "the trace ends in {call} on {target}"},
      {fact::has_not_returned, "{call} has not returned"},
      {fact::display_unanswered, "hwloc waits for an X11 display, {display}, that never answers"},
      {fact::gpu_driver_unanswered, "the GPU driver does not answer at {device}"},
      {fact::name_server_unanswered, "the name server at {address} does not answer"},
      {fact::connection_unanswered, "a connection to {address} gets no answer"},
      {fact::all_greet_alone, "every process is rank 0 of 1: launcher and MPI library do not match"},
      {fact::log_tells_too_little, "the log tells too little; run the job again with more output"},
      {fact::record_next_run,
       "with any MPI: `wireup-trace run -- mpiexec ...`, or `wireup-trace attach` while it hangs"},
      {fact::make_mpich_verbose,
       "MPICH and MVAPICH: `mpiexec -verbose -l`; Intel MPI: `I_MPI_HYDRA_DEBUG=1 I_MPI_DEBUG=10`; Flux: `flux run -o "
       "verbose=2`"},
      {fact::make_open_mpi_verbose,
       "Open MPI: `--mca plm_base_verbose 10 --timeout 60 --get-stack-traces`, and `-x` for each of "
       "`PMIX_MCA_pmix_client_\\{base,get,fence\\}_verbose=10`"},
  };
}

}  // namespace wireup
