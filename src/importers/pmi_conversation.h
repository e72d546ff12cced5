// Turns one rank's PMI requests and replies, as a log shows them, into input for the decoder of live traffic.
#pragma once

#include <memory>

#include "pmi-sniffer/wire/decoder.h"

namespace wireup {

struct LoggedCommand {
  std::string name;    // "" if the text holds no command
  std::string fields;  // " key=value" for each
  std::int32_t line = 0;
  std::size_t end = 0;  // where it ends in the text that it was read from

  // Reads "get kvsname=K key=X", with or without "cmd=", in either version's syntax, up to the first other word.
  static LoggedCommand parse(std::string_view text, std::int32_t line);

  std::string_view field(std::string_view key) const;
  bool is_barrier() const;  // the request, or its reply
  bool is_answered_by(std::string_view reply) const;
};

class PmiConversation {
 public:
  // Decoding is what costs time and memory, so all conversations of a log share a budget of requests.
  struct Budget {
    std::size_t decoded = 0;
    std::size_t left_out = 0;
  };

  explicit PmiConversation(Budget& budget) : budget_{&budget} {}

  // A rank waits for each reply, so a new request shows that the previous one was answered.
  void request(LoggedCommand command);
  void reply(const LoggedCommand* command);  // Null if the log says only that there was one.

  // Whether what it has said so far rules out that this rank sends `command` next.
  bool cannot_send(const LoggedCommand& command) const;

  const LoggedCommand* pending() const { return pending_ ? &*pending_ : nullptr; }
  bool saw_start() const { return saw_start_; }
  bool is_past_a_barrier() const { return barriers_ > 0; }
  bool has_finalized() const { return has_finalized_; }
  // What the rank says of itself, or what the keys that it puts are named after.
  std::optional<Rank> rank() const { return rank_; }

  std::vector<Event> finish() &&;

 private:
  void feed(wire::Direction direction, const LoggedCommand& command);

  Budget* budget_;
  std::unique_ptr<wire::Decoder> decoder_ = wire::make_pmi_decoder(Origin::logged);
  std::optional<LoggedCommand> pending_;
  std::optional<Rank> rank_;
  std::int32_t barriers_ = 0;
  bool saw_start_ = false;
  bool has_finalized_ = false;
};

}  // namespace wireup
