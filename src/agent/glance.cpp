#include "agent/glance.h"

#include "agent/roles.h"
#include "base/files.h"
#include "base/proc_descriptors.h"
#include "base/text.h"
#include "base/within.h"
#include "discovery/selection.h"
#include "runtimes/libraries.h"
#include "runtimes/torchrun.h"
#include "tracer/memory.h"

namespace wireup {
namespace {

constexpr std::uint64_t kMostGlancedStack = 256 << 10;

bool has_pytorch(const proc::Mappings& mappings) {
  return std::ranges::any_of(
      mappings, [](const proc::Mapping& each) { return base_name(each.path).starts_with("libtorch_cpu"); });
}

// PyTorch's store is left out: to poll it is no progress.
std::set<std::uint16_t> listening_ports(Pid pid, const SocketTable& sockets, bool may_keep_store) {
  std::set<std::uint16_t> ports;
  for (const auto& [fd, target] : proc::read_descriptors(pid).value_or({})) {
    const auto found = sockets.inet.find(proc::inode_of(target, "socket").value_or(0));
    if (found != sockets.inet.end() && found->second.socket.state == SocketState::listen &&
        !(may_keep_store && listens_everywhere(found->second.socket)))
      ports.insert(found->second.socket.local.port);
  }
  return ports;
}

Seconds age_of(const LocalProcess& process) { return unix_time() - proc::unix_time_of(process.stat.start_ticks); }

// A rank's wrappers and children have its number too, and as a rule no MPI library.
void add_to_world(const JobProcess& member, std::optional<std::uint64_t> own_frames, WorldGlance& world) {
  const Rank number = member.identity->rank;
  auto rank = std::ranges::find(world.ranks, number, &RankGlance::rank);
  if (rank == world.ranks.end()) {
    const Seconds age = age_of(*member.process);
    world.age = world.ranks.empty() ? age : std::min(world.age, age);
    world.size = member.identity->world_size;
    rank = world.ranks.insert(rank, {.rank = number});
  }
  if (!rank->own_frames) rank->own_frames = own_frames;
}

}  // namespace

OwnFrames::OwnFrames(const proc::Mappings& mappings) {
  for (const proc::Mapping& mapping : mappings) {
    if (!mapping.executable) continue;
    const std::string_view name = base_name(mapping.path);
    const LibraryKind kind = kind_of_library(name);
    has_mpi_ = has_mpi_ || kind == LibraryKind::mpi;
    if (kind != LibraryKind::other) {
      mpi_code_.push_back({.start = mapping.start, .end = mapping.end});
    } else if (!matches_any(name, "libc.so* libc-* libpthread* ld-* [vdso]")) {
      own_code_.push_back({.start = mapping.start, .end = mapping.end});
    }
  }
  has_mpi_ = has_mpi_ && !has_pytorch(mappings);  // It may have loaded an MPI, and wait elsewhere.
}

// With no stack pointer, the outermost address of MPI's code is taken for the call's. A stale one further out only
// hides some of the program's frames. These begin at the call's return address, above its own variables.
std::optional<std::uint64_t> OwnFrames::digest(std::string_view stack) const {
  if (!has_mpi_) return std::nullopt;
  constexpr std::size_t kWord = sizeof(Address);
  std::size_t begin = stack.size();
  for (std::size_t end = stack.size(); end >= kWord; end -= kWord) {
    const Address word = *value_at<Address>(stack, end - kWord);
    if (proc::find_mapping(mpi_code_, word) != nullptr) break;
    if (proc::find_mapping(own_code_, word) != nullptr) begin = end - kWord;
  }
  return std::hash<std::string_view>{}(stack.substr(begin));
}

Glancer::Seen Glancer::look_at(Pid pid, LayoutPtr layout, const SocketTable& sockets) {
  const std::string status = read_file(proc::path(pid, "status")).value_or("");
  const std::string library_size{proc::field(status, "VmLib")};
  if (!layout || layout->library_size != library_size) {
    const proc::Mappings mappings = proc::read_mappings(pid).value_or({});
    const auto stack = std::ranges::find(mappings, "[stack]", &proc::Mapping::path);
    if (stack == mappings.end()) return {};
    layout = std::make_shared<const Layout>(
        Layout{library_size, OwnFrames{mappings}, stack->end, listening_ports(pid, sockets, has_pytorch(mappings))});
  }
  // To read below the stack would make it grow.
  const auto kibibytes = parse_number<std::uint64_t>(split_once(proc::field(status, "VmStk"), " ").first);
  const std::uint64_t size = std::min(kibibytes.value_or(0) << 10, kMostGlancedStack);
  const std::string stack = read_memory(pid, Address{raw(layout->stack_end) - size}, size).value_or("");
  return {layout, size > 0 && stack.size() == size ? layout->frames.digest(stack) : std::nullopt};
}

Result<HostGlance> Glancer::glance(const Request& request) {
  const Deadline deadline = Deadline::after(request.patience);
  const auto table = ProcessTable::take(request.selector.owner, deadline);
  if (!table) return table.error();
  const auto sockets = std::make_shared<const SocketTable>(read_sockets().value_or({}));
  std::set<ino_t> listeners;
  std::map<std::uint16_t, std::uint64_t> traffic;  // by local port
  for (const auto& [inode, entry] : sockets->inet) {
    if (entry.socket.state == SocketState::listen) listeners.insert(inode);
    traffic[entry.socket.local.port] += entry.socket.bytes_sent + entry.socket.bytes_received;
  }
  auto layouts = std::exchange(layouts_, {});
  if (std::exchange(listeners_, listeners) != listeners) layouts.clear();

  HostGlance glance;
  std::vector<JobProcess> ranks;
  for (JobProcess& member : assign_roles(select_processes(*table, *sockets, request.selector, request.host, {}))) {
    if (member.process->stat.state == 'Z') continue;
    glance.has_processes = true;
    // A world has many torchruns, and each counts only until it has workers.
    const bool has_workers =
        member.process->known.kind == LauncherKind::torchrun && !table->children_of(member.process->pid).empty();
    if (member.role == Role::launcher && !has_workers) glance.launcher_ages.push_back(age_of(*member.process));
    if (member.identity) ranks.push_back(std::move(member));
  }
  const auto all_seen = each_within(ranks.size(), 1, deadline, [ranks, sockets, layouts](std::size_t i) {
    const auto known = layouts.find(ranks[i].process->identity());
    return look_at(ranks[i].process->pid, known != layouts.end() ? known->second : nullptr, *sockets);
  });
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const Seen seen = all_seen[i].value_or(Seen{});
    WorldGlance& world = glance.worlds[ranks[i].world_name];
    add_to_world(ranks[i], seen.own_frames, world);
    if (!seen.layout) continue;
    layouts_[ranks[i].process->identity()] = seen.layout;
    // One end of each connection between ranks has a listener's port. One to a licence server has not.
    for (const std::uint16_t port : seen.layout->ports) world.traffic += std::exchange(traffic[port], 0);
  }
  return glance;
}

}  // namespace wireup
