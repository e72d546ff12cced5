#include "attach/schedulers/plain_job.h"

#include <unistd.h>

#include <set>

#include "base/child_process.h"
#include "base/text.h"
#include "base/within.h"
#include "model/host_list.h"

namespace wireup {
namespace {

// Only root needs the owner's account. Another user's agents see only that user's processes anyway, so a directory
// service that hangs need not stop them.
Result<Account> owner_of_job(std::string_view id, const std::string& name) {
  const auto account = account_named(name);
  if (account || own_account().user != 0) return account.value_or(own_account());
  return error("the owner of job {}, '{}', cannot be looked up; attach as that user", id, shortened(name, 40));
}

bool has_processes(const PlainJob& job) { return matches_any(job.listing.state, "running suspended"); }

}  // namespace

Result<std::string> ask_scheduler(const Scheduler& scheduler, std::vector<std::string> command,
                                  const Refusals& refusals, Deadline deadline) {
  const auto silence = [&](std::string_view why) {
    return Error{fmt::format("{} did not answer: {}", scheduler.name, why), ETIMEDOUT};
  };
  const std::string program = command.front();
  const auto answer = run_command({.arguments = std::move(command)}, deadline);
  if (!answer) return answer.error().code == ENOENT ? answer.error() : silence(answer.error().message);
  // bjobs and flux exit with 0 even when they refuse a request.
  if (answer->status == 0 && !trim(answer->output).empty()) return answer->output;
  const std::string said{trim(answer->errors + answer->output)};
  const auto fits = [&](std::string_view pattern) { return matches_pattern(said, pattern); };
  if (std::ranges::any_of(refusals.no_such_job, fits)) return Error{said, ESRCH};
  if (std::ranges::any_of(refusals.not_set_up, fits)) return Error{said, ENOENT};
  if (answer->status == 0) return std::string{};
  return silence(fmt::format("{} said \"{}\"", program, shortened(split_once(said, "\n").first, 200)));
}

Error ambiguous_record(std::string_view id) {
  return error(
      "the scheduler's record of job {} is ambiguous, as a job's name or variables can make it; attach to its launcher "
      "with --pid",
      id);
}

Result<Target> target_of_plain_job(std::string_view id, const Result<std::vector<PlainJob>>& jobs) {
  if (!jobs) return jobs.error();
  if (jobs->empty()) return Error{"no such job", ESRCH};
  const std::string& name = jobs->front().listing.user;
  if (std::ranges::any_of(*jobs, [&](const PlainJob& each) { return each.listing.user != name; }))
    return ambiguous_record(id);
  const auto owner = owner_of_job(id, name);
  if (!owner) return owner.error();
  if (const auto owned = check_owner(fmt::format("job {}", id), owner->user, name); !owned) return owned.error();
  const auto job = std::ranges::find_if(*jobs, has_processes);
  if (job == jobs->end()) {
    if (std::ranges::any_of(*jobs, [](const PlainJob& each) { return each.listing.state == "pending"; }))
      return Error{fmt::format("job {} is pending, so nothing of it runs yet; attach once it has started", id), EAGAIN};
    return error(
        "job {} has finished; give its output to `wireup-trace analyze`, or start it again under `wireup-trace run`",
        id);
  }
  if (const auto running = std::ranges::count_if(*jobs, has_processes); running > 1) {
    return error("job {} is an array with {} running elements; name one, as in `wireup-trace attach {}`", id, running,
                 shell_quote(job->listing.id));
  }
  Target target{.job = {.id = job->listing.id,
                        .scheduler = job->listing.scheduler,
                        .user = name,
                        .suspended = job->listing.state == "suspended"},
                .selector = {.owner = owner->user, .group = owner->group, .marks = job->marks},
                .cancel_command = job->cancel_command};
  target.add_trusted_hosts(job->listing.hosts);
  if (target.hosts.empty()) {
    target.hosts = {own_host_name()};
    target.gaps.push_back(
        {GapKind::scheduler_silent, "", job->listing.scheduler + " names no host of the job; name them with --hosts"});
  }
  return target;
}

Result<std::vector<Listing>> listings_of(const Result<std::vector<PlainJob>>& jobs) {
  if (!jobs && jobs.error().code != ESRCH) return jobs.error();
  std::vector<Listing> listings;
  for (const PlainJob& job : jobs.value_or({})) {
    if (job.listing.state == "finished") continue;
    listings.push_back(job.listing);
    if (!has_processes(job)) listings.back().age.reset();
  }
  return listings;
}

std::vector<std::string> distinct_hosts(const std::vector<std::string_view>& names) {
  std::set<std::string_view> seen;
  std::vector<std::string> hosts;
  for (const std::string_view name : names) {
    if (is_host_name(name) && seen.insert(name).second) hosts.emplace_back(name);
  }
  return hosts;
}

std::optional<Seconds> parse_elapsed(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const auto dash = text.find('-');
  const Seconds days = dash != std::string_view::npos ? parse_number<int>(text.substr(0, dash)).value_or(0) : 0;
  Seconds rest = 0;
  for (const std::string_view part : split(text.substr(dash + 1), ':')) {
    const auto number = parse_number<int>(part);
    if (!number) return std::nullopt;
    rest = rest * 60 + *number;
  }
  return days * 86400 + rest;
}

}  // namespace wireup
