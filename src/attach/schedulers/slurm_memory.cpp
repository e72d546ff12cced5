#include "attach/schedulers/slurm_memory.h"

#include <cmath>

#include "attach/schedulers/slurm_commands.h"
#include "base/text.h"
#include "model/host_list.h"

namespace wireup::slurm {
namespace {

constexpr Seconds kMemoryPatience = 2;
// A fraction of the limit. It leaves a margin, since hosts differ and Slurm's figures leave some memory out.
constexpr double kMostUsed = 0.9;

// The value of "NAME = value" in what `scontrol show config` prints.
std::string_view setting(std::string_view config, std::string_view name) {
  for (const std::string_view line : words(config, "\n")) {
    const auto [key, value] = split_once(line, "=");
    if (trim(key) == name) return trim(value);
  }
  return "";
}

// Reads "mem=1.50G" from a list of Slurm's trackable resources, in bytes.
// A number with no suffix is in units of 1024 to the power `unit`.
std::optional<double> memory_in(std::string_view resources, std::size_t unit) {
  constexpr std::string_view kUnits = "BKMGTP";
  for (std::string_view resource : words(resources, ",")) {
    if (!resource.starts_with("mem=")) continue;
    if (const auto named = kUnits.find(resource.back()); named != std::string_view::npos) {
      unit = named;
      resource.remove_suffix(1);
    }
    const auto amount = parse_number<double>(split_once(resource, "=").second);
    return amount ? std::optional{*amount * std::pow(1024, unit)} : std::nullopt;
  }
  return std::nullopt;
}

// An estimate for the fullest host: it runs its share of every step, and each task is as large as its step's largest.
double most_used_on_a_host(std::string_view steps) {
  double used = 0;
  for (const std::string_view line : words(steps, "\n")) {
    const auto fields = split(line, '|');
    if (fields.size() < 4) continue;
    const auto hosts = static_cast<double>(std::max<std::size_t>(expand_host_list(fields[1]).value_or({}).size(), 1));
    const double tasks_on_a_host = std::ceil(parse_number<double>(fields[0]).value_or(1) / hosts);
    used += tasks_on_a_host * memory_in(fields[2], 0).value_or(0);
  }
  return used;
}

}  // namespace

StepRoom room_for_step(const Allocation& allocation, const JobMemory& memory, Deadline deadline) {
  const Deadline end = deadline.or_within(std::min(kMemoryPatience, deadline.remaining() / 2));
  const auto config = ask({"scontrol", "show", "config"}, end);
  if (!config) return StepRoom::unknown;
  const auto allocated = memory_in(memory.resources, 2);
  const double limit_of_a_host =
      allocated ? *allocated / static_cast<double>(std::max<std::size_t>(allocation.hosts.size(), 1))
                : memory_in("mem=" + memory.asked, 2).value_or(0);
  const bool is_enforced =
      contains(setting(*config, "TaskPlugin"), "cgroup") && setting(*config, "ConstrainRAMSpace") == "yes";
  if (!is_enforced || limit_of_a_host == 0) return StepRoom::enough;
  const std::string_view gatherer = setting(*config, "JobAcctGatherType");
  if (!matches_any(gatherer, "*linux *cgroup")) return StepRoom::doubtful;
  const auto steps = ask({"sstat", "--noheader", "--parsable", "--noconvert", "--allsteps",
                          "--jobs=" + allocation.slurm_job_id, "--format=NTasks,Nodelist,TRESUsageInMax"},
                         end);
  if (!steps) return StepRoom::unknown;
  if (most_used_on_a_host(*steps) >= kMostUsed * limit_of_a_host) return StepRoom::doubtful;
  // With jobacct_gather/cgroup, Slurm 22.05 has reported 2 MiB for a task that held 290 MiB.
  const bool may_be_too_low = gatherer.ends_with("cgroup") && setting(*config, "SLURM_VERSION") < "23";
  return may_be_too_low ? StepRoom::unknown : StepRoom::enough;
}

}  // namespace wireup::slurm
