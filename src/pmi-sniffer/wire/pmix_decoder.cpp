// PMIx between a client and its local server: the handshake, framing, and the pairing of replies by tag.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "pmi-sniffer/wire/codes.h"
#include "pmi-sniffer/wire/decoder.h"
#include "pmi-sniffer/wire/pmix_commands.h"
#include "pmi-sniffer/wire/pmix_reader.h"

namespace wireup::wire {
namespace {

constexpr std::size_t kHeaderSize = 16;
constexpr std::size_t kLongestBodyStart = 6;  // the bytes that coding_of needs
constexpr std::uint32_t kHandshakeTag = 0xffffffff;
constexpr std::uint32_t kFirstRequestTag = 101;  // Lower tags mark messages that get no reply.
constexpr std::size_t kMaxHandshake = 1 << 17;

std::uint32_t word_at(std::string_view bytes, std::size_t offset) {
  return PmixReader{bytes.substr(offset), {.varint = false}}.u32();
}

struct Header {
  explicit Header(std::string_view bytes)
      : slot{word_at(bytes, 0)}, tag{word_at(bytes, 4)}, length{word_at(bytes, 8)}, padding{word_at(bytes, 12)} {
    if (is_handshake()) length = __builtin_bswap32(length);  // This one length is in the client's own byte order.
  }

  bool is_handshake() const { return slot == kHandshakeTag && tag == kHandshakeTag; }
  bool is_possible() const { return padding == 0 && length <= (is_handshake() ? kMaxHandshake : kMaxPmixMessage); }
  // A stricter test, for finding a message in the middle of a stream.
  bool is_likely() const {
    return is_possible() && slot < 1 << 16 && tag < 1 << 16 && (tag <= 4 || tag >= kFirstRequestTag) && length >= 2;
  }
  std::size_t message_size() const { return kHeaderSize + length; }

  std::uint32_t slot, tag, length, padding;
};

// Takes the text up to the next NUL. The handshake's strings have no length prefix.
std::string_view take_text(std::string_view& bytes) {
  const auto [text, rest] = split_once(bytes, std::string_view{"\0", 1});
  bytes = rest;
  return text;
}

std::string_view take_bytes(std::string_view& bytes, std::size_t count) {
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(taken.size());
  return taken;
}

class PmixDecoder : public Decoder {
 public:
  using Decoder::Decoder;

  std::optional<Event> unfinished_request() const override {
    const std::string_view bytes = pending(Direction::to_server);
    if (!streams_[raw(Direction::to_server)].in_step || bytes.size() < kHeaderSize) return std::nullopt;
    const Header header{bytes};
    PmixReader body = reader_of(bytes);
    Event request = header.is_handshake() ? new_handshake(bytes.size()) : start_request(body, bytes.size()).first;
    request.malformed = fmt::format("it stops after {} of its {} bytes", bytes.size(), header.message_size());
    return request;
  }

 private:
  struct Stream {
    bool in_step = false;     // The next byte is known to start a message.
    std::string holed;        // the start of a message of which a part was not captured
    std::size_t to_pass = 0;  // how many bytes of that message are still to come
  };

  struct Open {
    const PmixCommand* command = nullptr;
    std::vector<EventIndex> events;
  };

  enum class Greeting : std::uint8_t { over, status_due, slot_due, third_word_possible };

  std::size_t consume(Direction direction, std::string_view bytes) override {
    Stream& stream = streams_.at(raw(direction));
    if (stream.to_pass > 0) return pass(direction, bytes.size());
    if (direction == Direction::to_client && greeting_ != Greeting::over) return read_greeting(bytes);
    if (bytes.size() < kHeaderSize) return 0;
    const Header header{bytes};
    const bool is_handshake = header.is_handshake() && direction == Direction::to_server;
    stream.in_step = header.is_possible() && (header.is_handshake() ? is_handshake : stream.in_step);
    if (!stream.in_step && !may_start_message(bytes)) return discard(1);
    if (bytes.size() < header.message_size()) return 0;
    stream.in_step = true;
    read_message(direction, bytes.substr(0, header.message_size()));
    return header.message_size();
  }

