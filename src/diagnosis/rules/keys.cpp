// Gets that wait for a key, or fail to find it. Healthy jobs miss keys too, so a miss counts only if it was the last
// thing that the rank asked for, and the rank then failed.
#include <set>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/requests.h"
#include "diagnosis/rules/rules.h"

namespace wireup::rules {
namespace {

// Libraries ask for these keys in case the launcher provides them, and carry on if it does not.
constexpr std::string_view kOptionalKeys = "pmix.* PMI_* *NONEXIST* opal.* ompi.* universeSize *netinfo* mpi_memory_*";
// These keys describe the whole job, so a get must name the wildcard rank and not a particular one.
constexpr std::string_view kJobKeys =
    "pmix.job.size pmix.univ.size pmix.max.size pmix.num.nodes pmix.job.napps pmix.local.size pmix.lpeers pmix.nlist";

bool is_job_key_of_a_rank(const Event& get) { return get.target_rank && matches_any(get.key, kJobKeys); }

bool is_optional(const Event& get) {
  return (matches_any(get.key, kOptionalKeys) && !is_job_key_of_a_rank(get)) || contains(get.detail, "optional") ||
         contains(get.detail, "immediate");
}

bool has_left_init(const Analysis& job, const WorldView& world, Rank rank) {
  const Process* process = world.find(rank);
  return job.history_of(world.id, rank).left_init ||
         (process != nullptr && process->state().init == InitState::finished);
}

// The failed gets after which their sender exchanged no more keys, latest first. If a log gives no rank numbers,
// senders are told apart by their host.
std::vector<const Event*> final_misses(const Capture& capture) {
  const auto is_miss = [](const Event& event) {
    return event.operation == Operation::get && has_failed(event) && !event.key.empty() && !is_optional(event);
  };
  std::vector<const Event*> misses;
  std::set<std::tuple<std::optional<WorldId>, std::optional<Rank>, std::string_view>> went_on;
  const auto first = std::ranges::find_if(capture.timeline, is_miss);
  for (auto event = capture.timeline.end(); event != first;) {
    --event;
    if (phase_of_operation(event->operation) != Phase::key_exchange) continue;
    if (event->operation == Operation::get && is_optional(*event)) continue;
    const auto rank = event->ranks.empty() ? std::nullopt : std::optional{event->ranks.front()};
    if (went_on.emplace(event->world, rank, event->host).second && is_miss(*event)) misses.push_back(&*event);
  }
  return misses;
}

bool is_fatal(const Analysis& job, const Event& miss) {
  const bool is_numbered = miss.world && !miss.ranks.empty();
  if (is_numbered && has_left_init(job, job.worlds()[miss.world->index], miss.ranks.front())) return false;
  if (ended_badly(job, miss)) return true;
  // A log may simply end at the miss, with no exit status.
  const Capture& capture = job.capture();
  return !job.was_watched() && !capture.job.exit_status && is_numbered &&
         job.history_of(*miss.world, miss.ranks.front()).last == &miss;
}

const WorldView& world_asked(const Analysis& job, const Event& get) {
  const auto& rows = job.capture().worlds.rows;
  const auto named = get.target_world.empty() ? rows.end() : std::ranges::find(rows, get.target_world, &World::name);
  return job.worlds()[named != rows.end() ? named - rows.begin() : get.world->index];
}

// Whether the rank that a plain PMIx client asks has exited without a trace. This is not for MPI programs: they commit
// inside MPI_Init, so a missing rank is itself the cause, which late_ranks.cpp reports.
bool has_left_unseen(const Analysis& job, const Event& get) {
  const WorldView& world = world_asked(job, get);
  const Process* asker = get.ranks.empty() ? nullptr : job.worlds()[get.world->index].find(get.ranks.front());
  return job.knows_only_live_processes() && world.unseen.contains(*get.target_rank) && world.unnumbered.empty() &&
         std::ranges::all_of(job.hosts(), &HostView::answered) && asker != nullptr &&
         job.capture().program_of(*asker).mpi_family == MpiFamily::unknown;
}

// Whether the key's owner can no longer put it: the owner has finished, waits in a barrier, or waits for a key of the
// asker. A get for a rank that is still on its way to its commit is normal.
bool will_put_no_more(const Analysis& job, const Event& get) {
  const WorldView& world = world_asked(job, get);
  if (get.protocol != Protocol::pmix || !get.target_rank) return false;
  const History owner = job.history_of(world.id, *get.target_rank);
  if (owner.finalized || has_left_unseen(job, get)) return true;
  if (owner.pending == nullptr || lacks_ranks(world)) return false;
  if (owner.pending->operation == Operation::barrier) return true;
  return owner.pending->operation == Operation::get && owner.pending->target_rank &&
         get.ranks.contains(*owner.pending->target_rank);
}

// What the timeline says of the key, and of the rank that was asked for it.
struct Provenance {
  std::vector<const Event*> puts;
  const Event* owners_put = nullptr;
  Facts owners_keys;
  bool owner_committed = false;
  bool owner_holds_back = false;  // The owner's memory shows puts that it has not committed.
  bool owner_seen_from_start = false;
};

Provenance trace_key(const Analysis& job, const Event& get) {
  constexpr std::size_t kKeysShown = 6;
  const std::optional<WorldId> world = get.world ? std::optional{world_asked(job, get).id} : std::nullopt;
  Provenance found;
  for (const Event& event : job.capture().timeline) {
    if (event.world != world) continue;
    const bool is_put = event.operation == Operation::put;
    if (is_put && !get.key.empty() && event.key == get.key) found.puts.push_back(&event);
    if (!get.target_rank || !event.ranks.contains(*get.target_rank)) continue;
    if (!found.puts.empty() && found.puts.back() == &event) found.owners_put = &event;
    if (is_put && !event.key.empty() && found.owners_keys.size() < kKeysShown)
      found.owners_keys.push_back(fact::key_name(event.key));
    found.owner_committed |= event.operation == Operation::commit;
    found.owner_holds_back |= is_put && event.origin == Origin::reconstructed;
    found.owner_seen_from_start |= event.operation == Operation::init && event.origin == Origin::captured;
  }
  return found;
}

Claim wrong_rank(const Analysis& job, const Event& get, const Provenance& key) {
  Claim claim{.cause = Cause::get_wrong_rank, .phase = Phase::key_exchange, .confidence = Confidence::high};
  const auto other = get.ranks == RankSet{*get.target_rank} ? std::nullopt : get.target_rank;
  std::vector<Rank> owners;
  for (const Event* put : key.puts) {
    for (const Rank rank : put->ranks) owners.push_back(rank);
  }
  claim.summary = fact::asks_wrong_rank(name_sender(job, get), other, fact::key(get.key), RankSet::of(owners));
  if (!key.puts.empty()) claim.evidence.push_back(quote_request(job, *key.puts.front()));
  claim.help.push_back(fact::ask_right_rank(get.key, RankSet::of(owners)));
  return blame_sender(job, get, std::move(claim));
}

Claim never_committed(const Analysis& job, const Event& get, const Provenance& key) {
  const WorldView& world = world_asked(job, get);
  const RankSet owner{*get.target_rank};
  Claim claim{.cause = Cause::key_never_put,
              .phase = Phase::key_exchange,
              .confidence = key.owner_seen_from_start ? Confidence::high : Confidence::medium,
              .summary = fact::not_committed(name_ranks(job, world, owner), get.ranks, fact::key(get.key)),
              .evidence = {quote_request(job, get)}};
  claim.evidence.emplace_back(fact::no_commit(*get.target_rank, key.owner_holds_back));
  claim.help.push_back(fact::commit(*get.target_rank, false));
  return blame_ranks(job, world.id, owner, std::move(claim));
}

Claim never_handed_over(const Analysis& job, const Event& get) {
  const RankSet owner{*get.target_rank};
  return blame_ranks(job, world_asked(job, get).id, owner,
                     {.cause = Cause::key_never_put,
                      .phase = Phase::key_exchange,
                      .confidence = Confidence::medium,
                      .summary = fact::owner_ended(*get.target_rank, name_sender(job, get), fact::key(get.key)),
                      .evidence = {quote_request(job, get), fact::commit_unseen()},
                      .help = {fact::commit(*get.target_rank, true)}});
}

Claim never_put(const Analysis& job, const Event& get, const Provenance& key) {
  const auto& timeline = job.capture().timeline;
  const bool saw_puts =
      key.puts.empty() && (get.target_rank ? key.owner_seen_from_start || !key.owners_keys.empty()
                                           : std::ranges::count(timeline, Operation::put, &Event::operation) > 0);

  Claim claim{.cause = Cause::key_never_put,
              .phase = Phase::key_exchange,
              .confidence = saw_puts ? Confidence::high : Confidence::medium,
              .summary = fact::never_put(name_sender(job, get), get.target_rank, fact::key(get.key), saw_puts)};
  if (!key.owners_keys.empty()) claim.evidence.emplace_back(fact::keys_put(*get.target_rank, key.owners_keys));
  if (!saw_puts && key.puts.empty()) claim.evidence.emplace_back(fact::puts_unseen());
  return blame_sender(job, get, std::move(claim));
}

std::optional<Claim> out_of_scope(const Analysis& job, const Event& get, const Event& put) {
  if (get.host.empty() || put.host.empty() || put.scope != (get.host == put.host ? Scope::remote : Scope::local)) {
    return std::nullopt;
  }
  return blame_sender(job, put,
                      {.cause = Cause::key_never_put,
                       .phase = Phase::key_exchange,
                       .confidence = Confidence::high,
                       .summary = fact::out_of_scope(name_sender(job, put), fact::key(get.key), name_sender(job, get)),
                       .evidence = {quote_request(job, get)},
                       .help = {fact::put_globally(get.key)}});
}

std::optional<Claim> explain_get(const Analysis& job, const Event& get) {
  const Provenance key = trace_key(job, get);
  if (key.owners_put != nullptr) return out_of_scope(job, get, *key.owners_put);
  // Only PMIx keeps keys by rank. In PMI-2 the rank is a hint.
  const bool names_owner = get.protocol == Protocol::pmix && get.target_rank && get.world;
  if (!names_owner) return key.puts.empty() ? std::optional{never_put(job, get, key)} : std::nullopt;
  if (is_job_key_of_a_rank(get)) return wrong_rank(job, get, key);
  if (key.puts.empty() && has_left_unseen(job, get)) return never_handed_over(job, get);
  const bool is_silent = !key.owner_committed && (key.owner_seen_from_start || key.owner_holds_back);
  // If exactly one other rank has put the key, the get names the wrong rank. If every rank puts its own, the get is
  // right and the rank that it names is at fault.
  const bool is_anothers = key.puts.size() == 1 && key.puts.front()->ranks != get.ranks;
  if (is_silent && !is_anothers && !get.ranks.contains(*get.target_rank)) return never_committed(job, get, key);
  const auto is_askers = [&](const Event* put) { return put->ranks == get.ranks; };
  const bool each_has_its_own = key.puts.size() > 1 && std::ranges::any_of(key.puts, is_askers);
  return key.puts.empty() || each_has_its_own ? never_put(job, get, key) : wrong_rank(job, get, key);
}

}  // namespace

// Explains only one get in each world, since ranks that run the same program make the same mistake.
void keys(const Analysis& job, Claims& found) {
  std::map<std::optional<WorldId>, const Event*> suspects;
  for (const Event* miss : final_misses(job.capture())) {
    if (is_fatal(job, *miss)) suspects[miss->world] = miss;
  }
  for (const Event& event : job.capture().timeline) {
    const bool waits = event.operation == Operation::get && !event.answered && event.world && !is_optional(event);
    if (waits && !suspects.contains(event.world) && will_put_no_more(job, event)) suspects[event.world] = &event;
  }
  for (const auto& [world, get] : suspects) {
    if (auto claim = explain_get(job, *get)) {
      claim->subject = Attempt{};
      claim->fatal = get->answered;
      found.push_back(std::move(*claim));
    }
  }
}

}  // namespace wireup::rules
