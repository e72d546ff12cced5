// Ranks that have no connection to each other, because the addresses that they published lead nowhere.
#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/network.h"
#include "diagnosis/hazards.h"
#include "diagnosis/host_checks.h"
#include "diagnosis/link_trials.h"
#include "diagnosis/rules/rules.h"
#include "diagnosis/working_addresses.h"

namespace wireup::rules {
namespace {

bool is_inside_mpi(const Analysis& job, const Process& rank) {
  const StackReading& reading = job.reading_of(rank);
  return !has_ended(rank) && reading.in_library && reading.call != Call::finalize;
}

// Returns the world's ranks if they span several hosts, all sit in MPI and listen on TCP,
// and none has a connection to another host.
std::optional<Processes> unconnected_ranks(const Analysis& job, const WorldView& world) {
  Processes ranks = processes_of(world, world.present);
  if (!world.unseen.empty() || hosts_of(ranks).size() < 2) return std::nullopt;
  const bool is_connecting = !world.in(Phase::connect).empty() || world.in(Phase::running) == world.present;
  const auto is_cut_off = [&](const Process* rank) {
    const auto leaves_host = [&](const Socket& socket) {
      if (socket.state == SocketState::udp) return !is_loopback(socket.local.host);
      return socket.state == SocketState::established && socket.peer.host != socket.local.host &&
             !is_loopback(socket.peer.host);
    };
    return is_inside_mpi(job, *rank) && !may_use_fabric(job, *rank) &&
           std::ranges::none_of(rank->sockets, leaves_host) &&
           std::ranges::count(rank->sockets, SocketState::listen, &Socket::state) > 0;
  };
  if (!is_connecting || !std::ranges::all_of(ranks, is_cut_off)) return std::nullopt;
  return ranks;
}

// Whether the ranks should have connected by now. Ranks that only wait to receive never connect, so a deadlock in the
// program would look the same. All must therefore be in the same call, and that call must send.
bool must_have_dialled(const Analysis& job, const Processes& ranks) {
  const std::string& call = job.reading_of(*ranks.front()).call_name;
  const bool all_in_one_call = std::ranges::all_of(ranks, [&](const Process* rank) {
    return job.reading_of(*rank).call_name == call &&
           (job.phase_of(*rank) == Phase::connect || stays_in_one_call(job, *rank));
  });
  return all_in_one_call && !matches_any(call, "MPI_Recv MPI_*robe MPI_Wait* MPI_Test* mpi_recv* mpi_wait*");
}

std::optional<Claim> by_loopback_listeners(const Analysis& job, const Processes& ranks) {
  const auto listens_outward = [](const Socket& socket) {
    return socket.state == SocketState::listen && !is_loopback(socket.local.host);
  };
  Processes shut_in;
  std::ranges::copy_if(ranks, std::back_inserter(shut_in),
                       [&](const Process* rank) { return std::ranges::none_of(rank->sockets, listens_outward); });
  if (shut_in.empty()) return std::nullopt;
  Claim claim{.cause = Cause::loopback_address, .confidence = Confidence::high, .hosts = hosts_of(shut_in)};
  claim.summary = fact::listen_on_loopback(claim.hosts);
  for (const auto& [name, value] : job.capture().program_of(*shut_in.front()).environment) {
    if (value != "lo") continue;
    claim.evidence.emplace_back(fact::set_to_loopback(name));
    claim.help.push_back(fact::unset_loopback(name));
  }
  return claim;
}

// Whether a setting or a name look-up explains why the ranks listen on loopback. Without that, they may be using an
// interconnect that we do not know, and listen on loopback for another purpose.
bool has_reason_for_loopback(const Analysis& job, const Processes& ranks) {
  return std::ranges::any_of(ranks, [&](const Process* rank) {
    const auto names_loopback = [](const auto& variable) { return variable.second == "lo"; };
    const Host* host = job.host(rank->host)->facts;
    return std::ranges::any_of(job.capture().program_of(*rank).environment, names_loopback) ||
           (host != nullptr && host->network && std::ranges::any_of(host->network->lookups, gives_only_loopback));
  });
}

// Whether the rank may have published this address. Open MPI listens on all addresses, and publishes those of the
// interfaces that its include and exclude settings allow.
bool may_offer(const Analysis& job, const Process& rank, const Interface& interface, std::string_view address) {
  const Program& program = job.capture().program_of(rank);
  const auto included = words(setting(program, "OMPI_MCA_btl_tcp_if_include"), ",");
  const auto may_be_it = [&](std::string_view entry) { return entry == interface.name || contains(entry, "/"); };
  if (!included.empty() && std::ranges::none_of(included, may_be_it)) return false;
  if (std::ranges::count(words(setting(program, "OMPI_MCA_btl_tcp_if_exclude"), ","), interface.name) > 0) return false;
  return std::ranges::any_of(rank.sockets, [&](const Socket& socket) {
    return socket.state == SocketState::listen &&
           (socket.local.host == address || matches_any(socket.local.host, "0.0.0.0 ::"));
  });
}

// Finds an interface that the ranks may have published, other than the one known to work. The confidence is high if two
// hosts have the same address on it, as with docker0: a rank that connects to it reaches its own host.
std::optional<Claim> by_decoy_interface(const Analysis& job, const WorkingAddresses& working, const Processes& ranks) {
  const HostView& host = *job.host(ranks.front()->host);
  const Interface* good = working.interface_of(host);
  if (host.facts == nullptr || !host.facts->network) return std::nullopt;
  std::optional<Claim> suspect;
  for (const Interface& interface : host.facts->network->interfaces) {
    for (const std::string& own : interface.addresses) {
      const std::string_view address = split_once(own, "/").first;
      if (&interface == good || !interface.up || is_loopback(address) || contains(address, ":")) continue;
      if (!may_offer(job, *ranks.front(), interface, address)) continue;
      Claim claim{.cause = Cause::wrong_interface, .confidence = Confidence::medium, .hosts = hosts_of(ranks)};
      claim.summary = fact::offer_decoy(interface.name);
      if (good != nullptr) claim.evidence.emplace_back(fact::launcher_uses(good->name));
      if (good != nullptr) claim.help.push_back(interface_fix(job, *good));
      auto owners = job.owners_of(address);
      std::erase_if(owners, [](const HostView* owner) { return owner->ranks.empty(); });
      if (owners.size() > 1) {
        claim.confidence = Confidence::high;
        claim.summary = fact::share_address(owners[0]->name, owners[1]->name, address, interface.name);
        return claim;
      }
      if (good != nullptr) suspect = std::move(claim);
    }
  }
  return suspect;
}

// The claim when no cause was found. A SYN that has not been repeated yet proves nothing, so advise another attach.
Claim without_cause(const Analysis& job, const Processes& ranks) {
  Claim claim{.cause = Cause::undetermined,
              .confidence = Confidence::medium,
              .hosts = hosts_of(ranks),
              .summary = fact::none_connected()};
  for (const Process* rank : ranks) {
    const auto dial = std::ranges::find(rank->sockets, SocketState::syn_sent, &Socket::state);
    if (dial == rank->sockets.end() || dial->retransmits > 0) continue;
    claim.evidence.emplace_back(fact::just_dialled(name_process(job, *rank), dial->peer.host));
    claim.help.push_back(fact::attach_after_resend());
    break;
  }
  return claim;
}

}  // namespace

void first_connections(const Analysis& job, Claims& found) {
  for (const WorldView& world : job.worlds()) {
    const auto ranks = unconnected_ranks(job, world);
    if (!ranks || !must_have_dialled(job, *ranks)) continue;
    auto claim = by_loopback_listeners(job, *ranks);
    if (claim && world.has_started && !has_reason_for_loopback(job, *ranks)) continue;
    if (!claim) claim = by_decoy_interface(job, WorkingAddresses{job}, *ranks);

    if (!claim) claim = without_cause(job, *ranks);
    claim->subject = Attempt{};
    claim->phase = Phase::connect;
    claim->world = world.id;
    claim->evidence.push_back(
        about_ranks(world.present, fact::in_call_unconnected(job.reading_of(*ranks->front()).call_name)));
    found.push_back(std::move(*claim));
  }
}

}  // namespace wireup::rules