  // A value may hold bytes that look like a header, so the start of the body and the next header must look right too.
  static bool may_start_message(std::string_view bytes) {
    const Header header{bytes};
    if (!header.is_likely()) return false;
    const std::string_view body = bytes.substr(kHeaderSize, header.length);
    if (body.size() >= std::min<std::size_t>(header.length, kLongestBodyStart) && !coding_of(body)) return false;
    const std::string_view next = bytes.substr(kHeaderSize + body.size());
    return next.size() < kHeaderSize || Header{next}.is_likely();
  }

  void lose(Direction direction, std::string_view bytes, std::size_t count) override {
    Stream& stream = streams_.at(raw(direction));
    if (stream.to_pass == 0 && bytes.size() >= kHeaderSize) {
      stream.holed = bytes;
      stream.to_pass = Header{bytes}.message_size() - bytes.size();
      bytes = {};
    }
    if (stream.to_pass > 0) count -= pass(direction, count);
    if (discard(bytes.size() + count) == 0) return;
    stream.in_step = false;
    if (direction == Direction::to_client) greeting_ = Greeting::over;
  }

  std::size_t pass(Direction direction, std::size_t count) {
    Stream& stream = streams_.at(raw(direction));
    count = std::min(count, stream.to_pass);
    stream.to_pass -= count;
    if (stream.to_pass == 0) read_message(direction, std::exchange(stream.holed, {}));
    return count;
  }

  // `message` may lack its end, if that was not captured.
  void read_message(Direction direction, std::string_view message) {
    const Header header{message};
    if (header.is_handshake()) return read_handshake(message.substr(kHeaderSize), header.message_size());
    if (direction == Direction::to_server && header.length > 0) return read_request(header, message);
    if (direction == Direction::to_client && header.tag >= kFirstRequestTag) return read_reply(header, message);
    read_unsolicited(header, message);
  }

  PmixReader reader_of(std::string_view message) const {
    const std::string_view body = message.substr(kHeaderSize);
    const std::optional<PmixCoding> coding = coding_of(body);
    PmixReader reader{body, {coding && coding->varint, coding && coding->described, speaks_v20_}};
    if (!coding) reader.refuse("an unknown coding");
    return reader;
  }

  Event new_handshake(std::size_t size) const {
    return new_request(Protocol::pmix, Operation::init, "handshake", size);
  }

  void read_handshake(std::string_view body, std::size_t size) {
    Event handshake = new_handshake(size);
    const std::string_view security = take_text(body);
    take_bytes(body, word_at(take_bytes(body, 4), 0));  // the credential, which is never kept
    const bool is_rank = take_bytes(body, 1) == std::string_view{"\0", 1};
    if (is_rank) {
      client_.world = shortened(take_text(body), kMaxText);
      const std::uint32_t rank = word_at(take_bytes(body, 4), 0);
      if (rank < static_cast<std::uint32_t>(kMaxRanks)) client_.rank = Rank{static_cast<std::int32_t>(rank)};
      handshake.detail = fmt::format("PMIx {}, security {}", take_text(body), security);
      const std::string_view serialiser = take_text(body);
      speaks_v20_ = serialiser.empty() || serialiser == "v20";
      greeting_ = Greeting::status_due;
    } else {
      handshake.detail = "a tool, whose handshake is not decoded";
      handshake.answered = true;
    }
    saw_start();
    open_.clear();
    handshake_ = add(std::move(handshake));
  }

  // The reply to a handshake has no header: it is a status, and then the client's index in the server's table.
  std::size_t read_greeting(std::string_view bytes) {
    if (bytes.size() < (greeting_ == Greeting::third_word_possible ? 12 : 4)) return 0;
    if (greeting_ == Greeting::status_due) {
      const auto status = static_cast<std::int32_t>(word_at(bytes, 0));
      set_pmix_status(answer(handshake_, status == 0 ? 8 : 4), status);
      greeting_ = status == 0 ? Greeting::slot_due : Greeting::over;
    } else if (greeting_ == Greeting::slot_due) {
      greeting_ = Greeting::third_word_possible;
    } else {  // PMIx 2 sends its status twice, which puts the first reply's tag one word later.
      greeting_ = Greeting::over;
      streams_[raw(Direction::to_client)].in_step = true;
      if (word_at(bytes, 4) != 0 || word_at(bytes, 8) != kFirstRequestTag) return consume(Direction::to_client, bytes);
    }
    return 4;
  }

