#include "importers/pmi_conversation.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "importers/log_builder.h"

namespace wireup {
namespace {

constexpr std::size_t kLongestPmiCommand = 16 << 10;

// How many requests a log may have had before an answered one of this kind is no longer kept. Gets matter least.
std::size_t room_for(const LoggedCommand& request) {
  if (request.is_barrier() || request.name == "finalize") return 120'000;
  return request.name.ends_with("put") || request.name.ends_with("init") ? 80'000 : 30'000;
}

constexpr bool is_separator(char c) { return is_space(c) || c == ';'; }

std::size_t end_of_word(std::string_view text, std::size_t at) {
  // A value may hold a ';', as the name of a libfabric provider does; PMI-2 writes one between fields.
  const bool is_pmi2 = text.starts_with("cmd=") && text.find(';') < text.find_first_of(" \n");
  while (at < text.size() && !is_space(text[at]) && (!is_pmi2 || text[at] != ';')) ++at;
  return at;
}

// Libraries name the key that holds a rank's address after the rank.
std::optional<Rank> rank_in_key(std::string_view key) {
  struct Row {
    std::string_view pattern;
  };
  static const PatternSet keys{std::to_array<Row>({
      {"P{rank}-businesscard"},
      {"hostname[{rank}]"},
      {"sharedFilename[{rank}]"},
      {"bc-{rank}"},
      {"-{allgather-shm|allgather|bcast}-{n}-{rank}"},
      {"MVAPICH2_{rank}"},
  })};
  const auto found = keys.match(key);
  return found ? parse_rank(found->match.rank) : std::nullopt;
}

}  // namespace

LoggedCommand LoggedCommand::parse(std::string_view text, std::int32_t line) {
  LoggedCommand command{.line = line};
  // PMI-2 puts a length in front.
  const std::size_t start = std::min(text.find_first_not_of(" \t\n0123456789"), text.size());
  text = text.substr(start, kLongestPmiCommand);
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = end_of_word(text, at);
    const std::string_view word = text.substr(at, end - at);
    const auto [key, value] = split_once(word, "=");
    if (at == 0) {
      command.name = key == "cmd" || key == "mcmd" ? value : word;
    } else if (key.size() < word.size() && key != "cmd") {
      command.fields.append(" ").append(word);
    } else {
      break;
    }
    command.end = start + end;
    for (at = end; at < text.size() && is_separator(text[at]);) ++at;
  }
  const auto belongs = [](char c) { return is_letter(c) || c == '_' || c == '-'; };
  if (!std::ranges::all_of(command.name, belongs)) command.name.clear();
  return command;
}

std::string_view LoggedCommand::field(std::string_view key) const {
  for (std::string_view rest = fields; !rest.empty();) {
    const std::string_view word = rest.substr(1, rest.find(' ', 1) - 1);
    if (word.starts_with(key) && word.substr(key.size()).starts_with('=')) return word.substr(key.size() + 1);
    rest.remove_prefix(word.size() + 1);
  }
  return {};
}

bool LoggedCommand::is_barrier() const { return name.starts_with("barrier_") || name.starts_with("kvs-fence"); }

bool LoggedCommand::is_answered_by(std::string_view reply) const {
  constexpr std::array<std::string_view, 3> kEndings{"_result", "_ack", "-response"};
  if (reply.starts_with(name) && std::ranges::count(kEndings, reply.substr(name.size())) > 0) return true;
  return reply == "response_to_" + name || name == "get_" + std::string{reply};
}

bool PmiConversation::cannot_send(const LoggedCommand& command) const {
  const auto named = command.name.ends_with("put") ? rank_in_key(command.field("key")) : std::nullopt;
  return (pending_ && pending_->is_barrier()) || (named && rank_ && named != rank_);
}

void PmiConversation::request(LoggedCommand command) {
  reply(nullptr);
  saw_start_ = saw_start_ || command.name == "init" || command.name == "initack";
  has_finalized_ = has_finalized_ || command.name == "finalize";
  barriers_ += command.is_barrier() ? 1 : 0;
  if (!rank_ && command.name.ends_with("put")) rank_ = rank_in_key(command.field("key"));
  if (command.name == "fullinit") rank_ = parse_rank(command.field("pmirank"));
  if (command.name == "initack") rank_ = parse_rank(command.field("pmiid"));
  if (command.name == "spawn") {  // Its arguments may hold spaces, so a log does not show where it ends.
    command.fields = fmt::format(" nprocs={} execname={} endcmd=", command.field("nprocs"), command.field("execname"));
  }
  pending_ = std::move(command);
}

void PmiConversation::reply(const LoggedCommand* command) {
  if (!pending_) return;
  if (budget_->decoded < room_for(*pending_) || pending_->name == "abort") {
    ++budget_->decoded;
    feed(wire::Direction::to_server, *pending_);
    if (command != nullptr) feed(wire::Direction::to_client, *command);
  } else {
    ++budget_->left_out;
  }
  pending_.reset();
}

void PmiConversation::feed(wire::Direction direction, const LoggedCommand& command) {
  std::string bytes = "cmd=" + command.name + command.fields;
  if (contains(command.name, "-") || command.name == "fullinit") {
    std::ranges::replace(bytes, ' ', ';');
    bytes = fmt::format("{:6}{};", bytes.size() + 1, bytes);
  } else {
    bytes += '\n';
  }
  decoder_->feed(direction, bytes, {.line = command.line});
}

std::vector<Event> PmiConversation::finish() && {
  if (pending_) feed(wire::Direction::to_server, *pending_);
  std::vector<Event> events = std::exchange(decoder_, nullptr)->events();
  for (Event& event : events) {
    event.answered = event.answered || !pending_ || &event != &events.back();
    // The bytes were rebuilt from a log, so their sizes and faults say nothing about the real traffic.
    event.malformed.clear();
    event.request_bytes = event.reply_bytes = std::nullopt;
  }
  // The decoder has not counted the barriers that were left out.
  if (pending_ && pending_->is_barrier() && budget_->left_out > 0 && !events.empty() && events.back().sequence) {
    events.back().sequence = barriers_ - 1;
  }
  return events;
}

}  // namespace wireup
