#include "model/validate.h"

#include "model/walk.h"

namespace wireup {
namespace {

template <class Part, class... Rows>
bool indices_fit(const Part& part, const Table<Rows>&... tables) {
  bool fit = true;
  (walk<Id<Rows>>(part, [&](Id<Rows> id) { fit = fit && id.index < tables.rows.size(); }), ...);
  return fit;
}

// What an index in `part` points at in vain, or null. A list is checked row by row, so that a million rows pass
// through the processor's cache once and not once for each table.
template <class Part>
const char* missing_row(const Capture& capture, const Part& part) {
  if constexpr (kIs<Part, std::vector>) {
    for (const auto& row : part) {
      if (const char* missing = missing_row(capture, row)) return missing;
    }
    return nullptr;
  } else {
    if (!indices_fit(part, capture.worlds)) return "a world";
    if (!indices_fit(part, capture.stacks, capture.python_stacks)) return "a stack";
    if (!indices_fit(part, capture.waits, capture.programs, capture.launch_parts, capture.labels))
      return "a wait, program, launch part or label";
    return nullptr;
  }
}

bool is_rank_count(std::optional<std::int32_t> count) { return !count || (*count >= 0 && *count <= kMaxRanks); }

}  // namespace

Result<> validate(const Capture& capture) {
  const char* missing = nullptr;
  for_each_field(capture, [&](std::string_view, const auto& field) {
    if (missing == nullptr) missing = missing_row(capture, field);
  });
  if (missing != nullptr) return error("it refers to {} that is not in it", missing);
  for (const World& world : capture.worlds.rows) {
    if (!is_rank_count(world.size)) return error("a world's size is not between 0 and {}", kMaxRanks);
  }
  for (const LaunchPart& part : capture.launch_parts.rows) {
    if (!is_rank_count(part.job_size) || !is_rank_count(part.local_size)) {
      return error("a job's size is not between 0 and {}", kMaxRanks);
    }
  }
  const std::size_t samples = capture.samples.size();
  for (const Process& process : capture.processes) {
    if (process.rank && (raw(*process.rank) < 0 || raw(*process.rank) >= kMaxRanks)) {
      return error("a rank is not between 0 and {}", kMaxRanks - 1);
    }
    const auto has_a_stack_each = [&](const Thread& thread) {
      return thread.stacks.size() == samples &&
             (thread.python_stacks.empty() || thread.python_stacks.size() == samples);
    };
    if (process.states.size() != samples || !std::ranges::all_of(process.threads, has_a_stack_each)) {
      return error("a process does not have one state and one stack for each sample");
    }
  }
  return {};
}

}  // namespace wireup
