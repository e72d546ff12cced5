#include "diagnosis/requests.h"

#include <fmt/core.h>

#include "diagnosis/event_text.h"
#include "diagnosis/evidence.h"

namespace wireup {

Evidence quote_request(const Analysis& job, const Event& event) {
  const std::string line = event.line ? fmt::format(" ({})", job.capture().cite(event.line)) : "";
  return event.ranks.empty() ? Evidence::about(name_sender(job, event), describe_event(event) + line)
                             : Evidence::about(event.ranks, describe_event(event) + line);
}

std::string name_sender(const Analysis& job, const Event& event) {
  const std::string place = event.host.empty() ? "" : " on " + event.host;
  if (event.ranks.empty() || !event.world) return (event.ranks.empty() ? "a rank" : event.ranks.describe(4)) + place;
  const WorldView& world = job.worlds()[event.world->index];
  const bool has_host = !hosts_of(processes_of(world, event.ranks)).empty();
  return name_ranks(job, world, event.ranks) + (has_host ? "" : place);
}

std::string_view host_of_rank(const Analysis& job, const WorldView& world, Rank rank) {
  if (const Process* process = world.find(rank); process != nullptr && !process->host.empty()) return process->host;
  const Event* last = job.history_of(world.id, rank).last;
  return last != nullptr ? std::string_view{last->host} : std::string_view{};
}

Finding blame_ranks(const Analysis& job, std::optional<WorldId> world, const RankSet& ranks, Finding facts) {
  facts.world = world;
  facts.ranks = ranks;
  if (world) {
    Processes culprits = processes_of(job.worlds()[world->index], ranks);
    facts.hosts = hosts_of(culprits);
    std::erase_if(culprits, [&](const Process* rank) { return job.capture().stack_of(*rank).empty(); });
    add_culprits(job, culprits, facts);
  }
  add_waiters(job, facts);
  return facts;
}

Finding blame_sender(const Analysis& job, const Event& event, Finding facts) {
  facts.evidence.insert(facts.evidence.begin(), quote_request(job, event));
  Finding finding = blame_ranks(job, event.world, event.ranks, std::move(facts));
  if (finding.hosts.empty() && !event.host.empty()) finding.hosts = {event.host};
  return finding;
}

bool has_failed(const Event& request) { return request.answered && request.status.value_or(0) != 0; }

bool ended_badly(const Analysis& job, const Event& event) {
  if (const auto status = job.capture().job.exit_status) return status != 0;
  if (!event.world || event.ranks.empty()) return false;
  const Process* rank = job.worlds()[event.world->index].find(event.ranks.front());
  if (rank != nullptr && rank->exit && (rank->exit->signal || rank->exit->code.value_or(0) != 0)) return true;
  return job.history_of(*event.world, event.ranks.front()).aborted;
}

bool lacks_ranks(const WorldView& world) {
  return !world.in(Phase::before_init).empty() || !world.in(Phase::exec).empty() ||
         (!world.ended.empty() && !world.in_start_up.empty());
}

}  // namespace wireup
