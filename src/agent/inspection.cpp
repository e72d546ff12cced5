#include "agent/inspection.h"

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/init_state.h"
#include "agent/torch_workers.h"
#include "agent/waits.h"
#include "base/files.h"
#include "base/text.h"
#include "base/within.h"
#include "model/environment.h"
#include "model/host_list.h"
#include "runtimes/command_lines.h"
#include "runtimes/torchrun.h"
#include "tracer/architecture.h"
#include "tracer/memory.h"

namespace wireup {
namespace {

constexpr std::string_view kEverydayDevices =
    "/dev/null /dev/zero* /dev/full /dev/*random /dev/pt* /dev/console /dev/ttyS* /dev/shm* /dev/mqueue/* "
    "/dev/hugepages/*";
constexpr Seconds kFilePatience = 1;

RunState state_of(char letter) {
  switch (letter) {
    case 'R': return RunState::running;
    case 'D': return RunState::uninterruptible;
    case 'T': return RunState::stopped;
    case 't': return RunState::traced;
    case 'Z':
    case 'X': return RunState::zombie;
    default: return RunState::sleeping;
  }
}

// A frozen thread has no letter of its own: it is asleep in the freezer, or, under cgroup v1, uninterruptible in a
// call that never is.
bool is_frozen(const ThreadObservation& thread) {
  if (!thread.wait) return false;
  if (matches_any(thread.wait->kernel_function, "*refrigerator do_freezer_trap")) return true;
  if (thread.state == RunState::sleeping) return thread.wait->kernel_function == "get_signal";
  return thread.state == RunState::uninterruptible &&
         matches_any(thread.wait->syscall, "*nanosleep pause *poll *select* epoll_* futex restart_syscall sched_yield");
}

std::string binding_of(Tid tid) {
  std::array<cpu_set_t, 8> mask{};  // for 8,192 CPUs
  if (::sched_getaffinity(raw(tid), sizeof mask, mask.data()) != 0) return "";
  CpuSet cpus;
  for (int cpu = 0, left = CPU_COUNT_S(sizeof mask, mask.data()); left > 0; ++cpu) {
    if (!CPU_ISSET_S(cpu, sizeof mask, mask.data())) continue;
    cpus.insert(Rank{cpu});
    --left;
  }
  return cpus.to_string(cpus.ranges().size());
}

void read_threads(Observation& seen, const SocketTable& sockets) {
  const Pid pid = seen.pid();
  std::vector<Tid> tids =
      seen.process().stat.thread_count > 1 ? proc::list_threads(pid) : std::vector{main_thread_of(pid)};
  std::ranges::stable_partition(tids, [&](Tid tid) { return tid == main_thread_of(pid); });
  std::vector<ThreadObservation> threads;
  for (const Tid tid : tids) {
    const auto stat = proc::read_stat(pid, tid);
    if (!stat) continue;
    ThreadObservation thread{
        .tid = tid, .state = state_of(stat->state), .name = stat->name, .cpus = binding_of(tid), .last_cpu = stat->cpu};
    if (thread.state != RunState::running && thread.state != RunState::zombie) {
      thread.syscall = proc::read_syscall(pid, tid).value_or(std::nullopt);
      thread.wait = describe_wait(seen, thread, sockets);
      if (is_frozen(thread)) thread.state = RunState::frozen;
    }
    threads.push_back(std::move(thread));
  }
  if (!threads.empty()) seen.threads = std::move(threads);
}

void open_memory(Observation& seen, const InspectionTools& tools) {
  auto mappings = proc::read_mappings(seen.pid());
  if (!mappings) {
    if (mappings.error().code == EACCES) seen.refusal = mappings.error();
    return;
  }
  seen.mappings = std::make_shared<const proc::Mappings>(std::move(*mappings));
  tools.software->describe(seen.pid(), *seen.mappings, seen.program, seen.member.identity.has_value());
  // The stack's last page is in memory whatever state the file systems are in.
  const auto stack = std::find_if(seen.mappings->rbegin(), seen.mappings->rend(),
                                  [](const auto& each) { return each.path == "[stack]"; });
  if (stack == seen.mappings->rend() || seen.member.relation == Relation::outsider) return;
  const auto trial = read_memory(seen.pid(), Address{raw(stack->end) - 8}, 8);
  if (trial) {
    seen.image.emplace(seen.pid(), seen.mappings, tools.modules);
  } else if (trial.error().code != ESRCH && trial.error().code != EFAULT) {
    seen.refusal = trial.error();
  }
}

void read_descriptors(Observation& seen, const SocketTable& sockets) {
  thread_local proc::Sibling sibling;  // The thread lasts for one sample.
  auto descriptors = proc::read_descriptors(seen.pid(), sibling);
  if (!descriptors) return;
  seen.descriptors = std::make_shared<const proc::Descriptors>(std::move(*descriptors));
  if (seen.member.identity) sibling = {seen.pid(), seen.descriptors};
  auto& devices = seen.program.devices;
  for (const auto& [fd, target] : *seen.descriptors) {
    if (const auto inode = proc::inode_of(target, "socket")) {
      const auto known = sockets.inet.find(*inode);
      if (known != sockets.inet.end()) seen.sockets.emplace_back(known->second.socket).fd = fd;
    } else if (target.starts_with("/dev/") && !matches_any(target, kEverydayDevices)) {
      devices.push_back(target);
    }
  }
  std::ranges::sort(devices);
  devices.erase(std::unique(devices.begin(), devices.end()), devices.end());
}

// As the process would find it: through its own root and working directory.
std::string path_for(const LocalProcess& process, std::string_view path) {
  return proc::path(process.pid, fmt::format("{}/{}", path.starts_with('/') ? "root" : "cwd", path));
}

LaunchPart read_launchers_part(const LocalProcess& launcher) {
  const auto is_program = [&](std::string_view word) {
    std::vector<std::string_view> folders = words(launcher.variable("PATH"), ":");
    folders.emplace_back(".");
    return contains(word, "/") || std::ranges::any_of(folders, [&](std::string_view folder) {
             const std::string path = path_for(launcher, fmt::format("{}/{}", folder, word));
             return is_regular_file(path) && ::access(path.c_str(), X_OK) == 0;
           });
  };
  LauncherArguments arguments = read_launcher_arguments(launcher.command, is_program);
  for (const char* variable : {"HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE", "OMPI_MCA_orte_default_hostfile",
                               "PRTE_MCA_prte_default_hostfile"}) {
    if (arguments.host_file.empty()) arguments.host_file = launcher.variable(variable);
  }
  // A pipe's content would be taken from its reader.
  const std::string file = path_for(launcher, arguments.host_file);
  if (arguments.hosts.empty() && is_regular_file(file))
    arguments.hosts = hosts_in_file(read_file(file, kLargestHostFile).value_or(""));
  arguments.hosts.resize(std::min<std::size_t>(arguments.hosts.size(), arguments.job_size.value_or(kMaxHosts)));
  return {.target_hosts = std::move(arguments.hosts), .job_size = arguments.job_size};
}

}  // namespace

Observation outline_of(const JobProcess& member) {
  const LocalProcess& process = *member.process;
  Observation seen{
      .member = member,
      .program = {.name = process.stat.name, .executable = process.executable, .command = process.command}};
  seen.threads.push_back(
      {.tid = main_thread_of(process.pid), .state = state_of(process.stat.state), .name = process.stat.name});
  if (member.identity) seen.launch.local_size = member.identity->local_size;
  if (const auto callbacks = callbacks_in(process.command); !callbacks.empty())
    seen.launch.calls_back_to = callbacks.front();
  if (member.role == Role::launcher && process.known.kind == LauncherKind::torchrun)
    seen.launch.rendezvous = rendezvous_of_agent(process.command, process.environment.value_or(proc::Environment{}));
  if (member.relation == Relation::step_client) seen.launch.target_hosts = srun_targets(process.command);
  if (member.relation == Relation::remote_shell) {
    // A script in the place of ssh is run by its interpreter, whose name comes first.
    const bool is_script = process.command.size() > 1 && base_name(process.command[1]).starts_with(process.stat.name) &&
                           contains(process.command[1], "/");
    if (auto host = remote_shell_target(CommandLine{process.command}.subspan(is_script ? 1 : 0)))
      seen.launch.target_hosts = {std::move(*host)};
  }
  return seen;
}

Observation inspect(const JobProcess& member, const InspectionTools& tools) {
  Observation seen = outline_of(member);
  const LocalProcess& process = *member.process;
  if (process.is_owners && process.stat.state != 'Z') {
    seen.program.directory = read_link(proc::path(process.pid, "cwd")).value_or("");
    open_memory(seen, tools);
    read_descriptors(seen, *tools.sockets);
    if (member.identity) find_channel(seen, *tools.sockets);
  }
  read_threads(seen, *tools.sockets);
  if (seen.threads.front().state == RunState::traced) {
    seen.tracer =
        parse_number<Pid>(proc::field(read_file(proc::path(process.pid, "status")).value_or(""), "TracerPid"));
    if (seen.tracer == Pid{}) seen.tracer.reset();
  }
  if (member.role == Role::rank || member.role == Role::other) seen.launch.rendezvous = read_rendezvous(seen);
  const bool may_be_rank = member.identity || seen.program.mpi_loaded == true || seen.program.torch_version;
  if (!process.environment || (member.role == Role::other && !may_be_rank)) return seen;

  for (const auto& [name, value] : process.environment->entries()) {
    if (is_kept_variable(name)) seen.program.environment.emplace(name, value);
  }
  seen.program.limits = proc::read_limits(process.pid).value_or({});
  if (member.role == Role::launcher && process.known.kind != LauncherKind::srun && !seen.launch.rendezvous) {
    seen.launch = within(Deadline::after(kFilePatience), [launcher = member.process] {
                    return read_launchers_part(*launcher);
                  }).value_or(LaunchPart{});
  }
  if (member.role != Role::launcher && member.role != Role::proxy) {
    const std::string totals = read_file(proc::path(process.pid, "io")).value_or("");
    seen.bytes_read = parse_number<std::uint64_t>(proc::field(totals, "rchar"));
    seen.bytes_written = parse_number<std::uint64_t>(proc::field(totals, "wchar"));
    seen.init = read_init_state(seen);
  }
  return seen;
}

}  // namespace wireup
