// What PMI-1 and PMI-2 messages mean. A new message is a new row of kCommands; one without a row is still shown.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "pmi-sniffer/wire/codes.h"
#include "pmi-sniffer/wire/decoder.h"
#include "pmi-sniffer/wire/pmi_message.h"
#include "pmi-sniffer/wire/values.h"

namespace wireup::wire {
namespace {

struct PmiCommand {
  std::string_view request;
  std::string_view reply;  // the name of PMI-1's reply; PMI-2 adds "-response" to the request
  Operation operation = Operation::other;
  std::string_view key_field;  // A request that lacks it is malformed.
  std::string_view shown;      // the fields of the reply that are worth showing
};

constexpr auto kCommands = std::to_array<PmiCommand>({
    {"init", "response_to_init", Operation::init, "", "pmi_version pmi_subversion"},
    {"initack", "initack", Operation::init},
    {"get_maxes", "maxes", Operation::other, "", "kvsname_max keylen_max vallen_max"},
    {"get_appnum", "appnum", Operation::other, "", "appnum"},
    {"get_my_kvsname", "my_kvsname", Operation::other, "", "kvsname"},
    {"get_universe_size", "universe_size", Operation::other, "", "size"},
    {"put", "put_result", Operation::put, "key"},
    {"get", "get_result", Operation::get, "key"},
    {"barrier_in", "barrier_out", Operation::barrier},
    {"spawn", "spawn_result", Operation::spawn},
    {"publish_name", "publish_result", Operation::publish, "service"},
    {"lookup_name", "lookup_result", Operation::lookup, "service"},
    {"unpublish_name", "unpublish_result", Operation::other, "service"},
    {"finalize", "finalize_ack", Operation::finalize},
    {"abort", "", Operation::abort},
    {"fullinit", "", Operation::init, "", "size appnum"},
    {"job-getid", "", Operation::other, "", "jobid"},
    {"info-getjobattr", "", Operation::get, "key"},
    {"info-putnodeattr", "", Operation::put, "key"},
    {"info-getnodeattr", "", Operation::get, "key"},
    {"kvs-put", "", Operation::put, "key"},
    {"kvs-get", "", Operation::get, "key"},
    {"kvs-fence", "", Operation::barrier},
    {"name-publish", "", Operation::publish, "name"},
    {"name-lookup", "", Operation::lookup, "name"},
    {"name-unpublish", "", Operation::other, "name"},
    {"job-connect", "", Operation::connect},
});

PmiCommand command_named(std::string_view request) {
  const auto* const found = std::ranges::find(kCommands, request, &PmiCommand::request);
  return found == kCommands.end() ? PmiCommand{.request = request} : *found;
}

PmiCommand command_answered_by(std::string_view reply) {
  if (reply.ends_with("-response")) return command_named(reply.substr(0, reply.rfind('-')));
  const auto* const found = std::ranges::find(kCommands, reply, &PmiCommand::reply);
  return found == kCommands.end() || reply.empty() ? PmiCommand{.request = reply} : *found;
}

std::optional<Rank> rank_in(const PmiMessage& message, std::string_view field) {
  const auto number = message.number(field);
  return number && *number >= 0 && *number < kMaxRanks ? std::optional{Rank{*number}} : std::nullopt;
}

// Only a threaded client has several requests open. It puts a tag in each, and the reply repeats the tag.
std::string thread_mark(const PmiMessage& message) {
  if (const auto group = message.find("group")) return std::string{split_once(*group, ":").second};
  return std::string{message.get("thrid tag")};
}

// Describes how a spawn request holds fewer items than its counts say; "" if it is complete.
std::string missing_from_spawn(const PmiMessage& request) {
  struct List {
    std::string_view count, items, noun;
  };
  constexpr auto kLists = std::to_array<List>({
      {"ncmds", "subcmd", "program"},
      {"argcnt argc", "arg0 arg1* arg2* arg3* arg4* arg5* arg6* arg7* arg8* arg9* argv*", "argument"},
      {"preput_num preputcount", "preput_val_* ppval*", "pre-put key"},
      {"info_num infokeycount", "info_val_* infoval*", "info key"},
  });
  for (const List& list : kLists) {
    std::size_t promised = 0;
    for (const std::string_view count : request.all(list.count))
      promised += parse_number<std::uint32_t>(count).value_or(0);
    const std::size_t held = request.all(list.items).size();
    if (held < promised) return fmt::format("it promises {} and holds {}", count_of(promised, list.noun), held);
  }
  return request.protocol() == Protocol::pmi1 && !request.find("endcmd") ? "it has no endcmd line" : "";
}

// Arguments and info values may hold secrets, so only the programs and their sizes are kept.
void describe_spawn(const PmiMessage& request, Event& spawn) {
  const auto programs = request.all("execname subcmd");
  const auto sizes = request.all("nprocs maxprocs");
  for (std::size_t i = 0; i < std::min(programs.size(), sizes.size()) && spawn.detail.size() < kMaxText; ++i) {
    spawn.detail += fmt::format("{}{} x {}", spawn.detail.empty() ? "" : ", ", shortened(sizes[i], 10),
                                shortened(programs[i], kMaxText));
  }
  if (spawn.malformed.empty()) spawn.malformed = missing_from_spawn(request);
}

void describe_abort(const PmiMessage& request, Event& abort) {
  abort.answered = true;  // No reply is owed.
  abort.status = request.number("exitcode");
  abort.status_name = abort_code_name(abort.status.value_or(0));
  abort.detail = request.get("message msg");
}

class PmiDecoder : public Decoder {
 public:
  using Decoder::Decoder;

