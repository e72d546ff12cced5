#include "attach/transports/agent_pipe.h"

#include <sys/socket.h>

#include "base/text.h"

namespace wireup {
namespace {

constexpr std::size_t kMostErrorText = std::size_t{1} << 20;
constexpr std::size_t kMostTaskErrorText = 2000;
constexpr Seconds kExitPatience = 0.2;

}  // namespace

std::array<pollfd, 3> AgentPipe::interests() {
  return {{{!sendable().empty() ? child_.input().get() : -1, POLLOUT, 0},
           {child_.output().get(), POLLIN, 0},
           {child_.errors().get(), POLLIN, 0}}};
}

void AgentPipe::ship(const Shipment& shipment) {
  program_ = shipment.program;
  shipment_note_ = shipment.note;
  unsent_program_ = *program_;
  if (transport_ == Transport::srun) return;  // Its tasks have the script as an argument.
  // A shell reads ahead, and would take the program for commands: hence the wait for its word, and the `exit`.
  outbox_ = shipment.script + "; exit\n";
  before_ready_.emplace();
}

void AgentPipe::send(const RelayOrder& order) {
  outbox_ += to_frame(order);
  write_outbox();  // The agent's time must not run while the order lies here.
  if (!answer_due_) answer_due_ = Deadline::after(order.patience);
  next_order_ = Deadline::after(std::min(order.patience / 2, kHeartbeatInterval));
}

void AgentPipe::keep_in_touch(Seconds patience) {
  if (!answer_due_ && next_order_.passed()) send(RelayOrder{.patience = patience});
}

bool AgentPipe::is_silent() {
  if (!answer_due_ || !answer_due_->passed()) return false;
  pollfd unread{child_.output().get(), POLLIN, 0};  // It may be we who were held up.
  return ::poll(&unread, 1, 0) == 0;
}

std::string_view AgentPipe::sendable() const {
  return before_ready_ || unsent_program_.empty() ? std::string_view{outbox_} : unsent_program_;
}

void AgentPipe::write_outbox() {
  const std::string_view text = sendable();
  if (text.empty()) return;
  const ssize_t sent = ::send(child_.input().get(), text.data(), text.size(), MSG_NOSIGNAL);
  if (sent < 0 && (errno == EAGAIN || errno == EINTR)) return;
  const std::size_t done = sent < 0 ? text.size() : sent;
  if (text.data() == outbox_.data()) {
    outbox_.erase(0, done);
  } else {
    unsent_program_.remove_prefix(done);
  }
}

void AgentPipe::read_output(News& news) {
  const auto deliver = [&](std::string_view label, std::string_view text) {
    for (auto& message : readers_[std::string{label}].feed(text))
      news.deliveries.push_back({std::string{label}, std::move(message)});
  };
  read_available(child_.output(), unfinished_line_);
  if (!unfinished_line_.empty()) answer_due_.reset();
  if (before_ready_) {
    const std::string latest = *before_ready_ + unfinished_line_;
    before_ready_ = latest.substr(latest.size() - std::min(latest.size(), kReadyForProgram.size()));
    if (contains(latest, kReadyForProgram)) before_ready_.reset();
  }
  // Each piece of a task's output comes as a line "LABEL: text".
  const std::size_t whole = transport_ == Transport::srun ? unfinished_line_.rfind('\n') + 1 : unfinished_line_.size();
  const std::string_view text = std::string_view{unfinished_line_}.substr(0, whole);
  if (transport_ != Transport::srun) {
    deliver("", text);
  } else {
    for (const std::string_view line : words(text, "\n")) {
      const auto [label, piece] = split_once(line, ": ");
      if (!piece.empty()) deliver(label, piece);
    }
  }
  unfinished_line_.erase(0, unfinished_line_.size() > kLargestMessage ? std::string::npos : whole);
}

void AgentPipe::read_step_error(std::string_view line, News& news) {
  for (std::string& host : hosts_of_ended_tasks(line)) news.lost_hosts.push_back(std::move(host));
  if (const std::string host = host_of_failed_launch(line); !host.empty())
    news.failed_agents[host] = explain_failure(transport_, line, 1);
  const auto [label, text] = split_once(trim(line), ": ");
  if (!parse_number<int>(label)) return;
  std::string& said = task_errors_[std::string{label}];
  if (const auto end = parse_agent_end(text)) {
    news.failed_agents[end->host] = explain_failure(transport_, said, end->status);
  } else if (said.size() < kMostTaskErrorText) {
    said.append(text).append("\n");
  }
}

void AgentPipe::read_errors(News& news) {
  // Once the child has ended, this is the last chance.
  for (std::size_t before = std::string::npos; before != errors_.size() && errors_.size() <= kMostErrorText;) {
    before = errors_.size();
    read_available(child_.errors(), errors_);
  }
  const std::size_t whole = errors_.rfind('\n') + 1;
  if (transport_ == Transport::srun && whole > errors_read_) {
    for (const std::string_view line :
         words(std::string_view{errors_}.substr(errors_read_, whole - errors_read_), "\n")) {
      read_step_error(line, news);
    }
  }
  if (errors_.size() > kMostErrorText) errors_.resize(kMostErrorText / 2);
  errors_read_ = errors_.rfind('\n') + 1;
}

AgentPipe::News AgentPipe::exchange() {
  News news;
  write_outbox();
  read_output(news);
  read_errors(news);
  // An agent runs, and ends with its input. A stuck login would not.
  if (!news.deliveries.empty() && !stays_tied_) child_.untie();
  return news;
}

bool AgentPipe::has_ended() { return !child_.output(); }

Route AgentPipe::failure() {
  const auto status = child_.wait(Deadline::after(has_ended() ? kExitPatience : 0));
  read_available(child_.errors(), errors_);
  const auto printed = readers_.find("");
  const std::string chatter = printed != readers_.end() ? printed->second.chatter() + "\n" : "";
  Route route = explain_failure(transport_, chatter + errors_, status);
  // srun gives the whole step up for the one host that it names, and that host has been told of its own failure.
  if (!host_of_failed_launch(route.message).empty()) route.outcome = RouteOutcome::failed;
  return route;
}

void AgentPipe::await_end(Deadline deadline) {
  if (transport_ == Transport::srun && !child_.wait(deadline)) child_.disown();
}

}  // namespace wireup
