#include "pmi-sniffer/live/pmix_requests.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "pmi-sniffer/live/pmix_objects.h"
#include "pmi-sniffer/wire/pmix_commands.h"
#include "tracer/architecture.h"

namespace wireup::live {
namespace {

// The layouts below hold from PMIx 3.1 to 6.1. Each starts at a point that can be found from the classes' sizes.
constexpr std::size_t kEventSize = 128;     // libevent's struct event
constexpr std::size_t kOldEventSize = 136;  // that of libevent 2.0, which Open MPI 4 bundles
constexpr std::size_t kNameSize = 256;
constexpr std::size_t kProcSize = kNameSize + sizeof(std::uint32_t);
constexpr std::size_t kLongestKey = 512;
constexpr std::uint32_t kFirstRequestTag = 101;

// The end of pmix_ptl_posted_recv_t. It follows the event, and since PMIx 6.1.1 also a pointer to the peer.
struct PostedReceive {
  std::uint32_t tag;
  Address callback;
  Address data;
};
constexpr std::array kSizesBeforePostedReceive{kOldEventSize, kEventSize, kEventSize + sizeof(Address)};

// pmix_cb_t, after its buffer.
struct GetRecord {
  Address callback;
  std::uint64_t handler;
  Address data;
  Address world;
  std::uint32_t rank;
  Address key;
};

// pmix_server_trkr_t, after its event. A list follows these fields; in PMIx 3 a lock does, whose mutex is its second
// field.
struct Tracker {
  std::array<bool, 3> flags;
  Address id;
  std::uint8_t command;
  std::array<std::uint32_t, kProcSize / 4> name;
  bool hybrid;
  Address procs;
  std::uint64_t proc_count;
};

// pmix_server_caddy_t, after its event.
struct Caddy {
  bool active;
  Address tracker;
  std::array<std::uint32_t, 4> header;
  Address peer;
};

// pmix_rank_info_t, after its item.
struct RankInfo {
  std::int32_t slot;
  Address world;
  std::uint32_t rank;
};

// A request is identified by its callback. Callbacks are static functions with no symbol, so each is recognised by a
// debug message that it prints, or by the exported function that takes its address.
struct Callback {
  std::string_view message;
  std::string_view poster;
  std::string_view command;
  Operation operation = Operation::other;
};

constexpr std::string_view kConnectOrNot = "CONNECTNB or DISCONNECTNB";
constexpr auto kCallbacks = std::to_array<Callback>({
    {"*fence_nb callback recvd*", "PMIx_Fence_nb", "FENCENB", Operation::barrier},
    {"*get_nb callback recvd*", "", "GETNB", Operation::get},
    {"*finwait_cbfunc received*", "", "FINALIZE", Operation::finalize},
    {"*client wait_cbfunc received*", "", "COMMIT or ABORT"},
    {"", "PMIx_Init", "REQ", Operation::init},
    {"", "PMIx_Spawn_nb", "SPAWNNB", Operation::spawn},
    {"", "PMIx_Lookup_nb", "LOOKUPNB", Operation::lookup},
    {"", "PMIx_Connect_nb", kConnectOrNot},
    {"", "PMIx_Publish_nb", "PUBLISHNB or UNPUBLISHNB"},
    {"", "PMIx_Group_construct_nb", "GROUP_CONSTRUCT"},
    {"", "PMIx_Job_control_nb", "JOB_CONTROL"},
});

bool posts(const Module& library, std::string_view poster, std::uint64_t callback) {
  const auto code = find_pmix_symbol(library, poster);
  if (!code) return false;
  const auto taken = arch::referenced_addresses(library.code_of(*code), code->start);
  return std::ranges::find(taken, callback) != taken.end();
}

Result<Event> request_for(const LoadedModule& library, Address callback) {
  const std::uint64_t start = raw(callback) - library.bias;
  const auto function = library.module->function_at(start);
  if (!function || function->start != start) return error("a request's callback is not a function of PMIx");
  const std::vector<std::string_view> messages = library.module->strings_used_by(*function);
  const auto* const known = std::ranges::find_if(kCallbacks, [&](const Callback& row) {
    const auto is_its = [&](std::string_view message) { return matches_pattern(message, row.message); };
    return (!row.message.empty() && std::ranges::any_of(messages, is_its)) ||
           (!row.poster.empty() && posts(*library.module, row.poster, start));
  });
  const Callback row = known != kCallbacks.end() ? *known : Callback{.command = "request"};
  return Event{
      .protocol = Protocol::pmix, .operation = row.operation, .command = std::string{row.command}, .answered = false};
}

std::optional<Rank> as_rank(std::uint32_t number) {
  if (number >= static_cast<std::uint32_t>(kMaxRanks)) return std::nullopt;
  return Rank{static_cast<std::int32_t>(number)};
}

// Returns "" for a null pointer, and nothing for a pointer that does not lead to printable text.
std::optional<std::string> text_at(Pid pid, Address address, std::size_t limit) {
  if (address == Address{}) return "";
  const auto text = read_c_string(pid, address, limit);
  return text && printable(*text) == *text ? text : std::nullopt;
}

Result<> describe_get(PmixObjects& objects, Address data, Event& get) {
  const auto record = objects.read(data, "pmix_cb_t");
  if (!record) return record.error();
  const std::vector<PmixObject> buffers = objects.members(*record, "pmix_buffer_t");
  if (buffers.size() != 1) return error("a get has no buffer");
  const auto fields = record->at<GetRecord>(raw(buffers[0].address) - raw(data) + buffers[0].bytes.size());
  const auto world = text_at(objects.pid(), fields.world, kNameSize);
  const auto key = text_at(objects.pid(), fields.key, kLongestKey);
  if (!world || !key) return error("a get's key is not in its place");
  get.key = *key;
  get.target_world = *world;
  if (!world->empty()) get.target_rank = as_rank(fields.rank);
  return {};
}

// Up to PMIx 5, pmix_globals has the table of event handlers, then the flags `connected` and `commits_pending`, then a
// timeval and a list. Finding that list confirms the layout.
bool has_uncommitted_puts(PmixObjects& objects) {
  constexpr std::size_t kToNextList = 24;
  const PmixObject globals = objects.global("pmix_globals").value_or({});
  const std::vector<PmixObject> handlers = objects.members(globals, "pmix_events_t");
  if (handlers.size() != 1) return false;
  const Address flags = handlers[0].address + handlers[0].bytes.size();
  return objects.read(flags + kToNextList, "pmix_list_t") &&
         globals.bytes.compare(raw(flags) - raw(globals.address), 2, "\1\1") == 0;
}

Result<std::vector<Event>> read_requests(PmixObjects& objects) {
  auto root = objects.global("pmix_ptl_base");
  if (!root) root = objects.global("pmix_ptl_globals");  // its name up to PMIx 3
  if (!root) return root.error();
  const auto receives = objects.items(*root, "pmix_ptl_posted_recv_t");
  if (!receives) return receives.error();
  std::vector<Event> requests;
  for (const PmixObject& receive : *receives) {
    const std::size_t offset = receive.bytes.size() - sizeof(PostedReceive);
    if (std::ranges::count(kSizesBeforePostedReceive, offset - objects.item_size()) == 0)
      return error("a request has fields that are not known");
    const auto fields = receive.at<PostedReceive>(offset);
    // Other tags are not requests: they are permanent receives for events, for output, and for any tag.
    if (fields.tag < kFirstRequestTag || fields.tag == UINT32_MAX) continue;
    auto request = request_for(objects.library(), fields.callback);
    if (!request) return request.error();
    if (request->operation == Operation::get) {
      if (const auto described = describe_get(objects, fields.data, *request); !described) return described.error();
    }
    requests.push_back(std::move(*request));
  }
  if (has_uncommitted_puts(objects)) {
    requests.push_back(
        {.protocol = Protocol::pmix, .operation = Operation::put, .command = "PMIx_Put", .detail = "not committed"});
  }
  std::ranges::reverse(requests);
  return requests;
}

Result<std::vector<Participants>> read_participants(Pid server, const Tracker& tracker) {
  if (tracker.proc_count == 0 || tracker.proc_count > static_cast<std::uint64_t>(kMaxRanks / 16)) {
    return error("a fence's participants are not in their place");
  }
  const std::string procs = read_memory(server, tracker.procs, tracker.proc_count * kProcSize).value_or("");
  if (procs.size() != tracker.proc_count * kProcSize) return error("a fence's participants cannot be read");
  std::map<std::string_view, std::pair<bool, std::vector<Rank>>> worlds;
  for (std::size_t offset = 0; offset < procs.size(); offset += kProcSize) {
    const std::string_view name = std::string_view{procs}.substr(offset, kNameSize);
    auto& [all, ranks] = worlds[name.substr(0, name.find('\0'))];
    const std::uint32_t number = *value_at<std::uint32_t>(procs, offset + kNameSize);
    all = all || number == wire::kPmixAllRanks;
    if (const auto rank = as_rank(number)) ranks.push_back(*rank);
  }
  std::vector<Participants> participants;
  for (auto& [name, share] : worlds) {
    if (name.empty() || printable(name) != name) return error("a fence's participants have no names");
    participants.push_back({std::string{name}, share.first, share.first ? RankSet{} : RankSet::of(share.second)});
  }
  return participants;
}

Result<std::pair<std::string, Rank>> read_entrant(PmixObjects& objects, const Caddy& caddy) {
  const auto peer = objects.read(caddy.peer, "pmix_peer_t");
  if (!peer) return peer.error();
  // A peer's fields start with its namespace and its rank's record. After PMIx 6.1.0, a pointer lies between them.
  const auto record_at = [&](std::size_t field) {
    return objects.read(peer->at<Address>(objects.object_size() + field * sizeof(Address)), "pmix_rank_info_t");
  };
  auto info = record_at(1);
  if (!info) info = record_at(2);
  if (!info) return info.error();
  const auto fields = info->at<RankInfo>(objects.item_size());
  const auto world = text_at(objects.pid(), fields.world, kNameSize);
  if (world.value_or("").empty() || !as_rank(fields.rank)) return error("a client's name is not in its place");
  return std::pair{*world, *as_rank(fields.rank)};
}

// The offset of the fields that follow a tracker's event. Its entrants' records begin in the same way.
std::optional<std::size_t> end_of_event(PmixObjects& objects, const PmixObject& tracker) {
  for (const std::size_t size : {kEventSize, kOldEventSize}) {
    const Address next = tracker.address + objects.item_size() + size + sizeof(Tracker);
    if (objects.read(next, "pmix_list_t") || objects.read(next + sizeof(Address), "pmix_mutex_t"))
      return objects.item_size() + size;
  }
  return std::nullopt;
}

Result<PmixCollective> read_collective(PmixObjects& objects, const PmixObject& record) {
  const auto offset = end_of_event(objects, record);
  if (!offset) return error("a fence has fields that are not known");
  const auto tracker = record.at<Tracker>(*offset);
  const wire::PmixCommand* command = wire::find_pmix_command(tracker.command);
  auto participants = read_participants(objects.pid(), tracker);
  const auto caddies = objects.items(record, "pmix_server_caddy_t");
  if (command == nullptr) return error("a collective has the unknown command {}", tracker.command);
  if (!participants || !caddies) return participants ? caddies.error() : participants.error();
  PmixCollective collective{.request = {.protocol = Protocol::pmix,
                                        .operation = command->operation,
                                        .command = std::string{command->name},
                                        .answered = false,
                                        .participants = std::move(*participants)}};
  for (const PmixObject& caddy : *caddies) {
    auto entrant = read_entrant(objects, caddy.at<Caddy>(*offset));
    if (!entrant) return entrant.error();
    collective.entered.push_back(std::move(*entrant));
  }
  return collective;
}

Result<std::vector<PmixCollective>> read_collectives(PmixObjects& objects) {
  const auto root = objects.global("pmix_server_globals");
  if (!root) return root.error();
  const auto trackers = objects.items(*root, "pmix_server_trkr_t");
  if (!trackers) return trackers.error();
  std::vector<PmixCollective> collectives;
  for (const PmixObject& tracker : *trackers) {
    auto collective = read_collective(objects, tracker);
    if (!collective) return collective.error();
    collectives.push_back(std::move(*collective));
  }
  return collectives;
}

// The process keeps running, so a list may change while it is read.
// Retry, since only a lasting error means an unknown layout.
template <class Found>
Result<Found> read_steadily(const ProcessImage& image, Result<Found> (*read)(PmixObjects&)) {
  constexpr int kAttempts = 3;
  auto objects = PmixObjects::open(image);
  if (!objects) return objects.error();
  if (!*objects) return Found{};
  for (int attempt = 1;; ++attempt) {
    auto found = read(**objects);
    if (found || attempt == kAttempts) return found;
  }
}

}  // namespace

Result<std::vector<Event>> pmix_requests_of(const ProcessImage& client) { return read_steadily(client, read_requests); }

Result<std::vector<PmixCollective>> pmix_collectives_of(const ProcessImage& server) {
  return read_steadily(server, read_collectives);
}

bool may_have_entered(const Event& request, const PmixCollective& collective) {
  const std::string& command = collective.request.command;
  return request.command == command || (request.command == kConnectOrNot && command.ends_with("CONNECTNB"));
}

}  // namespace wireup::live
