// Start-up that continues after MPI_Init: a spawn, and the calls in which several worlds join in one communicator.
#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/requests.h"
#include "diagnosis/rules/rules.h"

namespace wireup::rules {
namespace {

using Family = std::vector<const WorldView*>;

constexpr std::string_view kNoRoom = "*OUT_OF_RESOURCE *RESOURCE_BUSY *FAILED_TO_MAP *ALLOC_FAILED";

void refused_spawn(const Analysis& job, Claims& found) {
  const auto& timeline = job.capture().timeline;
  // A program may try again with fewer ranks, so the last attempt decides.
  const auto spawn = std::find_if(timeline.rbegin(), timeline.rend(),
                                  [](const Event& event) { return event.operation == Operation::spawn; });
  if (spawn == timeline.rend() || !has_failed(*spawn) || !spawn->malformed.empty()) return;
  const bool lacks_room = matches_any(spawn->status_name, kNoRoom);
  const bool is_fatal = ended_badly(job, *spawn) || !job.was_watched();
  found.push_back({.subject = is_fatal ? Subject{Attempt{}} : Aside{},
                   .cause = lacks_room ? Cause::no_slots : Cause::undetermined,
                   .phase = Phase::spawn,
                   .confidence = lacks_room ? Confidence::high : Confidence::low,
                   .world = spawn->world,
                   .summary = fact::spawn_refused(lacks_room, name_sender(job, *spawn)),
                   .evidence = {quote_request(job, *spawn)},
                   .fatal = is_fatal});
}

// Groups each launched world with the worlds that it spawned, directly or not. The key is the launched world.
std::map<WorldId, Family> families_of(const Analysis& job) {
  std::map<WorldId, Family> families;
  const auto& worlds = job.capture().worlds;
  for (const WorldView& world : job.worlds()) {
    WorldId root = world.id;
    for (std::size_t depth = 0; worlds[root].parent && depth < worlds.rows.size(); ++depth) root = *worlds[root].parent;
    families[root].push_back(&world);
  }
  return families;
}

// What a rank does while worlds try to join, from the most suspicious to the least.
enum class Attendance : std::uint8_t { outside_mpi, in_odd_component, in_other_call, meeting };

// Ranks of one world that behave alike.
struct LikeRanks {
  const WorldView* world = nullptr;
  Attendance attendance = Attendance::meeting;
  Processes ranks;
};

// The Open MPI plug-in by which ranks can be compared. A spinning rank is caught in a different inner library in each
// sample, and only a collective's plug-in stays the same. Plug-ins that every rank has, such as `tuned`, only choose an
// algorithm and show on some stacks but not others, so they are left out.
std::string_view steady_component(const StackReading& reading) {
  const bool is_steady = matches_any(reading.component, "mca_coll_* mca_osc_*") &&
                         !matches_any(reading.component, "*_tuned *_basic *_inter *_self *_libnbc");
  return is_steady ? std::string_view{reading.component} : "";
}

// The ranks whose attendance is the most suspicious. If several worlds have such ranks, the last world's are taken.
LikeRanks oddest_party(const Analysis& job, const Family& family) {
  std::map<std::string_view, std::size_t> users;
  std::size_t total = 0;
  for (const WorldView* world : family) {
    for (const Process* rank : processes_of(*world, world->present)) ++users[steady_component(job.reading_of(*rank))];
    total += world->present.size();
  }
  const auto attendance_of = [&](const Process& rank) {
    const StackReading& reading = job.reading_of(rank);
    if (job.phase_of(rank) == Phase::running)
      return reading.in_library ? Attendance::in_other_call : Attendance::outside_mpi;
    const std::string_view component = steady_component(reading);
    return !component.empty() && 2 * users[component] < total ? Attendance::in_odd_component : Attendance::meeting;
  };
  LikeRanks oddest;
  for (const WorldView* world : family) {
    for (const Process* rank : processes_of(*world, world->present)) {
      const Attendance attendance = attendance_of(*rank);
      if (attendance < oddest.attendance || (attendance == oddest.attendance && world != oddest.world))
        oddest = {world, attendance};
      if (attendance == oddest.attendance) oddest.ranks.push_back(rank);
    }
  }
  return oddest;
}

std::string name_call(const Analysis& job, const WorldView& world) {
  const Rank first = world.in(Phase::spawn).front();
  const Process* rank = world.find(first);
  if (rank != nullptr && !job.reading_of(*rank).call_name.empty()) return job.reading_of(*rank).call_name;
  const Event* pending = job.history_of(world.id, first).pending;
  return pending != nullptr ? pending->command : "";
}

Claim absent_world(const Analysis& job, const WorldView& waiting, const WorldView& absent) {
  const RankSet& waiters = waiting.in(Phase::spawn);
  const RankSet& ranks = absent.present.empty() ? absent.ended : absent.present;
  const Event* request = job.history_of(waiting.id, waiters.front()).pending;
  const std::string& name = job.capture().worlds[absent.id].name;
  const bool is_named =
      request != nullptr && std::ranges::count(request->participants, name, &Participants::world_name) > 0;

  return blame_ranks(job, absent.id, ranks,
                     {.subject = Prerequisite{},
                      .cause = Cause::peer_job_missing,
                      .phase = Phase::spawn,
                      .confidence = is_named ? Confidence::high : Confidence::medium,
                      .summary = fact::call_unmatched(name_ranks(job, waiting, waiters), name_call(job, waiting),
                                                      name_ranks(job, absent, ranks), absent.present.empty()),
                      .lasts = false});
}

Claim odd_party(const Analysis& job, const Family& family, const LikeRanks& odd) {
  const StackReading& reading = job.reading_of(*odd.ranks.front());
  const std::string component = odd.attendance == Attendance::in_odd_component ? reading.component : "";
  const RankSet ranks = ranks_of(odd.ranks);
  Claim claim =
      blame(job, odd.ranks, Cause::undetermined, Phase::spawn, Confidence::medium,
            fact::odd_in_meeting(family.size(), name_ranks(job, *odd.world, ranks), reading.call_name, component));
  if (odd.attendance == Attendance::in_odd_component) {
    const auto parts = split(reading.component, '_');
    claim.help.push_back(fact::exclude_component(parts[1], parts[2]));
  }
  return claim;
}

void failed_meeting(const Analysis& job, const Family& family, Claims& found) {
  const auto is_meeting = [](const WorldView* world) { return !world->in(Phase::spawn).empty(); };
  const auto waiting = std::ranges::find_if(family, is_meeting);
  // If a world is still in its own start-up, the fault lies there, and other rules find it.
  const auto is_starting = [&](const WorldView* world) {
    return lacks_ranks(*world) || !world->unseen.empty() || (!is_meeting(world) && !world->in_start_up.empty());
  };
  if (waiting == family.end() || std::ranges::any_of(family, is_starting)) return;
  // An unanswered spawn request waits for the launcher, not for the existing worlds.
  const auto is_open_spawn = [](const Event& event) { return event.operation == Operation::spawn && !event.answered; };
  if (std::ranges::any_of(job.capture().timeline, is_open_spawn)) return;

  const LikeRanks odd = oddest_party(job, family);
  if (odd.attendance != Attendance::meeting) {
    const bool is_whole_world =
        odd.attendance != Attendance::in_odd_component && ranks_of(odd.ranks) == odd.world->present;
    return found.push_back(is_whole_world ? absent_world(job, **waiting, *odd.world) : odd_party(job, family, odd));
  }
  const auto gone = std::find_if(family.rbegin(), family.rend(), [](const WorldView* world) {
    return world->present.empty() && !world->ended.empty();
  });
  if (gone != family.rend() && std::ranges::count_if(family, is_meeting) == 1)
    found.push_back(absent_world(job, **waiting, **gone));
}

}  // namespace

void spawns(const Analysis& job, Claims& found) {
  refused_spawn(job, found);
  for (const auto& [root, family] : families_of(job)) {
    if (family.size() > 1) failed_meeting(job, family, found);
  }
}

}  // namespace wireup::rules
