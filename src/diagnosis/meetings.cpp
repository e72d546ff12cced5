#include "diagnosis/meetings.h"

#include "base/text.h"
#include "diagnosis/evidence.h"
#include "diagnosis/facts/processes.h"
#include "diagnosis/facts/pytorch.h"
#include "diagnosis/hazards.h"
#include "model/host_list.h"
#include "runtimes/launchers.h"
#include "runtimes/torch_frames.h"

namespace wireup {
namespace {

// The Slurm step that started the agent, such as "4711.0"; "" unless that step has several tasks.
std::string step_of_agent(const Analysis& job, const Process& agent) {
  const Program& program = job.capture().program_of(agent);
  if (parse_number<int>(setting(program, "SLURM_STEP_NUM_TASKS")).value_or(1) < 2) return "";
  return std::string{setting(program, "SLURM_JOB_ID")}.append(".").append(setting(program, "SLURM_STEP_ID"));
}

// Splits agents into launches by their store and id. If the agents are no more than one of them expects, they stay
// together, since a differing store or id is then a mistake to report.
std::vector<Processes> split_by_store(const Analysis& job, const Processes& agents) {
  const auto expects_all = [&](const Process* agent) { return rendezvous_of(job, *agent).size >= std::ssize(agents); };
  if (std::ranges::any_of(agents, expects_all)) return {agents};
  std::map<std::pair<std::optional<Endpoint>, std::string>, Processes> by_store;
  for (const Process* agent : agents)
    by_store[{rendezvous_of(job, *agent).store, rendezvous_of(job, *agent).id}].push_back(agent);
  std::vector<Processes> launches;
  launches.reserve(by_store.size());
  for (auto& [store, members] : by_store) launches.push_back(std::move(members));
  return launches;
}

void add_meetings_of_agents(const Analysis& job, std::vector<Meeting>& meetings) {
  std::map<std::string, Processes> by_step;
  for (const Process* agent : job.launchers()) {
    if (!is_torchrun(job.capture(), *agent) || has_ended(*agent)) continue;
    const bool is_alone = rendezvous_of(job, *agent).size == 1 && rendezvous_of(job, *agent).number.value_or(0) == 0;
    if (is_alone) {
      meetings.push_back({.members = {agent}});
    } else {
      by_step[step_of_agent(job, *agent)].push_back(agent);
    }
  }
  // A batch script may run the first agent itself, and the others in a step.
  if (by_step.size() == 2 && by_step.contains("")) {
    std::ranges::copy(by_step.rbegin()->second, std::back_inserter(by_step[""]));
    by_step.erase(std::prev(by_step.end()));
  }
  const auto& steps = job.capture().job.steps;
  for (const auto& [id, agents] : by_step) {
    const auto step = std::ranges::find(steps, id, &Step::id);
    for (Processes& members : split_by_store(job, agents))
      meetings.push_back({.members = std::move(members), .step = step != steps.end() ? &*step : nullptr});
  }
}

}  // namespace

std::vector<Meeting> meetings_of(const Analysis& job) {
  std::vector<Meeting> meetings;
  for (const WorldView& world : job.worlds()) meetings.push_back({.world = world.id});
  // WorldView keeps only one process for each rank, but two workers with the same rank are a fault that must be found.
  for (const Process& process : job.capture().processes) {
    const bool is_worker =
        process.role == Role::rank && process.world && job.worlds()[process.world->index].uses_pytorch;
    if (is_worker && process.state().is_alive()) meetings[process.world->index].members.push_back(&process);
  }
  add_meetings_of_agents(job, meetings);
  for (Meeting& meeting : meetings) {
    std::ranges::stable_sort(meeting.members, host_order, &Process::host);
    std::ranges::stable_sort(meeting.members, {},
                             [&](const Process* member) { return number_in_meeting(job, *member); });
    std::ranges::copy_if(meeting.members, std::back_inserter(meeting.waiters), [&](const Process* member) {
      if (meeting.world) return job.position_of(*member).in_start_up;
      return job.phase_of(*member) == Phase::rendezvous && job.phase_of_agent(*member);
    });
  }
  std::erase_if(meetings, [](const Meeting& meeting) { return meeting.waiters.empty(); });
  return meetings;
}

bool is_of_spare_agents(const Analysis& job, const Meeting& meeting) {
  const auto is_at_work = [&](const Process* agent) {
    return is_torchrun(job.capture(), *agent) && !has_ended(*agent) && std::ranges::count(meeting.waiters, agent) == 0;
  };
  return job.has_started() && std::ranges::any_of(job.launchers(), is_at_work);
}

const Rendezvous& rendezvous_of(const Analysis& job, const Process& member) {
  static const Rendezvous none;
  const auto& told = job.capture().launch_of(member).rendezvous;
  return told ? *told : none;
}

std::optional<std::int32_t> number_in_meeting(const Analysis& job, const Process& member) {
  const auto told = rendezvous_of(job, member).number;
  return told || !member.rank ? told : std::optional{raw(*member.rank)};
}

Processes tasks_without_agent(const Analysis& job) {
  std::set<std::string> steps;
  for (const Process* launcher : job.launchers()) {
    if (is_torchrun(job.capture(), *launcher) && !has_ended(*launcher)) steps.insert(step_of_agent(job, *launcher));
  }
  Processes tasks;
  for (const WorldView& world : job.worlds()) {
    const World& facts = job.capture().worlds[world.id];
    // mpirun makes no step. A task that runs torchrun is then recognised by being missing from its world's ranks.
    const bool has_agents = steps.contains(facts.step) && !world.unseen.empty() && !facts.name.starts_with(kTorchWorld);
    if (has_agents && world.in_start_up.empty())
      std::ranges::copy(processes_of(world, world.present), std::back_inserter(tasks));
  }
  return tasks;
}

Fact name_members(const Analysis& job, const Processes& members) {
  const Process& first = *members.front();
  if (first.role != Role::rank) return fact::agents_at(hosts_of(members));
  return name_ranks(job, job.worlds()[first.world->index], ranks_of(members));
}

Claim claim_about_meeting(const Analysis& job, const Meeting& meeting, Cause cause, Fact summary) {
  // An agent's stack has no line of the user's code, so only its phase is shown.
  const Process& first = *meeting.waiters.front();
  const Fact wait = meeting.world ? fact::wait_like(stack_of_thread(job, first), meeting.waiters.size())
                                  : fact::waits_in_phase(Phase::rendezvous, job.reading_of(first).phase_frame,
                                                         job.time_without_progress());
  return {.subject = Attempt{},
          .cause = cause,
          .phase = Phase::rendezvous,
          .confidence = Confidence::high,
          .world = meeting.world,
          .summary = std::move(summary),
          .evidence = {{name_members(job, meeting.waiters), wait}}};
}

}  // namespace wireup
