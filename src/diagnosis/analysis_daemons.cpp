// The part of an Analysis that gives a phase to launchers, proxies and their helpers.
#include "base/text.h"
#include "diagnosis/analysis.h"
#include "runtimes/torch_frames.h"

namespace wireup {
namespace {

std::optional<Phase> earliest_of(const Analysis& job, const Processes& processes) {
  std::optional<Phase> found;
  for (const Process* process : processes) {
    const auto phase = job.phase_of(*process);
    if (phase && !has_ended(*process) && (!found || phase < found)) found = phase;
  }
  return found;
}

// The phase of the process that a helper serves: the rank of a wrapper or child, or the proxies that an ssh starts.
std::optional<Phase> phase_of_charge(const Analysis& job, const Process& helper) {
  const Process* rank = helper.world && helper.rank ? job.worlds()[helper.world->index].find(*helper.rank) : nullptr;
  if (rank != nullptr) return job.phase_of(*rank);
  const auto& targets = job.capture().launch_of(helper).target_hosts;
  const HostView* target = targets.empty() ? nullptr : job.host(targets.front());
  if (target == nullptr || !target->answered()) return std::nullopt;
  return target->proxies.empty() ? Phase::launch : earliest_of(job, target->proxies);
}

// The phase of a proxy, given the ranks or torchruns that it has started.
std::optional<Phase> phase_of_children(const Analysis& job, const Processes& children) {
  if (!children.empty()) return earliest_of(job, children);
  return job.worlds().empty() ? Phase::proxy_callback : Phase::exec;
}

}  // namespace

// The phase in which a launcher, proxy or helper is itself blocked, if it is. An idle event loop gives no phase,
// because it looks the same in all of them.
std::optional<Phase> Analysis::own_phase(const Process& process) const {
  if (is_torchrun(capture_, process)) return phase_of_agent(process);
  const StackReading& reading = reading_of(process);
  if (reading.activity == Activity::awaiting_step) return Phase::allocation;
  if (reading.phase == Phase::hardware_discovery || reading.activity == Activity::probing_x11)
    return Phase::hardware_discovery;
  if (process.relation == Relation::login_shell) return Phase::launch;
  if (process.role == Role::proxy) {
    const bool is_dialling = unanswered_connect(process) != nullptr || reading.activity == Activity::resolving_name;
    if (is_dialling || reading.phase == Phase::proxy_callback) return Phase::proxy_callback;
  }
  if (process.role == Role::launcher &&
      (reading.activity == Activity::resolving_name || reading.phase == Phase::launch)) {
    return Phase::launch;
  }
  return std::nullopt;
}

// Gives a phase to every process that is not a rank: its own phase if it is blocked, or else the earliest phase among
// the processes that it started.
void Analysis::place_the_rest() {
  const auto place = [this](const Process& process, std::optional<Phase> otherwise) {
    const auto own = own_phase(process);
    if (!has_ended(process)) positions_[index_of(process)].phase = own ? own : otherwise;
  };
  Processes started;
  for (const HostView& view : hosts_) {
    Processes agents;
    std::ranges::copy_if(view.processes, std::back_inserter(agents),
                         [this](const Process* each) { return is_torchrun(capture_, *each); });
    for (const Process* agent : agents) place(*agent, earliest_of(*this, view.ranks));
    started.insert(started.end(), agents.begin(), agents.end());
    const auto of_ranks = phase_of_children(*this, agents.empty() ? view.ranks : agents);
    for (const Process* proxy : view.proxies) place(*proxy, of_ranks);
    // A daemon on a host that was given no ranks holds nobody up.
    std::ranges::copy_if(view.proxies, std::back_inserter(started),
                         [this](const Process* proxy) { return phase_of(*proxy) != Phase::exec; });
    started.insert(started.end(), view.ranks.begin(), view.ranks.end());
  }
  for (const Process& process : capture_.processes) {
    if (process.role != Role::other) continue;
    place(process, phase_of_charge(*this, process));
    if (phase_of(process) <= Phase::launch) started.push_back(&process);
  }
  const bool ranks_exist = std::ranges::any_of(hosts_, [](const HostView& view) { return !view.ranks.empty(); });
  const auto of_started = earliest_of(*this, started);
  for (const Process* launcher : launchers_) {
    if (!is_torchrun(capture_, *launcher))
      place(*launcher, of_started || ranks_exist || !saw_every_host_ ? of_started : Phase::launch);
  }
}

bool Analysis::is_launching(const Process& launcher) const {
  if (is_torchrun(capture_, launcher)) return is_agent_held_up(launcher);
  // A launcher that has started torchruns counts as waiting only if it is blocked itself.
  // The torchruns are judged separately.
  if (has_agents_) return own_phase(launcher).has_value();
  const auto phase = phase_of(launcher);
  return phase && (phase <= Phase::exec || own_phase(launcher));
}

bool Analysis::is_starting_program(const Process& process) const {
  if (process.relation != Relation::child || !matches_any(capture_.wait_of(process).syscall, "execve chdir"))
    return false;
  const Process* parent = find(process.host, process.parent);
  return parent != nullptr && (parent->role == Role::launcher || parent->role == Role::proxy);
}

}  // namespace wireup
