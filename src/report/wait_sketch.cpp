#include "report/wait_sketch.h"

#include <utility>

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/pytorch.h"
#include "report/shown_stack.h"
#include "report/wording/events.h"
#include "report/wording/sentences.h"
#include "runtimes/torch_frames.h"

namespace wireup {
namespace {

constexpr std::size_t kGroupsFollowed = 3;
constexpr std::size_t kActorsFollowed = 8;  // along one chain
constexpr std::size_t kLongestBoxText = 160;

// A process that cannot run is not waiting for anything, whatever system call it was in.
std::string_view why_it_cannot_run(const Process& process) {
  if (has_ended(process)) return "ended";
  switch (process.state().run) {
    case RunState::stopped: return "stopped by a signal";
    case RunState::traced: return "held by a debugger";
    case RunState::frozen: return "frozen by a cgroup";
    default: return "";
  }
}

// The thread or process that must act for this one to go on. A thread that locks a mutex twice waits for itself.
std::optional<Actor> actor_awaited_by(const Analysis& job, Actor actor) {
  const WaitChain chain = job.waits().chain_from(actor);
  if (chain.actors.size() > 1) return chain.actors[1];
  return chain.is_cycle ? std::optional{actor} : std::nullopt;
}

// A rank in MPI_Init waits for the reply to its request, if the timeline has one.
const Event* request_of(const Analysis& job, Actor actor) {
  const Process& process = *actor.process;
  if (actor.thread != 0 || process.role != Role::rank || !process.world || !process.rank) return nullptr;
  return job.history_of(*process.world, *process.rank).pending;
}

// Empty if the actor waits for nothing that has a name, as when it waits for a child or computes.
std::string resource_awaited_by(const Analysis& job, Actor actor) {
  const Wait& wait = wait_of(job.capture(), actor);
  if (const Fact awaited = name_awaited(job, wait)) return say(awaited);
  if (wait.target == WaitTarget::file && !wait.path.empty()) return "the file " + wait.path;
  if (wait.target == WaitTarget::device && !wait.path.empty()) return "the device " + wait.path;
  const Event* request = request_of(job, actor);
  return request != nullptr ? describe_event(*request) : "";
}

// Says so if the host was searched for the FIFO's other end or the lock's holder, and none was found.
std::string_view lack_of_holder(const Wait& wait) {
  if (!wait.holders || !wait.holders->empty()) return "";
  if (wait.target == WaitTarget::fifo) return "no other end was found";
  return wait.target == WaitTarget::lock ? "no holder was found" : "";
}

bool wait_alike(const Analysis& job, const Process& left, const Process& right) {
  const auto outline = [&](const Process& process) {
    const Wait& wait = job.capture().wait_of(process);
    const Event* request = request_of(job, {&process});
    return std::tuple{process.role,
                      process.world,
                      why_it_cannot_run(process),
                      wait.target,
                      wait.writing,
                      wait.fd == 0,
                      lack_of_holder(wait),
                      std::string_view{wait.path},
                      request != nullptr ? describe_event(*request) : "",
                      actor_awaited_by(job, {&process})};
  };
  return outline(left) == outline(right);
}

ThreadStacks stacks_of_actor(Actor actor) {
  const std::vector<Thread>& threads = actor.process->threads;
  return actor.thread < threads.size() ? latest_stacks(threads[actor.thread]) : ThreadStacks{};
}

// The user's own script if the thread runs one, else the innermost frame outside libc that has a line, or a name.
std::string place_of_actor(const Capture& capture, Actor actor) {
  const ThreadStacks stacks = stacks_of_actor(actor);
  const ShownStack frames = interleave(stacks.native_in(capture), stacks.python_in(capture));
  const auto merit = [](const ShownFrame& frame) {
    const bool is_internal = frame.function.starts_with('_') && !frame.line;
    if (frame.function.empty() || is_internal || is_in_libc(frame)) return 0;
    return frame.kind == FrameKind::script ? 3 : frame.line ? 2 : 1;
  };
  const auto best = std::ranges::max_element(frames, {}, merit);
  return best != frames.end() && merit(*best) > 0 ? "in " + describe_frame(*best) : "";
}

enum class BoxVisit : std::uint8_t { not_yet, under_way, done };

void mark_cycles(WaitPicture& picture, BoxIndex box, std::vector<BoxVisit>& visits) {
  visits[box] = BoxVisit::under_way;
  for (WaitArrow& arrow : picture.boxes[box].arrows) {
    arrow.closes_cycle = visits[arrow.to] == BoxVisit::under_way;
    if (visits[arrow.to] == BoxVisit::not_yet) mark_cycles(picture, arrow.to, visits);
  }
  visits[box] = BoxVisit::done;
}

}  // namespace

WaitSketch::WaitSketch(const Analysis& job, Processes culprits) : job_{job}, culprits_{std::move(culprits)} {
  std::ranges::sort(culprits_);
}

BoxIndex WaitSketch::add(WaitBox box) {
  box.name = shortened(box.name, kLongestBoxText);
  box.detail = shortened(box.detail, kLongestBoxText);
  picture_.boxes.push_back(std::move(box));
  return picture_.boxes.size() - 1;
}

void WaitSketch::link(BoxIndex from, BoxIndex to, Basis basis) {
  std::vector<WaitArrow>& arrows = picture_.boxes.at(from).arrows;
  if (std::ranges::count(arrows, to, &WaitArrow::to) == 0) arrows.push_back({.to = to, .basis = basis});
}

BoxIndex WaitSketch::add_waiters(WorldId world, const RankSet& ranks, WaitBox step, bool are_culprits) {
  const std::string listed = say(fact::ranks_at(ranks, world_to_name(job_, world), {}));
  // Only their lists tell the ranks of several worlds apart.
  const bool is_counted = ranks.size() > 1 && !are_culprits && job_.worlds().size() == 1;
  const BoxIndex waiters = add({.kind = BoxKind::waiters,
                                .name = is_counted ? count_of(ranks.size(), "rank") : listed,
                                .detail = is_counted ? listed : "",
                                .is_culprit = are_culprits,
                                .world = world,
                                .ranks = ranks});
  link(waiters, add(std::move(step)), Basis::observed);
  return waiters;
}

std::string WaitSketch::name(const Processes& processes) const {
  const Process& first = *processes.front();
  if (processes.size() == 1) return say(name_process(job_, first));
  const auto is_rank_of_that_world = [&](const Process* process) {
    return process->role == Role::rank && process->rank && process->world == first.world;
  };
  if (first.world && std::ranges::all_of(processes, is_rank_of_that_world))
    return say(name_ranks(job_, job_.worlds()[first.world->index], ranks_of(processes)));
  if (std::ranges::all_of(processes, [&](const Process* process) { return is_torchrun(job_.capture(), *process); }))
    return say(fact::agents_at(hosts_of(processes)));
  return say(fact::and_more(name_process(job_, first), processes.size() - 1));
}

WaitBox WaitSketch::box_of(const Processes& processes) const {
  const Process& first = *processes.front();
  return {.name = name(processes),
          .is_culprit = is_culprit(first),
          .process = processes.size() == 1 ? &first : nullptr,
          .world = first.world,
          .ranks = first.role == Role::rank ? ranks_of(processes) : RankSet{}};
}

std::vector<BoxIndex> WaitSketch::add_processes(const Processes& processes) {
  std::vector<Processes> groups;
  Processes rest;
  for (const Process* process : processes) {
    const auto group =
        std::ranges::find_if(groups, [&](const Processes& each) { return wait_alike(job_, *each.front(), *process); });
    if (group != groups.end()) {
      group->push_back(process);
    } else if (groups.size() < kGroupsFollowed) {
      groups.push_back({process});
    } else {
      rest.push_back(process);
    }
  }
  std::vector<BoxIndex> boxes;
  boxes.reserve(groups.size() + 1);
  for (const Processes& group : groups) boxes.push_back(add_group(group));
  std::erase_if(rest, [&](const Process* process) { return actors_.contains({process}); });
  if (rest.empty()) return boxes;
  WaitBox others = box_of(rest);
  others.detail = "further waits are not drawn";
  boxes.push_back(add(std::move(others)));
  return boxes;
}

BoxIndex WaitSketch::add_group(const Processes& alike) {
  const Actor first{alike.front()};
  if (alike.size() == 1) return add_actor(first, nullptr, 0);
  WaitBox group = box_of(alike);
  group.detail = why_it_cannot_run(*first.process);
  const auto stands_there = [&](const Process* process) {
    return stacks_of_actor({process}) == stacks_of_actor(first);
  };
  if (group.detail.empty() && std::ranges::all_of(alike, stands_there))
    group.detail = place_of_actor(job_.capture(), first);
  const BoxIndex box = add(std::move(group));
  follow(box, first, 0);
  return box;
}

BoxIndex WaitSketch::add_actor(Actor actor, const Process* waiter, std::size_t depth) {
  if (const auto known = actors_.find(actor); known != actors_.end()) return known->second;
  const Process& process = *actor.process;
  WaitBox drawn = box_of({&process});
  drawn.detail = why_it_cannot_run(process);
  if (drawn.detail.empty()) drawn.detail = place_of_actor(job_.capture(), actor);
  if (actor.thread != 0) {
    drawn.name = say(fact::thread(process.threads[actor.thread].tid));
    drawn.is_culprit = false;
  }
  if (process.relation == Relation::outsider && &process != waiter)
    drawn.detail = "not part of the job" + (drawn.detail.empty() ? "" : "; " + drawn.detail);
  const bool is_too_deep = depth == kActorsFollowed && actor_awaited_by(job_, actor);
  if (is_too_deep) drawn.detail = "further waits are not drawn";
  const BoxIndex box = actors_[actor] = add(std::move(drawn));
  if (!is_too_deep) follow(box, actor, depth);
  return box;
}

BoxIndex WaitSketch::add_resource(std::string name, Actor waiter, std::optional<Actor> holder) {
  constexpr std::array kLocks{WaitTarget::lock, WaitTarget::mutex, WaitTarget::loader, WaitTarget::gil,
                              WaitTarget::import_lock};
  const auto [place, is_new] = resources_.try_emplace({name, waiter.process->host, holder});
  if (!is_new) return place->second;
  const Wait& wait = wait_of(job_.capture(), waiter);
  return place->second = add({.kind = std::ranges::count(kLocks, wait.target) > 0 ? BoxKind::lock : BoxKind::resource,
                              .name = std::move(name),
                              .detail = std::string{lack_of_holder(wait)}});
}

// The step of start-up, or the MPI call, in which the rank is already drawn as one of the waiters.
std::optional<BoxIndex> WaitSketch::step_holding(const Process& rank) const {
  if (rank.role != Role::rank || !rank.rank) return std::nullopt;
  for (BoxIndex i = 0; i < picture_.boxes.size(); ++i) {
    const WaitBox& box = picture_.boxes[i];
    if (box.kind == BoxKind::waiters && box.world == rank.world && box.ranks.contains(*rank.rank)) return step_of(i);
  }
  return std::nullopt;
}

void WaitSketch::follow(BoxIndex box, Actor actor, std::size_t depth) {
  const Process& process = *actor.process;
  if (!why_it_cannot_run(process).empty()) return;
  if (const auto step = actor.thread == 0 ? step_holding(process) : std::nullopt)
    return link(box, *step, Basis::observed);

  const Wait& wait = wait_of(job_.capture(), actor);
  const std::optional<Actor> next = actor_awaited_by(job_, actor);
  if (std::string resource = resource_awaited_by(job_, actor); !resource.empty()) {
    const BoxIndex waiter = std::exchange(box, add_resource(std::move(resource), actor, next));
    link(waiter, box, Basis::observed);
  }
  // A condition variable does not say who will signal it, so the wait graph only assumes that thread.
  const bool is_assumed = !wait.thread && !wait.holders;
  if (next) link(box, add_actor(*next, &process, depth + 1), is_assumed ? Basis::assumed : Basis::observed);
}

WaitPicture WaitSketch::finish() && {
  std::vector<bool> is_awaited(picture_.boxes.size());
  for (const WaitBox& box : picture_.boxes) {
    for (const WaitArrow& arrow : box.arrows) is_awaited[arrow.to] = true;
  }
  if (std::ranges::none_of(is_awaited, std::identity{})) return {};
  // The boxes that nothing waits for come first. Those that are left after them lie on cycles.
  std::vector<BoxVisit> visits(picture_.boxes.size());
  for (const bool is_second_pass : {false, true}) {
    for (BoxIndex box = 0; box < visits.size(); ++box) {
      if (visits[box] != BoxVisit::not_yet || (is_awaited[box] && !is_second_pass)) continue;
      picture_.starts.push_back(box);
      mark_cycles(picture_, box, visits);
    }
  }
  return std::move(picture_);
}

}  // namespace wireup
