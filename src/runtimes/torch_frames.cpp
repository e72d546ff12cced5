#include "runtimes/torch_frames.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "runtimes/functions.h"
#include "runtimes/launchers.h"
#include "runtimes/runtime.h"

namespace wireup {
namespace {

constexpr std::string_view kTorchLibraries = "libtorch* libc10* libgloo* libnccl* librccl*";
constexpr std::string_view kBeneathTorch = "libc.so* libc-2.* libpthread* libstdc++* libuv* libcuda* [vdso]";
// TCPStore's constructor connects to the store. In the process that hosts the store, it waits until all have connected.
constexpr std::string_view kOpensStore = "c10d::TCPStore::TCPStore c10d::TCPStore::waitForWorkers";
// NCCL makes a communicator in the first collective. Rank 0 publishes an address through the store, and all ranks then
// meet there over TCP. A stripped libnccl shows only the names of its public functions.
constexpr std::string_view kNcclBootstrap =
    "ncclCommInitRank* ncclCommSplit bootstrapInit bootstrapAllGather c10d::NCCLComm::create* "
    "c10d::ProcessGroupNCCL::initNCCLComm c10d::ProcessGroupNCCL::getNCCLComm";
constexpr std::string_view kGlooConnects =
    "gloo::*::connect* gloo::*::waitUntilConnected gloo::*::createAndConnectAllPairs "
    "c10d::ProcessGroupGloo::ProcessGroupGloo";

// The first row that matches any frame wins.
constexpr auto kNativePhases = std::to_array<runtimes::Names<Phase>>({
    {Phase::rendezvous, kOpensStore},
    {Phase::key_exchange, "c10d::TCPStore::* c10d::FileStore::*"},
    {Phase::connect, kGlooConnects},
    {Phase::connect, kNcclBootstrap},
});
// Names for the calls that no Python frame names, with the native functions that show them.
constexpr auto kNativeCalls = std::to_array<runtimes::Names<std::string_view>>({
    {"backward", "c10d::Reducer::finalize_backward"},
    {"Work.wait", "c10d::*Work*::wait c10d::*Work*::synchronize*"},
    {"Store.wait", "c10d::*Store::get c10d::*Store::wait c10d::TCPStore::doWait"},
    // These are not counted as blocking: the GPU may be computing, or may be waiting in a collective's kernel.
    {"NCCL", "nccl*"},
    {"cudaSynchronize", "cuda*Synchronize cu*Synchronize at::cuda::memcpy_and_sync c10::cuda::*_synchronize"},
});

std::string_view without_parameters(const Frame& frame) {
  return std::string_view{frame.function}.substr(0, frame.function.find_first_of("(@"));
}

const Frame* find_torch_frame(const Stack& stack, std::string_view functions) {
  const auto found = std::ranges::find_if(stack, [&](const Frame& frame) {
    return matches_any(without_parameters(frame), functions) &&
           (matches_any(frame.module, kTorchLibraries) || frame.module.starts_with("libcuda"));
  });
  return found != stack.end() ? &*found : nullptr;
}

// A PyTorch that runs from its source tree is not `in_library`, so its path is checked too.
bool is_torchs(const PythonFrame& frame) { return frame.in_library || contains(frame.file, "/torch/distributed/"); }

bool runs_any(const PythonStack& python, std::string_view functions) {
  return std::ranges::any_of(
      python, [&](const PythonFrame& frame) { return is_torchs(frame) && matches_any(frame.function, functions); });
}

// Other libraries have a `reduce` or a `send` too, so a Python name counts only if a native frame shows PyTorch.
std::string name_collective(const Stack& stack, const PythonStack& python, bool is_setting_up) {
  const auto* native = std::ranges::find_if(
      kNativeCalls, [&](const auto& row) { return find_torch_frame(stack, row.patterns) != nullptr; });
  const bool polls_store = runs_any(python, "_store_based_barrier");
  if (native == kNativeCalls.end() && !is_setting_up && !polls_store) return "";
  if (polls_store || runs_any(python, "new_group")) return "new_group";
  const std::string_view name = native != kNativeCalls.end() && !is_setting_up ? native->meaning : "Work.wait";
  if (awaited_by(name) != Awaits::nobody && !python.empty() && is_torchs(python.front()) &&
      awaited_by(python.front().function) != Awaits::nobody)
    return python.front().function;
  return std::string{name};
}

bool is_in_mpi_init(const Capture& capture, const Process& rank) {
  const auto starts_mpi = [](const Frame& frame) { return call_of_function(frame.function, true) == Call::start_up; };
  return rank.state().init == InitState::inside || capture.wait_of(rank).target == WaitTarget::pmi ||
         std::ranges::any_of(capture.stack_of(rank), starts_mpi);
}

// Whether the rank used torch.distributed in the last sample that saw it alive.
bool shows_distributed(const Capture& capture, const Process& rank) {
  if (rank.world && capture.worlds[*rank.world].name.starts_with(kTorchWorld)) return true;
  if (!capture.program_of(rank).torch_version) return false;
  const auto last = std::find_if(rank.states.rbegin(), rank.states.rend(), std::mem_fn(&ProcessState::is_alive));
  return (last != rank.states.rend() && has_process_group(capture, rank, rank.states.rend() - last - 1)) ||
         place_in_pytorch(capture.stack_of(rank), capture.python_stack_of(rank)).call == kTorchInit;
}

}  // namespace

TorchPlace place_in_pytorch(const Stack& stack, const PythonStack& python) {
  TorchPlace place;
  for (const auto& [phase, functions] : kNativePhases) {
    const Frame* frame = place.phase ? nullptr : find_torch_frame(stack, functions);
    if (frame != nullptr) place = {.phase = phase, .phase_frame = std::string{without_parameters(*frame)}};
  }
  const bool is_connecting =
      find_torch_frame(stack, kGlooConnects) != nullptr || find_torch_frame(stack, kNcclBootstrap) != nullptr;
  // Without Python frames, a later process group cannot be told from the first, so assume the first.
  const bool seems_in_init = python.empty() && find_torch_frame(stack, kGlooConnects) != nullptr;
  if (runs_any(python, kTorchInit) || place.phase == Phase::rendezvous || seems_in_init) {
    place.call = kTorchInit;
    if (runs_any(python, "_store_based_barrier")) return {place.call, Phase::barrier, "_store_based_barrier"};
    if (!place.phase && runs_any(python, "_create_c10d_store")) place.phase = Phase::rendezvous;
    return place;
  }
  place.call = name_collective(stack, python, is_connecting);
  if (!is_connecting) place.phase.reset();
  return place;
}

bool is_python_ending(const Stack& stack) {
  return std::ranges::any_of(stack,
                             [](const Frame& frame) { return matches_any(frame.function, "*Py_Finalize* exit"); });
}

std::optional<Phase> phase_of_torchrun(const Stack& stack, const PythonStack& python) {
  if (runs_any(python, "_exit_barrier") || is_python_ending(stack)) return Phase::running;
  if (runs_any(python, "_rendezvous get_rendezvous_handler")) return Phase::rendezvous;
  if (runs_any(python, "launch_agent")) return Phase::exec;
  if (!python.empty()) return Phase::launch;
  return find_torch_frame(stack, "c10d::TCPStore::*") != nullptr ? std::optional{Phase::rendezvous} : std::nullopt;
}

bool is_helper_in_pytorch(const Stack& stack, const PythonStack& python) {
  if (!python.empty()) {
    return python.back().function == "_bootstrap" && python.front().function == "wait" &&
           std::ranges::all_of(python, &PythonFrame::in_library);
  }
  const auto is_its_own = [](const Frame& frame) {
    return matches_any(frame.module, kTorchLibraries) || matches_any(frame.module, kBeneathTorch);
  };
  return !stack.empty() && std::ranges::all_of(stack, is_its_own) &&
         find_torch_frame(stack, "torch::autograd::*") == nullptr;
}

bool is_idle_data_loader(const PythonStack& python) {
  const auto loop = std::ranges::find(python, "_worker_loop", &PythonFrame::function);
  return loop != python.end() && loop != python.begin() && std::prev(loop)->function == "get";
}

bool has_process_group(const Capture& capture, const Process& worker, std::size_t sample) {
  return std::ranges::any_of(worker.threads, [&](const Thread& thread) {
    if (&thread == &worker.threads.front()) return false;
    const auto stack = thread.stacks[sample];
    const bool has_name = thread.name && matches_any(capture.labels[*thread.name], "pt_gloo_runloop pt_nccl_*");
    if (!stack) return has_name && sample + 1 == worker.states.size();
    return has_name || find_torch_frame(capture.stacks[*stack],
                                        "c10d::ProcessGroupGloo::runLoop c10d::ProcessGroupNCCL::*atchdog*") != nullptr;
  });
}

bool meet_through_pytorch(const Capture& capture, std::span<const Process* const> ranks) {
  const auto some = [&](const auto& test) {
    return std::ranges::any_of(ranks, [&](const Process* rank) { return test(capture, *rank); });
  };
  const auto has_torch = [](const Capture& all, const Process& rank) {
    return all.program_of(rank).torch_version.has_value();
  };
  if (some(shows_distributed)) return !some(is_in_mpi_init);
  // A PyTorch built with MPI support always loads the MPI library, so the init state decides whether it uses MPI.
  const auto may_use_mpi = [](const Capture& /*all*/, const Process& rank) {
    return rank.state().init != InitState::not_called;
  };
  const auto has_store = [](const Capture& all, const Process& rank) {
    return all.launch_of(rank).rendezvous.has_value();
  };
  return some(has_torch) && !some(may_use_mpi) && (capture.job.launcher == LauncherKind::srun || some(has_store));
}

bool is_torchrun(const Capture& capture, const Process& process) {
  return process.role == Role::launcher && capture.launch_of(process).rendezvous;
}

}  // namespace wireup
