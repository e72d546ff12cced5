#include "protocol/framing.h"

#include <zlib.h>

#include "base/text.h"
#include "model/validate.h"
#include "protocol/packed.h"

namespace wireup {
namespace {

constexpr std::string_view kOpening = "{wireup-trace:";
constexpr char kClosing = '}';
constexpr std::size_t kMostChatter = 2000;

// This and the Greeting keep their form in every release, so that another version can be told from damage.
struct Envelope {
  std::uint8_t kind = 0;
  std::uint64_t size = 0;
  std::string compressed;
  WIREUP_FIELDS(kind, size, compressed)
};

Bytef* zlib_bytes(std::string& text) { return reinterpret_cast<Bytef*>(text.data()); }
const Bytef* zlib_bytes(const std::string& text) { return reinterpret_cast<const Bytef*>(text.data()); }

template <class T>
std::optional<T> unpack(std::string_view bytes) {
  T value;
  Unpacker unpacker{bytes};
  unpacker.get(value);
  return unpacker.read_all() ? std::optional{std::move(value)} : std::nullopt;
}

Result<> check_message(const Greeting& /*greeting*/) { return {}; }
Result<> check_message(const Request& /*request*/) { return {}; }

Result<> check_message(const Reply& reply) {
  if (const auto valid = validate(reply.fragment); !valid)
    return error("a report is damaged: {}", valid.error().message);
  const bool is_whole = reply.fragment.samples.size() == 1 && reply.fragment.hosts.size() == 1;
  if (reply.failure.empty() && !is_whole) return error("a report is not of one host and one sample");
  return {};
}

Result<> check_message(const RelayOrder& order) {
  for (const Errand& errand : order.errands) {
    if (errand.path.empty() || (errand.kind == ErrandKind::ask && !order.request))
      return error("an errand does not say where to go or what to ask");
  }
  return {};
}

Result<> check_message(const RelayNews& news) { return news.reply ? check_message(*news.reply) : Result<>{}; }

template <class T>
Result<AgentMessage> unpack_message(std::string_view bytes) {
  auto message = unpack<T>(bytes);
  if (!message) return error("a message does not have the form of this version");
  if (const auto sound = check_message(*message); !sound) return sound.error();
  return AgentMessage{std::move(*message)};
}

Result<AgentMessage> open_frame(std::string_view hex) {
  const auto envelope = unpack<Envelope>(from_hex(hex).value_or(""));
  if (!envelope) return error("a message was damaged on its way");
  if (envelope->size > kLargestMessage) return error("a message is larger than {}", format_bytes(kLargestMessage));
  std::string bytes(envelope->size, '\0');
  uLongf size = bytes.size();
  if (::uncompress(zlib_bytes(bytes), &size, zlib_bytes(envelope->compressed), envelope->compressed.size()) != Z_OK) {
    return error("a message was damaged on its way");
  }
  switch (envelope->kind) {
    case 0: return unpack_message<Greeting>(bytes);
    case 1: return unpack_message<Request>(bytes);
    case 2: return unpack_message<Reply>(bytes);
    case 3: return unpack_message<RelayOrder>(bytes);
    default: return unpack_message<RelayNews>(bytes);
  }
}

}  // namespace

const std::string& protocol_version() {
  static const std::string version = [] {
    const std::string layout = layout_of<RelayOrder>() + layout_of<RelayNews>();  // They hold all the others.
    return fmt::format("{}+{:08x}", WIREUP_VERSION, ::crc32_z(0, zlib_bytes(layout), layout.size()));
  }();
  return version;
}

std::string own_build() { return fmt::format("{} {}", protocol_version(), kOwnArchitecture); }

Build build_of(const Greeting& greeting) {
  const auto [version, architecture] = split_once(greeting.build, " ");
  return {std::string{version}, std::string{architecture}};
}

std::string to_frame(const AgentMessage& message) {
  Packer content;
  std::visit([&](const auto& each) { content.put(each); }, message);
  const std::string& bytes = content.bytes();
  uLongf size = ::compressBound(bytes.size());
  Envelope envelope{static_cast<std::uint8_t>(message.index()), bytes.size(), std::string(size, '\0')};
  ::compress2(zlib_bytes(envelope.compressed), &size, zlib_bytes(bytes), bytes.size(), Z_BEST_SPEED);
  envelope.compressed.resize(size);
  Packer wrapped;
  wrapped.put(envelope);
  // srun holds text back until its line ends.
  return fmt::format("\n{}{}{}\n", kOpening, to_hex(wrapped.bytes()), kClosing);
}

void FrameReader::keep_chatter(std::string_view text) { chatter_ += text.substr(0, kMostChatter - chatter_.size()); }

// Takes text up to the end of a frame's opening, or all of it.
void FrameReader::seek_opening(std::string_view& text) {
  for (; !text.empty() && !in_frame_; text.remove_prefix(1)) {
    pending_ += text.front();
    while (!kOpening.starts_with(pending_)) {
      keep_chatter(pending_.substr(0, 1));
      pending_.erase(0, 1);
    }
    in_frame_ = pending_ == kOpening;
    if (in_frame_) pending_.clear();
  }
}

std::vector<Result<AgentMessage>> FrameReader::feed(std::string_view text) {
  std::vector<Result<AgentMessage>> messages;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    line = line.substr(0, line.find('\r'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    for (seek_opening(line); !line.empty(); seek_opening(line)) {
      const std::size_t closing = line.find(kClosing);
      pending_ += line.substr(0, closing);
      if (closing == std::string_view::npos && pending_.size() <= 2 * kLargestMessage) break;
      line = closing == std::string_view::npos ? "" : line.substr(closing + 1);
      messages.push_back(open_frame(pending_));
      pending_.clear();
      in_frame_ = false;
    }
  }
  return messages;
}

}  // namespace wireup
