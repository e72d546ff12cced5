#include "agent/init_state.h"

#include "base/text.h"
#include "tracer/architecture.h"
#include "tracer/memory.h"

namespace wireup {
namespace {

constexpr std::uint64_t kShortestPmiGreeting = 20;  // bytes

std::optional<std::int32_t> read_variable(const ProcessImage& image, const LoadedModule& library,
                                          std::string_view name) {
  const auto address = library.address_of(name);
  return address ? read_value<std::int32_t>(image.pid(), *address) : std::nullopt;
}

// MPICH does not export its state, so in a stripped library it is the variable that MPI_Initialized looks at first.
std::optional<std::int32_t> read_what_initialized_reads(const ProcessImage& image, const LoadedModule& library) {
  const auto function = library.module->find_symbol("PMPI_Initialized");
  if (!function) return std::nullopt;
  const std::string_view code = library.module->bytes_at(function->start).substr(0, function->size);
  const auto targets = arch::referenced_addresses(code, function->start);
  if (targets.empty()) return std::nullopt;
  const Address address{library.bias + targets.front()};
  const proc::Mapping* mapping = proc::find_mapping(image.mappings(), address);
  return mapping != nullptr && mapping->writable ? read_value<std::int32_t>(image.pid(), address) : std::nullopt;
}

// 0 before, 1 inside, and more after.
InitState of_three_steps(std::int32_t state) {
  constexpr std::int32_t kHighest = 6;
  if (state < 0 || state > kHighest) return InitState::unknown;
  return state == 0 ? InitState::not_called : state == 1 ? InitState::inside : InitState::finished;
}

InitState read_from_library(const ProcessImage& image, const LoadedModule& library, const Program& program) {
  if (const auto state = read_variable(image, library, "ompi_mpi_state")) return of_three_steps(*state);
  auto state = read_variable(image, library, "MPIR_world_model_state");
  const auto major = parse_number<int>(split_once(program.mpi_version, ".").first);
  if (!state && program.mpi_family == MpiFamily::mpich && major >= 4)
    state = read_what_initialized_reads(image, library);
  if (state && *state >= 1 && *state <= 2) return InitState::finished;
  if (state == 0)
    return read_variable(image, library, "PMI_initialized").value_or(0) != 0 ? InitState::inside
                                                                             : InitState::not_finished;
  // Up to MPICH 3.3, on which MVAPICH2 builds, the state is the first field of this structure.
  const bool is_old = (program.mpi_family == MpiFamily::mpich && matches_any(program.mpi_version, "3.1* 3.2* 3.3*")) ||
                      (program.mpi_family == MpiFamily::mvapich && major == 2);
  if (is_old) state = read_variable(image, library, "MPIR_Process");
  return is_old && state ? of_three_steps(*state) : InitState::unknown;
}

}  // namespace

InitState read_init_state(const Observation& seen) {
  if (seen.program.mpi_loaded == false) return seen.waits_on_pmi() ? InitState::unknown : InitState::not_called;
  if (seen.image) {
    auto library = seen.image->find_module("libmpi.so* libmpich.so* libmpi_cray.so* libmpi_gnu*.so* libmpi_intel.so*");
    if (!library) library = seen.image->module_at_path(seen.program.executable);
    return library ? read_from_library(*seen.image, *library, seen.program) : InitState::unknown;
  }
  // With its memory closed to us, a process that has written next to nothing has not greeted its server.
  const bool is_silent = seen.channel && seen.channel->kind == ChannelKind::descriptor && seen.bytes_written &&
                         *seen.bytes_written < kShortestPmiGreeting;
  return is_silent && !seen.waits_on_pmi() ? InitState::not_called : InitState::unknown;
}

}  // namespace wireup
