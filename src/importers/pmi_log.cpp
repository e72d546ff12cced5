#include <deque>
#include <map>
#include <memory>
#include <utility>

#include "base/text.h"
#include "importers/formats.h"
#include "importers/pmi_launch.h"
#include "importers/speakers.h"
#include "model/host_list.h"

namespace wireup {
namespace {

constexpr std::size_t kMostConnections = 100'000;
constexpr std::size_t kMostRelayedReplies = 1000;
constexpr std::size_t kLongestLaunchLine = 2000;

// A reply does not say whom it is for. A proxy answers at once, unless it has to ask the launcher.
struct Queue {
  PmiConversation* latest = nullptr;
  std::deque<PmiConversation*> relayed;
  std::vector<PmiConversation*> in_barrier;

  // The request that the proxy's next reply is for.
  const LoggedCommand* awaited() const {
    const LoggedCommand* request = latest != nullptr ? latest->pending() : nullptr;
    return request != nullptr && !request->is_barrier() ? request : nullptr;
  }
};

// How well a request fits a proxy; higher is better. A rank sends init first and only once, and a proxy answers every
// request except a barrier before it reads the next.
int fit_of_request(const Queue& queue, const PmiConversation* rank, const LoggedCommand& request,
                   std::string_view next) {
  const bool is_out_of_turn =
      rank == nullptr ? !request.name.starts_with("init") : request.name == "init" || rank->cannot_send(request);
  int fit = is_out_of_turn || queue.awaited() != nullptr ? -1 : 0;
  if (!next.empty() && !request.is_barrier()) fit += request.is_answered_by(next) ? 1 : -1;
  return fit;
}

int fit_of_reply(const Queue& queue, const LoggedCommand& reply) {
  if (reply.is_barrier()) return queue.in_barrier.empty() ? 0 : 1;
  return queue.awaited() != nullptr && queue.awaited()->is_answered_by(reply.name) ? 1 : -1;
}

std::int32_t count_in(std::string_view text) { return std::max(parse_number<std::int32_t>(text).value_or(0), 0); }

// The word after an option of Hydra's.
std::string_view option(std::string_view text, std::string_view name) {
  const std::size_t at = text.find(name);
  if (at == std::string_view::npos) return {};
  const std::string_view rest = trim(text.substr(at + name.size()));
  return rest.substr(0, rest.find_first_of(" \t\n"));
}

class PmiLogReader : public FormatReader {
 public:
  explicit PmiLogReader(LogBuilder& log) : log_{log} {}

  void read(const Entry& entry) override {
    switch (entry.kind) {
      case EntryKind::launcher: read_launcher(entry); break;
      case EntryKind::proxy_options: read_options(entry); break;
      case EntryKind::proxy: read_proxy(entry); break;
      case EntryKind::pmi_request: read_request(entry); break;
      case EntryKind::pmi_reply: read_reply(entry); break;
      case EntryKind::pmi_relay: read_relay(entry); break;
      case EntryKind::flux_request:
      case EntryKind::flux_reply: read_flux(entry); break;
      default: break;
    }
  }

  void finish() override {
    speakers_.settle();
    for (PmiLaunch& launch : launches_) add_launch(std::move(launch), log_);
    log_.leave_out(budget_.left_out);
  }

 private:
  // What is known of the run that is being read.
  struct Run {
    std::optional<WorldId> id;
    std::map<std::int32_t, PmiLaunch*> groups;
    std::map<Speaker, Queue> queues;
    std::map<std::string, LoggedCommand, std::less<>> launcher_replies;  // by the key that was asked for
    std::string asked_key;
    bool has_traffic = false;
  };

  Run& run() {
    if (run_.id != log_.run()) run_ = {.id = log_.run()};
    return run_;
  }

  PmiLaunch& launch(std::int32_t group) {
    PmiLaunch*& known = run().groups[group];
    if (known == nullptr) known = &launches_.emplace_back(PmiLaunch{group == 0 ? log_.run() : log_.spawned_world()});
    return *known;
  }

