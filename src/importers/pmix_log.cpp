#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <utility>

#include "base/text.h"
#include "importers/formats.h"
#include "pmi-sniffer/wire/codes.h"

namespace wireup {
namespace {

constexpr std::size_t kMostClients = 100'000;
constexpr std::size_t kMostEvents = 120'000;
constexpr std::size_t kMostAnsweredGets = 30'000;

enum class Step : std::uint8_t {
  init,
  own_name,  // {word} is the client's name
  put,
  stored,  // after a put, {rank} is the client's
  acknowledged,
  fence,
  fence_done,
  get,  // {word} is the name of the process whose key it is
  get_sent,
  get_optional,
  get_answered,
  get_done,
  spawn,
  connect,
  collective_done,
  finalize,
  abort,
};

struct Row {
  Step step;
  std::string_view pattern;  // {subject} is a key or a status
};

constexpr auto kPmixRows = std::to_array<Row>({
    {Step::init, "pmix: init called"},
    {Step::put, "pmix: executing put for key {subject} type"},
    {Step::stored, "HASH:STORE rank {rank}"},
    {Step::acknowledged, "pmix:client wait_cbfunc received"},
    {Step::fence, "pmix: {executing fence|fence_nb called}"},
    {Step::fence_done, "client:unpack fence received status {subject}"},
    {Step::fence_done, "pmix: {fence_nb callback recvd|fence released}"},
    {Step::get, "pmix:{client get| get_nb value} for {proc |}{word} key {subject}"},
    {Step::get_optional, "PMIx_Get key={...}request was optional"},
    {Step::get_answered, "pmix: get_nb {server returned|responding with answer} {subject}"},
    {Step::get_answered, "pmix: get_nb callback recvd"},
    {Step::get_done, "pmix:client get completed {with status |}{subject}"},
    {Step::get_done, "pmix:client get completed"},
    {Step::spawn, "pmix: spawn called"},
    {Step::connect, "pmix: connect called"},
    {Step::collective_done, "pmix: connect completed"},
    {Step::collective_done, "pmix:client recv {spawn |}{callback activated|status}"},
    {Step::finalize, "pmix:client finalize called"},
    {Step::abort, "pmix:client abort called"},
});

// These start with the client's own name.
constexpr auto kNamedRows = std::to_array<Row>({
    {Step::get_sent, "REQUESTING DATA FROM SERVER FOR {_} KEY {subject}"},
    {Step::get_sent, "REQUESTING DATA FROM SERVER"},
    {Step::own_name, "{NO DEBUGGER WAITING|ptl:base:send_handler SENDING TO PEER|RECVD MSG FROM}"},
    {Step::finalize, "pmix:client finalize called"},
    {Step::spawn, "pmix: spawn called"},
});

struct Name {
  std::string_view world;
  std::optional<Rank> rank;  // None for the wildcard.
};

// "ns:0", "[ns:0]" or "[ns,0]", by version.
Name parse_process_name(std::string_view name) {
  if (name.starts_with('[') && name.ends_with(']')) name = name.substr(1, name.size() - 2);
  const std::size_t mark = name.find_last_of(":,");
  if (mark == std::string_view::npos) return {};
  return {name.substr(0, mark), parse_rank(name.substr(mark + 1))};
}

std::optional<std::int32_t> parse_status(std::string_view text) {
  if (text.ends_with("SUCCESS")) return 0;
  const auto number = parse_number<std::int32_t>(text);
  return number ? number : wire::pmix_status_of(text);
}

struct Client {
  std::string host;
  std::optional<Pid> pid;
  WorldId world;
  std::optional<Rank> rank;
  std::int32_t line = 0;
  std::vector<Event> events;  // Kept until the rank is known, which most lines do not name.
  std::optional<Event> open;
  bool has_world_name = false;
  bool has_uncommitted_puts = false;
  bool has_finalized = false;
  std::optional<std::int32_t> fences;  // None unless the log shows its start.
};

class PmixLogReader : public FormatReader {
 public:
  explicit PmixLogReader(LogBuilder& log) : log_{log} {}

  void read(const Entry& entry) override {
    static const PatternSet rows{kPmixRows};
    static const PatternSet named_rows{kNamedRows};
    if (entry.kind != EntryKind::process || entry.prefix.pid.empty()) return;
    const std::string_view body = trim(entry.body());
    if (const auto found = rows.match(body)) {
      const Step step = kPmixRows[found->row].step;
      // Gets are nearly all of a large log.
      entry.is_routine = found->match.end == body.size() &&
                         (step == Step::get || (step == Step::get_done && parse_status(found->match.subject) == 0));
      return apply(step, found->match, entry);
    }
    const std::size_t name_end = end_of_name(body);
    const std::string_view rest = trim(body.substr(name_end));
    if (auto found = named_rows.match(rest)) {
      entry.is_routine = kNamedRows[found->row].step == Step::get_sent && found->match.end == rest.size();
      found->match.word = body.substr(0, name_end);
      apply(kNamedRows[found->row].step, found->match, entry);
    }
  }

