#include "report/host_comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "model/host_list.h"

namespace wireup {
namespace {

// One topic's facts in the order in which they were first met, each with the hosts that have each value.
class Tally {
 public:
  void add(HostFact fact, const Host& host) {
    const auto [place, is_new] = places_.try_emplace(fact.name, rows_.size());
    if (is_new) rows_.push_back({.name = std::move(fact.name)});
    rows_[place->second].hosts_by_value[std::move(fact.value)].push_back(&host);
  }

  TopicComparison compare(HostTopic topic) const {
    TopicComparison comparison{.topic = topic};
    for (const Row& row : rows_) {
      if (row.hosts_by_value.size() > 1) {
        comparison.differences.push_back(difference_in(row));
      } else {
        const auto& [value, hosts] = *row.hosts_by_value.begin();
        comparison.alike.push_back({.name = row.name, .value = value, .hosts = hosts.size()});
      }
    }
    std::ranges::sort(comparison.differences, {}, [&](const HostDifference& difference) {
      return std::pair{difference.variants.front().hosts.size(), places_.at(difference.name)};
    });
    return comparison;
  }

 private:
  struct Row {
    std::string name;
    std::unordered_map<std::string, std::vector<const Host*>> hosts_by_value;
  };

  static HostDifference difference_in(const Row& row) {
    using Entry = decltype(row.hosts_by_value)::value_type;
    std::vector<const Entry*> entries;
    entries.reserve(row.hosts_by_value.size());
    for (const Entry& entry : row.hosts_by_value) entries.push_back(&entry);
    std::ranges::sort(entries, {},
                      [](const Entry* entry) { return std::pair{entry->second.size(), entry->second[0]}; });
    HostDifference difference{.name = row.name};
    for (const Entry* entry : entries) {
      HostVariant& variant = difference.variants.emplace_back(HostVariant{.value = entry->first});
      for (const Host* host : entry->second) variant.hosts.push_back(host->name);
    }
    return difference;
  }

  std::vector<Row> rows_;
  std::unordered_map<std::string, std::size_t> places_;
};

}  // namespace

std::size_t HostComparison::difference_count() const {
  std::size_t count = 0;
  for (const TopicComparison& topic : topics) count += topic.differences.size();
  return count;
}

HostComparison compare_hosts(const Capture& capture) {
  const HostFacts all_facts{capture};
  HostComparison comparison;
  std::array<Tally, kCountOf<HostTopic>> tallies;
  for (const Host& host : capture.hosts) {
    if (capture.hosts.size() > 1 && all_facts.only_launches(host)) continue;
    std::vector<HostFact> facts = all_facts.of(host);
    if (!facts.empty()) comparison.hosts.push_back(host.name);
    for (HostFact& fact : facts) {
      Tally& tally = tallies.at(raw(fact.topic));
      if (fact.comparable) tally.add(std::move(fact), host);
    }
  }
  for (const HostTopic topic : all_of<HostTopic>()) {
    TopicComparison compared = tallies.at(raw(topic)).compare(topic);
    if (!compared.differences.empty() || !compared.alike.empty()) comparison.topics.push_back(std::move(compared));
  }
  return comparison;
}

std::string describe_coverage(const Capture& capture, const HostComparison& comparison) {
  const HostFacts all_facts{capture};
  const std::unordered_set<std::string_view> compared{comparison.hosts.begin(), comparison.hosts.end()};
  std::vector<std::string> unseen;
  for (const Host& host : capture.hosts) {
    if (!compared.contains(host.name) && !all_facts.only_launches(host)) unseen.push_back(host.name);
  }
  if (compared.size() + unseen.size() < 2) return "";
  std::size_t of_all = 0;
  std::size_t of_some = 0;
  for (const TopicComparison& topic : comparison.topics) {
    for (const CommonFact& fact : topic.alike) ++(fact.hosts == compared.size() ? of_all : of_some);
  }
  std::vector<std::string> parts;
  if (compared.size() > 1 && of_all > 0) {
    parts.push_back(fmt::format("no difference in {} collected from each of {}",
                                count_of(of_all, comparison.difference_count() > 0 ? "other fact" : "fact"),
                                fold_host_list(comparison.hosts, 60)));
  }
  if (compared.size() > 1 && of_some > 0)
    parts.push_back(count_of(of_some, "fact") + " collected from only some hosts");
  if (!unseen.empty()) parts.push_back("nothing was collected from " + fold_host_list(std::move(unseen), 60));
  return join(parts, "; ");
}

}  // namespace wireup