  PmiServer& server(const Speaker& speaker, std::int32_t line) {
    PmiServer& found = launch(speaker.group).servers[speaker.id];
    if (!found.line) {
      found.line = line;
      if (found.host.empty()) found.host = speaker.host;
    }
    return found;
  }

  PmiConversation* connection(PmiServer& owner, std::int32_t number) {
    if (!owner.connections.contains(number) && ++connections_ > kMostConnections) {
      ++budget_.left_out;
      return nullptr;
    }
    return &owner.connections.try_emplace(number, budget_).first->second;
  }

  const PmiConversation* known_connection(std::int32_t group, std::int32_t proxy, std::int32_t number) {
    if (!run().groups.contains(group) || !launch(group).servers.contains(proxy)) return nullptr;
    const auto& connections = launch(group).servers.at(proxy).connections;
    return connections.contains(number) ? &connections.at(number) : nullptr;
  }

  static LoggedCommand command_in(const Entry& entry, std::size_t from) {
    LoggedCommand command = LoggedCommand::parse(entry.text.substr(from), entry.line());
    entry.mark_understood(0, from + command.end);
    return command;
  }

  void read_launcher(const Entry& entry) {
    static const Pattern begins{" Timeout set to"};
    static const Pattern launches{" Launch arguments:"};
    static const Pattern asked{" [pgid: {n}] got PMI command:"};
    static const Pattern answers{" {PMI response to fd|Sending internal PMI command (proxy:}{...}: cmd="};
    const std::string_view body = entry.body();
    speakers_.settle();  // The launcher's line may answer the text before it.
    if (const auto question = asked.match(body)) {
      run().asked_key = command_in(entry, entry.prefix.end + question->end).field("key");
    } else if (const auto answer = answers.match(body)) {
      LoggedCommand reply = command_in(entry, entry.prefix.end + answer->end);
      if (run().launcher_replies.size() == kMostRelayedReplies) run_.launcher_replies.clear();
      if (!run_.asked_key.empty()) run_.launcher_replies[std::exchange(run_.asked_key, {})] = std::move(reply);
    } else if (launches.match(body)) {
      read_launch_line(entry, body.substr(0, kLongestLaunchLine));
    } else if (begins.match(body) && !run().groups.empty()) {
      log_.start_run();
    }
  }

  // "ssh -x HOST PROXY ... --proxy-id N". Through srun, one line starts all the proxies, and names none.
  void read_launch_line(const Entry& entry, std::string_view line) {
    const std::int32_t group = count_in(option(line, "--pgid"));
    const auto id = parse_number<std::int32_t>(option(line, "--proxy-id"));
    if (!id || *id < 0) return;
    const auto& known = launch(group).servers;
    if (group == 0 && known.contains(*id) && (known.at(*id).launch_line || run_.has_traffic)) log_.start_run();
    launch(group).launcher_host = entry.prefix.host;
    PmiServer& sent_for = launch(group).servers[*id];
    entry.mark_understood(0, entry.prefix.end + line.find("--proxy-id"));
    sent_for.launch_line = entry.line();
    if (!sent_for.host.empty()) return;
    // The host is the last word before the proxy's path, unless that is the command itself.
    const auto command = words(split_once(split_once(line, "arguments:").second, "_proxy").first);
    const std::string_view host = command.size() > 2 ? command[command.size() - 2] : entry.prefix.host;
    if (is_host_name(host) && !parse_number<std::int32_t>(host)) sent_for.host = host;
  }

