// Bytes in, events out. A decoder follows one connection between a rank and its PMI or PMIx server, and owns no
// socket. The bytes may be cut anywhere and may start in the middle of the connection, or of a message.
//
// A request and its reply are one event, which stays unanswered until the reply comes. Events name no host, world or
// rank: whoever knows the connection adds those. docs/protocols.md says what each message becomes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/event.h"

namespace wireup::wire {

// Past these limits, bytes are counted as unframed, or the rest of a message's body is left undecoded.
inline constexpr std::size_t kMaxPmiMessage = std::size_t{256} << 10;
inline constexpr std::size_t kMaxPmixMessage = std::size_t{64} << 20;
inline constexpr std::size_t kMaxPmixNesting = 16;
inline constexpr std::size_t kMaxKeysInMessage = 1 << 14;
inline constexpr std::size_t kMaxEvents = 1 << 18;  // of one connection
inline constexpr std::size_t kMaxText = 512;        // Longer keys, names and details are shortened.

// The detail of an event whose request passed before the decoder began.
inline constexpr std::string_view kOnlyReplySeen = "only the reply was seen";

enum class Direction : std::uint8_t { to_server, to_client };

// When bytes passed, or where a log shows them.
struct Moment {
  std::optional<Seconds> time;
  std::optional<std::int32_t> line;
};

// Which rank is on the connection, as far as the traffic or the decoder's creator has said.
struct Client {
  std::string world;
  std::optional<Rank> rank;
  std::optional<std::int32_t> world_size;
};

class Decoder {
 public:
  Decoder(Origin origin, Client client) : client_{std::move(client)}, origin_{origin} {}
  virtual ~Decoder() = default;

  void feed(Direction direction, std::string_view bytes, Moment moment = {});
  // Tells the decoder about bytes that passed but were not captured, so that it still finds the following messages.
  void skip(Direction direction, std::size_t count, Moment moment = {});

  const std::vector<Event>& events() const { return events_; }  // in the order of their requests
  // A request of which only a part has arrived, marked as malformed. Call this once the rank has ended or gone quiet.
  virtual std::optional<Event> unfinished_request() const = 0;
  const Client& client() const { return client_; }
  std::uint64_t unframed_bytes() const { return unframed_bytes_; }  // bytes that belonged to no message

 protected:
  using EventIndex = std::size_t;

  // Decodes the start of `pending`, and returns how many bytes it has used. 0 means that it needs more.
  virtual std::size_t consume(Direction direction, std::string_view pending) = 0;
  // The `count` bytes that follow `pending` were not captured. The bytes in `pending` will not be offered again.
  virtual void lose(Direction direction, std::string_view pending, std::size_t count) = 0;

  std::string_view pending(Direction direction) const { return pending_.at(raw(direction)); }
  std::size_t discard(std::size_t count);  // Counts the bytes as unframed, and returns the count.

  Event new_request(Protocol protocol, Operation operation, std::string_view command, std::size_t bytes) const;
  // Makes the event for a request of which only the reply was seen.
  Event unseen_request(Protocol protocol, Operation operation, std::string_view command) const;
  EventIndex add(Event event);
  Event& event(EventIndex index) { return events_.at(index); }
  Event& answer(EventIndex index, std::size_t bytes);

  // Barriers have no names, so they are numbered. That is possible only if the connection was seen from its start.
  void saw_start() { saw_start_ = true; }
  void number(Event& barrier);

  Client client_;

 private:
  Origin origin_;
  Moment now_;
  Moment last_request_bytes_;
  std::array<std::string, 2> pending_;
  std::vector<Event> events_;
  std::uint64_t unframed_bytes_ = 0;
  bool saw_start_ = false;
  std::map<std::pair<Operation, std::vector<Participants>>, std::int32_t> barriers_entered_;
};

// Decodes both PMI-1 and PMI-2, since their connections begin with the same line. A line from a log needs its "\n".
std::unique_ptr<Decoder> make_pmi_decoder(Origin origin, Client client = {});
// PMIx 2.1 to 6, over TCP.
std::unique_ptr<Decoder> make_pmix_decoder(Origin origin, Client client = {});

}  // namespace wireup::wire
