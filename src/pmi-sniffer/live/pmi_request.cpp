#include "pmi-sniffer/live/pmi_request.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "pmi-sniffer/wire/decoder.h"
#include "tracer/memory.h"

namespace wireup::live {
namespace {

// A function of the client library that sends one kind of request.
struct Sender {
  std::string_view functions;
  Protocol protocol;
  Operation operation;
  std::string_view command;
};

constexpr auto kSenders = std::to_array<Sender>({
    {"PMI_Barrier* PMI_barrier*", Protocol::pmi1, Operation::barrier, "barrier_in"},
    {"PMI_KVS_Get", Protocol::pmi1, Operation::get, "get"},
    {"PMI_KVS_Put", Protocol::pmi1, Operation::put, "put"},
    {"PMI_Spawn_multiple", Protocol::pmi1, Operation::spawn, "spawn"},
    {"PMI_Lookup_name", Protocol::pmi1, Operation::lookup, "lookup_name"},
    {"PMI_Publish_name", Protocol::pmi1, Operation::publish, "publish_name"},
    {"PMI_Finalize", Protocol::pmi1, Operation::finalize, "finalize"},
    {"PMI_Init PMII_getmaxes", Protocol::pmi1, Operation::init, "init"},
    {"PMI2_KVS_Fence", Protocol::pmi2, Operation::barrier, "kvs-fence"},
    {"PMI2_KVS_Get", Protocol::pmi2, Operation::get, "kvs-get"},
    {"PMI2_KVS_Put", Protocol::pmi2, Operation::put, "kvs-put"},
    {"PMI2_Info_GetNodeAttr*", Protocol::pmi2, Operation::get, "info-getnodeattr"},
    {"PMI2_Job_Spawn", Protocol::pmi2, Operation::spawn, "spawn"},
    {"PMI2_Nameserv_lookup", Protocol::pmi2, Operation::lookup, "name-lookup"},
    {"PMI2_Finalize", Protocol::pmi2, Operation::finalize, "finalize"},
    {"PMI2_Init", Protocol::pmi2, Operation::init, "init"},
});

constexpr std::string_view kPlainRequests = "get_maxes get_appnum get_my_kvsname get_universe_size";

// The frames of the read and of its helpers lie within this much of the stack pointer.
constexpr std::size_t kStackSearched = 8 << 10;
constexpr std::size_t kLongestRequest = 2 << 10;

Event request_of(const Sender& sender) {
  return {.protocol = sender.protocol,
          .operation = sender.operation,
          .command = std::string{sender.command},
          .answered = false};
}

const Sender* sender_on(const Stack& frames) {
  for (const Frame& frame : frames) {
    // Intel's copy of the client has a prefix: iPMI_Barrier, VPMI_Barrier.
    std::string_view name = split_once(frame.function, ".").first;
    name.remove_prefix(std::min(name.find("PMI"), name.size()));
    if (name.empty()) continue;
    const auto* const found =
        std::ranges::find_if(kSenders, [&](const Sender& sender) { return matches_any(name, sender.functions); });
    if (found != kSenders.end()) return found;
  }
  return nullptr;
}

// Decodes a request's text. Newer clients keep only the command name of a barrier, so that is accepted too.
std::optional<Event> decode(std::string_view text) {
  for (const Sender& sender : kSenders) {
    if (sender.operation == Operation::barrier && text == sender.command) return request_of(sender);
  }
  if (!text.starts_with("cmd=") || !text.ends_with('\n')) return std::nullopt;
  const auto decoder = wire::make_pmi_decoder(Origin::reconstructed);
  decoder->feed(wire::Direction::to_server, text);
  if (decoder->events().size() != 1) return std::nullopt;
  // The text may be a reply, which decodes as an unknown request. Reject that.
  const Event& request = decoder->events().front();
  const bool is_request = request.operation != Operation::other || matches_any(request.command, kPlainRequests);
  return is_request && request.malformed.empty() ? std::optional{request} : std::nullopt;
}

// Older requests are still in memory too, so only text that the innermost frames point to counts.
std::optional<Event> request_pointed_to(const ProcessImage& client, Address stack_pointer) {
  const std::string stack = read_memory(client.pid(), stack_pointer, kStackSearched).value_or("");
  for (std::size_t offset = 0; const auto pointer = value_at<Address>(stack, offset); offset += sizeof(Address)) {
    const proc::Mapping* mapping = proc::find_mapping(client.mappings(), *pointer);
    // Reading a device's mapping could have side effects.
    if (mapping == nullptr || mapping->shared || mapping->path.starts_with("/dev/")) continue;
    if (auto request = decode(read_c_string(client.pid(), *pointer, kLongestRequest).value_or(""))) return request;
  }
  return std::nullopt;
}

}  // namespace

Event pmi_request_of(const ProcessImage& client, const WaitingThread& thread) {
  const Sender* sender = sender_on(thread.frames);
  const bool has_no_key = sender != nullptr && sender->operation == Operation::barrier;
  auto text = thread.stack_pointer && !has_no_key ? request_pointed_to(client, *thread.stack_pointer) : std::nullopt;
  if (text && (sender == nullptr || sender->operation == text->operation)) {
    text->sequence.reset();
    return *text;
  }
  return request_of(sender != nullptr ? *sender : Sender{"", Protocol::pmi1, Operation::other, "request"});
}

}  // namespace wireup::live
