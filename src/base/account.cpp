#include "base/account.h"

#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/proc.h"
#include "base/text.h"
#include "base/within.h"

namespace wireup {
namespace {

constexpr Seconds kNamePatience = 0.5;
constexpr Seconds kAccountPatience = 3;
using PasswdBuffer = std::array<char, 16384>;

}  // namespace

Account own_account() { return {::geteuid(), ::getegid()}; }

std::optional<Account> account_named(const std::string& name) {
  const auto look_up = [name] {
    passwd entry{};
    passwd* found = nullptr;
    PasswdBuffer buffer{};
    ::getpwnam_r(name.c_str(), &entry, buffer.data(), buffer.size(), &found);
    return found != nullptr ? std::optional{Account{entry.pw_uid, entry.pw_gid}} : std::nullopt;
  };
  return within(Deadline::after(kAccountPatience), look_up).value_or(std::nullopt);
}

std::string user_name(std::uint32_t user) {
  const auto look_up = [user] {
    passwd entry{};
    passwd* found = nullptr;
    PasswdBuffer buffer{};
    ::getpwuid_r(user, &entry, buffer.data(), buffer.size(), &found);
    return found != nullptr ? std::string{entry.pw_name} : std::to_string(user);
  };
  return within(Deadline::after(kNamePatience), look_up).value_or(std::to_string(user));
}

Result<Account> account_of_process(Pid pid) {
  const auto status = read_file(proc::path(pid, "status"));
  if (!status) return status.error();
  // Each line has the real, effective, saved and file-system id.
  const auto users = words(proc::field(*status, "Uid"));
  const auto groups = words(proc::field(*status, "Gid"));
  const auto user = users.empty() ? std::nullopt : parse_number<std::uint32_t>(users.front());
  const auto group = groups.empty() ? std::nullopt : parse_number<std::uint32_t>(groups.front());
  if (!user || !group || std::ranges::count(users, users.front()) != std::ssize(users))
    return error("pid {} runs a set-uid program, so whose job it is cannot be told", pid);
  return Account{*user, *group};
}

Result<> shed_inheritance(char* const* arguments) {
  const auto open = list_directory("/proc/self/fd");
  if (!open) return open.error();
  for (const std::string& name : *open) {
    if (const auto fd = parse_number<int>(name); fd > STDERR_FILENO) ::close(*fd);
  }
  constexpr int kJoinSessionKeyring = 1;                // Older kernels' <linux/keyctl.h> is not C++.
  ::syscall(SYS_keyctl, kJoinSessionKeyring, nullptr);  // a new one, which is empty
  std::vector<char*> shared;
  bool has_others = false;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const bool is_shared = matches_any(split_once(*entry, "=").first, kSharedVariables);
    if (is_shared) shared.push_back(*entry);
    has_others = has_others || !is_shared;
  }
  if (!has_others) return {};
  shared.push_back(nullptr);
  ::execve("/proc/self/exe", arguments, shared.data());
  return system_error("cannot start anew without root's environment");
}

Result<> become(Account account) {
  const auto [user, group] = account;
  if (::chdir("/") != 0 || ::setgroups(0, nullptr) != 0 || ::setresgid(group, group, group) != 0 ||
      ::setresuid(user, user, user) != 0) {
    return system_error("cannot become the job's owner");
  }
  ::prctl(PR_SET_DUMPABLE, 1);  // A change of user locks a process out of its own /proc files.
  return {};
}

}  // namespace wireup
