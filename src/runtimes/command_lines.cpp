#include "runtimes/command_lines.h"

#include <set>

#include "base/text.h"
#include "model/addresses.h"
#include "model/host_list.h"
#include "model/rank_set.h"

namespace wireup {
namespace {

// Option names are listed without dashes, since launchers accept one or two.
constexpr std::string_view kHostOptions = "hosts host H hostlist";
constexpr std::string_view kHostFileOptions = "f hostfile machinefile machine default-hostfile";
constexpr std::string_view kSizeOptions = "n np c";
constexpr std::string_view kDirectoryOptions = "wdir wd gwdir";
// These options are listed only so that their values are not mistaken for the program.
constexpr std::string_view kOptionsWithValue = "launcher* bootstrap* x prefix path configfile app rmk gtool";
constexpr std::string_view kOptionsWithTwoValues = "genv env mca gmca *mca";

std::optional<Endpoint> parse_endpoint(std::string_view host, std::string_view port) {
  const auto number = parse_number<std::uint16_t>(port);
  return number && !host.empty() ? std::optional{Endpoint{std::string{host}, *number}} : std::nullopt;
}

// "user@node1:4" is node1.
std::optional<std::string> host_of_entry(std::string_view entry) {
  entry = split_once(entry.substr(entry.find('@') + 1), ":").first;
  return is_host_name(entry) && !parse_number<int>(entry) ? std::optional{std::string{entry}} : std::nullopt;
}

void add_hosts(std::string_view list, std::vector<std::string>& hosts) {
  for (const std::string_view entry : words(list, ",")) {
    if (auto host = host_of_entry(entry)) hosts.push_back(std::move(*host));
  }
}

void drop_repeats(std::vector<std::string>& hosts) {
  std::set<std::string> seen;
  std::erase_if(hosts, [&](const std::string& host) { return !seen.insert(host).second; });
}

}  // namespace

std::string option_value(CommandLine command, std::string_view option) {
  bool is_next = false;
  for (const std::string& argument : command) {
    if (!is_next && !contains(argument, option)) continue;
    for (const std::string_view word : words(argument, " \"'\\")) {
      if (is_next) return std::string{word};
      const auto [name, value] = split_once(word, "=");
      if (name == option && !value.empty()) return std::string{value};
      is_next = word == option;
    }
  }
  return "";
}

std::vector<Endpoint> callbacks_in(CommandLine command) {
  std::vector<Endpoint> endpoints;
  const auto add = [&](std::string_view host, std::string_view port) {
    if (auto endpoint = parse_endpoint(host, port)) endpoints.push_back(std::move(*endpoint));
  };
  const std::string control = option_value(command, "--control-port");
  add(split_once(control, ":").first, split_once(control, ":").second);
  add(option_value(command, "--upstream-host"), option_value(command, "--upstream-port"));
  add(option_value(command, "MPISPAWN_MPIRUN_HOST"), option_value(command, "MPISPAWN_CHECKIN_PORT"));
  // "NAME;tcp://10.0.0.1,10.0.1.1:40000", to which PRRTE adds ":MASKS"
  for (const std::string_view option : {"orte_hnp_uri", "prte_hnp_uri"}) {
    const std::string uri = option_value(command, option);
    const auto [addresses, rest] = split_once(split_once(split_once(uri, "tcp://").second, ";").first, ":");
    for (const std::string_view address : words(addresses, ",")) add(address, split_once(rest, ":").first);
  }
  std::ranges::stable_partition(endpoints, [](const Endpoint& each) { return !is_loopback(each.host); });
  return endpoints;
}

std::optional<std::string> remote_shell_target(CommandLine command) {
  constexpr std::string_view kFlagsWithValue = "BbcDEeFIiJLlmOoPpQRSWw";
  for (std::size_t i = 1; i < command.size(); ++i) {
    const std::string& word = command[i];
    if (!word.starts_with('-')) return host_of_entry(word);
    if (!word.starts_with("--") && word.find_first_of(kFlagsWithValue) == word.size() - 1) ++i;
  }
  return std::nullopt;
}

std::vector<std::string> srun_targets(CommandLine command) {
  std::string list = option_value(command, "--nodelist");
  if (list.empty()) list = option_value(command, "-w");
  return expand_host_list(list).value_or({});
}

LauncherArguments read_launcher_arguments(CommandLine command,
                                          const std::function<bool(std::string_view)>& is_program) {
  LauncherArguments found;
  bool in_host_list = false;
  std::int64_t size = 0;
  for (std::size_t i = 1; i < command.size(); ++i) {
    const std::string_view word = command[i];
    if (!word.starts_with('-')) {
      const bool is_last = is_program(word);
      // Skip the program's own arguments, up to the colon that starts the next program.
      while (is_last && i < command.size() && command[i] != ":") ++i;
      in_host_list = in_host_list && !is_last;
      if (in_host_list) add_hosts(word, found.hosts);
      continue;
    }
    auto [option, value] = split_once(word.substr(word.starts_with("--") ? 2 : 1), "=");
    const auto take_value = [&, attached = value]() -> std::string_view {
      return attached.empty() && i + 1 < command.size() ? command[++i] : attached;
    };
    in_host_list = matches_any(option, kHostOptions);
    if (in_host_list) {
      add_hosts(take_value(), found.hosts);
    } else if (matches_any(option, kHostFileOptions)) {
      found.host_file = take_value();
    } else if (matches_any(option, kSizeOptions)) {
      size += parse_number<std::int32_t>(take_value()).value_or(0);
    } else if (matches_any(option, kDirectoryOptions)) {
      found.directory = take_value();
    } else if (matches_any(option, kOptionsWithValue)) {
      take_value();
    } else if (matches_any(option, kOptionsWithTwoValues) && !contains(take_value(), "=")) {
      ++i;
    }
  }
  if (size > 0 && size <= kMaxRanks) found.job_size = size;
  drop_repeats(found.hosts);
  return found;
}

std::string directory_of_ranks(CommandLine command, const std::string& own) {
  const auto is_path = [](std::string_view word) { return contains(word, "/"); };
  const std::string given = read_launcher_arguments(command, is_path).directory;
  return given.empty() ? own : given.starts_with('/') ? given : own + "/" + given;
}

std::vector<std::string> hosts_in_file(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<std::string> hosts;
  for (const std::string_view line : words(text, "\r\n")) {
    const auto fields = words(split_once(line, "#").first);
    if (!fields.empty()) add_hosts(fields.front(), hosts);
  }
  drop_repeats(hosts);
  return hosts;
}

bool is_numeric_address(std::string_view name) {
  return contains(name, ":") || name.find_first_not_of("0123456789.") == std::string_view::npos;
}

bool names_own_host(std::string_view name) { return is_loopback(name) || matches_any(name, "localhost 0.0.0.0"); }

bool same_host_name(std::string_view left, std::string_view right) {
  if (left.size() > right.size()) std::swap(left, right);
  return left == right || (!is_numeric_address(left) && right.starts_with(left) && right[left.size()] == '.');
}

}  // namespace wireup
