#include "importers/pmi_launch.h"

#include <algorithm>
#include <map>
#include <set>

namespace wireup {
namespace {

constexpr std::int32_t kMostPlacedRanks = 100'000;

using Ranks = std::vector<Rank>;

Ranks first_ranks(std::int32_t count) {
  Ranks ranks;
  for (const Rank rank : RankSet::below(std::min(count, kMostPlacedRanks))) ranks.push_back(rank);
  return ranks;
}

// A process mapping repeats until all ranks are placed. If the job's size is not known, this applies it at least once,
// and to at least as many ranks as there are connections.
std::map<std::int32_t, Ranks> ranks_by_node(const PmiLaunch& launch, std::optional<std::int32_t> size) {
  std::map<std::int32_t, Ranks> nodes;
  if (!launch.mapping) return nodes;
  std::size_t connections = 0;
  for (const auto& [node, server] : launch.servers) connections += server.connections.size();
  const std::int32_t count = size.value_or(std::max(launch.mapping->period(), static_cast<std::int32_t>(connections)));
  for (const Rank rank : first_ranks(count)) {
    const std::int32_t node = launch.mapping->node_of(rank);
    if (launch.servers.contains(node)) nodes[node].push_back(rank);
  }
  return nodes;
}

class LaunchWriter {
 public:
  LaunchWriter(PmiLaunch launch, LogBuilder& log) : launch_{std::move(launch)}, log_{log} {
    for (const Message& message : log.capture().messages) {
      if (message.world != launch_.world) continue;
      if (message.symptom == symptom::kRankCrashed) crashed_ |= message.ranks;
      if (message.symptom == symptom::kDaemonLost && message.fatal && !message.peers.empty()) has_lost_proxy_ = true;
    }
    for (const auto& [node, server] : launch_.servers) {
      if (server.connections.size() > fullest_.size()) fullest_ = numbers_of(server);
    }
  }

  void write() && {
    std::optional<std::int32_t>& size = log_.capture().worlds[launch_.world].size;
    auto nodes = ranks_by_node(launch_, size);

    if (!size && launch_.mapping && launch_.mapping->node_count() > 1) {
      size = launch_.mapping->period();
      for (const auto& [node, ranks] : nodes) size = std::max(*size, raw(ranks.back()) + 1);
    }
    if (const auto only = launch_.servers.find(0); only != launch_.servers.end() && launch_.servers.size() == 1) {
      // Flux's one trace is of all hosts. A lone proxy that has as many connections as the job has ranks has them all.
      const auto connections = static_cast<std::int32_t>(only->second.connections.size());
      const bool is_flux = only->second.numbering == Numbering::rank;
      const auto may_be_local = [&](const auto& each) { return each.second.rank() < Rank{connections}; };
      const bool has_all = !launch_.mapping && size.value_or(connections) == connections &&
                           std::ranges::all_of(only->second.connections, may_be_local);
      if (is_flux || has_all) {
        nodes[0] = first_ranks(size.value_or(is_flux ? 0 : connections));
      }
    }
    for (auto& [node, server] : launch_.servers) {
      add_proxy(server);
      add_ranks(server, std::move(nodes[node]));
    }
  }

 private:
  static std::vector<std::int32_t> numbers_of(const PmiServer& server) {
    std::vector<std::int32_t> numbers;
    numbers.reserve(server.connections.size());
    for (const auto& [number, connection] : server.connections) numbers.push_back(number);
    return numbers;
  }

  void add_proxy(const PmiServer& server) {
    if (server.host.empty()) return;
    Capture& capture = log_.capture();
    Process process{.host = log_.host(server.host).name,
                    .role = Role::proxy,
                    .world = launch_.world,
                    .line = server.line,
                    .states = {{}}};
    if (!server.line) {  // The launcher tried to start this proxy, which wrote nothing.
      if (!server.launch_line || has_lost_proxy_ || log_.is_finished(launch_.world)) return;
      process.host = launch_.launcher_host;
      process.role = Role::other;
      process.relation = Relation::remote_shell;
      process.launch = capture.launch_parts.add({.target_hosts = {server.host}});
      process.line = server.launch_line;
    }
    capture.processes.push_back(std::move(process));
  }

