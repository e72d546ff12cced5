// Lets root run srun, ssh or a command of --rsh as a job's owner, with nothing of its own left in the process.
#pragma once

#include "base/account.h"
#include "base/child_process.h"

namespace wireup {

// A hidden subcommand: as-owner UID GID PROGRAM ARGUMENT...
inline constexpr std::string_view kAsOwnerCommand = "as-owner";

// The command, by way of that subcommand.
Command as_owner(Command command, Account owner);

// Is that subcommand, given the arguments of main. It returns only if it fails.
Error exec_as_owner(int count, char* const* arguments);

}  // namespace wireup