  std::pair<Event, const PmixCommand*> start_request(PmixReader& body, std::size_t size) const {
    const std::uint8_t number = body.item().command();
    const PmixCommand* const command = body.fault() ? nullptr : find_pmix_command(number);
    if (command != nullptr) return {new_request(Protocol::pmix, command->operation, command->name, size), command};
    const std::string name = body.fault() ? "request" : fmt::format("command {}", number);
    return {new_request(Protocol::pmix, Operation::other, name, size), nullptr};
  }

  void read_request(const Header& header, std::string_view message) {
    PmixReader body = reader_of(message);
    auto [started, command] = start_request(body, header.message_size());
    PmixRequest request{.event = std::move(started)};
    request.event.answered = header.tag < kFirstRequestTag || (command != nullptr && !command->is_answered);
    if (command != nullptr && command->read_request != nullptr) command->read_request(body, request);
    if (const auto& fault = body.fault(); fault && message.size() < header.message_size()) {
      add_detail(request.event, "only its start was captured");
    } else if (fault && fault->cut_short) {
      request.event.malformed = fault->message;
    } else if (fault) {
      add_detail(request.event, "not decoded past " + fault->message);
    }
    place_among_collectives(request.event, !body.fault());

    // A commit's event goes after those of its puts.
    // For any other request, the further keys follow the first and share its reply.
    const bool is_commit = request.event.operation == Operation::commit;
    request.further_keys.insert(is_commit ? request.further_keys.end() : request.further_keys.begin(), request.event);
    Open open{.command = command};
    for (Event& made : request.further_keys) {
      const EventIndex index = add(std::move(made));
      if (!event(index).answered) open.events.push_back(index);
    }
    if (!open.events.empty()) open_[header.tag] = std::move(open);
  }

  void place_among_collectives(Event& request, bool is_whole) {
    const std::vector<Participants> own_world{{.world_name = client_.world, .all = true}};
    if (!is_whole || request.participants == own_world) request.participants.clear();
    if (is_whole && (request.operation == Operation::barrier || request.operation == Operation::connect))
      number(request);
  }

  void read_reply(const Header& header, std::string_view message) {
    auto found = open_.extract(header.tag);
    const Open open = found ? std::move(found.mapped())
                            : Open{.events = {add(unseen_request(Protocol::pmix, Operation::other, "reply"))}};
    // Searching a large reply once for each of many keys would take quadratic time, so the values are then left unread.
    const bool reads_values = open.events.size() * message.size() <= kMaxPmixMessage;
    for (const EventIndex index : open.events) {
      Event& request = answer(index, header.message_size());
      if (request.operation == Operation::abort) continue;  // An abort's status is the exit code.
      PmixReader body = reader_of(message);
      const std::int32_t status = header.tag == kFirstRequestTag && is_init(request) ? 0 : body.item().i32();
      if (body.fault()) continue;
      set_pmix_status(request, status);
      if (status == 0 && reads_values && open.command != nullptr && open.command->read_reply != nullptr) {
        open.command->read_reply(body, request);
      }
    }
  }

  // The reply to the first request is the only one that has no status.
  static bool is_init(const Event& request) { return request.operation == Operation::init || !request.request_bytes; }

  void read_unsolicited(const Header& header, std::string_view message) {
    constexpr auto kNames = std::to_array<std::string_view>({"event", "heartbeat", "forwarded I/O"});
    Event notice =
        unseen_request(Protocol::pmix, Operation::other, header.tag < kNames.size() ? kNames.at(header.tag) : "notice");
    notice.detail.clear();
    notice.reply_bytes = header.message_size();
    if (header.tag == 0) {
      PmixReader body = reader_of(message);
      body.item().command();
      const std::int32_t code = body.item().i32();
      const PmixProc source = body.item().proc();
      if (!body.fault()) {
        // The code describes another process, so it goes into `detail` and not into `status`.
        const std::string name = pmix_status_name(code);
        notice.detail = name.empty() ? fmt::format("code {}", code) : name;
        notice.target_world = source.world;
      }
    }
    add(std::move(notice));
  }

  std::array<Stream, 2> streams_;
  Greeting greeting_ = Greeting::over;
  EventIndex handshake_ = 0;
  bool speaks_v20_ = false;
  std::map<std::uint32_t, Open> open_;  // by tag
};

}  // namespace

std::unique_ptr<Decoder> make_pmix_decoder(Origin origin, Client client) {
  return std::make_unique<PmixDecoder>(origin, std::move(client));
}

}  // namespace wireup::wire
