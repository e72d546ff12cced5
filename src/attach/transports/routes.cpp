#include "attach/transports/routes.h"

#include <unistd.h>

#include <cmath>

#include "attach/transports/memory_guard.h"
#include "attach/transports/step_options.h"
#include "base/files.h"
#include "base/text.h"
#include "model/host_list.h"
#include "model/secrets.h"
#include "protocol/framing.h"

namespace wireup {
namespace {

constexpr std::string_view kAgentEnded = "wireup-trace-ended ";
constexpr std::string_view kLoggedIn = "Authenticated to ";
constexpr int kLoginsAreDisabled = 254;  // sshd's status for a session that it ends because of /etc/nologin

// Lines that say nothing about why a route failed.
constexpr auto kChatter = std::to_array<std::string_view>(
    {kLoggedIn, "Transferred: ", "Bytes per second", "lacks support for cpu binding", kReadyForProgram, kAgentEnded});

struct Sign {
  std::string_view text;
  RouteOutcome outcome;
};

constexpr auto kSigns = std::to_array<Sign>({
    {"Could not resolve hostname", RouteOutcome::name_not_resolved},
    {"Host key verification failed", RouteOutcome::host_key_refused},
    {"Permission denied (", RouteOutcome::login_refused},
    {"Too many authentication failures", RouteOutcome::login_refused},
    {"Access denied by pam_slurm", RouteOutcome::login_refused},
    {"Unprivileged users are not permitted", RouteOutcome::login_refused},
    {"Zero Bytes were transmitted", RouteOutcome::login_refused},  // slurmd hangs up on a credential that it rejects.
    {"Invalid job credential", RouteOutcome::login_refused},
    {"No route to host", RouteOutcome::unreachable},
    {"Network is unreachable", RouteOutcome::unreachable},
    {"Communication connection failure", RouteOutcome::unreachable},
    {"Connection refused", RouteOutcome::connection_refused},
    {"exchange_identification: ", RouteOutcome::connection_refused},
    {"Connection timed out", RouteOutcome::timed_out},
    {"has expired", RouteOutcome::ended},
    {"Invalid job id", RouteOutcome::ended},
    {"already completing or completed", RouteOutcome::ended},
});

// Other hosts are taken to have the program where this one has.
std::string own_program() { return read_link("/proc/self/exe").value_or("wireup-trace"); }

Command ssh_command(const std::string& host, Seconds timeout, const std::vector<std::string>& remote) {
  // ssh must never ask anything, nor become a master that outlives us, nor go through a master that may itself hang.
  // Its verbose level tells a login that failed from a login script that hangs.
  return {{"ssh", "-T", "-x", "-a", "-o", "BatchMode=yes", "-o", "ClearAllForwardings=yes", "-o", "ControlPath=none",
           "-o", "LogLevel=VERBOSE", "-o", fmt::format("ConnectTimeout={}", std::ceil(std::min(timeout, 3600.0))), "--",
           host, "exec " + shell_join(remote)}};
}

// The user's command is shell text, and the host's name has no character that a shell would act on.
Command rsh_command(const std::string& host, std::string rsh, const std::vector<std::string>& remote) {
  constexpr std::string_view kPlace = "{host}";
  if (!contains(rsh, kPlace)) rsh += fmt::format(" {}", kPlace);
  for (auto at = rsh.find(kPlace); at != std::string::npos; at = rsh.find(kPlace, at))
    rsh.replace(at, kPlace.size(), host);
  // Most such commands hand their words to a shell on the other side, as ssh does.
  Command command{{"sh", "-c", rsh + " \"$@\"", "sh"}};
  std::ranges::transform(remote, std::back_inserter(command.arguments), shell_quote);
  return command;
}

// A task that failed would become the job's DerivedExitCode, so a shell stays around the agent and reports for it.
std::string task_script(const Shipment* shipment) {
  const std::string agent = shipment != nullptr
                                ? shipment->script
                                : fmt::format("{} && {} {}", memory_guard(), shell_quote(own_program()), kAgentCommand);
  return fmt::format(R"(trap : TERM INT HUP USR1 USR2; {}; echo "{}$? $SLURMD_NODENAME" >&2)", agent, kAgentEnded);
}

std::string telling_line(std::string_view errors, std::string_view part) {
  std::string_view found;
  for (const std::string_view line : words(errors, "\r\n")) {
    const auto is_in_line = [line](std::string_view chatter) { return contains(line, chatter); };
    if (contains(line, part) && std::ranges::none_of(kChatter, is_in_line)) found = line;
  }
  return shortened(without_secrets(trim(found)), 300);
}

// What the loader says, or empty.
std::string missing_library(std::string_view errors) {
  const std::string line = telling_line(errors, "error while loading shared libraries: ");
  if (!line.empty()) return std::string{split_once(split_once(line, "shared libraries: ").second, ":").first};
  return std::string{
      split_once(split_once(telling_line(errors, "' not found (required by"), "version `").second, "'").first};
}

// csh and kubectl do not keep to the statuses of sh.
bool lacks_program(std::string_view errors, int status) {
  const std::string line = telling_line(errors, own_program());
  return status == kCommandNotFound || status == kCommandNotRunnable || contains(line, "not found") ||
         contains(line, "o such file");
}

// An old dash takes such a program for a script.
bool is_for_other_processor(std::string_view errors) {
  const std::string line = telling_line(errors, own_program());
  return contains(line, "xec format error") || contains(line, "cannot execute binary") ||
         contains(line, "Syntax error");
}

}  // namespace

Command agent_command(Transport transport, const std::string& host, const AttachOptions& options,
                      const Shipment* shipment) {
  // These words mean the same whether or not a shell on the other side reads them again, and whichever shell.
  const std::vector<std::string> remote = shipment != nullptr
                                              ? std::vector<std::string>{"sh", "-s", std::string{kAgentCommand}}
                                              : std::vector{own_program(), std::string{kAgentCommand}};
  if (transport == Transport::ssh) return ssh_command(host, options.timeout, remote);
  if (transport == Transport::rsh) return rsh_command(host, options.rsh, remote);
  return {.arguments = remote,
          .file = shipment != nullptr ? "" : "/proc/self/exe"};  // Our file may have been replaced.
}

Command step_command(const Allocation& allocation, const std::vector<std::string>& hosts, const Shipment* shipment) {
  // srun takes dozens of inherited variables as options. A shell visits $PWD, which may be on a dead file system.
  Command command{.dropped_variables = "SLURM_* SRUN_* PWD OLDPWD",
                  .kept_variables = "SLURM_CONF* SLURM_JWT SLURM_CLUSTERS",
                  .may_outlive_us = true};
  std::vector<std::string>& arguments = command.arguments;
  arguments.insert(arguments.end(), {"srun", "--jobid=" + allocation.slurm_job_id,
                                     fmt::format("--nodes={}", hosts.size()), fmt::format("--ntasks={}", hosts.size()),
                                     "--nodelist=" + fold_host_list(hosts, std::string::npos)});
  std::ranges::copy(step_options(installed_slurm_release()), std::back_inserter(arguments));
  arguments.insert(arguments.end(), {"/bin/sh", "-c", task_script(shipment)});
  return command;
}

Route explain_failure(Transport transport, std::string_view errors, std::optional<int> status) {
  Route route{.via = name_of(transport), .message = telling_line(errors, "")};
  const bool has_logged_in = contains(errors, kLoggedIn);
  if (contains(errors, kNoRoomMark)) {
    return {route.via, RouteOutcome::no_room,
            "too little is left of the job's memory limit for an agent, which might get a rank killed"};
  }
  for (const Sign& sign : kSigns) {
    if (!has_logged_in && contains(errors, sign.text))
      return {route.via, sign.outcome, telling_line(errors, sign.text)};
  }
  if (const std::string line = telling_line(errors, kOtherProcessor); !line.empty())
    return {route.via, RouteOutcome::agent_not_found, line};
  if (status && is_for_other_processor(errors)) {
    return {route.via, RouteOutcome::agent_not_found,
            fmt::format("it cannot run wireup-trace for {}, and seems to have another processor", kOwnArchitecture)};
  }
  if (const std::string library = missing_library(errors); status && !library.empty()) {
    route.outcome = RouteOutcome::agent_not_found;
    route.message = fmt::format(
        "the host lacks {}, which this build of wireup-trace needs; the portable tarball needs only glibc 2.28",
        library);
  } else if (!status) {
    route.outcome = has_logged_in ? RouteOutcome::login_blocked : RouteOutcome::timed_out;
    if (has_logged_in || route.message.empty())
      route.message =
          has_logged_in ? "logged in, and the login shell did not start the agent in time" : "no answer in time";
  } else if (lacks_program(errors, *status)) {
    route.outcome = RouteOutcome::agent_not_found;
  } else if (has_logged_in && *status == kLoginsAreDisabled) {
    route = {route.via, RouteOutcome::login_refused, "the host admits no user now: it has an /etc/nologin"};
  } else if (has_logged_in && (*status == 0 || *status == 1)) {
    route.outcome = RouteOutcome::login_ended;
  }
  if (route.message.empty()) route.message = fmt::format("it ended with status {}", status.value_or(0));
  return route;
}

std::string architecture_told_by(const Route& route) {
  return std::string{split_once(split_once(route.message, kOtherProcessor).second, ",").first};
}

// "srun: error: node[1-2]: tasks 0-1: Killed"
std::vector<std::string> hosts_of_ended_tasks(std::string_view line) {
  const auto [hosts, tasks] = split_once(split_once(line, "srun: error: ").second, ": task");
  return tasks.empty() ? std::vector<std::string>{} : expand_host_list(hosts).value_or({});
}

// "srun: error: Task launch for StepId=1.0 failed on node node3: Invalid job credential"
std::string host_of_failed_launch(std::string_view line) {
  return std::string{split_once(split_once(line, " failed on node ").second, ": ").first};
}

std::optional<AgentEnd> parse_agent_end(std::string_view line) {
  const auto [status, host] = split_once(split_once(line, kAgentEnded).second, " ");
  const auto number = parse_number<int>(status);
  return number ? std::optional{AgentEnd{std::string{trim(host)}, *number}} : std::nullopt;
}

}  // namespace wireup
