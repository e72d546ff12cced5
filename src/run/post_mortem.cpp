#include "run/post_mortem.h"

#include <unistd.h>

#include <filesystem>

#include "attach/attachment.h"
#include "attach/host_requests.h"
#include "base/child_process.h"
#include "base/files.h"
#include "base/text.h"
#include "base/within.h"
#include "model/host_list.h"
#include "runtimes/command_lines.h"
#include "runtimes/launchers.h"

namespace wireup {
namespace {

constexpr Seconds kLongestPostMortem = 10;
constexpr std::size_t kMostFilesChecked = 8;
constexpr Seconds kLocalFilePatience = 1;

std::filesystem::path real_path_of(const std::string& program) {
  std::error_code ignored;
  return std::filesystem::canonical(contains(program, "/") ? program : find_on_path(program).value_or(""), ignored);
}

// A launcher starts the proxies that lie beside it. In /usr/bin, so do those of other launchers.
std::vector<std::string> proxies_of(const std::string& launcher) {
  const std::filesystem::path own = real_path_of(launcher);
  const KnownProgram known = recognise_program(own.filename().string());
  std::vector<std::string> proxies;
  if (known.part != Part::launcher || known.kind == LauncherKind::srun) return proxies;
  for (const std::string& name : list_directory(own.parent_path()).value_or({})) {
    const KnownProgram other = recognise_program(name);
    const bool is_its_own =
        other.kind == known.kind || known.kind == LauncherKind::unknown || other.kind == LauncherKind::intel_hydra;
    if (other.part == Part::proxy && is_its_own) proxies.push_back(own.parent_path() / name);
  }
  return proxies;
}

// The launcher's proxies, the programs that it was given and their directory, and the files that the output complains
// of.
std::vector<std::string> files_to_check(const std::vector<OutputLine>& output,
                                        const std::vector<std::string>& command) {
  std::vector<std::string> files = proxies_of(command.front());
  const auto add = [&](std::string path) {
    if (path.starts_with('/') && files.size() < kMostFilesChecked && std::ranges::count(files, path) == 0)
      files.push_back(std::move(path));
  };
  const auto is_program = [](const std::string& word) {
    return contains(word, "/") && is_regular_file(word) && ::access(word.c_str(), X_OK) == 0;
  };
  std::error_code ignored;
  const auto program = std::find_if(command.begin() + 1, command.end(), is_program);
  if (program != command.end() && std::ranges::count(command, ":") == 0)
    add(std::filesystem::absolute(*program, ignored).lexically_normal());
  add(directory_of_ranks(command, read_link("/proc/self/cwd").value_or("")));
  for (const OutputLine& line : output) {
    if (!matches_any(line.text, "*not*found* *No*such*file* *denied* *while*loading* *exec*")) continue;
    for (const std::string_view word : words(line.text, " :'\"`(),")) add(std::string{word});
  }
  return files;
}

// Inside an allocation, srun reaches hosts that admit no ssh.
Target target_after_failure(std::vector<std::string> hosts, Deadline deadline) {
  Target target = target_of_hosts(std::move(hosts));
  target.names = {own_host_name()};  // by which proxies call back
  const std::string id = own_variable("SLURM_JOB_ID");
  if (id.empty()) return target;
  if (auto job = find_job(id, deadline)) target.allocations = std::move(job->allocations);
  return target;
}

bool may_have_used_ssh(const Capture& dead) {
  const auto is_set = [](const char* variable) { return !own_variable(variable).empty(); };
  return dead.job.launcher != LauncherKind::srun &&
         std::ranges::none_of(std::array{"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_URI", "JOB_ID"}, is_set);
}

std::vector<std::string> read_hosts_of_launch(const std::vector<std::string>& command) {
  const KnownProgram program = recognise_program(base_name(command.front()));
  if (program.part != Part::launcher) return {};
  const auto is_program = [](std::string_view word) { return contains(word, "/") || is_on_path(word); };
  LauncherArguments given = program.kind == LauncherKind::srun ? LauncherArguments{.hosts = srun_targets(command)}
                                                               : read_launcher_arguments(command, is_program);
  if (given.hosts.empty() && is_regular_file(given.host_file))
    given.hosts = hosts_in_file(read_file(given.host_file, kLargestHostFile).value_or(""));
  if (given.hosts.empty()) given.hosts = expand_host_list(own_variable("SLURM_JOB_NODELIST")).value_or({});
  given.hosts.resize(std::min<std::size_t>(given.hosts.size(), given.job_size.value_or(kMaxHosts)));
  return given.hosts;
}

}  // namespace

std::vector<std::string> hosts_of_launch(const std::vector<std::string>& command) {
  return within(Deadline::after(kLocalFilePatience), [command] { return read_hosts_of_launch(command); })
      .value_or(std::vector<std::string>{});
}

PostMortem probe_after_failure(const Capture& dead, const AttachOptions& options, bool tries_links) {
  const Deadline deadline = Deadline::after(std::min(options.timeout, kLongestPostMortem));
  std::vector<std::string> names{own_host_name()};
  for (const LaunchPart& part : dead.launch_parts.rows)
    names.insert(names.end(), part.target_hosts.begin(), part.target_hosts.end());
  for (const Host& host : dead.hosts) names.push_back(host.name);
  std::erase_if(names, [](const std::string& name) { return !is_host_name(name); });

  Attachment attachment{target_after_failure(std::move(names), deadline.or_within(deadline.remaining() / 3)), options};
  attachment.sample({.deadline = deadline});
  const auto files = within(Deadline::after(kLocalFilePatience), [output = dead.output, command = dead.job.command] {
    return files_to_check(output, command);
  });
  if (files) try_loading(attachment.agents(), attachment.capture(), *files);
  if (tries_links) run_link_trials(attachment.agents(), attachment.capture(), kLongestPostMortem / 2);

  PostMortem found;
  const bool took_same_way = may_have_used_ssh(dead);
  for (Host& host : attachment.capture().hosts) {
    if (host.answered != true) {
      found.gaps.push_back({.kind = GapKind::host_unreachable,
                            .host = host.name,
                            .message = "no answer after the job had ended, so adapters, shared memory and network were "
                                       "not checked; `wireup-trace probe --hosts LIST` tries again"});
    }
    if (host.answered == true || took_same_way) found.hosts.push_back(std::move(host));
  }
  return found;
}

}  // namespace wireup
