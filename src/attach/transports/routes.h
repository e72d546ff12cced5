// The commands that start agents, and what their failures mean.
#pragma once

#include "attach/options.h"
#include "attach/target.h"
#include "attach/transports/shipping.h"
#include "base/child_process.h"

namespace wireup {

WIREUP_ENUM(Transport, local, srun, ssh, rsh)

// Starts one agent. The host's name must have passed is_host_name(). With a shipment, it starts a shell that reads
// the shipment's script from standard input.
Command agent_command(Transport transport, const std::string& host, const AttachOptions& options,
                      const Shipment* shipment = nullptr);
// Starts an agent on each of these hosts of the allocation, in one step that takes nothing from the job.
Command step_command(const Allocation& allocation, const std::vector<std::string>& hosts,
                     const Shipment* shipment = nullptr);

// How far a route got, by what its command has printed. No status means that it is still running.
Route explain_failure(Transport transport, std::string_view errors, std::optional<int> status);
// That of a host which has turned a shipment down for it, or "".
std::string architecture_told_by(const Route& route);
// The hosts on which srun has reported its task gone, in one line of its standard error.
std::vector<std::string> hosts_of_ended_tasks(std::string_view line);
// The host on which srun says in that line that it could not start its task, or "".
std::string host_of_failed_launch(std::string_view line);

struct AgentEnd {
  std::string host;
  int status = 0;
};
// What a task of our step prints on standard error once its agent has ended.
std::optional<AgentEnd> parse_agent_end(std::string_view line);

}  // namespace wireup
