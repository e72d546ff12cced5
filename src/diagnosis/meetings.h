// A meeting is a group of PyTorch processes that are meant to find each other through one store. PyTorch calls a
// torchrun an agent, and so does this code.
#pragma once

#include "diagnosis/analysis.h"
#include "diagnosis/conclusion.h"

namespace wireup {

// The torchruns of one launch, or the workers of one world.
struct Meeting {
  Processes members;             // the live ones, sorted by number_in_meeting and then by host
  Processes waiters;             // the members that are in the rendezvous, or in init_process_group
  std::optional<WorldId> world;  // set if the members are workers
  const Step* step = nullptr;    // set if the members are agents that one scheduler step started

  bool is_of_agents() const { return !world; }
};

// The meetings in which some member waits.
std::vector<Meeting> meetings_of(const Analysis& job);

// Whether the waiting agents are spares: other agents have started the job without them, so they hold nobody up.
bool is_of_spare_agents(const Analysis& job, const Meeting& meeting);

// The member's rendezvous settings; an empty object if they are not known.
const Rendezvous& rendezvous_of(const Analysis& job, const Process& member);
// A worker's rank as PyTorch has it, or an agent's node rank.
std::optional<std::int32_t> number_in_meeting(const Analysis& job, const Process& member);
// The tasks of a step that have not started torchrun, though others of that step have.
Processes tasks_without_agent(const Analysis& job);

Fact name_members(const Analysis& job, const Processes& members);
// Makes a claim in the phase `rendezvous`, with evidence of where the first waiting member stands.
Claim claim_about_meeting(const Analysis& job, const Meeting& meeting, Cause cause, Fact summary);

}  // namespace wireup
