#include "importers/messages.h"

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include "base/text.h"
#include "importers/formats.h"
#include "importers/message_finder.h"
#include "importers/site_files.h"

namespace wireup {
namespace {

// Whether a job that has left MPI_Init may still print this message.
bool may_follow_start_up(const Message& message) {
  if (message.symptom == symptom::kCallFailed) return !matches_any(message.subject, kInitCalls);
  const Meaning& meaning = meaning_of(message.symptom);
  return !message.fatal || meaning.any_time || meaning.phase == Phase::connect;
}

class MessageReader : public FormatReader {
 public:
  explicit MessageReader(LogBuilder& log)
      : log_{log}, finder_{[this](const Message& message) { return run_of(message); }} {}

  void read(const Entry& entry) override { finder_.read(entry); }

  void finish() override {
    for (std::string& cut : finder_.cuts()) log_.note_cut(std::move(cut));
    for (const MpiFamily family : finder_.families()) log_.note_mpi(family);
    log_.capture().messages = std::move(finder_).finish();
    for (const Message& message : log_.capture().messages) {
      if (!message.host.empty()) log_.host(message.host);
      if (message.symptom == symptom::kGreeting) add_greeting(message);
    }
  }

 private:
  // People paste a run that works beside the one that does not, often with no command line between them.
  WorldId run_of(const Message& message) {
    if (message.by_parts) return log_.run();
    const std::string& symptom = message.symptom;
    const bool is_good_news = symptom == symptom::kGreeting || symptom == symptom::kJobSucceeded;
    const bool may_follow_the_end = is_good_news || symptom == symptom::kNoise || symptom == symptom::kRankExited;
    const bool ends_start_up = !may_follow_start_up(message);
    if ((is_good_news && failed_ == log_.run()) || (ends_start_up && greeted_ == log_.run()) ||
        (!may_follow_the_end && log_.is_finished(log_.run()))) {
      log_.start_run();
    }
    if (symptom == symptom::kJobSucceeded) log_.finish_run();
    if (symptom == symptom::kGreeting) greeted_ = log_.run();
    if (ends_start_up) failed_ = log_.run();
    return log_.run();
  }

  // A rank that knows its number and the job's size has left MPI_Init.
  void add_greeting(const Message& greeting) {
    if (greeting.number <= 1 || greeting.number > kMaxRanks || greeting.ranks.empty()) return;
    log_.capture().worlds[*greeting.world].size = greeting.number;
    log_.add({.world = greeting.world,
              .ranks = greeting.ranks & RankSet::below(*greeting.number),
              .command = std::string{milestone::kMpiInit},
              .line = greeting.line});
  }

  LogBuilder& log_;
  MessageFinder finder_;
  std::optional<WorldId> greeted_;
  std::optional<WorldId> failed_;
};

std::vector<Message> messages_in(const std::vector<OutputLine>& output) {
  std::string text;
  for (const OutputLine& line : output) text.append(line.text).append("\n");
  MessageFinder finder{[](const Message&) { return std::nullopt; }};
  for_each_entry(std::array{LogText{.text = text}}, [&](const Entry& entry) { finder.read(entry); });
  return std::move(finder).finish();
}

}  // namespace

std::unique_ptr<FormatReader> message_reader(LogBuilder& log) { return std::make_unique<MessageReader>(log); }

void refresh_messages(Capture& capture) {
  const auto is_recent = [](const Message& message) { return !message.speaker.empty() || message.by_parts; };
  if (std::ranges::any_of(capture.messages, is_recent)) return;
  for (Message& message : capture.messages) read_again(message);
  std::set<std::string> saved;
  for (const Message& message : capture.messages) saved.insert(message.symptom);
  for (Message& message : messages_in(capture.output)) {
    const bool is_new = message.by_parts || !saved.contains(message.symptom);
    if (is_new) capture.messages.push_back(std::move(message));
  }
}

void read_messages(Capture& capture) {
  note_site_files(capture);
  capture.messages = messages_in(capture.output);
}

}  // namespace wireup
