#include "tui/host_table.h"

#include <fmt/core.h>

#include <set>
#include <unordered_map>

#include "base/text.h"
#include "model/host_list.h"

namespace wireup::tui {
namespace {

// The table has a row for each fact of this many hosts, and for each fact in which any hosts differ.
constexpr std::size_t kColumnsThatNameRows = 64;

std::vector<const Host*> order_columns(const Analysis& job, const Roster& roster, const HostTable& table) {
  std::unordered_map<std::string_view, int> oddities;
  for (const TopicComparison& topic : table.comparison.topics) {
    for (const HostDifference& difference : topic.differences) {
      if (difference.variants.front().hosts.size() == difference.variants.back().hosts.size()) continue;
      for (const std::string& host : difference.variants.front().hosts) ++oddities[host];
    }
  }
  using Urgency = std::tuple<bool, bool, bool, int>;
  std::vector<std::pair<Urgency, const Host*>> ranked;
  for (std::size_t i = 0; i < job.hosts().size(); ++i) {
    const Host* host = job.hosts()[i].facts;
    if (host == nullptr) continue;
    ranked.emplace_back(Urgency{roster.blamed_hosts[i], host->answered == false, !table.facts.only_launches(*host),
                                oddities[host->name]},
                        host);
  }
  std::ranges::sort(ranked, [](const auto& left, const auto& right) {
    return left.first != right.first ? left.first > right.first : host_order(left.second->name, right.second->name);
  });
  std::vector<const Host*> columns;
  columns.reserve(ranked.size());
  for (const auto& [urgency, host] : ranked) columns.push_back(host);
  return columns;
}

void add_section(HostTable& table, const std::string& title, const std::vector<HostTable::Row>& rows) {
  if (rows.empty()) return;
  const RowId id = row_id(title);
  const Node heading = table.tree.add(id);
  table.rows.push_back({.name = title});
  for (const HostTable::Row& row : rows) {
    table.tree.add(row_id(row.name, id), heading);
    table.rows.push_back(row);
  }
}

}  // namespace

HostTable::HostTable(const Analysis& job, const Roster& roster)
    : facts{job.capture()}, comparison{compare_hosts(job.capture())} {
  columns = order_columns(job, roster, *this);
  std::vector<Row> differences;
  std::array<std::vector<Row>, kCountOf<HostTopic>> by_topic;
  std::set<std::pair<HostTopic, std::string>> named;
  for (const TopicComparison& topic : comparison.topics) {
    for (const HostDifference& difference : topic.differences) {
      differences.push_back({difference.name, topic.topic, &difference});
      by_topic[raw(topic.topic)].push_back(differences.back());
      named.emplace(topic.topic, difference.name);
    }
  }
  for (const Host* host : std::span{columns}.first(std::min(columns.size(), kColumnsThatNameRows))) {
    for (const HostFact& fact : facts_of(*host)) {
      if (named.emplace(fact.topic, fact.name).second) by_topic[raw(fact.topic)].push_back({fact.name, fact.topic});
    }
  }
  add_section(*this, "differences", differences);
  for (const HostTopic topic : all_of<HostTopic>()) {
    add_section(*this, std::string{topic_title(topic)}, by_topic[raw(topic)]);
  }
}

std::vector<HostFact> HostTable::facts_of(const Host& host) const {
  std::vector<std::string> routes;
  routes.reserve(host.routes.size());
  for (const Route& route : host.routes) {
    routes.push_back(
        fmt::format("{} {}{}{}", route.via, name_of(route.outcome), route.message.empty() ? "" : ": ", route.message));
  }
  std::vector<HostFact> all = facts.of(host);
  if (!routes.empty()) all.insert(all.begin(), {.name = "agent", .value = join(routes, "; "), .comparable = false});
  return all;
}

}  // namespace wireup::tui
