#include "probes/host.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <future>

#include "base/files.h"
#include "base/text.h"
#include "base/within.h"
#include "probes/cgroups.h"
#include "probes/cpu.h"
#include "probes/hca.h"
#include "probes/mounts.h"
#include "probes/network.h"
#include "probes/routing.h"
#include "probes/shared_memory.h"
#include "probes/site_scripts.h"

namespace wireup {
namespace {

constexpr Seconds kResolverPatience = 1;
constexpr Seconds kProbePatience = 3;
constexpr Seconds kMountPatience = 2;
constexpr std::size_t kMostNames = 16;

// A probe runs on a thread that may be abandoned, so it must not touch the Host.
// It returns a function that stores its result there.
using Entry = std::function<void(Host&)>;
struct Probe {
  std::string subject;
  std::function<Result<Entry>()> run;
};

Viewpoint choose_viewpoint(const ProbeScope& scope, const std::string& host, std::vector<Gap>& gaps) {
  if (scope.viewpoint) {
    Viewpoint view{.pid = *scope.viewpoint, .root = proc::path(*scope.viewpoint, "root")};
    if (::access(view.root.c_str(), F_OK) == 0) return view;
    gaps.push_back({.kind = GapKind::probe_failed,
                    .host = host,
                    .message = "the job's processes cannot be read, so the host's facts are as the agent sees them"});
  }
  return {.pid = Pid{::getpid()}};
}

Identity read_identity() {
  utsname system{};
  ::uname(&system);
  return {.hostname = system.nodename,
          .boot_id = read_attribute("/proc/sys/kernel/random/boot_id"),
          .kernel = fmt::format("{} {}", system.release, system.machine),
          .ptrace_scope = parse_number<std::int32_t>(read_attribute("/proc/sys/kernel/yama/ptrace_scope")),
          .hides_processes = contains(read_file("/proc/self/mountinfo").value_or(""), ",hidepid=")};
}

std::string read_os_name(const Viewpoint& view) {
  const std::string release = read_attribute(view.path("/etc/os-release"));
  return std::string{split_once(split_once(release, "PRETTY_NAME=\"").second, "\"").first};
}

// The temporary directory that Open MPI would choose for the process.
std::string temporary_directory(Pid pid) {
  const proc::Environment environment = proc::read_environment(pid).value_or({});
  for (const auto* name : {"OMPI_MCA_orte_tmpdir_base", "PRTE_MCA_prte_tmpdir_base", "TMPDIR", "TEMP", "TMP"}) {
    if (const auto directory = environment.get(name); directory.starts_with('/')) return std::string{directory};
  }
  return "/tmp";
}

// Makes a probe that runs `read` on its own thread. `enter` later stores the result in the Host.
template <class Read, class Enter>
Probe make_probe(std::string subject, const Read& read, const Enter& enter) {
  return {std::move(subject), [read, enter]() -> Result<Entry> {
            const Result found = read();
            if (!found) return found.error();
            return Entry{[enter, value = *found](Host& host) { enter(host, value); }};
          }};
}

// The results are stored in this order.
std::vector<Probe> local_probes(const Viewpoint& view, const ProbeScope& scope, const std::string& tmpdir) {
  std::vector<Probe> probes{
      make_probe(
          "the limits", [=] { return proc::read_limits(view.pid); },
          [](Host& host, const auto& limits) { host.limits = limits; }),
      make_probe(
          "the system's name", [=] { return read_os_name(view); },
          [](Host& host, const auto& name) { host.identity->os = name; }),
      make_probe(
          "the network interfaces", [=] { return probe_interfaces(view); },
          [](Host& host, const auto& interfaces) { host.network->interfaces = interfaces; }),
      make_probe(
          "the routes", [=] { return probe_routing(view, scope.dialled); },
          [](Host& host, Network routing) {
            routing.interfaces = std::move(host.network->interfaces);
            routing.lookups = std::move(host.network->lookups);
            host.network = std::move(routing);
          }),
      make_probe(
          "the CPU topology", [=] { return probe_cpu(view.pid); }, [](Host& host, const auto& cpu) { host.cpu = cpu; }),
      make_probe(
          "the memory limit", [=] { return read_file(proc::path(view.pid, "cgroup")); },
          [](Host& host, const auto& cgroups) { host.oom_kills = read_oom_kills(cgroups, kCgroupMountPoint); }),
      make_probe(
          "the HCAs", [=] { return probe_hcas(view); }, [](Host& host, const auto& hcas) { host.hcas = hcas; }),
      make_probe(
          "the shared-memory segments", [=] { return probe_segments(view, scope); },
          [](Host& host, SharedMemory memory) {
            memory.dev_shm = host.shared_memory->dev_shm;
            memory.tmpdir = host.shared_memory->tmpdir;
            host.shared_memory = std::move(memory);
          }),
      make_probe(
          "/dev/shm", [=] { return probe_file_system(view, "/dev/shm"); },
          [](Host& host, const auto& found) { host.shared_memory->dev_shm = found; }),
      make_probe(
          "the temporary directory", [=] { return probe_file_system(view, tmpdir); },
          [](Host& host, const auto& found) { host.shared_memory->tmpdir = found; }),
  };
  if (!scope.has_ranks) {
    probes.push_back(make_probe(
        "the site's scripts", [] { return find_site_scripts(); },
        [](Host& host, const auto& scripts) { host.site_scripts = scripts; }));
  }
  if (!scope.directory.empty()) {
    probes.push_back(make_probe(
        "the working directory", [=] { return probe_file_system(view, scope.directory); },
        [](Host& host, const auto& found) { host.working_directory = found; }));
  }
  return probes;
}

void run_local_probes(const Viewpoint& view, const ProbeScope& scope, Deadline deadline, Host& host,
                      std::vector<Gap>& gaps) {
  const std::string tmpdir =
      within(deadline.or_within(kProbePatience / 3), [=] { return temporary_directory(view.pid); }).value_or("/tmp");
  const std::string silent{kNoAnswer};
  host.shared_memory = {.dev_shm = {.path = "/dev/shm", .problem = silent},
                        .tmpdir = {.path = tmpdir, .problem = silent}};
  const std::vector<Probe> probes = local_probes(view, scope, tmpdir);
  const auto results = each_within(probes.size(), 1, deadline, [probes](std::size_t i) { return probes[i].run(); });
  for (std::size_t i = 0; i < probes.size(); ++i) {
    if (results[i] && *results[i]) {
      (**results[i])(host);
    } else {
      const std::string why = results[i] ? results[i]->error().message : silent;
      gaps.push_back({.kind = GapKind::probe_failed,
                      .host = host.name,
                      .message = fmt::format("{} could not be probed: {}", probes[i].subject, why)});
    }
  }
}

// gethostid() runs with the look-ups, because without /etc/hostid it resolves the host's name.
void run_lookups(std::vector<std::string> names, Deadline deadline, Host& host, std::vector<Gap>& gaps) {
  std::erase(names, host.identity->hostname);
  names.insert(names.begin(), host.identity->hostname);
  if (names.size() > kMostNames) {
    gaps.push_back(
        {GapKind::probe_failed, "", fmt::format("only the first {} of the job's names were looked up", kMostNames)});
    names.resize(kMostNames);
  }
  const Seconds patience = deadline.remaining();
  const auto results = each_within(names.size() + 1, names.size() + 1, deadline, [names](std::size_t i) -> Entry {
    if (i == names.size()) {
      return [id = static_cast<std::uint32_t>(::gethostid())](Host& into) {
        into.identity->host_id = fmt::format("{:08x}", id);
      };
    }
    return [i, lookup = look_up(names[i])](Host& into) { into.network->lookups[i] = lookup; };
  });
  for (const std::string& name : names) {
    host.network->lookups.push_back({.name = name, .result = LookupResult::timed_out, .took = patience});
  }
  for (const auto& enter : results) {
    if (enter) (*enter)(host);
  }
}

}  // namespace

void probe_host(const ProbeScope& scope, Deadline deadline, Host& host, std::vector<Gap>& gaps) {
  const Viewpoint view = choose_viewpoint(scope, host.name, gaps);
  host.identity = read_identity();
  host.network.emplace();
  // Check mounts and names first. If they were left no time, a healthy mount or name server would look dead.
  auto silent_mounts = std::async(std::launch::async | std::launch::deferred, [&] {
    return deadline.remaining() < kMountPatience
               ? std::vector<FileSystem>{}
               : find_silent_mounts(view, scope.paths, Deadline::after(kMountPatience));
  });
  if (!deadline.passed()) run_lookups(scope.names, deadline.or_within(kResolverPatience), host, gaps);
  run_local_probes(view, scope, deadline.or_within(kProbePatience), host, gaps);
  // If the viewpoint process ended meanwhile, its /proc/PID/root is gone and every file seemed missing. Probe again.
  if (!view.root.empty() && ::access(view.root.c_str(), F_OK) != 0)
    run_local_probes(choose_viewpoint(scope, host.name, gaps), scope, deadline.or_within(kProbePatience), host, gaps);
  host.silent_mounts = silent_mounts.get();
  if (!view.shares_namespace("net") || !view.shares_namespace("uts")) {
    gaps.push_back({.kind = GapKind::probe_failed,
                    .host = host.name,
                    .message = "the job runs in a container with its own network or host name; the name and the "
                               "look-ups shown are those of the host outside it"});
  }
}

}  // namespace wireup
