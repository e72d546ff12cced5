#include "pmi-sniffer/wire/record.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "model/environment.h"

namespace wireup::wire {
namespace {

constexpr std::size_t kMaxMilestones = 1024;
constexpr std::string_view kNul{"\0", 1};

std::optional<std::int32_t> number_in(std::string_view payload) {
  return parse_number<std::int32_t>(split_once(payload, kNul).first);
}

RecordedFile file_of(std::string_view path, std::string_view size) {
  return {std::string{path}, parse_number<std::uint64_t>(size)};
}

Event new_milestone(Seconds time, std::string_view command, bool answered) {
  return {.time = time, .command = shortened(command, kMaxText), .answered = answered, .origin = Origin::captured};
}

}  // namespace

Result<> RecordReader::feed(std::string_view bytes) {
  size_ += bytes.size();
  if (size_ > kMaxRecordSize) return error("the record is longer than {}", format_bytes(kMaxRecordSize));
  pending_ += bytes;
  std::string_view rest = pending_;
  for (RecordEntry entry{}; rest.size() >= sizeof entry; rest.remove_prefix(sizeof entry + entry.length)) {
    std::memcpy(&entry, rest.data(), sizeof entry);
    const bool is_token = entry.kind == kEntryToken && entry.length == kRecordTokenLength;
    if (process_.token.empty() != is_token) return error("the record does not start with one token");
    if (entry.length > kMaxRecordEntry) return error("the record has an entry of {}", format_bytes(entry.length));
    if (rest.size() < sizeof entry + entry.length) break;
    read_entry(entry, rest.substr(sizeof entry, entry.length));
  }
  pending_ = std::string{rest};
  return {};
}

void RecordReader::read_entry(const RecordEntry& entry, std::string_view payload) {
  const Seconds time = process_.last_entry = static_cast<Seconds>(entry.time) / 1e9;
  process_.became_other_program = entry.kind == kEntryExec;
  if (entry.kind >= kEntryPmixSent && entry.kind <= kEntryPmixLeftOut && has_own_server()) return;
  has_spoken_ = has_spoken_ || entry.kind == kEntryPmiSent || entry.kind == kEntryPmixSent;
  switch (entry.kind) {
    case kEntryToken:
      process_.token = payload;
      process_.started = time;
      break;
    case kEntryProcess: read_process(payload); break;
    case kEntryLibraries: read_libraries(payload); break;
    case kEntryConnected: add_milestone(milestone::kConnected, true); break;
    case kEntryPmiSent: pmi_->feed(Direction::to_server, payload, {time}); break;
    case kEntryPmiReceived: pmi_->feed(Direction::to_client, payload, {time}); break;
    case kEntryPmixSent: pmix_->feed(Direction::to_server, payload, {time}); break;
    case kEntryPmixReceived: pmix_->feed(Direction::to_client, payload, {time}); break;
    case kEntryPmixLeftOut:
      pmix_->skip(Direction::to_client, std::max(0, number_in(payload).value_or(0)), {time});
      break;
    case kEntryInitCalled:
      if (milestones_.size() < kMaxMilestones) open_init_ = milestones_.size();
      add_milestone(milestone::kMpiInit, false);
      break;
    case kEntryInitReturned:
      if (const auto index = std::exchange(open_init_, std::nullopt)) {
        Event& init = milestones_.at(*index);
        init.answered = true;
        init.reply_time = time;
        init.status = number_in(payload);
      }
      break;
    case kEntryJoinCalled:
      open_join_ = new_milestone(time, payload, false);
      open_join_->operation = Operation::connect;
      break;
    case kEntryJoinReturned: open_join_.reset(); break;
    case kEntryBacktrace: read_backtrace(payload); break;
    case kEntryExit: exit().code = number_in(payload); break;
    case kEntrySignal: exit().signal = number_in(payload); break;
    case kEntryFull: process_.is_cut = true; break;
    default: break;
  }
}

Exit& RecordReader::exit() {
  if (!process_.exit) process_.exit = Exit{.time = process_.last_entry};
  return *process_.exit;
}

void RecordReader::add_milestone(std::string_view command, bool answered) {
  if (milestones_.size() < kMaxMilestones) milestones_.push_back(new_milestone(process_.last_entry, command, answered));
}

void RecordReader::read_process(std::string_view fields) {
  Program& program = process_.program = {};
  std::string variables;
  for (const std::string_view field : words(fields, kNul)) {
    const auto [name, value] = split_once(field, "=");
    if (name == "host") process_.host = shortened(value, kMaxText);
    if (name == "pid") process_.pid = parse_number<Pid>(value);
    if (name == "parent") process_.parent = parse_number<Pid>(value);
    if (name == "name") program.name = value;
    if (name == "executable") program.executable = value;
    if (name == "pmi_fd") process_.lost_pmi_descriptor = value == "lost";
    if (const auto limit = parse_number<std::uint64_t>(value); limit && name.starts_with("limit ")) {
      program.limits.emplace(split_once(name, " ").second, *limit);
    }
    if (!name.starts_with('$')) continue;
    variables.append(field.substr(1)).append(kNul);
    if (is_kept_variable(name.substr(1))) program.environment.emplace(name.substr(1), value);
  }
  process_.variables = proc::Environment{std::move(variables)};
}

void RecordReader::read_libraries(std::string_view fields) {
  process_.libraries.clear();
  for (const std::string_view field : words(fields, kNul)) {
    const std::size_t last = field.rfind('=');  // A path may contain '=' too.
    if (last != std::string_view::npos)
      process_.libraries.push_back(file_of(field.substr(0, last), field.substr(last + 1)));
  }
}

void RecordReader::read_backtrace(std::string_view texts) {
  const std::vector<std::string_view> parts = split(texts, '\0');
  process_.backtrace.clear();
  for (std::size_t i = 0; i + 4 <= parts.size(); i += 4) {
    process_.backtrace.push_back({.module = file_of(parts[i], parts[i + 1]),
                                  .return_address = parse_number<std::uint64_t>(parts[i + 2]).value_or(0),
                                  .symbol = std::string{parts[i + 3]}});
  }
}

std::vector<Event> RecordReader::events(bool is_silent) const {
  std::vector<Event> all = milestones_;
  if (open_join_) all.push_back(*open_join_);
  for (const Decoder* decoder : decoders()) {
    all.insert(all.end(), decoder->events().begin(), decoder->events().end());
    const auto unfinished = is_silent ? decoder->unfinished_request() : std::nullopt;
    if (unfinished) all.push_back(*unfinished);
  }
  // The replies may have arrived after the record was full, so an unanswered request proves nothing.
  if (process_.is_cut) std::erase_if(all, [](const Event& event) { return !event.answered; });
  std::ranges::stable_sort(all, {}, &Event::time);
  return all;
}

Client RecordReader::client() const { return (pmix_->events().empty() ? pmi_ : pmix_)->client(); }

// Open MPI starts its own PMIx server if its launcher offers none. The traffic to that server is not the job's.
bool RecordReader::has_own_server() const {
  const proc::Environment& variables = process_.variables;
  return !variables.find("PMIX_RANK") && (variables.find("PMI_RANK") || variables.find("SLURM_STEP_ID"));
}

std::uint64_t RecordReader::unframed_bytes() const { return pmi_->unframed_bytes() + pmix_->unframed_bytes(); }

InitState init_state_of(const RecordedProcess& process, const std::vector<Event>& events) {
  const auto call = std::ranges::find_if(
      events, [](const Event& event) { return !event.protocol && event.command == milestone::kMpiInit; });
  if (call != events.end()) return call->answered && call->status == 0 ? InitState::finished : InitState::inside;
  // Traffic without a recorded MPI_Init comes from MPI Sessions, a statically linked MPI, or a plain PMI client.
  const bool is_known =
      events.empty() && !process.libraries.empty() && !process.is_cut && !process.became_other_program;
  return is_known ? InitState::not_called : InitState::unknown;
}

Gap cut_record(std::string host) {
  return {GapKind::truncated, std::move(host),
          fmt::format("a rank's record ends early, at {} or its `ulimit -f`", format_bytes(kMaxRecordSize))};
}

Gap unframed_traffic(std::string host) {
  return {GapKind::unknown_layout, std::move(host), "some of a rank's traffic is no PMI or PMIx message"};
}

// The library's frame for the MPI call is missing after a tail call, which it makes to report an error.
void hide_recorder(Stack& stack) {
  Stack kept;
  for (Frame& frame : stack) {
    const std::size_t start = frame.function.find("MPI_");
    const auto names_call = [&](const Frame& inner) { return inner.function.ends_with(frame.function.substr(start)); };
    const bool is_needed = start != std::string::npos && std::ranges::none_of(kept, names_call);
    if (frame.module != WIREUP_RECORDER_FILE || is_needed) kept.push_back(std::move(frame));
  }
  stack = std::move(kept);
}

}  // namespace wireup::wire
