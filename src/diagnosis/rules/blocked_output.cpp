// A launcher that is blocked writing the job's output, as to a full pipe or a stopped terminal.
#include "diagnosis/evidence.h"
#include "diagnosis/rules/rules.h"
#include "model/thread_stacks.h"

namespace wireup::rules {
namespace {

bool stays_in_write(const Analysis& job, const Actor& actor) {
  const Wait& wait = wait_of(job.capture(), actor);
  const bool needs_reader =
      wait.target == WaitTarget::pipe || wait.target == WaitTarget::fifo || wait.target == WaitTarget::terminal;
  const auto& states = actor.process->states;
  if (!wait.writing || !needs_reader || states.size() < 2 || states.back().run != RunState::sleeping) return false;
  if (actor.thread == 0) return states.back().wait == states[states.size() - 2].wait;
  return has_kept_its_stacks(actor.process->threads[actor.thread]);
}

// Whether a late rank is itself blocked writing to stdout or stderr. If only a side thread of the launcher is blocked,
// the launcher still serves PMI, and only ranks that print are held up.
bool late_rank_prints(const Analysis& job, const Waiters& waiters) {
  return std::ranges::any_of(waiters.worlds, [&](WorldId id) {
    const WorldView& world = job.worlds()[id.index];
    return std::ranges::any_of(processes_of(world, world.in(Phase::before_init)), [&](const Process* rank) {
      const Actor last = job.waits().chain_from({rank}).actors.back();
      const auto fd = wait_of(job.capture(), last).fd;
      return stays_in_write(job, last) && (fd == 1 || fd == 2);
    });
  });
}

Claim describe_blockage(const Analysis& job, const Actor& writer) {
  const Process& launcher = *writer.process;
  const Wait& wait = wait_of(job.capture(), writer);
  const bool is_terminal = wait.target == WaitTarget::terminal;
  Claim claim = blame(job, {&launcher}, Cause::output_blocked, job.phase_of(launcher), Confidence::high,
                      fact::output_blocked(name_process(job, launcher), is_terminal));
  claim.waiting = count_waiters(job, {&launcher});
  if (writer.thread != 0) add_wait_chain(job, writer, claim);
  claim.help = {fact::release_output(is_terminal), fact::send_output_to_file()};
  return claim;
}

}  // namespace

void blocked_output(const Analysis& job, Claims& found) {
  for (const Process* launcher : job.launchers()) {
    for (std::size_t thread = 0; thread < launcher->threads.size() && !has_ended(*launcher); ++thread) {
      if (!stays_in_write(job, {launcher, thread})) continue;
      Claim& claim = found.emplace_back(describe_blockage(job, {launcher, thread}));
      const Waiters waiters = job.waits().waiters_for({launcher});
      if (late_rank_prints(job, waiters)) {
        claim.subject = Prerequisite{};
      } else if (thread != 0 || waiters.basis == Basis::assumed) {
        claim.subject = Aside{};
      }
      break;
    }
  }
}

}  // namespace wireup::rules
