// Builds a WaitPicture: adds boxes and arrows, and follows each process through the threads, locks and pipes that it
// waits for. wait_picture.cpp decides who is drawn.
#pragma once

#include "report/wait_picture.h"

namespace wireup {

class WaitSketch {
 public:
  WaitSketch(const Analysis& job, Processes culprits);

  BoxIndex add(WaitBox box);
  void link(BoxIndex from, BoxIndex to, Basis basis);
  // Adds a box for the ranks, with an arrow to a box for the step in which they wait. Gives the ranks' box.
  BoxIndex add_waiters(WorldId world, const RankSet& ranks, WaitBox step, bool are_culprits = false);
  // Adds the processes and all that they wait for. Gives a box for each group of like ones, and one for the rest if
  // there are too many groups.
  std::vector<BoxIndex> add_processes(const Processes& processes);

  // The box of the step in which these waiters wait.
  BoxIndex step_of(BoxIndex waiters) const { return picture_.boxes.at(waiters).arrows.at(0).to; }
  bool is_culprit(const Process& process) const { return std::ranges::binary_search(culprits_, &process); }
  // "rank 2 on node1", "ranks 2-3 on node[1-2]", "ssh (pid 40) on login and 2 more"
  std::string name(const Processes& processes) const;
  // A sketch without arrows gives an empty picture.
  WaitPicture finish() &&;

 private:
  WaitBox box_of(const Processes& processes) const;
  BoxIndex add_group(const Processes& alike);
  BoxIndex add_actor(Actor actor, const Process* waiter, std::size_t depth);
  BoxIndex add_resource(std::string name, Actor waiter, std::optional<Actor> holder);
  void follow(BoxIndex box, Actor actor, std::size_t depth);
  std::optional<BoxIndex> step_holding(const Process& rank) const;

  const Analysis& job_;
  Processes culprits_;  // sorted by address
  WaitPicture picture_;
  std::map<Actor, BoxIndex> actors_;
  // One path on two hosts may be two files, and two mutexes differ only in their holders.
  std::map<std::tuple<std::string, std::string_view, std::optional<Actor>>, BoxIndex> resources_;
};

}  // namespace wireup
