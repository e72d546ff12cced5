#include "agent/ownership.h"

#include <unistd.h>

#include "base/within.h"
#include "discovery/process_table.h"

namespace wireup {
namespace {

// The users under whom processes with the job's marks run.
std::vector<uid_t> users_with_mark(const std::vector<JobMark>& marks, Deadline deadline) {
  const std::vector<Pid> pids = marks.empty() ? std::vector<Pid>{} : proc::list_processes();
  const auto user_if_marked = [pids, marks](std::size_t i) {
    const proc::Environment environment = proc::read_environment(pids[i]).value_or({});
    const bool is_marked = std::ranges::any_of(marks, [&](const JobMark& mark) { return mark.is_in(environment); });
    return is_marked ? owner_of(pids[i]) : std::nullopt;
  };
  std::vector<uid_t> users;
  for (const auto& user : each_within(pids.size(), few_threads(), deadline, user_if_marked)) {
    if (user && *user) users.push_back(**user);
  }
  return users;
}

}  // namespace

Result<> become_owner(const Selector& selector, Deadline deadline) {
  if (::geteuid() != 0) return {};
  const std::vector<uid_t> users = users_with_mark(selector.marks, deadline);
  // A scheduler's own helpers, such as a prolog, have the marks and are root's.
  const auto stranger = std::ranges::find_if(users, [](uid_t user) { return user != 0; });
  const bool has_owners = selector.owner != 0 && std::ranges::count(users, selector.owner) > 0;
  if (stranger != users.end() && !has_owners) {
    return error("the job's owner was taken to be uid {}, and its processes run as uid {}; attach as that user",
                 selector.owner, *stranger);
  }
  return selector.owner == 0 ? Result<>{} : become(selector.account());
}

}  // namespace wireup