  void finish() override {
    for (Client& client : clients_) {
      if (client.open) keep(client);
      // A server reads its own store through the client's functions.
      const auto is_get = [](const Event& event) { return event.operation == Operation::get; };
      if (!client.rank && std::ranges::all_of(client.events, is_get)) continue;
      log_.process({client.world, client.host, client.pid, client.rank}, client.line);
      for (Event& event : std::exchange(client.events, {})) {
        event.host = client.host;
        event.world = client.world;
        if (client.rank) event.ranks = {*client.rank};
        log_.add(std::move(event));
      }
    }
    for (const auto& [world, rank] : highest_ranks_) {
      auto& size = log_.capture().worlds[world].size;
      if (!size) size = raw(rank) + 1;
    }
  }

 private:
  // A PRRTE namespace holds an @, which may have become " at ".
  static std::size_t end_of_name(std::string_view body) {
    const std::size_t end = std::min(body.find_first_of(" \n"), body.size());
    return body.substr(end).starts_with(" at ") ? std::min(body.find_first_of(" \n", end + 4), body.size()) : end;
  }

  // Servers write some of the same lines, so a process counts as a client only by a line that no server writes.
  Client* client_of(const Entry& entry, Step step) {
    const auto pid = parse_number<Pid>(entry.prefix.pid);
    auto known = by_pid_.find({std::string{entry.prefix.host}, pid});
    const bool is_new = known == by_pid_.end() || step == Step::init;
    if (!is_new) return &clients_[known->second];
    if (step == Step::own_name || step == Step::stored) return nullptr;
    if (clients_.size() == kMostClients) {
      log_.note_cut(fmt::format("the traffic of only the first {} ranks is read", kMostClients));
      return nullptr;
    }
    if (known != by_pid_.end()) {
      Client& earlier = clients_[known->second];
      // Several libraries in one process may each call PMIx_Init.
      if (!earlier.has_finalized && earlier.fences.value_or(0) == 0) return nullptr;
      if (earlier.world == log_.run()) log_.start_run();
    }
    if (step == Step::init && log_.is_finished(log_.run())) log_.start_run();
    by_pid_[{std::string{entry.prefix.host}, pid}] = clients_.size();
    return &clients_.emplace_back(
        Client{.host = std::string{entry.prefix.host}, .pid = pid, .world = log_.run(), .line = entry.line()});
  }

  // Another namespace is a spawned job if somebody has asked for one, and otherwise another run.
  void learn_world(Client& client, std::string_view name) {
    if (name.empty() || std::exchange(client.has_world_name, true)) return;
    const auto known = worlds_.find({client.world, std::string{name}});
    const WorldId run = client.world;
    if (known != worlds_.end()) {
      client.world = known->second;
      return;
    }
    if (!log_.capture().worlds[run].name.empty()) {
      if (spawner_ != run && run == log_.run()) log_.start_run();
      client.world = spawner_ == run ? log_.spawned_world() : log_.run();
    }
    log_.capture().worlds[client.world].name = name;
    worlds_[{run, std::string{name}}] = worlds_[{client.world, std::string{name}}] = client.world;
  }

  void learn_rank(const Client& client, std::optional<Rank> rank) {
    if (rank) highest_ranks_[client.world] = std::max(highest_ranks_[client.world], *rank);
  }

  // The library looks up dozens of its own "pmix." keys, and many are not there. Only a wait for one is of interest.
  void keep(Client& client) {
    Event event = *std::exchange(client.open, std::nullopt);
    const bool is_plain_get = event.operation == Operation::get && event.answered;
    if (is_plain_get && event.key.starts_with("pmix.")) return;
    const bool went_well = event.answered && event.status.value_or(0) == 0;
    if (went_well && kept_ >= (is_plain_get ? kMostAnsweredGets : kMostEvents)) return log_.leave_out(1);
    if (kept_ >= 2 * kMostEvents) return log_.leave_out(1);
    ++kept_;
    client.events.push_back(std::move(event));
  }

  void close(Client& client) {
    if (!client.open) return;
    client.open->answered = true;
    keep(client);
  }

