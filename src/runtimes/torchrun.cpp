#include "runtimes/torchrun.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "model/rank_set.h"

namespace wireup {
namespace {

constexpr std::uint16_t kMasterPort = 29500;
constexpr std::uint16_t kC10dPort = 29400;
constexpr std::string_view kTorchrunFlags = "standalone m module no_python run_path use_env virtual_local_rank";

// The arguments that follow torchrun's script or module name; nothing if the command is not torchrun.
std::optional<CommandLine> torchrun_arguments(CommandLine command) {
  if (command.empty() || !matches_any(base_name(command.front()), "python* pypy*")) return std::nullopt;
  for (std::size_t i = 1; i < command.size(); ++i) {
    const std::string_view word = command[i];
    if (matches_any(word, "-W -X")) {
      ++i;
    } else if (!word.starts_with('-') || matches_any(word, "-mtorch*")) {
      const bool is_it = matches_any(word, "torchrun */torchrun */torch/distributed/run.py") ||
                         word.ends_with("torch.distributed.run") || word.ends_with("torch.distributed.launch");
      return is_it ? std::optional{command.subspan(i + 1)} : std::nullopt;
    }
  }
  return std::nullopt;
}

class TorchrunOptions {
 public:
  // The first word that is not an option is the user's script. The words after it are the script's arguments.
  TorchrunOptions(CommandLine arguments, const proc::Environment& environment) : environment_{environment} {
    for (std::size_t i = 0; i < arguments.size() && arguments[i].starts_with('-'); ++i) {
      const std::string_view word = arguments[i];
      const auto [option, attached] = split_once(word.substr(word.starts_with("--") ? 2 : 1), "=");
      std::string name{option};
      std::ranges::replace(name, '-', '_');
      const bool is_whole = contains(word, "=") || (!word.starts_with("--") && name.size() > 1);  // as in -r3
      if (matches_any(name, kTorchrunFlags)) {
        given_.emplace_back(std::move(name), "1");
      } else {
        given_.emplace_back(std::move(name), is_whole || i + 1 == arguments.size() ? attached : arguments[++i]);
      }
    }
  }

  // If an option is repeated, the last one counts. Python accepts any prefix of an option's name, such as --nnode.
  std::string_view get(std::string_view name, std::string_view otherwise = "") const {
    const auto found = std::find_if(given_.rbegin(), given_.rend(), [&](const auto& option) {
      return option.first.size() > 2 && name.starts_with(option.first);
    });
    if (found != given_.rend()) return found->second;
    std::string variable = "PET_" + std::string{name};
    std::ranges::transform(variable, variable.begin(), [](unsigned char letter) { return std::toupper(letter); });
    return environment_.find(variable).value_or(otherwise);
  }

 private:
  const proc::Environment& environment_;
  std::vector<std::pair<std::string, std::string_view>> given_;
};

std::optional<Endpoint> store_at(std::string_view host, std::optional<std::uint16_t> port) {
  return !host.empty() && port > 0 ? std::optional{Endpoint{std::string{host}, *port}} : std::nullopt;
}

}  // namespace

std::optional<std::int32_t> count_of_processes(std::string_view text) {
  const auto number = parse_number<std::int32_t>(text);
  return number >= 0 && number < kMaxRanks ? number : std::nullopt;
}

bool is_torchrun(CommandLine command) { return torchrun_arguments(command).has_value(); }

Rendezvous rendezvous_of_agent(CommandLine command, const proc::Environment& environment) {
  const auto arguments = torchrun_arguments(command);
  if (!arguments) return {};
  const TorchrunOptions options{*arguments, environment};
  Rendezvous told{.size = count_of_processes(split_once(options.get("nnodes", "1"), ":").first)};
  if (options.get("standalone", "0") != "0") return told;  // torchrun then chooses a free port.
  const std::string_view backend = options.get("rdzv_backend", "static");
  const std::string_view endpoint = options.get("rdzv_endpoint");
  told.id = options.get("rdzv_id");
  if (backend == "c10d") told.store = parse_store(endpoint.empty() ? "localhost" : endpoint, kC10dPort);
  if (backend != "static") return told;
  told.number = count_of_processes(options.get("node_rank", "0"));
  const std::string_view port = options.get("master_port");
  told.store = !endpoint.empty() ? parse_store(endpoint)
                                 : store_at(options.get("master_addr", "127.0.0.1"),
                                            port.empty() ? kMasterPort : parse_number<std::uint16_t>(port));
  // Newer releases choose a free port if a single node was given none.
  if (told.size == 1 && endpoint.empty() && port.empty()) told.store.reset();
  return told;
}

Rendezvous rendezvous_of_worker(const proc::Environment& environment) {
  return {
      .store = store_at(environment.get("MASTER_ADDR"), parse_number<std::uint16_t>(environment.get("MASTER_PORT"))),
      .size = count_of_processes(environment.get("WORLD_SIZE")),
      .number = count_of_processes(environment.get("RANK"))};
}

std::optional<Endpoint> parse_store(std::string_view text, std::uint16_t default_port) {
  const std::size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return store_at(host,
                  colon == std::string_view::npos ? default_port : parse_number<std::uint16_t>(text.substr(colon + 1)));
}

bool listens_everywhere(const Socket& socket) {
  return socket.state == SocketState::listen && matches_any(socket.local.host, "0.0.0.0 ::");
}

bool belongs_to_store(const Socket& socket, std::span<const Socket> of_its_process, const LaunchPart& launch) {
  if (launch.rendezvous && launch.rendezvous->store && socket.peer.port == launch.rendezvous->store->port) return true;
  return std::ranges::any_of(of_its_process, [&](const Socket& own) {
    return listens_everywhere(own) && (own.local.port == socket.local.port || own.local.port == socket.peer.port);
  });
}

}  // namespace wireup
