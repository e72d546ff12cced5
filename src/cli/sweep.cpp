#include "cli/sweep.h"

#include <atomic>
#include <iostream>
#include <thread>

#include "base/text.h"
#include "cli/alarm.h"
#include "cli/commands.h"
#include "cli/list.h"
#include "model/host_list.h"
#include "model/json_writer.h"

namespace wireup::cli {
namespace {

constexpr std::size_t kMostJobsAtOnce = 8;  // Each is a step for the scheduler to start, or many logins.

// In the order in which they are shown, after those that hang.
WIREUP_ENUM(SweptState, stalled, failed, held, deadlocked, unknown, starting, started, moving, idle, suspended, pending,
            ended)

struct SweptJob {
  Listing job;
  SweptState state = SweptState::unknown;
  bool hangs = false;
  std::optional<Cause> cause;
  std::optional<Confidence> confidence;
  RankSet ranks;
  std::vector<std::string> hosts;
  std::optional<Seconds> waiting_seconds;
  std::optional<double> core_hours_lost;
  bool was_ended = false;
  std::string not_seen;
  WIREUP_FIELDS(job, state, hangs, cause, confidence, ranks, hosts, waiting_seconds, core_hours_lost, was_ended,
                not_seen)
};

// hang.html becomes hang-4711.html. An id is the scheduler's or ours, and is still kept from naming a folder.
std::string path_for_job(const std::string& path, std::string id) {
  std::ranges::replace(id, '/', '_');
  const std::size_t ending = path.size() - format_of_path(path).value_or(FileFormat{}).ending_size;
  return fmt::format("{}-{}{}", path.substr(0, ending), id, path.substr(ending));
}

// Where other launches run on, only the cores of the one that hangs are lost.
std::optional<std::int32_t> idle_cores(WatchedJob& job, const Listing& listed, const Hang& hang) {
  return job.count_launchers() > 1 || !listed.cores ? hang.world.size : listed.cores;
}

void note_hang(WatchedJob& job, const Hang& hang, const Options& options, SweptJob& row) {
  row.state = *parse_name<SweptState>(name_of(hang.kind));
  row.hangs = true;
  row.cause = hang.cause;
  row.confidence = hang.confidence;
  row.ranks = hang.ranks;
  row.hosts = hang.hosts;
  row.waiting_seconds = hang.waiting_seconds;
  if (const auto cores = idle_cores(job, row.job, hang); cores && hang.waiting_seconds)
    row.core_hours_lost = *cores * *hang.waiting_seconds / 3600;
  Options own = options;
  for (std::string& path : own.output_paths) path = path_for_job(path, row.job.id);
  auto output = Output::open(own);
  if (!output) {
    tell(output.error().message);
    own.output_paths.clear();
    output = Output::open(own);
  }
  row.was_ended = raise_alarm(job, hang, own, *output, std::nullopt);
}

SweptState state_without_hang(WatchedJob& job, const JobReading& reading) {
  if (job.has_ended()) return SweptState::ended;
  if (job.target().job.suspended) return SweptState::suspended;
  if (!job.last_glance().still_for) return SweptState::idle;
  if (job.last_glance().still_for == 0 || reading.moves) return SweptState::moving;
  return parse_name<SweptState>(name_of(reading.state)).value_or(SweptState::unknown);
}

void look_at(SweptJob& row, const Options& options) {
  const Listing& listed = row.job;
  if (listed.state != "running") {
    row.state = parse_name<SweptState>(listed.state).value_or(SweptState::unknown);
    if (row.state == SweptState::unknown) row.not_seen = "it is " + listed.state;
    return;
  }
  // A job's name can forge a line of some schedulers' lists, so nothing but the id is taken from there.
  auto target = listed.scheduler.empty()
                    ? find_launcher(listed.id)
                    : find_job_of(listed.scheduler, listed.id, Deadline::after(options.attach.timeout));
  if (!target) {
    row.not_seen = target.error().message;
    return;
  }
  row.job.user = target->job.user;
  WatchedJob job{std::move(*target), options};
  if (const auto found = job.find_hosts(); !found) {
    row.not_seen = found.error().message;
    return;
  }
  TickingClock clock;
  Watcher watcher{{.watching = Watching::once_if_still, .stall_timeout = options.attach.stall_timeout}, job, clock};
  while (watcher.step() != WatchEvent::over) continue;
  if (const auto& hang = watcher.reading().hang) return note_hang(job, *hang, options, row);
  row.state = state_without_hang(job, watcher.reading());
  if (row.state == SweptState::unknown || row.state == SweptState::started)
    row.not_seen = fmt::format("not seen to move; `wireup-trace attach {}` shows more", shell_quote(listed.id));
}

void look_at_all(std::vector<SweptJob>& rows, const Options& options) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < rows.size(); i = next++) {
      try {
        look_at(rows[i], options);
      } catch (const std::exception& failure) {
        rows[i].not_seen = failure.what();
      }
    }
  };
  std::vector<std::jthread> workers;
  while (workers.size() < std::min(kMostJobsAtOnce, rows.size())) workers.emplace_back(work);
}