  // The environment follows the options that are read here, and none of it is kept.
  void read_options(const Entry& entry) {
    const std::string_view text = entry.body().substr(0, entry.body().find("--global-inherited-env"));
    const std::string_view name = option(text, "--pmi-kvsname");
    const auto parts = split(name, '_');  // kvs_PID_GROUP
    const std::int32_t group = parts.size() > 2 ? count_in(parts[2]) : 0;
    const std::int32_t id = count_in(entry.prefix.number);
    if (group == 0 && launch(0).servers.contains(id)) log_.start_run();
    PmiLaunch& launched = launch(group);
    launched.servers[id].host = option(text, "--hostname");
    World& world = log_.capture().worlds[launched.world];
    world.name = name;
    if (const auto size = parse_size(option(text, "--global-process-count"))) world.size = size;
    learn_mapping(launched, option(text, "--pmi-process-mapping"));
    entry.mark_understood(0, std::min(entry.text.rfind("--exec"), entry.prefix.end + entry.body().size()));
  }

  static void learn_mapping(PmiLaunch& launched, std::string_view text) {
    if (launched.mapping) return;
    if (auto mapping = ProcessMapping::parse(text)) launched.mapping = *std::move(mapping);
  }

  void read_proxy(const Entry& entry) {
    Speaker speaker{count_in(entry.prefix.pid), count_in(entry.prefix.number), std::string{entry.prefix.host}};
    static const Pattern label{"[{n}]"};  // Intel's ranks write this label and their text separately.
    const std::string_view body = trim(entry.body());
    const auto stray = label.match(body);
    if (body.size() == (stray ? stray->end : 0)) return speakers_.add(std::move(speaker));
    speakers_.pass_prose();
    server(speaker, entry.line());
  }

  // A rank that has been in a barrier never says init again.
  bool starts_another_run(const Speaker& speaker, std::int32_t number, const LoggedCommand& command) {
    if (command.name != "init" || speaker.group != 0 || speakers_.owes_text()) return false;
    const PmiConversation* same = known_connection(0, speaker.id, number);
    return log_.is_finished(log_.run()) || (same != nullptr && same->is_past_a_barrier());
  }

  void read_request(const Entry& entry) {
    const bool is_indexed = !entry.prefix.rank.empty();
    const std::int32_t number = count_in(is_indexed ? entry.prefix.rank : entry.prefix.number);
    const auto group = is_indexed ? std::optional{count_in(entry.prefix.pid)} : std::nullopt;
    const auto command = std::make_shared<LoggedCommand>(command_in(entry, entry.prefix.end));
    speakers_.attribute(
        command->name,
        [=, this](const Speaker& speaker, std::string_view next) {
          const PmiConversation* rank = known_connection(group.value_or(speaker.group), speaker.id, number);
          return fit_of_request(run().queues[speaker], rank, *command, next);
        },
        [=, this](const Speaker& speaker) {
          if (!command->name.empty()) take_request(speaker, group, number, std::move(*command));
        });
  }

  // If the line names a process group, the number is the rank's index on its host. Otherwise it is a descriptor.
  void take_request(const Speaker& speaker, std::optional<std::int32_t> group, std::int32_t number,
                    LoggedCommand command) {
    Speaker in_group = speaker;
    in_group.group = group.value_or(speaker.group);
    if (starts_another_run(in_group, number, command)) log_.start_run();
    PmiServer& owner = server(in_group, command.line);
    owner.numbering = group ? Numbering::local_rank : Numbering::descriptor;
    Queue& queue = run_.queues[speaker];
    queue.latest = connection(owner, number);
    if (queue.latest == nullptr) return;
    if (command.is_barrier()) queue.in_barrier.push_back(queue.latest);
    send(*queue.latest, launch(in_group.group), std::move(command));
  }

  void send(PmiConversation& rank, PmiLaunch& launched, LoggedCommand command) {
    run_.has_traffic = true;
    if (command.field("key") == "PMI_process_mapping") asks_for_mapping_ = &launched;
    std::string& name = log_.capture().worlds[launched.world].name;
    if (name.empty() && (command.name == "put" || asks_for_mapping_ == &launched)) name = command.field("kvsname");
    const bool is_last = command.name == "finalize" && launched.world == log_.run();
    rank.request(std::move(command));
    // A rank that finalizes after a barrier shows that all ranks had started.
    if (is_last && rank.is_past_a_barrier()) log_.finish_run();
  }

