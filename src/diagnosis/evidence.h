// The wording that rules share, so that every finding names processes and waits in the same way.
#pragma once

#include <set>

#include "diagnosis/analysis.h"
#include "diagnosis/wait_evidence.h"

namespace wireup {

std::vector<std::string> hosts_of(const Processes& processes);
// Of blocked links, each given as its ends: the host that all share, else both ends of each.
std::vector<std::string> shared_ends(const std::set<std::set<std::string_view>>& pairs);
RankSet ranks_of(const Processes& processes);
Processes processes_of(const WorldView& world, const RankSet& ranks);

// "rank 37 on node05", "the proxy on node05", "ssh (pid 12) on login"
std::string name_process(const Analysis& job, const Process& process);
// "ranks 2-3 on node02", with the world's name where the job has several.
std::string name_ranks(const Analysis& job, const WorldView& world, const RankSet& ranks);
// The verb's form for that many subjects: agree(1, "has", "have").
std::string_view agree(std::size_t count, std::string_view one, std::string_view many);
// " of world 1", or "" where the job has only one.
std::string world_suffix(const Analysis& job, WorldId world);
// Its command line, shortened.
std::string command_of(const Analysis& job, const Process& process);

// open("/scratch/in.fifo") < read_input < main, in 2 of 2 samples
std::string describe_stack(const Analysis& job, const Process& process, std::size_t thread = 0);
// About "rank 37": "node05 pid 4182  " and its stack.
Evidence describe_process(const Analysis& job, const Process& process);

// Adds the first few culprits with their stacks and command lines, and follows their waits to the end.
void add_culprits(const Analysis& job, const Processes& culprits, Finding& finding);

// A finding that blames these processes: their world, ranks and hosts, with add_culprits and add_waiters.
Finding blame(const Analysis& job, const Processes& culprits, Cause cause, std::optional<Phase> phase,
              Confidence confidence, std::string summary);

}  // namespace wireup
