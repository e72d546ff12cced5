// PBS Professional, OpenPBS and Torque. `qstat -F json` can print invalid JSON, so this reads the text of `qstat -f`.
#include <unistd.h>

#include <functional>

#include "attach/schedulers/plain_job.h"
#include "base/text.h"
#include "model/host_list.h"

namespace wireup::pbs {
namespace {

using Attributes = std::map<std::string, std::string, std::less<>>;
constexpr std::string_view kHeading = "Job Id";
constexpr std::string_view kDecisive = "Job_Owner job_state exec_host";

Result<std::string> ask(std::vector<std::string> command, Deadline deadline) {
  // Grid Engine has commands of the same names.
  return ask_scheduler(kPbs, std::move(command),
                       {.no_such_job = {"*Unknown Job Id*", "*Job has finished*", "*illegally formed job id*"},
                        .not_set_up = {"*pbsconf error*", "*nvalid option*", "*nknown option*", "*SGE_ROOT*"}},
                       deadline);
}

// Parses "Job Id: 88.pbs01" followed by "    name = value" lines. A long value is split anywhere, and continues after a
// tab. qstat always prints text that the user wrote, in which a newline can forge an attribute. The real attribute is
// then there too, so this returns nothing if one of kDecisive appears twice.
std::optional<std::vector<Attributes>> parse_records(std::string_view text) {
  std::vector<Attributes> records;
  std::string* value = nullptr;
  for (const std::string_view line : words(text, "\r\n")) {
    if (line.starts_with(kHeading)) {
      value = &(records.emplace_back()[std::string{kHeading}] = trim(split_once(line, ":").second));
    } else if (value != nullptr && line.starts_with('\t')) {
      value->append(line.substr(1));
    } else if (value != nullptr) {
      const auto [name, start] = split_once(line, " = ");
      if (matches_any(trim(name), kDecisive) && records.back().contains(trim(name))) return std::nullopt;
      value = &(records.back()[std::string{trim(name)}] = start);
    }
  }
  return records;
}

std::string state_of(std::string_view letter) {
  if (matches_any(letter, "R E")) return "running";
  if (matches_any(letter, "S U")) return "suspended";
  return matches_any(letter, "Q H W T") ? "pending" : "finished";
}

PlainJob job_of(Attributes& record) {
  // "node1/0*4+node2/0*4", or in Torque "node1/0-3+node2/0-3"
  std::vector<std::string_view> hosts = words(record["exec_host"], "+");
  for (std::string_view& host : hosts) host = host.substr(0, host.find_first_of("/:"));
  const std::string& id = record[std::string{kHeading}];
  return {.listing = {.id = id,
                      .scheduler = std::string{kPbs.name},
                      .state = state_of(record["job_state"]),
                      .name = record["Job_Name"],
                      .hosts = distinct_hosts(hosts),
                      .age = parse_elapsed(record["resources_used.walltime"]),
                      .user = std::string{split_once(record["Job_Owner"], "@").first}},
          .marks = {{{{"PBS_JOBID", id}}}},
          .cancel_command = {"qdel", id}};
}

// -t adds an array's elements. The array's own record, "88[].pbs01", stands for no process.
Result<std::vector<PlainJob>> show_jobs(const std::vector<std::string_view>& ids, Deadline deadline) {
  std::vector<std::string> command{"qstat", "-f"};
  const bool has_array = std::ranges::any_of(ids, [](std::string_view id) { return contains(id, "[]"); });
  if (has_array) command.emplace_back("-t");
  command.insert(command.end(), ids.begin(), ids.end());
  const auto text = ask(std::move(command), deadline);
  if (!text) return text.error();
  std::vector<PlainJob> jobs;
  auto records = parse_records(*text);
  if (!records) return ambiguous_record(join(std::vector<std::string>{ids.begin(), ids.end()}, " or "));
  for (Attributes& record : *records) jobs.push_back(job_of(record));
  if (has_array) std::erase_if(jobs, [](const PlainJob& job) { return contains(job.listing.id, "[]"); });
  return jobs;
}

// 88, 88.pbs01 or 88[3].pbs01, each with or without @server.
bool is_job_id(std::string_view id) {
  const auto [job, server] = split_once(id, "@");
  const auto [number, origin] = split_once(job, ".");
  const auto [array, index] = split_once(number, "[");
  const bool is_element =
      index == "]" || (index.ends_with(']') && parse_number<int>(index.substr(0, index.size() - 1)));
  return parse_number<std::uint64_t>(array) && (array == number || is_element) &&
         (number == job || is_host_name(origin)) && (job == id || is_host_name(server));
}

Result<Target> find(std::string_view id, Deadline deadline) {
  const auto jobs = show_jobs({id}, deadline);
  if (jobs && jobs->size() > 1 && !contains(id, "[]")) return ambiguous_record(id);
  auto target = target_of_plain_job(id, jobs);
  if (!target) return target;
  // A user could forge a record among those of an array.
  // So ask again for the element alone, which must have one record.
  const std::string exact = contains(id, "[]") ? target->job.id : std::string{id};
  const auto number_of = [](std::string_view job) { return job.substr(0, job.find_first_of("[.@")); };
  if (!is_job_id(exact) || contains(exact, "[]") || number_of(exact) != number_of(id)) return ambiguous_record(id);
  return exact == id ? target : find(exact, deadline);
}

// `qstat -u` cuts ids short, and `qstat -f` alone would fetch every job of the site.
Result<std::vector<Listing>> list(bool is_everyones, Deadline deadline) {
  const auto text =
      is_everyones ? ask({"qselect"}, deadline) : ask({"qselect", "-u", user_name(::geteuid())}, deadline);
  if (!text) return listings_of(text.error());
  std::vector<std::string_view> ids = words(*text);
  std::erase_if(ids, std::not_fn(is_job_id));
  return ids.empty() ? std::vector<Listing>{} : listings_of(show_jobs(ids, deadline));
}

// PBS_JOBID includes the server's name, so a bare number cannot identify the job's processes.
std::optional<JobMark> mark_of(std::string_view id) {
  if (!contains(id, ".")) return std::nullopt;
  return JobMark{{{"PBS_JOBID", std::string{split_once(id, "@").first}}}};
}

}  // namespace
}  // namespace wireup::pbs

const wireup::Scheduler wireup::kPbs{"PBS", "qstat", "PBS_JOBID", pbs::is_job_id, pbs::find, pbs::list, pbs::mark_of};