  void receive(PmiConversation& rank, const LoggedCommand& reply) {
    if (asks_for_mapping_ != nullptr && reply.field("value").starts_with("(vector")) {
      learn_mapping(*std::exchange(asks_for_mapping_, nullptr), reply.field("value"));
    }
    rank.reply(&reply);
  }

  static void release(Queue& queue, const LoggedCommand& reply) {
    for (PmiConversation* rank : std::exchange(queue.in_barrier, {})) {
      if (rank->pending() != nullptr && rank->pending()->is_barrier()) rank->reply(&reply);
    }
  }

  void read_reply(const Entry& entry) {
    const auto reply = std::make_shared<const LoggedCommand>(command_in(entry, entry.prefix.end));
    speakers_.attribute(
        reply->name,
        [=, this](const Speaker& speaker, std::string_view) { return fit_of_reply(run().queues[speaker], *reply); },
        [=, this](const Speaker& speaker) {
          if (reply->name.empty()) return;
          Queue& queue = run().queues[speaker];
          if (reply->is_barrier()) return release(queue, *reply);
          if (queue.awaited() != nullptr) receive(*queue.latest, *reply);
        });
  }

  void read_relay(const Entry& entry) {
    static const Pattern downwards{" the response {word};"};
    command_in(entry, entry.prefix.end);
    const auto response = downwards.match(entry.body());
    const LoggedCommand reply{.name = response ? std::string{response->word} : "", .line = entry.line()};
    const bool lists_pids = contains(entry.text, "CMD_PID_LIST");
    const bool goes_up = contains(entry.text, "upstream");
    const auto fits_any = [](const Speaker&, std::string_view) { return 0; };
    speakers_.attribute({}, fits_any, [=, this](const Speaker& speaker) {
      Queue& queue = run().queues[speaker];
      if (lists_pids && !run_.has_traffic) server(speaker, reply.line).has_started_ranks = true;
      if (!reply.name.empty()) {
        reply.is_barrier() ? release(queue, reply) : pass_down(queue);
      } else if (queue.awaited() != nullptr && goes_up) {
        queue.relayed.push_back(std::exchange(queue.latest, nullptr));
      }
    });
  }

  // A proxy does not log the reply that it relays to a rank, so that is taken from the launcher's log.
  void pass_down(Queue& queue) {
    if (queue.relayed.empty()) return;
    PmiConversation& rank = *queue.relayed.front();
    queue.relayed.pop_front();
    if (rank.pending() == nullptr || rank.pending()->is_barrier()) return;
    const auto shown = run_.launcher_replies.find(rank.pending()->field("key"));
    shown != run_.launcher_replies.end() ? receive(rank, shown->second) : rank.reply(nullptr);
  }

  void read_flux(const Entry& entry) {
    const auto rank = entry.prefix.rank.empty() ? entry.label : parse_rank(entry.prefix.rank);
    LoggedCommand command = command_in(entry, entry.prefix.end);
    if (!rank || command.name.empty()) return;
    const bool is_request = entry.kind == EntryKind::flux_request;
    if (is_request && starts_another_run({}, raw(*rank), command)) log_.start_run();
    PmiServer& shells = server({}, entry.line());
    shells.numbering = Numbering::rank;
    PmiConversation* conversation = connection(shells, raw(*rank));
    if (conversation == nullptr) return;
    is_request ? send(*conversation, launch(0), std::move(command)) : receive(*conversation, command);
  }

  LogBuilder& log_;
  PmiConversation::Budget budget_;
  std::deque<PmiLaunch> launches_;
  Run run_;
  Speakers speakers_;
  PmiLaunch* asks_for_mapping_ = nullptr;
  std::size_t connections_ = 0;
};

}  // namespace

std::unique_ptr<FormatReader> pmi_log_reader(LogBuilder& log) { return std::make_unique<PmiLogReader>(log); }

}  // namespace wireup
