// Faults of the link between a rank and its PMI server: no common protocol, no descriptor, or a request that the
// server cannot read.
#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/hazards.h"
#include "diagnosis/requests.h"
#include "diagnosis/rules/rules.h"
#include "runtimes/launchers.h"

namespace wireup::rules {
namespace {

// Slurm reads a whole PMI-1 request into a buffer of this size,
// although it tells clients that a value alone may be this long.
constexpr std::uint64_t kSlurmLineLimit = 1024;
// PMI clients that reach their launcher in their own ways, which we cannot see.
constexpr std::string_view kForeignClients = "libpmi.so* libpmi2.so* libpals* libflux* libpami*";

// A rank that is killed may be cut off in the middle of a write.
bool was_killed(const Analysis& job, const Event& event) {
  if (!event.world || event.ranks.empty()) return false;
  const Process* rank = job.worlds()[event.world->index].find(event.ranks.front());
  return !event.answered && rank != nullptr && rank->exit && rank->exit->signal && contains(event.malformed, "stops");
}

void malformed_request(const Analysis& job, Claims& found) {
  const auto& timeline = job.capture().timeline;
  const auto request = std::ranges::find_if(timeline, [&](const Event& event) {
    return !event.malformed.empty() && (!event.answered || has_failed(event)) && !was_killed(job, event);
  });
  if (request == timeline.end()) return;
  Claim claim{.subject = Attempt{},
              .cause = Cause::malformed_message,
              .phase = phase_of_operation(request->operation).value_or(Phase::pmi_init),
              .confidence = Confidence::high,
              .summary = fact::request_unreadable(name_sender(job, *request), request->command, request->malformed),
              .fatal = request->answered || ended_badly(job, *request)};
  found.push_back(blame_sender(job, *request, std::move(claim)));
}

void overlong_put(const Analysis& job, Claims& found) {
  const Capture& capture = job.capture();
  const bool serves_long_lines =
      capture.job.launcher == LauncherKind::hydra || capture.job.launcher == LauncherKind::intel_hydra;
  const auto size_of = [](const Event& put) {
    return std::max(put.request_bytes.value_or(0), put.value ? put.value->length + put.key.size() : 0);
  };
  const auto put = std::ranges::find_if(capture.timeline, [&](const Event& event) {
    return event.operation == Operation::put && event.protocol != Protocol::pmix && size_of(event) > kSlurmLineLimit &&
           (has_failed(event) || (!event.answered && !serves_long_lines && event.protocol == Protocol::pmi1));
  });
  if (put == capture.timeline.end()) return;
  Claim claim{.subject = Prerequisite{},
              .cause = Cause::pmi_value_too_long,
              .phase = Phase::key_exchange,
              .confidence = capture.job.launcher == LauncherKind::srun ? Confidence::high : Confidence::medium,
              .summary = fact::put_too_long(name_sender(job, *put), put->key, size_of(*put)),
              .fatal = put->answered || ended_badly(job, *put)};
  found.push_back(blame_sender(job, *put, std::move(claim)));
}

void refused_version(const Analysis& job, Claims& found) {
  for (const Event& init : job.capture().timeline) {
    if (init.operation != Operation::init || init.protocol == Protocol::pmix || !init.answered) continue;
    const bool is_downgraded = init.protocol == Protocol::pmi2 && contains(init.detail, "pmi_version=1");
    if (!is_downgraded && !has_failed(init)) continue;
    // Some clients carry on with the version that the server offers, so this counts only if init was the last request.
    const Event* last = init.world && !init.ranks.empty() ? job.history_of(*init.world, init.ranks.front()).last
                                                          : &job.capture().timeline.back();
    if (last == nullptr || last->operation != Operation::init) continue;
    found.push_back({.subject = Prerequisite{},
                     .cause = Cause::pmi_mismatch,
                     .phase = Phase::pmi_init,
                     .confidence = is_downgraded ? Confidence::high : Confidence::medium,
                     .world = init.world,
                     .summary = is_downgraded ? fact::pmi_downgraded() : fact::pmi_version_refused(),
                     .evidence = {quote_request(job, init)},
                     .fatal = ended_badly(job, init)});
    return;
  }
}

// Why the rank's MPI library cannot use the PMI that its launcher offers; empty if no reason is seen.
Fact lack_of_common_protocol(const Program& program, const Process& rank) {
  const ChannelState state = rank.state().channel;
  if (program.mpi_family == MpiFamily::unknown || program.libraries.empty()) return {};
  if (state == ChannelState::none) return fact::no_pmi_offered();
  if (!rank.channel) return {};
  if (program.mpi_family == MpiFamily::open_mpi) {
    const bool is_pmi = rank.channel->kind != ChannelKind::pmix && state != ChannelState::lost;
    return is_pmi ? fact::pmi_offered_to_open_mpi() : Fact{};
  }
  const bool is_unused = rank.channel->kind == ChannelKind::pmix && state == ChannelState::offered;
  return is_unused && find_library(program, "libpmix*") == nullptr ? fact::no_pmix_client() : Fact{};
}

// Evidence that the rank went through MPI_Init as a singleton, that is, as a job of one rank; empty if there is none.
Fact sign_of_singleton(const Analysis& job, const WorldView& world, const Process& rank) {
  const Program& program = job.capture().program_of(rank);
  const History history = job.history_of(world.id, *rank.rank);
  if (history.last != nullptr || (!history.left_init && rank.state().init != InitState::finished)) return {};
  if (program.mpi_family == MpiFamily::cray_mpich || find_library(program, kForeignClients) != nullptr) return {};
  const Fact lack = lack_of_common_protocol(program, rank);
  const bool was_recorded = history.left_init && job.was_watched();
  return !lack && was_recorded ? fact::no_byte_passed() : lack;
}

void singletons(const Analysis& job, const WorldView& world, Claims& found) {
  const std::size_t size = job.capture().worlds[world.id].size.value_or(0);
  if (size < 2) return;
  Fact sign;
  RankSet alone;
  const bool others_use_pmi = std::ranges::any_of(
      world.processes, [&](const Process* rank) { return job.history_of(world.id, *rank->rank).last != nullptr; });
  for (const Process* rank : world.processes) {
    const Fact own = sign_of_singleton(job, world, *rank);
    // If other ranks do use PMI, as in a job of several programs, a lack of traffic may only be a gap in the recording.
    if (!own || (others_use_pmi && own.kind == &fact::no_byte_passed)) continue;
    sign = own;
    alone.insert(*rank->rank);
  }
  if (alone.empty()) return;
  const Process& example = *world.find(alone.front());
  // To run copies of a serial MPI program, people turn PMI off on purpose.
  const bool may_be_meant = example.state().channel == ChannelState::none;
  Claim claim{.subject = Attempt{},
              .cause = Cause::pmi_mismatch,
              .phase = Phase::pmi_init,
              .confidence = may_be_meant ? Confidence::medium : Confidence::high,
              .world = world.id,
              .summary = fact::singletons(size),
              .evidence = {about_ranks(alone, fact::met_no_rank()), sign},
              .fatal = true};
  if (others_use_pmi) {
    claim.ranks = alone;
    claim.hosts = hosts_of(processes_of(world, alone));
    claim.summary = fact::some_are_singletons(name_ranks(job, world, alone));
    add_waiters(job, claim);
  }
  const Program& program = job.capture().program_of(example);
  if (program.mpi_family != MpiFamily::unknown) {
    claim.evidence.emplace_back(fact::program_uses(mpi_name(program.mpi_family, program.mpi_version)));
  }
  found.push_back(std::move(claim));
}

void lost_variables(const Analysis& job, Claims& found) {
  Processes alone;
  for (const Process& rank : job.capture().processes) {
    if (rank.role == Role::rank && rank.world && job.capture().worlds[*rank.world].name.starts_with(kSingleton) &&
        job.phase_of(rank) == Phase::running && job.daemon_above(rank) != nullptr)
      alone.push_back(&rank);
  }
  if (alone.size() < 2) return;
  found.push_back(
      {.subject = Attempt{},
       .cause = Cause::pmi_mismatch,
       .phase = Phase::pmi_init,
       .confidence = Confidence::medium,  // People also do this on purpose, to run copies of a serial program.
       .summary = fact::started_without_variables(alone.size()),
       .evidence = {describe_process(job, *alone.front())},
       .help = {fact::keep_variables()},
       .fatal = true});
}

void lost_descriptor(const Analysis& job, const WorldView& world, Claims& found) {
  Processes cut_off;
  for (const Process* rank : world.processes) {
    if (rank->state().channel != ChannelState::lost || job.phase_of(*rank) == Phase::running) continue;
    // When a proxy dies, its ranks' sockets lose their other end; that is not the ranks' fault.
    const bool has_server = job.capture().job.launcher == LauncherKind::srun || !job.host(rank->host)->proxies.empty();
    if (has_server && job.capture().program_of(*rank).mpi_loaded != false) cut_off.push_back(rank);
  }
  if (cut_off.empty()) return;
  const RankSet ranks = ranks_of(cut_off);
  Claim claim = blame(job, cut_off, Cause::pmi_fd_lost, Phase::pmi_init, Confidence::high,
                      fact::pmi_socket_lost(name_ranks(job, world, ranks)));
  claim.waiting = count_waiters(job, cut_off);
  claim.fatal = world.present.empty();
  const Process* parent = job.find(cut_off.front()->host, cut_off.front()->parent);
  if (parent != nullptr && parent->relation == Relation::wrapper) {
    claim.evidence.emplace_back(fact::wrapper_between(name_process(job, *parent)));
  }
  found.push_back(std::move(claim));
}

}  // namespace

void pmi_link(const Analysis& job, Claims& found) {
  overlong_put(job, found);
  malformed_request(job, found);
  refused_version(job, found);
  lost_variables(job, found);
  for (const WorldView& world : job.worlds()) {
    singletons(job, world, found);
    lost_descriptor(job, world, found);
  }
}

}  // namespace wireup::rules
