#pragma once

#include "diagnosis/facts/fact.h"

namespace wireup {

// open("/scratch/in.fifo") < read_input < main, in 2 of 2 samples
std::string describe_stack(const fact::CallStack& stack);
// Where in the user's own code the thread stands: "solver.f90:12"; "" if the stack does not tell.
std::string own_line_of(const fact::CallStack& stack);

}  // namespace wireup
