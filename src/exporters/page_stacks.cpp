#include "exporters/page_stacks.h"

#include <fmt/core.h>

#include <map>
#include <tuple>

#include "base/text.h"
#include "exporters/text_page.h"
#include "report/stack_tree.h"

namespace wireup {
namespace {

constexpr std::size_t kMostLinesOfAFrame = 8;
constexpr std::size_t kMostThreadStacks = 200;

using ProcessIndices = std::vector<std::size_t>;  // into Capture::processes

// Wraps processes of one role in a StackBranch, so that describe_members() and is_of_culprits() can be used on them.
StackBranch branch_of(const Capture& capture, const ProcessIndices& members) {
  StackBranch branch{
      .role = capture.processes[members.front()].role, .count = members.size(), .example = members.front()};
  std::map<std::optional<WorldId>, std::vector<Rank>> ranks;
  for (const std::size_t index : members) {
    const Process& process = capture.processes[index];
    if (process.role == Role::rank && process.rank) ranks[process.world].push_back(*process.rank);
  }
  for (auto& [world, list] : ranks) branch.ranks[world] = RankSet::of(std::move(list));
  return branch;
}

PageFrame page_frame(const ShownFrame& frame) {
  return {
      .name = describe_frame(frame), .module = frame.function.empty() ? "" : frame.module, .inferred = frame.inferred};
}

// The merged tree has no source line for a frame in which its processes are at different lines, as they are in `main`
// whenever one rank goes astray. This class finds those lines in the processes' own stacks.
class VaryingLines {
 public:
  VaryingLines(const Capture& capture, const StackTree& tree) : capture_{capture}, tree_{tree} {
    for (std::size_t leaf = 0; leaf < tree.branches.size(); ++leaf) {
      std::map<ThreadStacks, ProcessIndices> alike;
      for (const std::size_t index : tree.branches[leaf].ending) {
        const std::vector<Thread>& threads = capture.processes[index].threads;
        if (!threads.empty()) alike[latest_stacks(threads.front())].push_back(index);
      }
      for (const auto& [stacks, members] : alike)
        add(leaf, interleave(stacks.native_in(capture), stacks.python_in(capture)), members);
    }
  }

  // "solver.c:52 in rank 3" for each line of that frame, the rarest first.
  std::vector<std::string> of(std::size_t branch, std::size_t frame) const {
    const auto found = members_.find({branch, frame});
    if (found == members_.end()) return {};
    std::multimap<std::size_t, std::string> by_count;
    for (const auto& [source, members] : found->second)
      by_count.emplace(members.size(), source + " in " + describe_members(capture_, branch_of(capture_, members)));
    std::vector<std::string> lines;
    lines.reserve(by_count.size());
    for (auto& entry : by_count) lines.push_back(std::move(entry.second));
    return at_most(std::move(lines), kMostLinesOfAFrame);
  }

 private:
  // Matches the stack to the tree from the innermost frame outwards, skipping frames that the tree leaves out.
  void add(std::size_t leaf, const ShownStack& stack, const ProcessIndices& members) {
    auto own = stack.begin();
    for (std::optional<std::size_t> branch = leaf; branch; branch = tree_.branches[*branch].parent) {
      const std::vector<ShownFrame>& frames = tree_.branches[*branch].frames;
      for (std::size_t i = frames.size(); i-- > 0; ++own) {
        own = std::find_if(own, stack.end(), [&](const Frame& frame) {
          return frame.function == frames[i].function && frame.module == frames[i].module;
        });
        if (own == stack.end()) return;
        const std::string source = describe_source(*own);
        if (source.empty() || source == describe_source(frames[i])) continue;
        ProcessIndices& there = members_[{*branch, i}][source];
        there.insert(there.end(), members.begin(), members.end());
      }
    }
  }

  const Capture& capture_;
  const StackTree& tree_;
  // By branch and frame, then by file and line.
  std::map<std::pair<std::size_t, std::size_t>, std::map<std::string, ProcessIndices>> members_;
};

std::vector<PageBranch> main_threads_of(const Capture& capture, const Verdict& verdict) {
  const StackTree tree = merge_stacks(capture);
  const VaryingLines lines{capture, tree};
  std::vector<PageBranch> shown;
  shown.reserve(tree.branches.size());
  for (std::size_t index = 0; index < tree.branches.size(); ++index) {
    const StackBranch& branch = tree.branches[index];
    shown.push_back({.parent = branch.parent,
                     .members = describe_members(capture, branch),
                     .count = branch.count,
                     .culprit = is_of_culprits(branch, verdict)});
    for (std::size_t i = 0; i < branch.frames.size(); ++i)
      shown.back().frames.emplace_back(page_frame(branch.frames[i])).lines = lines.of(index, i);
  }
  return shown;
}

struct LikeThreads {
  std::string_view name;
  ThreadStacks stacks;
  std::size_t count = 0;
  ProcessIndices processes;
  StackBranch members;
  bool culprit = false;
};

// Groups the threads by name and stack. The culprits' groups come first, then other ranks', each the smallest first.
std::vector<LikeThreads> group_other_threads(const Capture& capture, const Verdict& verdict) {
  std::map<std::tuple<Role, std::string_view, ThreadStacks>, LikeThreads> alike;
  for (std::size_t index = 0; index < capture.processes.size(); ++index) {
    const Process& process = capture.processes[index];
    for (std::size_t i = 1; i < process.threads.size(); ++i) {
      const Thread& thread = process.threads[i];
      const std::string_view name = thread.name ? std::string_view{capture.labels[*thread.name]} : "";
      const ThreadStacks stacks = latest_stacks(thread);
      LikeThreads& group = alike[{process.role, name, stacks}];
      if (++group.count == 1) std::tie(group.name, group.stacks) = std::pair{name, stacks};
      if (group.processes.empty() || group.processes.back() != index) group.processes.push_back(index);
    }
  }
  std::vector<LikeThreads> groups;
  groups.reserve(alike.size());
  for (auto& entry : alike) {
    LikeThreads& group = groups.emplace_back(std::move(entry.second));
    group.members = branch_of(capture, group.processes);
    group.culprit = is_of_culprits(group.members, verdict);
  }
  std::ranges::stable_sort(groups, {}, [](const LikeThreads& group) {
    return std::tuple{!group.culprit, group.members.role != Role::rank, group.processes.size()};
  });
  return groups;
}

PageBranch page_threads(const Capture& capture, const LikeThreads& group) {
  PageBranch shown{
      .members = fmt::format("{}: {}{}", describe_members(capture, group.members), count_of(group.count, "thread"),
                             group.name.empty() ? "" : fmt::format(" named {}", group.name)),
      .count = group.count,
      .culprit = group.culprit};
  const ShownStack stack = interleave(group.stacks.native_in(capture), group.stacks.python_in(capture));
  for (std::size_t i = stack.size(); i-- > 0;) shown.frames.push_back(page_frame(stack[i]));
  if (stack.empty()) shown.frames.push_back({.name = "(no stack)"});
  return shown;
}

}  // namespace

PageStacks page_stacks(const Capture& capture, const Verdict& verdict) {
  PageStacks stacks{.main_threads = main_threads_of(capture, verdict)};
  for (const LikeThreads& group : group_other_threads(capture, verdict)) {
    if (stacks.other_threads.size() < kMostThreadStacks) {
      stacks.other_threads.push_back(page_threads(capture, group));
    } else {
      stacks.omitted_threads += group.count;
    }
  }
  return stacks;
}

}  // namespace wireup
