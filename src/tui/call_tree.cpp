#include "tui/call_tree.h"

namespace wireup::tui {
namespace {

// A branch with more children than this starts folded. Ranks that busy-wait are caught in different innermost frames
// by chance, and those would fill the screen.
constexpr std::size_t kMostForksUnfolded = 8;

}  // namespace

CallTree grow_call_tree(const Capture& capture, const Roster& roster, Threads threads) {
  CallTree calls{.stacks = merge_stacks(capture, threads)};
  const std::vector<StackBranch>& branches = calls.stacks.branches;

  calls.culprits_only.assign(branches.size(), true);
  for (std::size_t i = branches.size(); i-- > 0;) {
    const auto is_culprit = [&](ProcessIndex process) { return roster.members[process].is_culprit; };
    if (!std::ranges::all_of(branches[i].ending, is_culprit)) calls.culprits_only[i] = false;
    if (branches[i].parent && !calls.culprits_only[i]) calls.culprits_only[*branches[i].parent] = false;
  }

  const bool has_ranks = !branches.empty() && branches.front().role == Role::rank;
  std::vector<std::optional<Node>> last_nodes(branches.size());
  for (std::size_t i = 0; i < branches.size(); ++i) {
    const StackBranch& branch = branches[i];
    std::optional<Node> node = branch.parent ? last_nodes[*branch.parent] : std::nullopt;
    for (std::size_t frame = 0; frame < branch.frames.size(); ++frame) {
      const bool is_aside = !node && has_ranks && branch.role != Role::rank;
      const bool is_bushy = frame + 1 == branch.frames.size() && branch.children.size() > kMostForksUnfolded;
      const RowId above = node ? calls.tree[*node].id : raw(branch.role);
      node = calls.tree.add(row_id(distinct_name(branch.frames[frame]), above), node, is_aside || is_bushy);
      calls.rows.push_back({i, frame});
    }
    last_nodes[i] = node;
  }
  return calls;
}

}  // namespace wireup::tui
