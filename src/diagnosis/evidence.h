// The facts that rules share, so that every claim names processes and waits in the same way.
#pragma once

#include <set>

#include "diagnosis/analysis.h"
#include "diagnosis/facts/processes.h"
#include "diagnosis/wait_evidence.h"

namespace wireup {

std::vector<std::string> hosts_of(const Processes& processes);
// The hosts to blame for some blocked connections, each given as the hosts at its ends. If one host is an end of all of
// them, returns that host; otherwise every end.
std::vector<std::string> shared_ends(const std::set<std::set<std::string_view>>& pairs);
RankSet ranks_of(const Processes& processes);
Processes processes_of(const WorldView& world, const RankSet& ranks);

// Returns `world`, or nothing if it is the job's only world and so needs no name in the report.
std::optional<WorldId> world_to_name(const Analysis& job, std::optional<WorldId> world);
Fact name_process(const Analysis& job, const Process& process);
// Names the ranks and their hosts.
Fact name_ranks(const Analysis& job, const WorldView& world, const RankSet& ranks);
fact::Command command_of(const Analysis& job, const Process& process);
Fact stack_of_thread(const Analysis& job, const Process& process, std::size_t thread = 0);

EvidenceLine about_ranks(const RankSet& ranks, Fact fact);
// A line with the process's host, pid and stack.
EvidenceLine describe_process(const Analysis& job, const Process& process);

// Adds the first few culprits with their stacks and command lines, and follows their waits to the end.
void add_culprits(const Analysis& job, const Processes& culprits, Claim& claim);

// Makes a claim that blames these processes.
// It fills in their world, ranks and hosts, and calls add_culprits and add_waiters.
Claim blame(const Analysis& job, const Processes& culprits, Cause cause, std::optional<Phase> phase,
            Confidence confidence, Fact summary);

}  // namespace wireup
