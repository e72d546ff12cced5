#include "attach/ticket_facts.h"

#include "attach/schedulers/scheduler.h"
#include "attach/schedulers/slurm_commands.h"
#include "base/child_process.h"
#include "base/text.h"
#include "model/secret_values.h"
#include "model/secrets.h"
#include "runtimes/launchers.h"

namespace wireup {
namespace {

constexpr std::size_t kMostLaunchLines = 40;
constexpr std::size_t kLongestLaunchLine = 1000;
constexpr std::size_t kLongestScript = std::size_t{256} << 10;  // What follows is data that the script carries.

// The first word of the answer that starts with a digit and has a dot, as in "pbs_version = 2022.1.1". Some print it as
// an error.
std::string version_of(const Scheduler& scheduler, Deadline deadline) {
  const auto answer =
      run_command({.arguments = {std::string{scheduler.program}, std::string{scheduler.version_option}}}, deadline);
  if (!answer || answer->status != 0) return "";
  const std::string said = answer->output + "\n" + answer->errors;
  for (const std::string_view word : words(said, " \t\r\n,")) {
    if (is_digit(word.front()) && contains(word, ".")) return fmt::format("{} {}", scheduler.name, shortened(word, 40));
  }
  return "";
}

// A line that ends in a backslash goes on in the next.
std::vector<std::string> commands_in(std::string_view script) {
  std::vector<std::string> commands;
  bool goes_on = false;
  for (std::string_view line : split(script, '\n')) {
    line = trim(line);
    const bool is_directive = line.starts_with("#SBATCH");
    if (line.starts_with('#') && !is_directive) line = "";
    line = trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
    if (!goes_on) commands.emplace_back();
    goes_on = line.ends_with('\\');
    commands.back() += goes_on ? line.substr(0, line.size() - 1) : line;
  }
  return commands;
}

bool launches(std::string_view command) {
  return std::ranges::any_of(words(command, " \t;&|()`\"'="), [](std::string_view word) {
    const std::string_view name = base_name(word);
    return recognise_program(name).part == Part::launcher || is_launcher_script(name) ||
           matches_any(name, "torch.distributed.run torch.distributed.launch ibrun jsrun horovodrun deepspeed");
  });
}

bool prepares(std::string_view command) {
  return matches_any(split_once(command, " ").first, "#SBATCH module ml source . conda spack ulimit");
}

}  // namespace

std::vector<std::string> launch_lines_in(std::string_view script) {
  if (script.size() > kLongestScript) script = script.substr(0, script.rfind('\n', kLongestScript) + 1);
  const std::vector<std::string> commands = commands_in(script);
  // A line that is left out may be the only one to say that a word of a launch line is a secret.
  SecretValues secrets;
  for (const std::string& command : commands) {
    const std::vector<std::string_view> parts = words(command, " \t;");
    std::vector<std::string> unquoted{parts.begin(), parts.end()};
    for (std::string& word : unquoted) std::erase_if(word, [](char each) { return each == '"' || each == '\''; });
    secrets.learn(unquoted);
  }
  std::vector<std::string> lines;
  for (const std::string& command : commands) {
    // A long preamble must not push the launch out.
    const bool is_wanted = launches(command) || (prepares(command) && lines.size() < kMostLaunchLines * 3 / 4);
    if (!is_wanted) continue;
    if (lines.size() == kMostLaunchLines) {
      lines.emplace_back("...");
      break;
    }
    lines.push_back(shortened(without_secrets(secrets.hidden_in(command)), kLongestLaunchLine));
  }
  return lines;
}

void add_ticket_facts(Job& job, std::string_view scheduler, std::string_view id, Deadline deadline) {
  const auto* known = std::ranges::find(kSchedulers, scheduler, &Scheduler::name);
  if (known == kSchedulers.end()) return;
  job.scheduler_version = version_of(**known, deadline);
  if (*known != &kSlurm || !kSlurm.is_job_id(id)) return;
  const std::string whole_job{split_once(id, ".").first};
  job.launch_lines =
      launch_lines_in(slurm::ask({"scontrol", "write", "batch_script", whole_job, "-"}, deadline).value_or(""));
}

void add_ticket_facts_of_own_job(Job& job, Deadline deadline) {
  for (const Scheduler* scheduler : kSchedulers) {
    const std::string id = own_variable(std::string{scheduler->job_variable}.c_str());
    if (!id.empty()) return add_ticket_facts(job, scheduler->name, id, deadline);
  }
}

}  // namespace wireup
