// What torchrun's command line, and the variables of PyTorch's workers, say about how they meet.
#pragma once

#include "base/proc.h"
#include "model/process.h"
#include "runtimes/command_lines.h"

namespace wireup {

// Whether the command is Python running the script torchrun, or the module torch.distributed.run or .launch.
bool is_torchrun(CommandLine command);
// Applies torchrun's defaults and its PET_ variables. Empty if the command is another program that embeds the agent.
Rendezvous rendezvous_of_agent(CommandLine command, const proc::Environment& environment);
// From RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT.
Rendezvous rendezvous_of_worker(const proc::Environment& environment);
// Parses a rank or a world size. Nothing if it is negative, or too large for any job.
std::optional<std::int32_t> count_of_processes(std::string_view text);
// Parses "node1:29500" or "[fd00::1]:29500". The port may be left out if there is a default.
std::optional<Endpoint> parse_store(std::string_view text, std::uint16_t default_port = 0);

// PyTorch's store listens on all addresses, while Gloo and NCCL each choose one.
bool listens_everywhere(const Socket& socket);
// Whether the socket is the store's listener, or either end of a connection to the store.
bool belongs_to_store(const Socket& socket, std::span<const Socket> of_its_process, const LaunchPart& launch);

}  // namespace wireup
