#include "report/wording/events.h"

#include <fmt/core.h>

#include "base/text.h"

namespace wireup {
namespace {

std::string describe_value(const Value& value) {
  constexpr std::size_t kLongest = 80;
  return value.text.empty() ? fmt::format("({})", format_bytes(value.length)) : shortened(value.text, kLongest);
}

std::string describe_milestone(const Event& event) {
  if (event.command == milestone::kStarted) return "started";
  if (event.command == milestone::kConnected) return "connected to the PMI server";
  if (event.command == milestone::kEnded) return "ended";
  return event.command;
}

std::string describe_outcome(const Event& event) {
  if (!event.malformed.empty()) return fmt::format(", malformed: {}", event.malformed);
  if (!event.answered && event.operation != Operation::abort) return event.protocol ? ", no reply" : ", no return";
  if (event.status.value_or(0) == 0) return "";
  if (event.status_name.empty()) return fmt::format(": status {}", *event.status);
  return fmt::format(": {}", event.status_name);
}

}  // namespace

std::string describe_event(const Event& event) {
  std::string text = event.protocol ? event.command : describe_milestone(event);
  if (!event.key.empty()) text += " " + event.key;
  if (event.target_rank) text += fmt::format(" from rank {}", *event.target_rank);
  if (event.operation == Operation::spawn && !event.target_world.empty()) text += " of " + event.target_world;
  if (event.value) text += " = " + describe_value(*event.value);
  if (event.scope == Scope::local) text += ", for its own host";
  if (event.scope == Scope::remote) text += ", for other hosts";
  const bool is_whole_world = event.participants.size() == 1 && event.participants.front().all;
  if (!event.participants.empty() && !is_whole_world) text += " among " + describe_participants(event.participants);
  if (!event.detail.empty()) text += fmt::format(" ({})", event.detail);
  return text + describe_outcome(event);
}

std::string_view purpose_of(Operation operation) {
  switch (operation) {
    case Operation::init: return "checking in";
    case Operation::put: return "sharing a value";
    case Operation::commit: return "handing shared values over";
    case Operation::barrier: return "waiting for the other ranks";
    case Operation::get: return "asking for a value";
    case Operation::spawn: return "starting more processes";
    case Operation::connect: return "joining another job";
    case Operation::publish: return "offering a service";
    case Operation::lookup: return "looking for a service";
    case Operation::abort: return "giving up";
    case Operation::finalize: return "checking out";
    case Operation::other: break;
  }
  return "another request";
}

std::string explain_event(const Event& event) {
  return event.protocol ? fmt::format("{}: {}", purpose_of(event.operation), describe_event(event))
                        : describe_event(event);
}

std::string describe_time(const Event& event) {
  if (!event.time) return event.line ? fmt::format("line {}", *event.line) : "";
  // A reconstructed request was sent at that time or before.
  const bool is_bound = event.protocol && event.origin == Origin::reconstructed;
  return fmt::format("{}{:.3f} s", is_bound ? "by " : "", *event.time);
}

std::string describe_participants(const std::vector<Participants>& participants) {
  std::vector<std::string> parts;
  for (const Participants& part : participants) {
    const std::string ranks = part.all ? "all ranks" : part.ranks.describe();
    parts.push_back(participants.size() == 1 ? ranks : fmt::format("{} of {}", ranks, part.world_name));
  }
  return join(parts, " and ");
}

}  // namespace wireup
