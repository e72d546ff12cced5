// A rule is a pure function from an Analysis to the explanations that it finds. It reads no clock, file or process,
// so a saved capture always gives the same answer. rules/rules.h lists them, and diagnose.cpp ranks what they propose.
#pragma once

#include "diagnosis/analysis.h"

namespace wireup {

// How much a finding has to do with the stall.
enum class Bearing : std::uint8_t {
  hazard,   // True, and explains nothing here: only ever a note.
  symptom,  // Says where start-up stands, and not why: `undetermined`.
  effect,   // Explains the wait, and may have a deeper cause: a rank that is gone, late or stopped.
  cause,    // Explains the stall.
  root,     // Explains what another cause would: the full /dev/shm behind the dead rank.
};

struct Candidate {
  Finding finding;  // The ranking sets its role, and adds the catalogue's fixes if it has no help.
  Bearing bearing = Bearing::cause;
  bool fatal = false;  // The job met an error that it cannot go on from.
  // Whether it stands although every rank has left MPI_Init, as a failed first connection does. Otherwise it is
  // only a note on a job that started.
  bool holds_after_init = false;
};

using Candidates = std::vector<Candidate>;
using Rule = void (*)(const Analysis& job, Candidates& found);

}  // namespace wireup
