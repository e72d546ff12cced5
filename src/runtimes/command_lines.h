// What the command lines of launchers, proxies and remote shells say about a launch.
#pragma once

#include <functional>
#include <span>

#include "model/process.h"

namespace wireup {

using CommandLine = std::span<const std::string>;

// The option's value. It is also found if the whole command is one word, as in `bash -c`.
std::string option_value(CommandLine command, std::string_view option);

// Where a proxy is told to find its launcher: one endpoint, or one for each of the launcher's addresses.
std::vector<Endpoint> callbacks_in(CommandLine command);
// The host that ssh or rsh logs in to.
std::optional<std::string> remote_shell_target(CommandLine command);
std::vector<std::string> srun_targets(CommandLine command);

struct LauncherArguments {
  std::vector<std::string> hosts;
  std::string host_file;
  std::optional<std::int32_t> job_size;
  std::string directory;  // in which the ranks are to run
};
// Hydra splits its arguments in place, so /proc shows "-hosts a:2,b:2 ./app" as "-hosts a 2 b 2 ./app". The list of
// hosts then ends at the first word that `is_program`.
LauncherArguments read_launcher_arguments(CommandLine command, const std::function<bool(std::string_view)>& is_program);
// The ranks' working directory, for a launcher whose own working directory is `own`.
std::string directory_of_ranks(CommandLine command, const std::string& own);

inline constexpr std::size_t kLargestHostFile = std::size_t{16} << 20;
// The hosts of a host file in Hydra's, Intel's or Open MPI's form, in order and each once.
std::vector<std::string> hosts_in_file(std::string_view text);

// Whether two names are equal, or one is the other plus a domain, as in "node1" and "node1.example.org".
bool same_host_name(std::string_view left, std::string_view right);
bool is_numeric_address(std::string_view name);
// Whether the name or address means "this host" wherever it is used, as localhost does.
bool names_own_host(std::string_view name);

}  // namespace wireup
