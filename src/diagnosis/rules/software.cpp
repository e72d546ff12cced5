// Parts of a job that do not fit together: two builds of MPI, two transports,
// or a transport whose device the host lacks.
#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/hazards.h"
#include "diagnosis/host_checks.h"
#include "diagnosis/ports.h"
#include "diagnosis/printed.h"
#include "diagnosis/rules/rules.h"
#include "runtimes/libraries.h"

namespace wireup::rules {
namespace {

// Tallies a property of the ranks' programs by host. Only one world's ranks must agree: each step may have its own MPI.
template <class Describe>
HostTally tally_of(const Analysis& job, const WorldView& world, Describe describe) {
  HostTally tally;
  std::set<std::pair<Id<Program>, std::string_view>> counted;
  std::map<Id<Program>, Fact> values;
  for (const Process* rank : world.processes) {
    if (!rank->program || !counted.emplace(*rank->program, rank->host).second) continue;
    const auto [value, is_new] = values.try_emplace(*rank->program);
    if (is_new) value->second = describe(job.capture().program_of(*rank));
    if (value->second) tally.add(value->second, *job.host(rank->host));
  }
  return tally;
}

std::optional<Tie> by_any_lost_ranks(const Analysis& job, Phase phase, Confidence confidence) {
  for (const HostView& host : job.hosts()) {
    if (auto tie = by_lost_ranks(job, host, phase, confidence)) return tie;
  }
  return std::nullopt;
}

// A tie if all ranks have arrived and are still stuck in one of these phases. It is a guess, so that a late rank or a
// blocked connection would win.
std::optional<Tie> by_stuck_exchange(const WorldView& world, std::initializer_list<Phase> phases) {
  if (world.in_start_up != world.present || !world.unseen.empty()) return std::nullopt;
  for (const Phase phase : phases) {
    if (world.in(phase).empty()) continue;
    return Tie{world.processes, phase, fact::none_is_late(), Confidence::medium, Basis::assumed};
  }
  return std::nullopt;
}

// A tie if the job failed soon after MPI_Init. A library that connects on first use fails only in the call after it.
std::optional<Tie> by_failed_first_call(const Analysis& job) {
  constexpr Seconds kSoonAfterInit = 10;
  const Printed& printed = job.printed();
  if (!printed.failed_after_start_up() || printed.failure() == nullptr ||
      job.capture().job.exit_status.value_or(0) == 0 ||
      job.time_without_progress().value_or(kSoonAfterInit) >= kSoonAfterInit)
    return std::nullopt;
  return Tie{.subject = Attempt{},
             .phase = Phase::connect,
             .evidence = quote(job.capture(), *printed.failure()),
             .fatal = true};
}

void add_odd_ones(const HostTally& tally, Hazard hazard, Hazards& hazards) {
  const Fact usual = tally.usual();
  for (const auto& [value, host] : tally.odd_ones()) {
    hazard.host = host;
    hazard.detail = fact::ranks_have(value, usual);
    hazards.push_back(hazard);
  }
}

void check_rank_builds(const Analysis& job, const WorldView& world, Hazards& hazards) {
  const auto name_release = [](const Program& program) {
    return program.mpi_version.empty() ? "" : mpi_name(program.mpi_family, program.mpi_version);
  };
  const auto release = [&](const Program& program) {
    return name_release(program).empty() ? Fact{} : fact::mpi_build(name_release(program), "", "");
  };
  const auto build = [&](const Program& program) {
    const auto library = std::ranges::find_if(program.libraries,
                                              [](const Library& each) { return is_core_of_mpi(base_name(each.path)); });
    if (library == program.libraries.end() || library->identity.empty()) return release(program);
    return fact::mpi_build(name_release(program), base_name(library->path), short_identity(*library));
  };
  const HostTally builds = tally_of(job, world, build);
  if (builds.odd_ones().empty()) return;
  // Different builds of one release, such as for two processor types, usually work together.
  const bool releases_differ = !tally_of(job, world, release).odd_ones().empty();
  auto tie = releases_differ ? by_any_lost_ranks(job, Phase::key_exchange, Confidence::high) : std::nullopt;
  if (!tie) tie = by_stuck_exchange(world, {Phase::key_exchange, Phase::shared_memory, Phase::connect, Phase::barrier});
  if (!tie && releases_differ) tie = by_first_collective(job);
  add_odd_ones(builds, {.cause = Cause::version_mismatch, .fact = fact::mpi_differs(), .tie = tie}, hazards);
}

// libopen-pal is in Open MPI's ranks and, up to version 4, in its daemons. Its soname changes with each major release.
void check_daemon_builds(const Analysis& job, Hazards& hazards) {
  const auto soname = [](const Library& library) {
    return split_once(split_once(base_name(library.path), ".so.").second, ".").first;
  };
  std::optional<std::optional<Tie>> tie;  // worked out once, if at all
  for (const HostView& host : job.hosts()) {
    const Process* daemon = host.ranks.empty() ? nullptr : job.find(host.name, host.ranks.front()->parent);
    if (!host.proxies.empty()) daemon = host.proxies.front();
    if (daemon == nullptr || host.ranks.empty()) continue;
    const Program& program = job.capture().program_of(*host.ranks.front());
    const Library* own = find_library(program, "libopen-pal.so.*");
    const Library* daemons = find_library(job.capture().program_of(*daemon), "libopen-pal.so.*");
    if (own == nullptr || daemons == nullptr || soname(*own) == soname(*daemons)) continue;
    if (!tie) tie = by_first_collective(job);
    Hazard hazard{Cause::version_mismatch, &host,
                  fact::launcher_of_other_release(mpi_name(MpiFamily::open_mpi, program.mpi_version)),
                  fact::libraries_in_use(own->path, daemons->path), *tie};
    if (const Processes stuck = ranks_in(job, host, {Phase::pmi_init}); !stuck.empty()) {
      hazard.tie = by_stuck_process(job, *stuck.front(), Phase::pmi_init, Confidence::medium, Basis::assumed);
    }
    hazards.push_back(std::move(hazard));
  }
}

// Open MPI unloads the PMLs that it did not choose, so if only one is loaded, that is its choice.
Fact chosen_pml(const Program& program) {
  std::vector<std::string_view> loaded;
  for (const Library& library : program.libraries) {
    const std::string_view name = split_once(library_name(library), "mca_pml_").second;
    if (matches_any(name, "ob1 ucx cm")) loaded.push_back(name);
  }
  return loaded.size() == 1 ? fact::pml(loaded.front()) : Fact{};
}

void check_transports(const Analysis& job, const WorldView& world, Hazards& hazards) {
  const auto settings = [](const Program& program) {
    return program.environment.empty() ? Fact{} : fact::transport_settings(settings_like(program, kTransportVariables));
  };
  HostTally tally = tally_of(job, world, chosen_pml);
  const bool choices_differ = !tally.odd_ones().empty();
  if (!choices_differ) tally = tally_of(job, world, settings);
  if (tally.odd_ones().empty()) return;
  auto tie = by_any_lost_ranks(job, Phase::fabric_init, choices_differ ? Confidence::high : Confidence::medium);
  if (!tie) tie = by_stuck_exchange(world, {Phase::connect, Phase::fabric_init});
  if (!tie) tie = by_failed_first_call(job);
  add_odd_ones(tally, {.cause = Cause::transport_mismatch, .fact = fact::transport_differs(), .tie = tie}, hazards);
}

bool has_device(const Host& host, std::string_view name) {
  const auto is_named = [&](const auto& device) { return names_device(name, device.name); };
  const auto is_usable = [&](const Interface& interface) {
    return is_named(interface) && interface.up && !interface.addresses.empty();
  };
  return std::ranges::any_of(*host.hcas, is_named) || std::ranges::any_of(host.network->interfaces, is_usable);
}

// A variable, such as UCX_NET_DEVICES, that names only devices which this host lacks; empty if there is none.
Fact impossible_setting(const Capture& capture, const Host& host, const Program& program) {
  const auto only = [&](std::string_view library, const std::string& name, auto is_absent) -> Fact {
    const std::string_view value = setting(program, name);
    auto parts = words(value, ",");
    std::erase_if(parts,
                  [](std::string_view part) { return matches_any(part, "self sm shm mm posix sysv cma knem xpmem"); });
    // The variable matters only if the rank uses the library that reads it. For a dead rank, only its MPI library is
    // known. But Intel MPI always loads libfabric, and a library that complained about the value has read it.
    const bool is_intels = library == "libfabric.*" && capture.job.mpi_family == MpiFamily::intel_mpi;
    const auto complains = [&](const Message& message) {
      return message.symptom == symptom::kDeviceMissing && contains(message.subject, parts.front());
    };
    const bool is_read = program.libraries.empty() || is_intels || find_library(program, library) != nullptr ||
                         (!parts.empty() && std::ranges::any_of(capture.messages, complains));
    if (!is_read || parts.empty() || value.starts_with('^') || !std::ranges::all_of(parts, is_absent)) return {};
    return fact::setting(name, value);
  };
  const auto is_no_device = [&](std::string_view name) { return name != "all" && !has_device(host, name); };
  const auto needs_adapter = [&](std::string_view name) {
    return host.hcas->empty() && matches_any(name, "ib rc rc_* ud ud_* dc dc_* verbs verbs;* mlx psm psm2 opx efa");
  };
  for (const auto& found :
       {only("libucp.*", "UCX_NET_DEVICES", is_no_device), only("libucp.*", "UCX_TLS", needs_adapter),
        only("libfabric.*", "FI_TCP_IFACE", is_no_device), only("libfabric.*", "FI_PROVIDER", needs_adapter),
        only("libfabric.*", "I_MPI_OFI_PROVIDER", needs_adapter)}) {
    if (found) return found;
  }
  return {};
}

void check_provider(const Analysis& job, const HostView& host, Hazards& hazards) {
  if (host.facts == nullptr || !host.facts->hcas || !host.facts->network) return;
  for (const Program* program : programs_on(job, host)) {
    const auto asked = impossible_setting(job.capture(), *host.facts, *program);
    if (!asked) continue;
    const Processes stuck = ranks_in(job, host, {Phase::fabric_init});
    hazards.push_back({Cause::provider_unusable,
                       &host,
                       fact::device_missing(asked),
                       {},
                       stuck.empty() ? by_lost_ranks(job, host, Phase::fabric_init, Confidence::high)
                                     : by_stuck_process(job, *stuck.front(), Phase::fabric_init, Confidence::high)});
    return;
  }
  // The settings are fine. But if all the host's ranks sleep in the same fabric library,
  // that library probably cannot open its device.
  const Processes stuck = ranks_in(job, host, {Phase::fabric_init});
  if (stuck.empty() || stuck.size() < host.ranks.size() || !is_quiet(job)) return;
  const StackReading& first = job.reading_of(*stuck.front());
  const auto is_there_too = [&](const Process* rank) {
    return job.reading_of(*rank).component == first.component && rank->state().run != RunState::running;
  };
  if (kind_of_library(first.component + ".so") != LibraryKind::fabric || !std::ranges::all_of(stuck, is_there_too))
    return;
  hazards.push_back({Cause::provider_unusable,
                     &host,
                     fact::device_unopened(first.component),
                     {},
                     Tie{Standstill{}, Phase::fabric_init, describe_process(job, *stuck.front())}});
}

}  // namespace

void software(const Analysis& job, Claims& found) {
  // Propose missing devices first: "this host lacks the device" explains more than "this host has other settings".
  Hazards providers;
  for (const HostView& host : job.hosts()) check_provider(job, host, providers);
  propose(job, providers, found);
  Hazards hazards;
  for (const WorldView& world : job.worlds()) {
    check_rank_builds(job, world, hazards);
    check_transports(job, world, hazards);
  }
  check_daemon_builds(job, hazards);
  propose(job, hazards, found);
}

}  // namespace wireup::rules