  // A proxy opens its ranks' descriptors in their order, and proxies that were started alike open the same ones.
  std::optional<Rank> rank_by_place(const PmiServer& server, std::int32_t number, const Ranks& local) const {
    if (server.numbering == Numbering::rank) return number < kMaxRanks ? std::optional{Rank{number}} : std::nullopt;
    auto place = static_cast<std::size_t>(number);
    if (server.numbering == Numbering::descriptor) {
      const bool is_like_fullest = server.connections.size() < local.size() && fullest_.size() == local.size() &&
                                   std::ranges::includes(fullest_, numbers_of(server));
      place = is_like_fullest ? std::ranges::lower_bound(fullest_, number) - fullest_.begin() : local.size();
    }
    return place < local.size() ? std::optional{local[place]} : std::nullopt;
  }

  // Takes the ranks that it gives out of `free`. A connection that nothing identifies gets the lowest that is left.
  std::map<std::int32_t, Rank> number_connections(const PmiServer& server, Ranks& free, bool& is_certain) const {
    std::map<std::int32_t, Rank> ranks;
    const Ranks local = free;
    std::set<Rank> untaken{free.begin(), free.end()};
    for (const auto& [number, connection] : server.connections) {
      auto rank = server.numbering == Numbering::descriptor || local.empty() ? connection.rank() : std::nullopt;
      if (!rank || server.numbering == Numbering::rank) rank = rank_by_place(server, number, local);
      if (rank && (local.empty() || untaken.erase(*rank) > 0)) ranks[number] = *rank;
    }
    free.assign(untaken.begin(), untaken.end());
    const auto alive = std::ranges::stable_partition(free, [&](Rank rank) { return !crashed_.contains(rank); });
    const std::size_t nameless = server.connections.size() - ranks.size();
    is_certain = nameless == 0 || nameless + alive.size() >= free.size();
    auto next = free.begin();
    for (const auto& [number, connection] : server.connections) {
      if (!ranks.contains(number) && next != free.end()) ranks[number] = *next++;
    }
    free.erase(free.begin(), next);
    return ranks;
  }

  void add_ranks(PmiServer& server, Ranks free) {
    bool is_certain = true;
    const auto ranks = number_connections(server, free, is_certain);
    const auto is_whole = [](const auto& connection) { return connection.second.saw_start(); };
    const bool is_from_start =
        server.has_started_ranks || (!server.connections.empty() && std::ranges::all_of(server.connections, is_whole));
    for (auto& [number, connection] : server.connections) {
      const auto rank = ranks.contains(number) ? std::optional{ranks.at(number)} : std::nullopt;
      std::vector<Event> events = std::move(connection).finish();
      if (rank) log_.process({launch_.world, server.host, {}, rank}, events.empty() ? server.line : events[0].line);
      for (Event& event : events) {
        event.host = server.host;
        event.world = launch_.world;
        if (rank) event.ranks = {*rank};
        log_.add(std::move(event));
      }
    }
    if (!is_from_start || log_.is_finished(launch_.world)) return;
    for (const Rank rank : free) {
      log_.process({launch_.world, server.host, {}, rank}, std::nullopt).channel = Channel{.bytes_sent = 0};
    }
    if (!is_certain) {
      log_.capture().gaps.push_back({.kind = GapKind::unknown_layout,
                                     .host = server.host,
                                     .message = "the log names descriptors and not ranks, so the ranks of this host "
                                                "may be numbered wrongly; `mpiexec -l` labels their output"});
    }
  }

  PmiLaunch launch_;
  LogBuilder& log_;
  RankSet crashed_;
  bool has_lost_proxy_ = false;        // The launcher gave up on one, and did not wait for the others.
  std::vector<std::int32_t> fullest_;  // the descriptors of the proxy that has the most
};

}  // namespace

void add_launch(PmiLaunch launch, LogBuilder& log) { LaunchWriter{std::move(launch), log}.write(); }

}  // namespace wireup