  std::optional<Event> unfinished_request() const override {
    const std::string_view bytes = pending(Direction::to_server);
    const PmiForm form = frame_pmi(bytes, at_boundary_[raw(Direction::to_server)]).form;
    if (form == PmiForm::undecided) return std::nullopt;
    const PmiMessage message{form, bytes};
    Event request = new_request(message.protocol(), command_named(message.command()).operation,
                                shortened(message.command(), kMaxText), bytes.size());
    request.malformed = fmt::format("it stops after {}, before its end", count_of(bytes.size(), "byte"));
    return request;
  }

 private:
  struct Open {
    EventIndex index = 0;
    std::string mark;
  };

  // A value that was too long for one message, while its segments arrive.
  struct Segmented {
    EventIndex head = 0;
    std::uint32_t parts = 0;
    std::uint32_t seen = 0;
    std::string text;
  };

  std::size_t consume(Direction direction, std::string_view bytes) override {
    bool& at_boundary = at_boundary_.at(raw(direction));
    const auto [form, length] = frame_pmi(bytes, at_boundary);
    if (length == 0) return 0;
    at_boundary = form != PmiForm::junk || bytes[length - 1] == '\n';
    if (form == PmiForm::junk) return discard(length);
    const PmiMessage message{form, bytes.substr(0, length)};
    direction == Direction::to_server ? read_request(message) : read_reply(message);
    return length;
  }

  // A system call nearly always ends where a message does, so the next bytes may start one.
  void lose(Direction direction, std::string_view bytes, std::size_t count) override {
    discard(bytes.size() + count);
    at_boundary_.at(raw(direction)) = true;
  }

  void read_request(const PmiMessage& message) {
    const PmiCommand command = command_named(message.command());
    if (continues_spawn(message)) return;
    Event request = new_request(message.protocol(), command.operation, command.request, message.size());
    if (!command.key_field.empty()) {
      request.key = message.get(command.key_field);
      if (!message.find(command.key_field)) request.malformed = fmt::format("it has no {} field", command.key_field);
    }
    describe(message, request);
    const bool awaits_reply = !request.answered;
    const EventIndex index = add(std::move(request));
    if (const auto value = message.find("value port")) set_value(index, *value);
    if (awaits_reply) open(index, thread_mark(message));
  }

  void describe(const PmiMessage& message, Event& request) {
    if (request.command.ends_with("nodeattr")) request.scope = Scope::local;
    switch (request.operation) {
      case Operation::init:
        saw_start();
        if (message.get("pmi_version") == "2") request.protocol = Protocol::pmi2;
        if (const auto rank = rank_in(message, "pmirank")) client_.rank = rank;
        break;
      case Operation::put:
        if (!message.find("value") && request.malformed.empty()) request.malformed = "it has no value field";
        break;
      case Operation::get:
        request.target_world = message.get("kvsname jobid");
        request.target_rank = rank_in(message, "srcid");
        break;
      case Operation::barrier: describe_barrier(message, request); break;
      case Operation::connect: request.target_world = message.get("jobid"); break;
      case Operation::spawn: describe_spawn(message, request); break;
      case Operation::abort: describe_abort(message, request); break;
      default: break;
    }
  }

  // From PMI 1.2 on, a barrier may be for a list of ranks or for the ranks of one node.
  void describe_barrier(const PmiMessage& message, Event& barrier) {
    const std::string_view group = split_once(message.get("group"), ":").first;
    if (group == "NODE") {
      // The ranks of a node barrier are not on the wire, and it must not be numbered among the world's barriers.
      barrier.scope = Scope::local;
      return;
    }
    if (const auto ranks = RankSet::parse(group); ranks && !ranks->empty()) {
      barrier.participants = {{.world_name = client_.world, .ranks = *ranks}};
    }
    number(barrier);
  }

