#include "pmi-sniffer/wire/pmix_commands.h"

#include <fmt/core.h>

#include <array>
#include <map>

#include "base/text.h"
#include "pmi-sniffer/wire/codes.h"
#include "pmi-sniffer/wire/decoder.h"
#include "pmi-sniffer/wire/values.h"

namespace wireup::wire {
namespace {

bool is_reserved(std::string_view key) { return key.starts_with("pmix."); }
bool is_rank(std::uint32_t number) { return number < static_cast<std::uint32_t>(kMaxRanks); }

Value value_of(const PmixEntry& entry) {
  return entry.number ? number_value(*entry.number) : pmix_value(entry.key, entry.bytes);
}

// Adds a directive to the event's detail if it affects how long the request may wait.
void show_directive(const PmixEntry& info, Event& event) {
  const bool is_set = info.number.value_or(1) != 0;  // A flag without a value counts as true.
  if (info.key == "pmix.timeout" && info.number) add_detail(event, fmt::format("timeout {} s", *info.number));
  if (is_set && matches_any(info.key, "pmix.collect pmix.immediate pmix.optional"))
    add_detail(event, info.key.substr(5));
  if (info.key == "pmix.wait") add_detail(event, "wait");  // Its value is a count, in which 0 means all.
}

void read_directives(PmixReader& body, Event& event) {
  body.each_in_list([&] { show_directive(body.info(), event); });
}

// Two ranks may list the same participants in different orders, so the result is sorted.
std::vector<Participants> read_participants(PmixReader& body) {
  struct Share {
    bool all = false;
    std::vector<Rank> ranks;
  };
  std::map<std::string_view, Share> shares;
  body.each_in_list([&] {
    const PmixProc proc = body.proc();
    if (shares.size() == kMaxKeysInMessage) body.refuse(fmt::format("more than {} worlds", kMaxKeysInMessage));
    if (body.fault()) return;
    Share& share = shares[proc.world];
    share.all = share.all || proc.rank == kPmixAllRanks;
    if (is_rank(proc.rank)) share.ranks.push_back(Rank{static_cast<std::int32_t>(proc.rank)});
  });
  std::vector<Participants> participants;
  participants.reserve(shares.size());
  for (auto& [world, share] : shares) {
    participants.push_back({shortened(world, kMaxText), share.all, share.all ? RankSet{} : RankSet::of(share.ranks)});
  }
  return participants;
}

// Returns the event for one more key of the request; null if there are too many keys.
Event* add_key(PmixReader& body, PmixRequest& request, std::string_view key) {
  if (request.further_keys.size() == kMaxKeysInMessage)
    body.refuse(fmt::format("more than {} keys", kMaxKeysInMessage));
  if (body.fault()) return nullptr;
  const bool is_first = request.event.key.empty() && request.event.operation != Operation::commit;
  Event& event = is_first ? request.event : request.further_keys.emplace_back(request.event);
  event.key = shortened(key, kMaxText);
  if (!is_first) event.request_bytes.reset();
  return &event;
}

// A global put is sent twice, once for this host and once for the others. The two are merged into one event.
void read_commit(PmixReader& body, PmixRequest& request) {
  constexpr std::uint8_t kLocal = 1;
  constexpr std::uint8_t kRemote = 2;
  std::map<std::pair<std::string_view, std::string>, std::size_t> places;  // by key and hash
  const auto read_put = [&](Scope scope) {
    const PmixEntry entry = body.item().key_value();
    if (body.fault()) return;
    const Value value = value_of(entry);
    const auto [place, is_new] = places.try_emplace({entry.key, value.hash}, request.further_keys.size());
    Event* const put = is_new ? add_key(body, request, entry.key) : &request.further_keys.at(place->second);
    if (put == nullptr) return;
    put->operation = Operation::put;
    put->answered = true;
    put->value = value;
    put->scope = put->scope.value_or(scope) == scope ? scope : Scope::global;
  };
  while (body.has_more()) {
    const std::uint8_t scope = body.item().byte();
    body.inside(body.item().buffer(), [&] {
      while (body.has_more())
        read_put(scope == kLocal ? Scope::local : scope == kRemote ? Scope::remote : Scope::global);
    });
  }
}

void read_collective(PmixReader& body, PmixRequest& request) {
  request.event.participants = read_participants(body);
  read_directives(body, request.event);
}

void read_get(PmixReader& body, PmixRequest& request) {
  Event& get = request.event;
  get.target_world = body.item().string();
  const std::uint32_t rank = body.item().u32();
  if (is_rank(rank) && !body.fault()) get.target_rank = Rank{static_cast<std::int32_t>(rank)};
  read_directives(body, get);
  if (body.has_more()) get.key = body.item().string();  // from PMIx 3.2 on
}

// The server sends all of the rank's keys, and reports success even if the one asked for is not among them.
void read_get_reply(PmixReader& body, Event& get) {
  if (!get.target_rank || get.key.empty() || is_reserved(get.key)) return;  // Job-level data has other layouts.
  bool has_keys = false;
  while (body.has_more()) {
    body.inside(body.item().byte_object(), [&] {
      if (body.has_more()) body.item().proc();
      for (; body.has_more(); has_keys = true) {
        const PmixEntry entry = body.item().key_value();
        if (entry.key == get.key && !body.fault()) get.value = value_of(entry);
      }
    });
  }
  if (get.value || !has_keys || body.fault()) return;
  set_pmix_status(get, kPmixNotFound);
  add_detail(get, "the reply holds only other keys");
}

void read_abort(PmixReader& body, PmixRequest& request) {
  const std::int32_t code = body.item().i32();
  if (body.fault()) return;
  request.event.status = code;
  request.event.status_name = abort_code_name(code);
  if (const std::string_view message = body.item().string(); message != "N/A") add_detail(request.event, message);
  request.event.participants = read_participants(body);
}

void read_publish(PmixReader& body, PmixRequest& request) {
  body.item().u32();  // uid
  body.each_in_list([&] {
    const PmixEntry entry = body.info();
    if (is_reserved(entry.key)) return show_directive(entry, request.event);
    if (Event* const publish = add_key(body, request, entry.key)) publish->value = value_of(entry);
  });
}

void read_lookup(PmixReader& body, PmixRequest& request) {
  body.item().u32();  // uid
  body.repeat(body.item().size(), [&] { add_key(body, request, body.item().string()); });
  read_directives(body, request.event);
}

void read_lookup_reply(PmixReader& body, Event& lookup) {
  if (!body.has_more()) return;
  body.each_in_list([&] {
    body.proc();
    const PmixEntry entry = body.key_value();
    if (entry.key == lookup.key && !body.fault()) lookup.value = value_of(entry);
  });
}

// Arguments and the environment may hold secrets, so only the programs and their sizes are kept.
void read_spawn(PmixReader& body, PmixRequest& request) {
  read_directives(body, request.event);
  body.each_in_list([&] {
    const std::string_view program = body.string();
    body.repeat(static_cast<std::uint32_t>(body.integer()), [&] { body.string(); });
    body.repeat(static_cast<std::uint32_t>(body.i32()), [&] { body.string(); });
    body.string();  // the working directory
    const std::int32_t processes = body.integer();
    body.repeat(body.size(), [&] { body.info(); });
    if (!body.fault()) add_detail(request.event, fmt::format("{} x {}", processes, program));
  });
}

void read_spawn_reply(PmixReader& body, Event& spawn) {
  if (body.has_more()) spawn.target_world = shortened(body.item().string(), kMaxText);
}

// Indexed by command number.
constexpr auto kPmixCommands = std::to_array<PmixCommand>({
    {"REQ", Operation::init},
    {"ABORT", Operation::abort, read_abort},
    {"COMMIT", Operation::commit, read_commit},
    {"FENCENB", Operation::barrier, read_collective},
    {"GETNB", Operation::get, read_get, read_get_reply},
    {"FINALIZE", Operation::finalize},
    {"PUBLISHNB", Operation::publish, read_publish},
    {"LOOKUPNB", Operation::lookup, read_lookup, read_lookup_reply},
    {"UNPUBLISHNB", Operation::other, read_lookup},
    {"SPAWNNB", Operation::spawn, read_spawn, read_spawn_reply},
    {"CONNECTNB", Operation::connect, read_collective},
    {"DISCONNECTNB", Operation::other, read_collective},
    {"NOTIFY"},
    {"REGEVENTS"},
    {.name = "DEREGEVENTS", .is_answered = false},
    {"QUERY"},
    {"LOG"},
    {"ALLOC"},
    {"JOB_CONTROL"},
    {"MONITOR"},
    {"GET_CREDENTIAL"},
    {"VALIDATE_CRED"},
    {"IOF_PULL"},
    {"IOF_PUSH"},
    {"GROUP_CONSTRUCT"},
    {"GROUP_JOIN"},
    {"GROUP_INVITE"},
    {"GROUP_LEAVE"},
    {"GROUP_DESTRUCT"},
    {"IOF_DEREG"},
    {"FABRIC_REGISTER"},
    {"FABRIC_UPDATE"},
    {"COMPUTE_DEVICE_DISTANCES"},
    {"REFRESH_CACHE"},
    {"RESBLK"},
    {"SESSION_CTRL"},
    {"REQ_SYSINFO"},
    {"RESOLVE_PEERS"},
    {"RESOLVE_NODE"},
});

}  // namespace

const PmixCommand* find_pmix_command(std::uint8_t number) {
  return number < kPmixCommands.size() ? &kPmixCommands.at(number) : nullptr;
}

void set_pmix_status(Event& event, std::int32_t status) {
  event.status = status;
  event.status_name = status == 0 ? "" : pmix_status_name(status);
}

void add_detail(Event& event, std::string_view detail) {
  if (detail.empty() || event.detail.size() >= kMaxText) return;
  if (!event.detail.empty()) event.detail += ", ";
  event.detail += shortened(detail, kMaxText);
}

}  // namespace wireup::wire