  Event& open(Client& client, Operation operation, std::string_view command, const Entry& entry) {
    close(client);
    return client.open.emplace(Event{.protocol = Protocol::pmix,
                                     .operation = operation,
                                     .command = std::string{command},
                                     .answered = false,
                                     .line = entry.line()});
  }

  static bool is_in(const Client& client, Operation operation) {
    return client.open && client.open->operation == operation;
  }

  static void answer(Client& client, Operation operation, std::string_view status) {
    if (!is_in(client, operation)) return;
    client.open->answered = true;
    if (const auto code = parse_status(status)) client.open->status = code;
    if (client.open->status.value_or(0) != 0) client.open->status_name = wire::pmix_status_name(*client.open->status);
  }

  void start_get(Client& client, const Match& match, const Entry& entry) {
    const Name target = parse_process_name(match.word);
    // Versions 3 and 4 announce each get twice.
    if (is_in(client, Operation::get) && client.open->key == match.subject && client.open->target_rank == target.rank &&
        !client.open->status) {
      return;
    }
    if (is_in(client, Operation::init)) learn_world(client, target.world);
    if (target.world == log_.capture().worlds[client.world].name) learn_rank(client, target.rank);
    if (match.subject == "pmix.appnum" && !client.rank) client.rank = target.rank;
    Event& get = open(client, Operation::get, "GETNB", entry);
    // Some versions log no end for a get that is answered locally, so it is open only once it goes to the server.
    get.answered = true;
    get.key = shortened(match.subject, 512);
    get.target_world = target.world;
    get.target_rank = target.rank;
  }

  void apply(Step step, const Match& match, const Entry& entry) {
    Client* const found = client_of(entry, step);
    if (found == nullptr) return;
    Client& client = *found;
    if (step != Step::get && !match.word.empty()) {
      const Name own = parse_process_name(match.word);
      learn_world(client, own.world);
      if (own.rank) client.rank = own.rank;
      learn_rank(client, own.rank);
    }
    switch (step) {
      case Step::init:
        open(client, Operation::init, "REQ", entry);
        client.fences = 0;
        break;
      case Step::own_name: break;
      case Step::put:
        open(client, Operation::put, "put", entry).key = shortened(match.subject, 512);
        client.open->answered = client.has_uncommitted_puts = true;
        break;
      case Step::stored:
        if (is_in(client, Operation::put) && !client.rank) client.rank = parse_rank(match.rank);
        break;
      case Step::acknowledged:
        if (std::exchange(client.has_uncommitted_puts, false))
          open(client, Operation::commit, "COMMIT", entry).answered = true;
        break;
      case Step::fence:
        if (is_in(client, Operation::barrier) && !client.open->answered) break;
        open(client, Operation::barrier, "FENCENB", entry).sequence = client.fences;
        if (client.fences) ++*client.fences;
        break;
      case Step::fence_done: answer(client, Operation::barrier, match.subject); break;
      case Step::get: start_get(client, match, entry); break;
      case Step::get_sent:
        if (is_in(client, Operation::get)) client.open->answered = false;
        break;
      case Step::get_optional:
        if (is_in(client, Operation::get)) client.open.reset();
        break;
      case Step::get_answered:
      case Step::get_done: answer(client, Operation::get, match.subject); break;
      case Step::spawn:
        if (!is_in(client, Operation::spawn)) open(client, Operation::spawn, "SPAWNNB", entry);
        spawner_ = client.world;
        break;
      case Step::connect:
        if (!is_in(client, Operation::connect)) open(client, Operation::connect, "CONNECTNB", entry);
        break;
      case Step::collective_done:
        if (is_in(client, Operation::spawn) || is_in(client, Operation::connect)) close(client);
        break;
      case Step::finalize:
        open(client, Operation::finalize, "FINALIZE", entry).answered = client.has_finalized = true;
        if (client.world == log_.run() && client.fences.value_or(0) > 0) log_.finish_run();
        break;
      case Step::abort: open(client, Operation::abort, "ABORT", entry).answered = true; break;
    }
  }

  LogBuilder& log_;
  std::vector<Client> clients_;
  std::map<std::pair<std::string, std::optional<Pid>>, std::size_t> by_pid_;
  std::map<std::pair<WorldId, std::string>, WorldId> worlds_;  // by run and namespace
  std::map<WorldId, Rank> highest_ranks_;
  std::optional<WorldId> spawner_;
  std::size_t kept_ = 0;
};

}  // namespace

std::unique_ptr<FormatReader> pmix_log_reader(LogBuilder& log) { return std::make_unique<PmixLogReader>(log); }

}  // namespace wireup