// Each job's files have stand-ins of their own, so the table has none.
void leave_out_names(SweptJob& row) {
  row.job.user = row.job.name = row.not_seen = "";
  row.job.hosts = row.hosts = {};
}

std::string culprit_of(const SweptJob& row) {
  if (!row.hangs) return row.not_seen;
  const std::string hosts = fold_host_list(row.hosts, 40);
  const std::string ranks = row.ranks.empty() ? "" : shortened(row.ranks.describe(), 40);
  return fmt::format("{}{}{}{}", ranks, ranks.empty() || hosts.empty() ? "" : " on ", hosts,
                     row.was_ended ? " (ended)" : "");
}

void print_sweep(const std::vector<SweptJob>& rows) {
  std::vector<std::vector<std::string>> table{
      {"JOB", "USER", "AGE", "STATE", "CAUSE", "CONFIDENCE", "FOR", "CORE-HOURS", "CULPRIT"}};
  for (const SweptJob& row : rows) {
    table.push_back({row.job.id, row.job.user, row.job.age ? format_duration(*row.job.age) : "", name_of(row.state),
                     row.cause ? name_of(*row.cause) : "", row.confidence ? name_of(*row.confidence) : "",
                     row.waiting_seconds ? format_duration(*row.waiting_seconds) : "",
                     row.core_hours_lost ? fmt::format("{:.2f}", *row.core_hours_lost) : "", culprit_of(row)});
  }
  print_table(std::cout, table);
}

}  // namespace

int sweep(const Options& options) {
  if (options.format != Format::text && options.format != Format::json)
    return refuse(error("--all prints text or json; -o writes a report for each job that hangs"));
  Listings listings = list_jobs(Whose::attachable, Deadline::after(options.attach.timeout));
  std::vector<SweptJob> rows;
  rows.reserve(listings.jobs.size());
  for (Listing& job : listings.jobs) rows.push_back({.job = std::move(job)});
  const Seconds listed_at = unix_time();
  look_at_all(rows, options);
  for (SweptJob& row : rows) {
    if (row.job.age)
      *row.job.age += unix_time() - listed_at;  // or a job would seem to have hung for longer than it has run
  }
  std::ranges::stable_sort(rows, {}, [](const SweptJob& row) {
    return std::tuple{!row.hangs, -row.core_hours_lost.value_or(0), row.state};
  });
  if (options.redact) std::ranges::for_each(rows, leave_out_names);

  if (options.format == Format::json) {
    JsonWriter json{std::cout};
    json.begin_object();
    json.header("sweep");
    json.field("jobs", rows);
    json.field("gaps", listings.gaps);
    json.end_object();
  } else {
    if (!rows.empty()) print_sweep(rows);
    if (rows.empty() && listings.gaps.empty()) std::cout << no_jobs(Whose::attachable) << '\n';
    print_gaps(std::cout, listings.gaps);
  }
  if (const auto finished = finish_standard_output(); !finished) return refuse(finished.error());
  return std::ranges::any_of(rows, &SweptJob::hangs) ? exit_status::kFault : exit_status::kFine;
}

}  // namespace wireup::cli
