// Flux. We ask the instance that `flux` itself finds: FLUX_URI, or else the system instance.
#include "attach/schedulers/flux.h"

#include "attach/schedulers/plain_job.h"
#include "base/child_process.h"
#include "base/text.h"
#include "model/host_list.h"

namespace wireup::flux {
namespace {

constexpr std::string_view kFields = "{id.f58}|{username}|{state}|{runtime}|{nodelist}|";
constexpr std::string_view kPrefix = "ƒ";  // "f" where the locale is not UTF-8
constexpr std::string_view kDigits = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
// An id's upper bits count milliseconds, so every id is larger than any PID.
constexpr std::uint64_t kFirstId = 1 << 24;

// Returns "3ETxsR9H" for "ƒ3ETxsR9H", and an empty string for text that is not such an id.
std::string_view digits_of(std::string_view id) {
  if (!id.starts_with(kPrefix) && !id.starts_with('f')) return "";
  id.remove_prefix(id.starts_with('f') ? 1 : kPrefix.size());
  return id.find_first_not_of(kDigits) == std::string_view::npos ? id : "";
}

bool is_job_id(std::string_view id) {
  return !digits_of(id).empty() || parse_number<std::uint64_t>(id).value_or(0) >= kFirstId;
}

std::optional<JobMark> mark_of(std::string_view id) {
  if (digits_of(id).empty()) return std::nullopt;
  return JobMark{{{"FLUX_JOB_ID", std::string{id}}}};
}

std::string state_of(std::string_view state) {
  if (matches_any(state, "RUN CLEANUP")) return "running";
  return state == "INACTIVE" ? "finished" : "pending";
}

std::optional<PlainJob> parse_job(std::string_view line) {
  const auto fields = split(line, '|');
  if (fields.size() < 6 || digits_of(fields[0]).empty()) return std::nullopt;
  const std::vector<std::string> hosts = expand_host_list(fields[4]).value_or({});
  const std::string digits{digits_of(fields[0])};
  return PlainJob{.listing = {.id = std::string{fields[0]},
                              .scheduler = std::string{kFlux.name},
                              .state = state_of(fields[2]),
                              .name = std::string{line.substr(fields[5].data() - line.data())},
                              .hosts = distinct_hosts({hosts.begin(), hosts.end()}),
                              .age = parse_number<Seconds>(fields[3]),
                              .user = std::string{fields[1]}},
                  // The job's locale may differ from ours, so accept both prefixes.
                  .marks = {*mark_of(std::string{kPrefix} + digits), *mark_of("f" + digits)},
                  .cancel_command = {"flux", "cancel", "f" + digits}};
}

// With no id, lists the user's own jobs or everyone's. The job's name is asked for only then, because a name with a
// newline could forge another job's record.
Result<std::vector<PlainJob>> show_jobs(std::string_view id, Deadline deadline, bool is_everyones = false) {
  std::vector<std::string> command{"flux", "jobs", "-n", "-o", std::string{kFields} + (id.empty() ? "{name}" : "")};
  if (!id.empty()) command.push_back(digits_of(id).empty() ? std::string{id} : fmt::format("f{}", digits_of(id)));
  if (is_everyones) command.emplace_back("--user=all");
  // Flux CD, an unrelated product, also has a command called `flux`.
  const auto text = ask_scheduler(kFlux, std::move(command),
                                  {.no_such_job = {"*JobID*unknown*", "*invalid JobID*"},
                                   .not_set_up = {"*Unable to connect to Flux*", "*unknown command*"}},
                                  deadline);
  if (!text) return text.error();
  std::vector<PlainJob> jobs;
  for (const std::string_view line : words(*text, "\r\n")) {
    if (auto job = parse_job(line)) jobs.push_back(std::move(*job));
  }
  return jobs;
}

Result<Target> find(std::string_view id, Deadline deadline) { return target_of_plain_job(id, show_jobs(id, deadline)); }
Result<std::vector<Listing>> list(bool is_everyones, Deadline deadline) {
  return listings_of(show_jobs("", deadline, is_everyones));
}

}  // namespace

bool is_in_own_instance() { return !own_variable("FLUX_ENCLOSING_ID").empty(); }

Result<std::vector<std::string>> hosts_of_own_instance(Deadline deadline) {
  const auto text = ask_scheduler(kFlux, {"flux", "getattr", "hostlist"}, {}, deadline);
  if (!text) return text.error();
  const auto hosts = expand_host_list(trim(*text));
  if (!hosts || hosts->empty()) return error("`flux getattr hostlist` gives no list of hosts; name them with --hosts");
  return distinct_hosts({hosts->begin(), hosts->end()});
}

}  // namespace wireup::flux

const wireup::Scheduler wireup::kFlux{"Flux",     "flux",     "FLUX_JOB_ID", flux::is_job_id,
                                      flux::find, flux::list, flux::mark_of};
