#include "tui/process_tree.h"

#include <tuple>

#include "model/host_list.h"

namespace wireup::tui {
namespace {

constexpr std::size_t kMostRowsUnfolded = 40;
constexpr std::size_t kDeepestChain = 64;

// Builds the tree. An `item` is an index into one list of the capture's processes, followed by its hosts.
class Grower {
 public:
  Grower(const Analysis& job, const Roster& roster)
      : job_{job},
        roster_{roster},
        processes_{job.capture().processes},
        rows_(processes_.size() + job.hosts().size()),
        parents_(rows_.size()),
        children_(rows_.size()) {}

  ProcessTree grow() && {
    link_processes();
    link_hosts();
    for (ProcessIndex process = 0; process < processes_.size(); ++process) tell_ancestors(process);
    std::vector<std::size_t> roots;
    for (std::size_t item = 0; item < rows_.size(); ++item) {
      if (rows_[item].process || rows_[item].host)
        (parents_[item] ? children_[*parents_[item]] : roots).push_back(item);
    }
    grown_.nodes.resize(processes_.size());
    plant(roots, std::nullopt);
    return std::move(grown_);
  }

 private:
  std::size_t host_item(std::size_t host) const { return processes_.size() + host; }

  // Refuses a link that would close a loop, which the process ids of a damaged capture can ask for.
  void link(std::size_t child, std::size_t parent) {
    std::size_t depth = 0;
    for (std::optional above = parent; above; above = parents_[*above]) {
      if (*above == child || ++depth > kDeepestChain) return;
    }
    parents_[child] = parent;
  }

  void link_to_launcher(std::size_t item) {
    if (!job_.launchers().empty()) link(item, index_of(job_.capture(), *job_.launchers().front()));
  }

  void link_processes() {
    for (ProcessIndex i = 0; i < processes_.size(); ++i) {
      rows_[i] = {.process = i, .host = roster_.members[i].host};
      if (const Process* parent = job_.find(processes_[i].host, processes_[i].parent)) {
        link(i, index_of(job_.capture(), *parent));
      }
    }
    for (ProcessIndex i = 0; i < processes_.size(); ++i) {
      const Process& process = processes_[i];
      const bool is_launched = process.role == Role::rank || process.relation == Relation::wrapper;
      if (parents_[i]) continue;
      if (is_launched && rows_[i].host) {
        rows_[host_item(*rows_[i].host)].host = rows_[i].host;
        link(i, host_item(*rows_[i].host));
      } else if (is_launched || process.role == Role::proxy || process.relation == Relation::login_shell) {
        link_to_launcher(i);
      }
    }
  }

  void link_hosts() {
    for (std::size_t i = 0; i < job_.hosts().size(); ++i) {
      const HostView& host = job_.hosts()[i];
      const bool is_silent = host.facts != nullptr && host.facts->answered == false;
      ProcessTree::Row& row = rows_[host_item(i)];
      if (host.processes.empty() && (is_silent || roster_.blamed_hosts[i])) row.host = i;
      if (row.host) link_to_launcher(host_item(i));
      row.leads_to_culprit = roster_.blamed_hosts[i];
      grown_.longest_host = std::max(grown_.longest_host, Line{host.name}.width());
    }
  }

  void tell_ancestors(ProcessIndex process) {
    const RosterEntry& member = roster_.members[process];
    const bool is_blamed = member.is_culprit || (member.host && roster_.blamed_hosts[*member.host]);
    const auto company = [&](Standing standing) { return roster_.counts[raw(standing)].of(Role::rank); };
    for (std::optional item = process; item; item = parents_[*item]) {
      ProcessTree::Row& row = rows_[*item];
      row.leads_to_culprit |= is_blamed;
      if (*item == process || processes_[process].role != Role::rank) continue;
      ++row.ranks_below;
      if (!row.rarest_below || company(member.standing) < company(*row.rarest_below))
        row.rarest_below = member.standing;
    }
  }

  bool comes_first(std::size_t left, std::size_t right) const {
    const auto urgency = [&](std::size_t item) {
      const ProcessTree::Row& row = rows_[item];
      const bool is_helper = row.process && processes_[item].role == Role::other && row.ranks_below == 0;
      return std::pair{!row.leads_to_culprit, is_helper};
    };
    if (urgency(left) != urgency(right)) return urgency(left) < urgency(right);
    const auto host = [&](std::size_t item) { return rows_[item].host ? job_.hosts()[*rows_[item].host].name : ""; };
    if (host(left) != host(right)) return host_order(host(left), host(right));
    if (!rows_[left].process || !rows_[right].process) return left < right;
    return std::tie(processes_[left].world, processes_[left].rank, left) <
           std::tie(processes_[right].world, processes_[right].rank, right);
  }

  void plant(std::vector<std::size_t>& items, std::optional<Node> parent) {
    std::ranges::sort(items, [&](std::size_t left, std::size_t right) { return comes_first(left, right); });
    for (const std::size_t item : items) {
      const ProcessTree::Row& row = rows_[item];
      const bool is_on_one_host = !row.process || processes_[item].role == Role::proxy;
      const bool folds = processes_.size() > kMostRowsUnfolded && is_on_one_host && !row.leads_to_culprit;
      const Node node =
          grown_.tree.add(row.process ? roster_.members[item].id : row_id(job_.hosts()[*row.host].name), parent, folds);
      grown_.rows.push_back(row);
      if (row.process) grown_.nodes[item] = node;
      if (is_culprit(row, parent)) grown_.culprits.push_back(node);
      plant(children_[item], node);
    }
  }

  // If the verdict blames a host, the topmost rows on that host count as the culprits.
  bool is_culprit(const ProcessTree::Row& row, std::optional<Node> parent) const {
    if (row.process && roster_.members[*row.process].is_culprit) return true;
    return row.host && roster_.blamed_hosts[*row.host] && (!parent || grown_.rows[*parent].host != row.host);
  }

  const Analysis& job_;
  const Roster& roster_;
  const std::vector<Process>& processes_;
  std::vector<ProcessTree::Row> rows_;
  std::vector<std::optional<std::size_t>> parents_;
  std::vector<std::vector<std::size_t>> children_;
  ProcessTree grown_;
};

}  // namespace

ProcessTree grow_process_tree(const Analysis& job, const Roster& roster) { return Grower{job, roster}.grow(); }

}  // namespace wireup::tui
