// The input is tried as an agent's output, and as the content of a sound frame: the checksum would stop any mutation.
#include <zlib.h>

#include "attach/merger.h"
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "fuzz/report.h"
#include "protocol/packed.h"

using namespace wireup;

namespace {

std::string frame_around(std::uint8_t kind, std::string_view content) {
  uLongf size = ::compressBound(content.size());
  std::string compressed(size, '\0');
  ::compress(reinterpret_cast<Bytef*>(compressed.data()), &size, reinterpret_cast<const Bytef*>(content.data()),
             content.size());
  Packer envelope;
  envelope.put(kind);
  envelope.put(content.size());
  envelope.put(compressed.substr(0, size));
  return "{wireup-trace:" + to_hex(envelope.bytes()) + "}";
}

void merge(const Reply& reply) {
  Merger merger{Capture{}};
  for (int sample = 0; sample < 2; ++sample) {
    merger.begin_sample();
    merger.add({"node1", reply, reply.received_at, reply.sent_at});
    merger.end_sample({{.name = "node1", .answered = true}}, {});
  }
  fuzz::conclude_and_show(merger.capture());
}

}  // namespace

WIREUP_FUZZ(input) {
  FrameReader{}.feed(input);
  for (std::uint8_t kind = 0; kind < std::variant_size_v<AgentMessage>; ++kind) {
    const auto messages = FrameReader{}.feed(frame_around(kind, input));
    fuzz::require(messages.size() == 1, "a frame is one message or one error");
    const auto* reply = messages.front() ? std::get_if<Reply>(&*messages.front()) : nullptr;
    if (reply != nullptr && reply->failure.empty()) merge(*reply);
  }
}
