// This reads the text of squeue and scontrol, because Slurm's JSON changes with each release.
//
// scontrol prints a job's name, comment and paths among its fields, so a user could forge any other field. A job's
// owner and hosts therefore come from squeue, which is asked for no field that a user writes. Step records do come from
// scontrol, and are not trusted.
#include "attach/schedulers/slurm.h"

#include <unistd.h>

#include "attach/schedulers/plain_job.h"
#include "attach/schedulers/slurm_commands.h"
#include "attach/schedulers/slurm_memory.h"
#include "base/text.h"
#include "model/host_list.h"
#include "runtimes/command_lines.h"

namespace wireup::slurm {
namespace {

struct JobRecord {
  std::string id;        // the number that its processes have in SLURM_JOB_ID
  std::string shown_id;  // "4711_3"
  std::string het_leader;
  std::string state;
  std::string reason;
  std::string user_name;
  std::string submit_host;  // where salloc or srun still runs; empty for a batch job
  Account owner;
  JobMemory memory;
  Allocation allocation;
};

struct StepRecord {
  std::string job;  // as Slurm shows it, such as "4711_3"
  std::string number;
  Step step;
  LauncherPlace srun;

  // Since Slurm 23.11, the step of an mpiexec no longer records its srun's host and pid.
  bool has_srun() const { return srun.pid != Pid{} && is_host_name(srun.host); }
};

// Since Slurm 26.05, a job also has an id such as s8FXJ3K2M0N400, called a SLUID.
bool is_sluid(std::string_view job) {
  constexpr std::size_t kLength = 14;
  return job.size() == kLength && job.starts_with('s') &&
         std::ranges::all_of(job, [](unsigned char letter) { return std::isalnum(letter) != 0; });
}

// 4711, 4711_3, 4711+1 or a SLUID, each with or without a step.
bool is_job_id(std::string_view id) {
  const auto [job, step] = split_once(id, ".");
  const auto separator = job.find_first_of("_+");
  const auto is_number = [](std::string_view text) { return parse_number<std::uint32_t>(text).has_value(); };
  const bool is_numbered = is_number(job.substr(0, separator)) &&
                           (separator == std::string_view::npos || is_number(job.substr(separator + 1)));
  return (is_numbered || is_sluid(job)) && (job == id || is_number(step) || step == "batch" || step == "interactive");
}

std::string value_in(std::string_view record, std::string_view key) {
  const std::string padded = " " + std::string{record};
  return std::string{split_once(split_once(padded, fmt::format(" {}=", key)).second, " ").first};
}

constexpr std::string_view kJobFields =
    "JobID:|,JobArrayID:|,HetJobID:|,State:|,UserID:|,GroupID:|,UserName:|,BatchFlag:|,AllocNodes:|,NodeList:|,"
    "tres-alloc:|,MinMemory:|,Reason:|";

std::optional<JobRecord> parse_job(std::string_view line) {
  const auto fields = split(line, '|');
  if (std::ssize(fields) != std::ranges::count(kJobFields, '|') + 1) return std::nullopt;
  const auto user = parse_number<std::uint32_t>(fields[4]);
  const auto group = parse_number<std::uint32_t>(fields[5]);
  if (!user || !group || !parse_number<std::uint32_t>(fields[0])) return std::nullopt;
  const bool is_component = parse_number<std::uint32_t>(fields[2]) > 0U;
  return JobRecord{
      .id = std::string{fields[0]},
      .shown_id = std::string{is_component ? fields[0] : fields[1]},
      .het_leader = std::string{is_component ? fields[2] : ""},
      .state = std::string{fields[3]},
      .reason = std::string{fields[12]},
      .user_name = std::string{fields[6]},
      .submit_host = std::string{fields[7] == "0" ? fields[8] : ""},
      .owner = {*user, *group},
      .memory = {std::string{fields[10]}, std::string{fields[11]}},
      .allocation = {.slurm_job_id = std::string{fields[0]}, .hosts = expand_host_list(fields[9]).value_or({})}};
}

Result<std::vector<JobRecord>> ask_squeue(const std::string& states, const std::string& filter, Deadline deadline) {
  const auto text =
      ask({"squeue", "--noheader", "--all", "--states=" + states, filter, fmt::format("--Format={}", kJobFields)},
          deadline);
  if (!text) return text.error();
  std::vector<JobRecord> jobs;
  for (const std::string_view line : words(*text, "\n")) {
    auto job = parse_job(line);
    if (!job) return error("squeue's record of the job cannot be read; attach to its launcher with --pid");
    jobs.push_back(std::move(*job));
  }
  return jobs;
}

Result<std::vector<JobRecord>> show_jobs(std::string_view id, Deadline deadline) {
  auto jobs = ask_squeue("all", fmt::format("--jobs={}", id), deadline);
  if (jobs && jobs->empty()) return Error{"no such job", ESRCH};
  if (jobs) std::ranges::stable_partition(*jobs, [](const JobRecord& job) { return job.id == job.het_leader; });
  return jobs;
}

// Splits the output into one string for each step. A step's name may hold a newline, so a record can span lines.
std::vector<std::string> step_records(std::string_view text) {
  std::vector<std::string> records;
  for (const std::string_view line : words(text, "\n")) {
    if (records.empty() || line.starts_with("StepId=")) records.emplace_back();
    records.back().append(line).append(" ");
  }
  return records;
}

// The job's numbered steps, without ours. If stepmgr is on, Slurm lists steps only when it is given the job's id.
Result<std::vector<StepRecord>> show_steps(const JobRecord& job, Deadline deadline) {
  const auto text = ask({"scontrol", "--oneliner", "show", "step", job.id}, deadline);
  if (!text && text.error().code != ESRCH) return text.error();
  std::vector<StepRecord> steps;
  for (const std::string& line : step_records(text.value_or(""))) {
    const std::string id = value_in(line, "StepId");
    const std::string client =
        value_in(line.substr(std::min(line.rfind(" SrunHost:Pid="), line.size())), "SrunHost:Pid");
    const std::string_view number = split_once(split_once(id, ".").second, "+").first;
    StepRecord record{.job = std::string{split_once(id, ".").first},
                      .number = std::string{number},
                      .step = {.name = std::string{split_once(split_once(line, " Name=").second, " Network=").first},
                               .hosts = expand_host_list(value_in(line, "NodeList")).value_or({}),
                               .tasks = parse_number<std::int32_t>(value_in(line, "Tasks"))},
                      .srun = {std::string{split_once(client, ":").first},
                               parse_number<Pid>(split_once(client, ":").second).value_or(Pid{})}};
    // Asked about an array's own number, Slurm lists the steps of all its elements.
    const bool is_jobs = is_job_id(record.job) && (!contains(record.job, "_") || record.job == job.shown_id);
    if (is_jobs && parse_number<std::uint32_t>(number) && record.step.name != kOwnStepName)
      steps.push_back(std::move(record));
  }
  return steps;
}

// Adds the host unless the target has it, perhaps with or without a domain. Returns the name that the target uses.
std::string add_host(const std::string& name, Target& target) {
  const auto known =
      std::ranges::find_if(target.hosts, [&](const std::string& host) { return same_host_name(host, name); });
  return known != target.hosts.end() ? *known : target.hosts.emplace_back(name);
}

void add_allocation(const JobRecord& job, Target& target, Deadline deadline) {
  target.job.suspended = target.job.suspended || job.state == "SUSPENDED";
  if (std::ranges::find(target.allocations, job.id, &Allocation::slurm_job_id) == target.allocations.end()) {
    target.allocations.emplace_back(job.allocation).room = room_for_step(job.allocation, job.memory, deadline);
  }
}

void add_step(const JobRecord& job, StepRecord record, Target& target) {
  record.step.id = job.id + "." + record.number;
  if (std::ranges::find(target.selector.steps, record.step.id) != target.selector.steps.end()) return;
  target.selector.steps.push_back(record.step.id);
  // The tasks of a heterogeneous step all have the first component's id.
  for (const std::string& id : {job.id, job.het_leader}) {
    if (!id.empty()) target.selector.marks.push_back({{{"SLURM_JOB_ID", id}, {"SLURM_STEP_ID", record.number}}});
  }
  target.hosts.insert(target.hosts.end(), record.step.hosts.begin(), record.step.hosts.end());
  if (record.has_srun()) target.selector.launchers.push_back({add_host(record.srun.host, target), record.srun.pid});
  target.job.steps.push_back(std::move(record.step));
}

Error not_running(const JobRecord& job) {
  if (job.state == "PENDING") {
    return Error{fmt::format("job {} is pending (reason: {}), so nothing of it runs yet; attach once it has started",
                             job.shown_id, job.reason),
                 EAGAIN};
  }
  return error(
      "job {} has finished ({}); give its output to `wireup-trace analyze`, or start it again under `wireup-trace run`",
      job.shown_id, job.state);
}

bool is_running(const JobRecord& job) {
  return matches_any(job.state, "RUNNING SUSPENDED CONFIGURING STOPPED SIGNALING RESIZING");
}

// The records of the job. One MPI job spans all components of a heterogeneous job, so naming any one gives all. The
// elements of an array are separate jobs.
Result<std::vector<JobRecord>> components_of(std::string_view id, Deadline deadline) {
  auto jobs = show_jobs(id, deadline);
  if (jobs && !jobs->front().het_leader.empty() && jobs->front().het_leader != id)
    jobs = show_jobs(jobs->front().het_leader, deadline);
  if (!jobs) return jobs;
  const JobRecord first = jobs->front();
  if (const auto owned = check_owner(fmt::format("job {}", id), first.owner.user, first.user_name); !owned)
    return owned.error();
  std::erase_if(*jobs, [](const JobRecord& job) { return !is_running(job); });
  if (jobs->empty()) return not_running(first);
  if (!first.het_leader.empty() || jobs->size() == 1) return jobs;
  const auto exact = std::ranges::find(*jobs, id, &JobRecord::id);
  if (exact != jobs->end()) return std::vector{*exact};
  return error("job {} is an array with {} running elements; name one, as in `wireup-trace attach {}`", id,
               jobs->size(), jobs->front().shown_id);
}

// Uses the form "4711_3": one element has the array's own number as its id,
// and scancel of that would end every element.
std::vector<std::string> cancel_command(const JobRecord& job, std::string_view step) {
  return {"scancel", parse_number<std::uint32_t>(step) ? fmt::format("{}.{}", job.shown_id, step) : job.shown_id};
}

Result<Target> find(std::string_view id, Deadline deadline) {
  const auto [job_id, step_number] = split_once(id, ".");
  const auto jobs = components_of(job_id, deadline);
  if (!jobs) return jobs.error();
  const bool is_whole_job = step_number.empty() || step_number == "batch" || step_number == "interactive";
  const JobRecord& first = jobs->front();
  Target target{.job = {.id = std::string{id}, .scheduler = "Slurm", .user = first.user_name},
                .selector = {.owner = first.owner.user, .group = first.owner.group}};
  target.cancel_command = cancel_command(first, step_number);
  for (const JobRecord& job : *jobs) {
    add_allocation(job, target, deadline);
    if (!is_whole_job) continue;
    target.selector.marks.push_back({{{"SLURM_JOB_ID", job.id}}});
    target.hosts.insert(target.hosts.end(), job.allocation.hosts.begin(), job.allocation.hosts.end());
  }
  if (is_host_name(first.submit_host))
    target.trusted_hosts.insert(is_whole_job ? add_host(first.submit_host, target) : first.submit_host);
  for (const JobRecord& job : *jobs) {
    const auto steps = show_steps(job, deadline);
    if (!steps && !is_whole_job) return steps.error();
    if (!steps)
      target.gaps.push_back({GapKind::scheduler_silent, "", "the job's steps are not known: " + steps.error().message});
    for (const StepRecord& step : steps.value_or({})) {
      if (!is_whole_job && step.number != step_number) continue;
      add_step(job, step, target);
      // A step without an srun is an mpiexec's.
      // That mpiexec runs where the job's script or shell does, so add that host.
      const std::string& home =
          job.submit_host.empty() && !job.allocation.hosts.empty() ? job.allocation.hosts.front() : job.submit_host;
      if (!step.has_srun() && is_host_name(home)) add_host(home, target);
    }
  }
  if (!is_whole_job && target.job.steps.empty()) {
    return error("job {} has no running step {}; `wireup-trace attach {}` takes the whole job", job_id, step_number,
                 job_id);
  }
  return target;
}

// Asks for the jobs' names in a separate query. A name may hold any text, and could otherwise forge a record that hides
// another job. Each record ends with ASCII's record separator.
std::map<std::string, std::string> job_names(const std::string& whose, Deadline deadline) {
  const std::string text = ask({"squeue", "--noheader", whose, "--format=%i|%j\x1e"}, deadline).value_or("");
  std::map<std::string, std::string> names;
  for (const std::string_view record : words(text, "\x1e")) {
    const auto [id, name] = split_once(trim(record), "|");
    names.emplace(id, name);
  }
  return names;
}

Result<std::vector<Listing>> list(bool is_everyones, Deadline deadline) {
  const std::string whose = is_everyones ? "--all" : fmt::format("--user={}", ::geteuid());
  const auto text = ask({"squeue", "--noheader", whose, "--format=%i|%T|%M|%N|%u|%C"}, deadline);
  if (!text) return text.error();
  auto names = trim(*text).empty() ? std::map<std::string, std::string>{} : job_names(whose, deadline);
  std::vector<Listing> jobs;
  std::map<std::string, std::size_t> places;
  for (const std::string_view line : words(*text, "\n")) {
    const auto fields = split(line, '|');
    if (fields.size() != 6) continue;
    std::string state{fields[1]};
    std::ranges::transform(state, state.begin(), [](unsigned char letter) { return std::tolower(letter); });
    Listing job{.id = std::string{split_once(fields[0], "+").first},
                .scheduler = "Slurm",
                .state = state,
                .name = names[std::string{fields[0]}],
                .hosts = expand_host_list(fields[3]).value_or({}),
                .age = state != "pending" ? parse_elapsed(fields[2]) : std::nullopt,
                .user = std::string{fields[4]},
                .cores = parse_number<std::int32_t>(fields[5])};
    if (const auto [place, is_new] = places.emplace(job.id, jobs.size()); is_new) {
      jobs.push_back(std::move(job));
    } else {
      Listing& leader = jobs[place->second];
      leader.hosts.insert(leader.hosts.end(), job.hosts.begin(), job.hosts.end());
      leader.cores = leader.cores.value_or(0) + job.cores.value_or(0);
    }
  }
  return jobs;
}

std::optional<JobMark> mark_of(std::string_view id) {
  const auto [job, step] = split_once(id, ".");
  if (is_sluid(job)) return std::nullopt;
  const auto [array, element] = split_once(job, "_");
  JobMark mark{{{"SLURM_JOB_ID", std::string{split_once(job, "+").first}}}};
  if (!element.empty())
    mark = {{{"SLURM_ARRAY_JOB_ID", std::string{array}}, {"SLURM_ARRAY_TASK_ID", std::string{element}}}};
  if (parse_number<std::uint32_t>(step)) mark.variables["SLURM_STEP_ID"] = step;
  return mark;
}

// The owner's jobs in which this srun may have made its step.
Result<std::vector<JobRecord>> possible_jobs(const Srun& srun, const Target& target, Deadline deadline) {
  constexpr std::size_t kMostJobs = 8;
  const std::string id =
      srun.job.empty() && target.allocations.size() == 1 ? target.allocations.front().slurm_job_id : srun.job;
  const bool is_named = parse_number<std::uint32_t>(id).has_value();
  auto jobs =
      is_named ? show_jobs(id, deadline)
               : ask_squeue("running,suspended,configuring", fmt::format("--user={}", target.selector.owner), deadline);
  if (!jobs && jobs.error().code != ESRCH) return jobs;
  std::vector<JobRecord> possible = std::move(jobs).value_or({});
  std::erase_if(possible, [&](const JobRecord& job) {
    const bool is_other_element = is_named && job.id != id && job.het_leader != id;
    return job.owner.user != target.selector.owner || !is_running(job) || is_other_element;
  });
  // An srun that was given no job has usually made its own, which is then the latest job submitted from its host.
  std::ranges::sort(possible, std::greater{}, [&](const JobRecord& job) {
    return std::pair{same_host_name(job.submit_host, srun.place.host), parse_number<std::uint32_t>(job.id)};
  });
  possible.resize(std::min(possible.size(), kMostJobs));
  return possible;
}

// Adds the hosts of the steps that record no srun. Such a step cannot be matched to this srun, and another mpiexec may
// run in the same job.
// So only its hosts are added, and the proxies there are recognised by the address that they call back to.
bool add_hosts_of_launcher_steps(const Srun& srun, const std::vector<StepRecord>& steps, Target& target) {
  bool is_found = false;
  for (const StepRecord& record : steps) {
    if (record.has_srun()) continue;
    for (const std::string& host : record.step.hosts) {
      if (!srun.hosts.empty() && std::ranges::count(srun.hosts, host) == 0) continue;
      target.hosts.push_back(host);
      is_found = true;
    }
  }
  return is_found;
}

}  // namespace

Result<bool> adopt_step(const Srun& srun, Target& target, Deadline deadline) {
  const auto jobs = possible_jobs(srun, target, deadline);
  if (!jobs) return jobs.error();
  bool is_found = false;
  for (const JobRecord& job : *jobs) {
    if (is_found && job.het_leader.empty()) break;
    const auto steps = show_steps(job, deadline);
    if (!steps) return steps.error();
    const auto own = std::ranges::find_if(*steps, [&](const StepRecord& step) {
      return srun.place.pid == step.srun.pid && same_host_name(srun.place.host, step.srun.host);
    });
    if (own != steps->end()) {
      add_step(job, *own, target);
    } else if (!srun.starts_proxies || srun.job.empty() || !add_hosts_of_launcher_steps(srun, *steps, target)) {
      continue;
    }
    add_allocation(job, target, deadline);
    is_found = true;
  }
  return is_found;
}

}  // namespace wireup::slurm

const wireup::Scheduler wireup::kSlurm{"Slurm",     "scontrol",  "SLURM_JOB_ID", slurm::is_job_id,
                                       slurm::find, slurm::list, slurm::mark_of};
