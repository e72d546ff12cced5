// The tree of processes, whole or cut down to some of them.
#include <fmt/core.h>

#include "base/text.h"
#include "tui/process_text.h"
#include "tui/view.h"

namespace wireup::tui {
namespace {

constexpr int kPidWidth = 7;
constexpr int kLeastDoingWidth = 24;  // The pids are left out if they would make that column narrower.
constexpr int kNarrowList = 60;       // Below this there is room only for the process and its phase.

class ProcessList : public View {
 public:
  ProcessList(std::string title, ProcessChoice choice) : title_{std::move(title)}, choice_{std::move(choice)} {}

  std::string title() const override { return title_; }
  bool has_preview() const override { return true; }
  std::vector<Hint> hints() const override { return {{key::enter, "Enter", "Open"}, {U' ', "Space", "Fold"}}; }

 private:
  const ProcessTree& processes() const { return snapshot().processes; }
  bool is_narrow() const { return size().width < kNarrowList; }
  int name_width() const { return std::clamp(size().width * 3 / 10, std::min(size().width - 2, 20), 34); }
  int host_width() const { return std::clamp(processes().longest_host, 4, std::max(size().width / 7, 4)); }

  bool has_pids() const {
    constexpr int kMarkAndGaps = 5;
    return size().width - (name_width() + host_width() + kPidWidth + phase_width_ + kMarkAndGaps) >= kLeastDoingWidth;
  }

  void list(const Query& filter) override {
    phase_width_ = 7;
    for (std::uint8_t i = 0; i < raw(Standing::unknown); ++i) {
      const bool is_used = std::ranges::any_of(snapshot().roster.counts[i].by_role, std::identity{});
      if (is_used) phase_width_ = std::max(phase_width_, Line{name_of(Standing{i})}.width());
    }
    phase_width_ = std::max(phase_width_, Line{name_of(Standing::unseen)}.width());
    if (choice_) {
      outline_.show(processes().tree, [&](Node node) {
        const std::optional<ProcessIndex> process = processes().rows[node].process;
        return process && choice_(snapshot(), *process) && filter.matches(*process);
      });
    } else {
      list_matches(processes().tree, filter);
    }
    outline_.start_at(processes().culprits);
  }

  std::optional<Line> column_titles() const override {
    Line line = Line{" "}.column("PROCESS", name_width());
    if (!is_narrow()) line.column("HOST", host_width());
    if (has_pids()) line.right_column("PID", kPidWidth);
    return line.column("PHASE", phase_width_).add(is_narrow() ? "" : "DOING");
  }

  Line row(Node node) const override {
    const ProcessTree::Row& entry = processes().rows[node];
    const Process* process = entry.process ? &snapshot().capture.processes[*entry.process] : nullptr;
    const HostView* host = entry.host ? &snapshot().job.hosts()[*entry.host] : nullptr;
    const bool is_culprit = std::ranges::binary_search(processes().culprits, node);
    const Style tone = is_culprit                                           ? Style::bad
                       : process != nullptr && process->role == Role::other ? Style::faint
                                                                            : Style::plain;

    Line line{is_culprit ? "!" : " ", is_culprit ? Style::bad_badge : Style::plain};
    line.add(outline_.guides(node))
        .add(process != nullptr ? short_name(snapshot().capture, *process) : std::string{host->name}, tone)
        .fit(name_width() + 1)
        .add(" ");
    if (!is_narrow()) {
      const bool is_blamed = entry.host && snapshot().roster.blamed_hosts[*entry.host];
      line.column(host != nullptr ? host->name : "", host_width(), is_blamed ? Style::bad : tone);
    }
    if (has_pids())
      line.right_column(process != nullptr && process->pid ? fmt::format("{}", *process->pid) : "", kPidWidth, tone);
    if (line.width() >= size().width) return line;
    const bool sums_up = entry.rarest_below && (process == nullptr || outline_.is_folded(node));
    const Standing standing = sums_up ? *entry.rarest_below : own_standing(entry);
    line.column(standing == Standing::unknown ? "" : name_of(standing), phase_width_, style_of(standing));
    if (is_narrow()) return line;
    return line.add(activity(entry, sums_up, size().width - line.width()),
                    sums_up && !is_culprit ? Style::faint : tone);
  }

  // A launcher or proxy that has started its ranks only serves them, and has no phase of its own.
  Standing own_standing(const ProcessTree::Row& entry) const {
    if (!entry.process) return Standing::unknown;
    const RosterEntry& member = snapshot().roster.members[*entry.process];
    const bool only_serves =
        member.role != Role::rank && member.standing > standing_of(Phase::exec) && member.standing < Standing::unknown;
    return only_serves ? Standing::unknown : member.standing;
  }

  std::string activity(const ProcessTree::Row& entry, bool sums_up, int width) const {
    if (sums_up) return count_of(entry.ranks_below, "rank");
    if (entry.process) {
      const Process& process = snapshot().capture.processes[*entry.process];
      return keeping_file_name(describe_activity(snapshot().job, process), snapshot().capture.wait_of(process).path,
                               width);
    }
    const Host* host = snapshot().job.hosts()[*entry.host].facts;
    return host != nullptr && host->answered == false ? "does not answer" : "nothing of the job runs here";
  }

  bool matches(Node node, const Query& query) const override {
    const ProcessTree::Row& entry = processes().rows[node];
    if (entry.process) return query.matches(*entry.process);
    const std::string name{snapshot().job.hosts()[*entry.host].name};
    return query.matches({.hosts = {&name, 1}});
  }

  OwnedView open(Node node) const override { return page_of_tree_row(snapshot(), node); }

  std::string_view why_empty() const override { return choice_ ? "None of them is here now." : "No process was seen."; }

  std::string title_;
  ProcessChoice choice_;
  int phase_width_ = 0;
};

}  // namespace

OwnedView process_list(std::string title, ProcessChoice choice) {
  return std::make_unique<ProcessList>(std::move(title), std::move(choice));
}

OwnedView page_of_tree_row(const Snapshot& snapshot, Node node) {
  const ProcessTree::Row& entry = snapshot.processes.rows[node];
  if (entry.process) return process_page(snapshot, *entry.process);
  return host_page(std::string{snapshot.job.hosts()[*entry.host].name});
}

OwnedView ranks_view(const Snapshot& snapshot, std::optional<WorldId> world, const RankSet& ranks) {
  if (ranks.empty()) return nullptr;
  if (world && ranks.size() == 1) {
    const Process* only = snapshot.job.worlds().at(world->index).find(ranks.front());
    if (only != nullptr) return process_page(snapshot, index_of(snapshot.capture, *only));
  }
  return process_list(ranks.describe(3), [world, ranks](const Snapshot& now, ProcessIndex index) {
    const RosterEntry& member = now.roster.members[index];
    return member.role == Role::rank && member.rank && ranks.contains(*member.rank) &&
           now.capture.processes[index].world == world;
  });
}

}  // namespace wireup::tui
