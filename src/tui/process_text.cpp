#include "tui/process_text.h"

#include <fmt/core.h>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "report/wording/events.h"
#include "report/wording/sentences.h"
#include "tui/line.h"

namespace wireup::tui {
namespace {

std::string describe_end(const Process& process) {
  if (process.exit && process.exit->signal) return fmt::format("killed by signal {}", *process.exit->signal);
  if (process.exit && process.exit->code) return fmt::format("exited with status {}", *process.exit->code);
  return process.state().run == RunState::zombie ? "ended, and not yet reaped" : "gone";
}

}  // namespace

std::string short_name(const Capture& capture, const Process& process) {
  if (process.role == Role::rank && process.rank) {
    return capture.worlds.rows.size() > 1 && process.world
               ? fmt::format("rank {}:{}", process.world->index, *process.rank)
               : fmt::format("rank {}", *process.rank);
  }
  const Program& program = capture.program_of(process);
  if (program.name.empty()) return process.role == Role::other ? "process" : name_of(process.role);
  const std::vector<std::string>& targets = capture.launch_of(process).target_hosts;
  const bool names_target = process.relation == Relation::remote_shell && targets.size() == 1;
  return names_target ? fmt::format("{} {}", program.name, targets.front()) : program.name;
}

std::string describe_activity(const Analysis& job, const Process& process) {
  if (has_ended(process)) return describe_end(process);
  const RunState run = process.state().run;
  if (run == RunState::unseen && !process.states.empty()) return "its host does not answer";
  const bool is_held = run >= RunState::uninterruptible;
  const std::string state = is_held ? name_of(run) + ": " : "";
  if (process.role == Role::rank && process.world && process.rank) {
    if (const Event* pending = job.history_of(*process.world, *process.rank).pending) {
      return state + describe_event(*pending);
    }
  }
  return state + say(stack_of_thread(job, process));
}

std::string keeping_file_name(std::string activity, std::string_view path, int width) {
  const std::size_t start = path.empty() ? std::string::npos : activity.find(path);
  if (start == std::string::npos) return activity;
  std::size_t end = start + path.size();
  // The last column is lost to the mark of the cut.
  const auto fits_from = [&](std::size_t from) { return Line{activity.substr(from, end - from)}.width() < width; };
  if (fits_from(0)) return activity;

  const std::string name{base_name(path)};
  if (name.size() < path.size()) {
    const std::string short_path = "…/" + name;
    activity.replace(start, path.size(), short_path);
    end = start + short_path.size();
  }
  if (fits_from(0)) return activity;
  const std::size_t space = activity.rfind(' ', start);
  return space != std::string::npos && fits_from(space + 1) ? activity.substr(space + 1) : name;
}

}  // namespace wireup::tui