  // PMI-1 sends a block for each program of one spawn, and gets one reply.
  bool continues_spawn(const PmiMessage& message) {
    if (message.number("spawnssofar").value_or(1) <= 1 || open_.empty()) return false;
    Event& spawn = event(open_.back().index);
    if (spawn.operation != Operation::spawn) return false;
    spawn.request_bytes = spawn.request_bytes.value_or(0) + message.size();
    describe_spawn(message, spawn);
    return true;
  }

  // Records a request as open. A thread waits for each reply, so if it asks again, its earlier request was answered,
  // even if a log left the reply out.
  void open(EventIndex index, std::string mark) {
    constexpr std::size_t kMaxOpen = 1024;
    const auto earlier = std::ranges::find(open_, mark, &Open::mark);
    if (earlier != open_.end()) {
      event(earlier->index).answered = true;
      open_.erase(earlier);
    }
    if (open_.size() < kMaxOpen) open_.push_back({index, std::move(mark)});
  }

  EventIndex take_request(const PmiMessage& reply) {
    const PmiCommand command = command_answered_by(reply.command());
    const std::string mark = thread_mark(reply);
    const auto fits = [&](const Open& one) {
      const std::string& asked = event(one.index).command;
      // A command that has no reply name in kCommands fits any request.
      return (one.mark.empty() || one.mark == mark) && (asked == command.request || command.reply.empty());
    };
    const auto found = std::ranges::find_if(open_, fits);
    if (found == open_.end()) return add(unseen_request(reply.protocol(), command.operation, command.request));
    const EventIndex index = found->index;
    open_.erase(found);
    return index;
  }

  void read_reply(const PmiMessage& reply) {
    learn_client(reply);
    if (reply.command() == "set") return;  // In PMI_PORT mode, three of these follow initack.
    const EventIndex index = take_request(reply);
    Event& request = answer(index, reply.size());
    request.status = reply.number("rc").value_or(0);
    if (request.status == 0 && reply.get("found") == "FALSE") request.status = 1;
    if (request.status != 0) {
      const bool is_miss = request.operation == Operation::get || request.operation == Operation::lookup;
      request.status_name = is_miss ? "not found" : shortened(reply.get("msg errmsg"), kMaxText);
      return;
    }
    for (const std::string_view field : words(command_named(request.command).shown)) {
      const auto shown = reply.find(field);
      if (shown)
        request.detail += fmt::format("{}{}={}", request.detail.empty() ? "" : " ", field, shortened(*shown, 256));
    }
    if (const auto longest = reply.number("vallen_max")) request.value = number_value(*longest);
    if (request.operation == Operation::spawn) request.target_world = shortened(reply.get("jobid"), kMaxText);
    if (const auto value = reply.find("value port")) set_value(index, *value);
  }

  void learn_client(const PmiMessage& reply) {
    if (matches_any(reply.command(), "my_kvsname job-getid-response")) {
      client_.world = shortened(reply.get("kvsname jobid"), kMaxText);
    }
    if (!matches_any(reply.command(), "set initack fullinit-response")) return;
    if (const auto rank = rank_in(reply, "rank")) client_.rank = rank;
    if (const auto size = reply.number("size"); size > 0 && size <= kMaxRanks) client_.world_size = size;
  }

  void set_value(EventIndex index, std::string_view text) {
    Event& holder = event(index);
    holder.value = pmi_value(holder.key, text);
    if (holder.value->kind == ValueKind::segments) {
      segmented_ = {.head = index, .parts = parse_number<std::uint32_t>(split_once(text, "=").second).value_or(0)};
    } else if (segmented_) {
      add_segment(holder.key, text);
    }
  }

  // Once the last segment has arrived, the event that announced them gets the length,
  // hash and addresses of the whole value.
  void add_segment(std::string_view key, std::string_view text) {
    Event& head = event(segmented_->head);
    if (key != fmt::format("{}-seg-{}/{}", head.key, segmented_->seen + 1, segmented_->parts)) return;
    segmented_->text += text;
    if (++segmented_->seen == segmented_->parts) {
      Value whole = pmi_value(head.key, segmented_->text);
      if (whole.kind == ValueKind::opaque) {
        whole.kind = ValueKind::segments;
        whole.text = head.value->text;
      }
      head.value = std::move(whole);
    }
    if (segmented_->seen == segmented_->parts || segmented_->text.size() > kMaxPmiMessage) segmented_.reset();
  }

  std::array<bool, 2> at_boundary_{true, true};
  std::vector<Open> open_;
  std::optional<Segmented> segmented_;
};

}  // namespace

std::unique_ptr<Decoder> make_pmi_decoder(Origin origin, Client client) {
  return std::make_unique<PmiDecoder>(origin, std::move(client));
}

}  // namespace wireup::wire
