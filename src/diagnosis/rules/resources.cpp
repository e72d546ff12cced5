// What a host can run out of: /dev/shm, the temporary directory, file descriptors, memory, ports.
#include <csignal>
#include <utility>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/hazards.h"
#include "diagnosis/host_checks.h"
#include "diagnosis/rules/rules.h"

namespace wireup::rules {
namespace {

constexpr std::uint64_t kTightShm = 64 << 20;   // Docker's default, which a few ranks outgrow
constexpr std::uint64_t kUselessShm = 4 << 20;  // less than UCX takes for one rank
constexpr std::size_t kLongestTmpdir = 70;      // A socket's path may have 107 bytes, and PMIx needs the rest.
constexpr std::uint64_t kFewFiles = 256;
constexpr std::uint64_t kUselessFiles = 32;
constexpr std::uint64_t kFilesPerRank = 8;  // the descriptors that a proxy holds for each rank

// The number of ranks on the host. In a probe without a job, assume one for each core.
std::uint64_t ranks_expected(const Analysis& job, const HostView& host) {
  const bool has_cpu = job.capture().processes.empty() && host.facts != nullptr && host.facts->cpu;
  if (!host.ranks.empty() || !has_cpu) return host.ranks.size();
  const std::uint64_t cores = host.facts->cpu->cores.value_or(1);
  const std::uint64_t allowed = parse_cpus(host.facts->cpu->allowed).size();
  return allowed > 0 ? std::min(cores, allowed) : cores;
}

Fact room_in(const FileSystem& system, std::uint64_t stale_bytes = 0) {
  if (!system.size || !system.free || system.writable == false) return {};
  return fact::room(system.path, *system.free, *system.size,
                    stale_bytes > 0 ? std::optional{stale_bytes} : std::nullopt);
}

std::optional<Tie> tie_of_shm(const Analysis& job, const HostView& host, const FileSystem& shm) {
  const bool is_hopeless = fault_of(shm) || shm.free < kUselessShm;
  auto lost = by_lost_ranks(job, host, Phase::shared_memory, is_hopeless ? Confidence::high : Confidence::medium);
  const auto bus_error = std::ranges::find_if(host.ranks, [](const Process* rank) {
    return rank->exit && (rank->exit->signal == SIGBUS || rank->exit->code == 128 + SIGBUS);
  });
  if (lost && bus_error != host.ranks.end()) {
    lost->confidence = Confidence::high;
    lost->evidence = fact::died_of_bus_error(name_process(job, **bus_error));
    return lost;
  }
  // Open MPI checks for room first, and carries on without shared memory. Intel MPI does too, if it cannot write there.
  const MpiFamily family = job.capture().job.mpi_family;
  if (!is_hopeless || family == MpiFamily::open_mpi || (family == MpiFamily::intel_mpi && shm.writable == false))
    return std::nullopt;
  const Processes stuck = ranks_in(job, host, {Phase::shared_memory});
  if (lost || stuck.empty() || stuck.size() < host.ranks.size()) return lost;
  return by_stuck_process(job, *stuck.front(), Phase::shared_memory, Confidence::medium, Basis::assumed);
}

void check_dev_shm(const Analysis& job, const HostView& host, const SharedMemory& memory, Hazards& hazards) {
  const FileSystem& shm = memory.dev_shm;
  const auto fault = fault_of(shm);
  if (!fault && (!shm.free || *shm.free > kTightShm)) return;
  std::uint64_t stale_bytes = 0;
  for (const Segment& segment : memory.segments) {
    if (segment.stale && segment.path.starts_with('/')) stale_bytes += segment.size;
  }
  hazards.push_back({Cause::shm_unusable, &host, fact::shm_unusable(fault), room_in(shm, stale_bytes),
                     tie_of_shm(job, host, shm), fault || shm.free < kUselessShm * ranks_expected(job, host)});
}

Fact objection_to_tmpdir(const FileSystem& tmpdir) {
  if (const Fact fault = fault_of(tmpdir)) return fact::tmpdir_unusable(tmpdir.path, fault);
  if (matches_any(tmpdir.type, kNetworkFileSystems)) return fact::tmpdir_on_network(tmpdir.path);
  return tmpdir.path_length.value_or(tmpdir.path.size()) > kLongestTmpdir ? fact::tmpdir_too_long(tmpdir.path) : Fact{};
}

std::optional<Tie> tie_of_tmpdir(const Analysis& job, const HostView& host, const FileSystem& tmpdir) {
  for (const Process* process : host.processes) {
    const bool is_daemon = process->role == Role::launcher || process->role == Role::proxy;
    const Wait& wait = job.capture().wait_of(*process);
    // Leave out chdir and execve: the program or working directory may lie below the temporary one,
    // on another file system.
    const bool waits_there = wait.target == WaitTarget::file && !matches_any(wait.syscall, "chdir execve") &&
                             (wait.path + "/").starts_with(tmpdir.path + "/");
    if (waits_there && (is_daemon || job.position_of(*process).in_start_up)) {
      const Phase phase = is_daemon ? Phase::launch : job.phase_of(*process).value_or(Phase::pmi_init);
      return by_stuck_process(job, *process, phase, Confidence::high);
    }
  }
  // Only Open MPI's daemons cannot start without their session directory.
  // A dead launcher of unknown kind may have been Open MPI's.
  const LauncherKind launcher = job.capture().job.launcher;
  const bool needs_it = launcher == LauncherKind::orte || launcher == LauncherKind::prrte ||
                        (launcher == LauncherKind::unknown && job.capture().job.ended);
  if (!needs_it || !fault_of(tmpdir) || !host.processes.empty() || !job.worlds().empty()) return std::nullopt;
  // Open MPI prints this fault too, but without the host's name.
  const bool was_printed = std::ranges::count(job.capture().messages, symptom::kTmpdirUnusable, &Message::symptom) > 0;
  return Tie{.phase = Phase::launch,
             .evidence = fact::daemon_needs_tmpdir(host.name),
             .confidence = was_printed ? Confidence::high : Confidence::medium,
             .fatal = job.capture().job.ended};
}

void check_tmpdir(const Analysis& job, const HostView& host, const FileSystem& tmpdir, Hazards& hazards) {
  if (const auto objection = objection_to_tmpdir(tmpdir)) {
    hazards.push_back({Cause::tmpdir_unusable, &host, objection, room_in(tmpdir), tie_of_tmpdir(job, host, tmpdir),
                       static_cast<bool>(fault_of(tmpdir))});
  }
}

// A pipe takes two descriptors, so a table with one left is as good as full.
std::optional<Hazard> full_descriptor_table(const Analysis& job, const HostView& host, const Process& process) {
  const auto& limits = job.capture().program_of(process).limits;
  if (process.role == Role::other || !process.open_files || limits.empty() || has_ended(process)) return std::nullopt;
  static const std::string name = "open files";
  const auto limit = limits.find(name);
  if (limit == limits.end() || std::cmp_less(*process.open_files + 1, limit->second)) return std::nullopt;
  Hazard hazard{Cause::fd_limit, &host, fact::descriptors_used_up(process.role),
                fact::descriptors_open(process.pid.value_or(Pid{}), *process.open_files, limit->second)};
  const auto phase = job.phase_of(process);
  const bool is_rank = process.role == Role::rank;
  if (is_rank ? job.position_of(process).in_start_up && phase != Phase::barrier : job.something_waits()) {
    // A proxy that has already started all its ranks may need no more descriptors.
    const bool is_sure = !is_rank && phase != Phase::before_init && phase != Phase::barrier;
    hazard.tie =
        by_stuck_process(job, process, phase.value_or(Phase::exec), is_sure ? Confidence::high : Confidence::medium,
                         is_sure ? Basis::observed : Basis::assumed);
  }
  return hazard;
}

void check_descriptors(const Analysis& job, const HostView& host, Hazards& hazards) {
  for (const Process* process : host.processes) {
    if (auto hazard = full_descriptor_table(job, host, *process)) {
      hazards.push_back(std::move(*hazard));
      return;
    }
  }
  const auto limit = limit_on(job, host, "open files");
  if (!limit || (*limit >= kFewFiles && *limit > kFilesPerRank * ranks_expected(job, host))) return;
  // Only a very low limit explains lost ranks.
  // Launchers may need fewer than kFilesPerRank, and some raise the soft limit.
  hazards.push_back(
      {Cause::fd_limit,
       &host,
       fact::few_descriptors(*limit),
       {},
       *limit <= kUselessFiles ? by_lost_ranks(job, host, Phase::fabric_init, Confidence::medium) : std::nullopt,
       *limit < kFewFiles});
}

// The cgroup's count of OOM kills does not say who was killed, or when.
// It explains the hang only if ranks of this host are gone.
void check_memory(const Analysis& job, const HostView& host, Hazards& hazards) {
  if (host.facts->oom_kills.value_or(0) == 0) return;
  hazards.push_back({Cause::out_of_memory, &host, fact::memory_limit_hit(),
                     fact::killed_for_memory(*host.facts->oom_kills),
                     by_lost_ranks(job, host, Phase::before_init, Confidence::medium), false});
}

void check_ports(const Analysis& job, const HostView& host, Hazards& hazards) {
  if (!host.facts->network || host.facts->network->has_free_port != false) return;
  const Tie of_proxy{Prerequisite{}, Phase::proxy_callback, fact::proxy_needs_port(host.name), Confidence::high};
  hazards.push_back(
      {Cause::ports_exhausted,
       &host,
       fact::ports_all_taken(),
       {},
       lacks_proxy(job, host) ? of_proxy : by_lost_ranks(job, host, Phase::fabric_init, Confidence::medium)});
}

struct PortRange {
  Fact setting;
  int size = 0;
};

// The ranges from which each rank takes a port of its own, written "LOW-HIGH", "LOW:HIGH", or as two variables.
std::vector<PortRange> port_ranges_of(const Program& program) {
  std::vector<PortRange> ranges;
  const auto add = [&](Fact asked, std::string_view low, std::string_view high) {
    const auto first = parse_number<std::uint16_t>(low);
    const auto last = parse_number<std::uint16_t>(high);
    if (first > 0 && last >= first) ranges.push_back({std::move(asked), *last - *first + 1});
  };
  for (const std::string name : {"UCX_TCP_PORT_RANGE", "MPIR_CVAR_CH3_PORT_RANGE", "MPICH_PORT_RANGE"}) {
    const auto ends = words(setting(program, name), "-:");
    if (!ends.empty()) add(fact::setting(name, setting(program, name)), ends.front(), ends.back());
  }
  const std::string_view low = setting(program, "FI_TCP_PORT_LOW_RANGE");
  const std::string_view high = setting(program, "FI_TCP_PORT_HIGH_RANGE");
  add(fact::port_bounds(fact::setting("FI_TCP_PORT_LOW_RANGE", low), fact::setting("FI_TCP_PORT_HIGH_RANGE", high)),
      low, high);
  if (const auto size = parse_number<int>(setting(program, "OMPI_MCA_btl_tcp_port_range_v4")))
    ranges.push_back({fact::btl_port_range(*size, setting(program, "OMPI_MCA_btl_tcp_port_min_v4")), *size});
  return ranges;
}

void check_port_ranges(const Analysis& job, const HostView& host, Hazards& hazards) {
  if (host.ranks.empty()) return;
  const Process& first = *host.ranks.front();
  const auto ranks = std::max<std::size_t>(host.ranks.size(), job.capture().launch_of(first).local_size.value_or(0));
  for (const PortRange& range : port_ranges_of(job.capture().program_of(first))) {
    if (std::cmp_greater_equal(range.size, ranks)) continue;
    const Processes stuck = ranks_in(job, host, {Phase::fabric_init});
    hazards.push_back({Cause::ports_exhausted, &host, fact::port_range_too_small(range.setting),
                       fact::ranks_need_ports(ranks),
                       stuck.empty() ? by_lost_ranks(job, host, Phase::fabric_init, Confidence::medium)
                                     : by_stuck_process(job, *stuck.front(), Phase::fabric_init, Confidence::high)});
  }
}

}  // namespace

void resources(const Analysis& job, Claims& found) {
  Hazards hazards;
  for (const HostView& host : job.hosts()) {
    check_descriptors(job, host, hazards);
    check_port_ranges(job, host, hazards);
    if (host.facts == nullptr || !host.facts->shared_memory) continue;
    check_memory(job, host, hazards);
    check_ports(job, host, hazards);
    check_dev_shm(job, host, *host.facts->shared_memory, hazards);
    check_tmpdir(job, host, host.facts->shared_memory->tmpdir, hazards);
  }
  propose(job, hazards, found);
}

}  // namespace wireup::rules
