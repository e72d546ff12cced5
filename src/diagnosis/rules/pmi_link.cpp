// Faults of the link between a rank and its PMI server: no common protocol, no descriptor, or a request that the
// server cannot read.
#include <fmt/core.h>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/hazards.h"
#include "diagnosis/requests.h"
#include "diagnosis/rules/rules.h"
#include "model/host_list.h"

namespace wireup::rules {
namespace {

// Slurm reads a PMI-1 request into a buffer of this size, though it announces values as long.
constexpr std::uint64_t kSlurmLineLimit = 1024;
// Clients that reach their launcher in ways of their own, which we do not see.
constexpr std::string_view kForeignClients = "libpmi.so* libpmi2.so* libpals* libflux* libpami*";

// A rank that is killed may be cut off in the middle of a write.
bool was_killed(const Analysis& job, const Event& event) {
  if (!event.world || event.ranks.empty()) return false;
  const Process* rank = job.worlds()[event.world->index].find(event.ranks.front());
  return !event.answered && rank != nullptr && rank->exit && rank->exit->signal && contains(event.malformed, "stops");
}

void malformed_request(const Analysis& job, Candidates& found) {
  const auto& timeline = job.capture().timeline;
  const auto request = std::ranges::find_if(timeline, [&](const Event& event) {
    return !event.malformed.empty() && (!event.answered || has_failed(event)) && !was_killed(job, event);
  });
  if (request == timeline.end()) return;
  Finding facts{.cause = Cause::malformed_message,
                .phase = phase_of_operation(request->operation).value_or(Phase::pmi_init),
                .confidence = Confidence::high,
                .summary = fmt::format("{} sent a {} request that its server cannot read: {}",
                                       name_sender(job, *request), request->command, request->malformed)};
  found.push_back({.finding = blame_sender(job, *request, std::move(facts)),
                   .explains = Explains::deeper_why,
                   .fatal = request->answered || ended_badly(job, *request),
                   .holds_after_init = true});
}

void overlong_put(const Analysis& job, Candidates& found) {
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
  Finding facts{.cause = Cause::pmi_value_too_long,
                .phase = Phase::key_exchange,
                .confidence = capture.job.launcher == LauncherKind::srun ? Confidence::high : Confidence::medium,
                .summary = fmt::format("{} put {} in a request of {} bytes, which is too long for its server",
                                       name_sender(job, *put), put->key, size_of(*put))};
  found.push_back({.finding = blame_sender(job, *put, std::move(facts)),
                   .explains = Explains::deeper_why,
                   .fatal = put->answered || ended_badly(job, *put)});
}

void refused_version(const Analysis& job, Candidates& found) {
  for (const Event& init : job.capture().timeline) {
    if (init.operation != Operation::init || init.protocol == Protocol::pmix || !init.answered) continue;
    const bool is_downgraded = init.protocol == Protocol::pmi2 && contains(init.detail, "pmi_version=1");
    if (!is_downgraded && !has_failed(init)) continue;
    // Some clients go on in the version that they are offered.
    const Event* last = init.world && !init.ranks.empty() ? job.history_of(*init.world, init.ranks.front()).last
                                                          : &job.capture().timeline.back();
    if (last == nullptr || last->operation != Operation::init) continue;
    Finding finding{.cause = Cause::pmi_mismatch,
                    .phase = Phase::pmi_init,
                    .confidence = is_downgraded ? Confidence::high : Confidence::medium,
                    .world = init.world,
                    .summary = is_downgraded ? "the MPI library asks for PMI-2, and its launcher answers with PMI-1"
                                             : "the launcher refuses the MPI library's PMI version",
                    .evidence = {quote_request(job, init)}};
    found.push_back({.finding = std::move(finding), .explains = Explains::deeper_why, .fatal = ended_badly(job, init)});
    return;
  }
}

// Why the rank's library cannot use what its launcher offers, or "".
std::string_view lack_of_common_protocol(const Program& program, const Process& rank) {
  const ChannelState state = rank.state().channel;
  if (program.mpi_family == MpiFamily::unknown || program.libraries.empty()) return "";
  if (state == ChannelState::none) return "the launcher offers neither PMI nor PMIx";
  if (!rank.channel) return "";
  if (program.mpi_family == MpiFamily::open_mpi) {
    const bool is_pmi = rank.channel->kind != ChannelKind::pmix && state != ChannelState::lost;
    return is_pmi ? "the launcher offers PMI, and Open MPI speaks PMIx" : "";
  }
  const bool is_unused = rank.channel->kind == ChannelKind::pmix && state == ChannelState::offered;
  return is_unused && find_library(program, "libpmix*") == nullptr
             ? "the launcher offers PMIx, and the library has no client for it"
             : "";
}

// Why a rank that is past MPI_Init must have gone through it alone, or "".
std::string_view sign_of_singleton(const Analysis& job, const WorldView& world, const Process& rank) {
  const Program& program = job.capture().program_of(rank);
  const History history = job.history_of(world.id, *rank.rank);
  if (history.last != nullptr || (!history.left_init && rank.state().init != InitState::finished)) return "";
  if (program.mpi_family == MpiFamily::cray_mpich || find_library(program, kForeignClients) != nullptr) return "";
  const std::string_view lack = lack_of_common_protocol(program, rank);
  const bool was_recorded = history.left_init && job.capture().source != Source::log;
  return lack.empty() && was_recorded ? "not a byte passed between a rank and the launcher's PMI server" : lack;
}

void singletons(const Analysis& job, const WorldView& world, Candidates& found) {
  const std::size_t size = job.capture().worlds[world.id].size.value_or(0);
  if (size < 2) return;
  std::string_view sign;
  RankSet alone;
  for (const Process* rank : world.processes) {
    if (job.history_of(world.id, *rank->rank).last != nullptr) return;
    const std::string_view own = sign_of_singleton(job, world, *rank);
    if (own.empty()) continue;
    sign = own;
    alone.insert(*rank->rank);
  }
  if (alone.empty()) return;
  const Process& example = *world.find(alone.front());
  // To run copies of a serial MPI program, people turn PMI off on purpose.
  const bool may_be_meant = example.state().channel == ChannelState::none;
  Finding finding{
      .cause = Cause::pmi_mismatch,
      .phase = Phase::pmi_init,
      .confidence = may_be_meant ? Confidence::medium : Confidence::high,
      .world = world.id,
      .summary = fmt::format("the {} processes run as {} jobs of one rank each: launcher and MPI library do not match",
                             size, size),
      .evidence = {Evidence::about(alone, "left MPI_Init without meeting any other rank"), std::string{sign}}};
  const Program& program = job.capture().program_of(example);
  if (program.mpi_family != MpiFamily::unknown) {
    finding.evidence.push_back("the program uses " + mpi_name(program.mpi_family, program.mpi_version));
  }
  found.push_back(
      {.finding = std::move(finding), .explains = Explains::deeper_why, .fatal = true, .holds_after_init = true});
}

void lost_descriptor(const Analysis& job, const WorldView& world, Candidates& found) {
  Processes cut_off;
  for (const Process* rank : world.processes) {
    if (rank->state().channel != ChannelState::lost || job.phase_of(*rank) == Phase::running) continue;
    // When a proxy dies, its ranks' sockets lose their other end; that is not the ranks' fault.
    const bool has_server = job.capture().job.launcher == LauncherKind::srun || !job.host(rank->host)->proxies.empty();
    if (has_server && job.capture().program_of(*rank).mpi_loaded != false) cut_off.push_back(rank);
  }
  if (cut_off.empty()) return;
  const RankSet ranks = ranks_of(cut_off);
  Finding finding = blame(job, cut_off, Cause::pmi_fd_lost, Phase::pmi_init, Confidence::high,
                          fmt::format("{} {} lost the socket that PMI_FD names{}", name_ranks(job, world, ranks),
                                      agree(ranks.size(), "has", "have"), waiting_clause(job, cut_off)));
  const Process* parent = job.find(cut_off.front()->host, cut_off.front()->parent);
  if (parent != nullptr && parent->relation == Relation::wrapper) {
    finding.evidence.push_back(name_process(job, *parent) + " stands between the launcher and the rank");
  }
  found.push_back({.finding = std::move(finding), .fatal = world.present.empty()});
}

}  // namespace

void pmi_link(const Analysis& job, Candidates& found) {
  overlong_put(job, found);
  malformed_request(job, found);
  refused_version(job, found);
  for (const WorldView& world : job.worlds()) {
    singletons(job, world, found);
    lost_descriptor(job, world, found);
  }
}

}  // namespace wireup::rules
