// A rule is a pure function from an Analysis to the explanations that it finds. It reads no clock, file or process,
// so a saved capture always gives the same answer. rules/rules.h lists them, and diagnose.cpp ranks what they propose.
#pragma once

#include "diagnosis/analysis.h"

namespace wireup {

// How much of the stall a finding explains. Of those that the waits lead to, the one that explains most is the cause.
enum class Explains : std::uint8_t {
  nothing,     // It is true, and only ever a note.
  where,       // Where start-up stands: `undetermined`.
  who,         // Whom the others wait for: a rank that is gone or late.
  why,         // What holds that one up.
  deeper_why,  // What lies behind another cause: the full /dev/shm behind the dead rank.
};

struct Candidate {
  Finding finding;  // The ranking sets its role, and adds the catalogue's fixes if it has no help.
  Explains explains = Explains::why;
  bool fatal = false;  // The job met an error that it cannot go on from.
  // Whether it stands although every rank has left MPI_Init, as a failed first connection does. Otherwise it is
  // only a note on a job that started.
  bool holds_after_init = false;
};

using Candidates = std::vector<Candidate>;
using Rule = void (*)(const Analysis& job, Candidates& found);

}  // namespace wireup
