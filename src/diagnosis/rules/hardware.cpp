// Hardware discovery that does not end, and CPU binding that cannot be had.
#include <cmath>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/hazards.h"
#include "diagnosis/host_checks.h"
#include "diagnosis/rules/rules.h"

namespace wireup::rules {
namespace {

constexpr std::uint16_t kFirstDisplayPort = 6000;  // hwloc tries displays :0 to :9.
constexpr std::uint16_t kLastDisplayPort = 6009;
constexpr Seconds kSlowestGpuStart = 60;  // Without persistence mode, the driver sets up each device on first use.

const Socket* silent_display(const Process& process) {
  const auto found = std::ranges::find_if(process.sockets, [](const Socket& socket) {
    return socket.peer.port >= kFirstDisplayPort && socket.peer.port <= kLastDisplayPort &&
           is_loopback(socket.peer.host) && socket.bytes_received == 0;
  });
  return found != process.sockets.end() ? &*found : nullptr;
}

// Whether hardware discovery in this process is MPI's. If the program itself opens a display or GPU before MPI_Init, it
// is reported as a late rank instead.
bool discovers_for_mpi(const Analysis& job, const Process& process) {
  if (has_ended(process) || process.relation == Relation::outsider) return false;
  if (process.role == Role::rank) return job.position_of(process).in_start_up;
  return process.role != Role::other || job.reading_of(process).phase == Phase::hardware_discovery;
}

Activity discovery_of(const Analysis& job, const Process& process) {
  if (!discovers_for_mpi(job, process)) return Activity::none;
  const StackReading& reading = job.reading_of(process);
  if (reading.activity != Activity::none) return reading.activity;
  if (silent_display(process) != nullptr) return Activity::probing_x11;
  const bool spins = reading.phase == Phase::hardware_discovery && process.state().run == RunState::running;
  return spins ? Activity::probing_cpu : Activity::none;
}

Claim stuck_in_discovery(const Analysis& job, const Processes& stuck, Cause cause, Confidence confidence,
                         const Fact& what) {
  Claim claim = blame(job, stuck, cause, Phase::hardware_discovery, confidence, fact::on_host(hosts_of(stuck), {what}));
  claim.ranks = {};  // The host is at fault.
  return claim;
}

Claim silent_x_server(const Analysis& job, const Processes& stuck) {
  const Process& first = *stuck.front();
  Claim claim = stuck_in_discovery(job, stuck, Cause::x11_probe_hang, Confidence::high, fact::display_silent());
  if (job.reading_of(first).activity != Activity::probing_x11) claim.confidence = Confidence::medium;
  if (const Socket* socket = silent_display(first)) {
    claim.evidence.emplace_back(fact::port_is_display(socket->peer.port, socket->peer.port - kFirstDisplayPort));
    claim.help = {fact::skip_gl_component(), fact::move_listener(socket->peer.port, first.host, kLastDisplayPort)};
  }
  return claim;
}

void stuck_discovery(const Analysis& job, Claims& found) {
  if (!is_quiet(job)) return;
  std::map<Activity, Processes> stuck;
  for (const Process& process : job.capture().processes) {
    if (const Activity activity = discovery_of(job, process); activity != Activity::none)
      stuck[activity].push_back(&process);
  }
  for (const auto& [activity, processes] : stuck) {
    if (activity == Activity::probing_x11) {
      found.push_back(silent_x_server(job, processes));
    } else if (activity == Activity::probing_gpu) {
      const bool is_long = job.time_without_progress().value_or(kSlowestGpuStart) >= kSlowestGpuStart;
      found.push_back(stuck_in_discovery(job, processes, Cause::gpu_init,
                                         is_long ? Confidence::high : Confidence::medium, fact::gpu_driver_silent()));
    } else if (activity == Activity::probing_cpu) {
      found.push_back(
          stuck_in_discovery(job, processes, Cause::cpu_topology, Confidence::medium, fact::topology_unending()));
    }
  }
}

struct Pinning {
  MpiFamily reader;  // the MPI that reads the variable; MPIs derived from MPICH read MPICH's too
  std::string_view variable;
  std::string_view needs;  // another variable that must be on, or `variable` is ignored
  bool is_binding;         // If the CPUs are refused, the library aborts instead of running unbound.
};

constexpr auto kPinnings = std::to_array<Pinning>({
    {MpiFamily::intel_mpi, "I_MPI_ASYNC_PROGRESS_PIN", "I_MPI_ASYNC_PROGRESS", true},
    {MpiFamily::mpich, "MPIR_CVAR_PROGRESS_THREAD_AFFINITY", "MPIR_CVAR_ASYNC_PROGRESS", true},
    {MpiFamily::mvapich, "MV2_CPU_MAPPING", "", true},
    {MpiFamily::intel_mpi, "I_MPI_PIN_PROCESSOR_LIST", "", false},
});

void check_pinning(const Analysis& job, const HostView& host, const Program& program, Hazards& hazards) {
  const CpuSet allowed = parse_cpus(host.facts->cpu->allowed);
  const MpiFamily family = program.mpi_family != MpiFamily::unknown ? program.mpi_family : job.capture().job.mpi_family;
  for (const auto& [reader, variable, needs, is_binding] : kPinnings) {
    const bool is_read = reader == MpiFamily::mpich ? family != MpiFamily::open_mpi : family == reader;
    if (!is_read && family != MpiFamily::unknown) continue;
    const std::string_view value = setting(program, std::string{variable});
    if (value.empty() || allowed.empty()) continue;
    if (!needs.empty() && !matches_any(setting(program, std::string{needs}), "1 on yes true enable")) continue;
    CpuSet asked;
    for (const auto part : words(value, ",: ")) asked |= parse_cpus(part);
    if ((asked - allowed).empty()) continue;
    Hazard hazard{Cause::cpu_binding, &host, fact::pinned_outside(variable),
                  fact::cpus_asked(asked.to_string(), allowed.to_string())};
    const Processes stuck = ranks_in(job, host, {Phase::hardware_discovery});
    if (is_binding && !stuck.empty()) {
      hazard.tie = by_stuck_process(job, *stuck.front(), Phase::hardware_discovery, Confidence::high);
    } else if (is_binding) {
      hazard.tie = by_lost_ranks(job, host, Phase::hardware_discovery, Confidence::high);
    }
    hazards.push_back(std::move(hazard));
  }
}

// Ranks spin while they wait, so those that share a CPU slow a start-up badly.
void check_crowding(const Analysis& job, const HostView& host, Hazards& hazards) {
  const auto quota = host.facts->cpu->quota;

  if (binding_of(job.capture(), *host.facts, host.ranks) == Binding::oversubscribed) {
    hazards.push_back({.host = &host, .fact = fact::oversubscribed()});
  } else if (quota && static_cast<double>(host.ranks.size()) > std::ceil(*quota)) {
    hazards.push_back({.host = &host, .fact = fact::quota_shared(host.ranks.size(), *quota)});
  }
}

}  // namespace

void hardware(const Analysis& job, Claims& found) {
  stuck_discovery(job, found);
  Hazards hazards;
  for (const HostView& host : job.hosts()) {
    if (host.facts == nullptr || !host.facts->cpu) continue;
    for (const Program* program : programs_on(job, host)) check_pinning(job, host, *program, hazards);
    check_crowding(job, host, hazards);
  }
  propose(job, hazards, found);
}

}  // namespace wireup::rules
