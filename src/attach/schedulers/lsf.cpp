// IBM Spectrum LSF, 9.1.1 or later for `bjobs -o`.
#include "attach/schedulers/plain_job.h"
#include "base/text.h"

namespace wireup::lsf {
namespace {

constexpr std::string_view kFields = "jobid jobindex user stat run_time exec_host";

std::string state_of(std::string_view state) {
  if (matches_any(state, "RUN UNKWN")) return "running";  // UNKWN: the first host does not answer
  if (matches_any(state, "USUSP SSUSP")) return "suspended";
  return matches_any(state, "DONE EXIT ZOMBI") ? "finished" : "pending";
}

// 4711, or 4711[3] for an array's element.
std::optional<JobMark> mark_of(std::string_view id) {
  const auto [job, rest] = split_once(id, "[");
  const std::string_view index = split_once(rest, "]").first;
  if (!parse_number<std::uint64_t>(job)) return std::nullopt;
  JobMark mark{{{"LSB_JOBID", std::string{job}}}};
  if (job == id) return mark;
  if (!parse_number<std::uint32_t>(index) || id != fmt::format("{}[{}]", job, index)) return std::nullopt;
  mark.variables["LSB_JOBINDEX"] = index;
  return mark;
}

bool is_job_id(std::string_view id) { return mark_of(id).has_value(); }

// Parses "4711|0|ada|RUN|352 second(s)|4*node1:4*node2|name". A field with no value is "-".
std::optional<PlainJob> parse_job(std::string_view line) {
  const auto fields = split(line, '|');
  if (fields.size() < 7) return std::nullopt;
  const std::string id =
      matches_any(fields[1], "0 -") ? std::string{fields[0]} : fmt::format("{}[{}]", fields[0], fields[1]);
  const auto mark = mark_of(id);
  if (!mark) return std::nullopt;
  std::vector<std::string_view> hosts = words(fields[5], ":");
  for (std::string_view& host : hosts) host = split_once(host.substr(host.find('*') + 1), "@").first;
  return PlainJob{.listing = {.id = id,
                              .scheduler = std::string{kLsf.name},
                              .state = state_of(fields[3]),
                              .name = std::string{line.substr(fields[6].data() - line.data())},
                              .hosts = distinct_hosts(hosts),
                              .age = parse_elapsed(split_once(fields[4], " ").first),
                              .user = std::string{fields[2]}},
                  .marks = {*mark},
                  .cancel_command = {"bkill", id}};
}

// With no id, lists the user's own jobs or everyone's. -X prints hosts where a site would show the names of host
// groups. A job's name may hold a delimiter or a newline, so it comes last. It is left out when an id is given, because
// we then act on the owner and hosts.
Result<std::vector<PlainJob>> show_jobs(std::string_view id, Deadline deadline, bool is_everyones = false) {
  std::vector<std::string> command{"bjobs", "-noheader", "-X", "-o",
                                   fmt::format("{} {} delimiter='|'", kFields, id.empty() ? "job_name" : "queue")};
  if (!id.empty()) command.emplace_back(id);
  if (is_everyones) command.insert(command.end(), {"-u", "all"});
  const auto text = ask_scheduler(
      kLsf, std::move(command),
      {.no_such_job = {"*is not found*", "*No*job found*", "*Illegal job ID*"}, .not_set_up = {"*lsf.conf*"}},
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
}  // namespace wireup::lsf

const wireup::Scheduler wireup::kLsf{"LSF",     "bjobs",   "LSB_JOBID",  lsf::is_job_id,
                                     lsf::find, lsf::list, lsf::mark_of, "-V"};
