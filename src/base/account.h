// Users, and how root becomes one. A user can read the environment, memory and descriptors of every process that runs
// under their id, so such a process must keep nothing of root's.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/ids.h"
#include "base/result.h"

namespace wireup {

struct Account {
  std::uint32_t user = 0;
  std::uint32_t group = 0;
  bool operator==(const Account&) const = default;
};

Account own_account();
// Nothing if there is no such user, or the directory service does not answer in time.
std::optional<Account> account_named(const std::string& name);
// The number itself, if the directory service does not answer.
std::string user_name(std::uint32_t user);
// By the kernel's own record. Fails for a set-uid program, whose effective user has not chosen what it does.
Result<Account> account_of_process(Pid pid);

// All of root's environment that another user's process gets: where programs, libraries and Slurm are (see
// matches_any).
inline constexpr std::string_view kSharedVariables = "PATH LD_LIBRARY_PATH TMPDIR SLURM_CONF* SLURMD_NODENAME";

// Closes all descriptors but the standard three, leaves the session's keyring, and runs this program anew if it has
// other variables than those: only an exec takes them out of its memory. Call it before any thread is started.
Result<> shed_inheritance(char* const* arguments);
// For good, and without root's groups and working directory. Call shed_inheritance() first.
Result<> become(Account account);

}  // namespace wireup
