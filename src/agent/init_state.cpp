#include "agent/init_state.h"

#include <set>

#include "base/text.h"
#include "runtimes/libraries.h"
#include "tracer/architecture.h"
#include "tracer/memory.h"

namespace wireup {
namespace {

constexpr std::uint64_t kShortestPmiGreeting = 20;  // bytes

template <class Value = std::int32_t>
std::optional<Value> read_variable(const ProcessImage& image, const LoadedModule& library, std::string_view name) {
  const auto address = library.address_of(name);
  return address ? read_value<Value>(image.pid(), *address) : std::nullopt;
}

// A function, and the helpers that it calls which are small enough to do no more than read a variable.
std::vector<Module::Range> with_accessors(const Module& library, std::string_view name) {
  constexpr std::uint64_t kLongestAccessor = 64;  // bytes
  const auto function = library.find_symbol(name);
  if (!function) return {};
  std::vector<Module::Range> functions{*function};
  for (const std::uint64_t target : arch::called_addresses(library.code_of(*function), function->start)) {
    const auto called = library.function_at(target);
    if (called && called->start == target && called->size <= kLongestAccessor) functions.push_back(*called);
  }
  return functions;
}

// Since 3.4, MPICH's state is 0 before MPI_Init has finished, then 1, and 2 after MPI_Finalize. A stripped library does
// not name it. It is taken to be the one variable that MPI_Finalized tests for 2 and that MPI_Initialized reads too.
std::optional<std::int32_t> read_unnamed_state(const ProcessImage& image, const LoadedModule& library) {
  const Module& module = *library.module;
  std::set<std::uint64_t> read;
  for (const Module::Range function : with_accessors(module, "PMPI_Initialized")) {
    for (const auto variable : arch::referenced_addresses(module.code_of(function), function.start))
      read.insert(variable);
  }
  std::set<arch::Variable> fitting;
  for (const Module::Range function : with_accessors(module, "PMPI_Finalized")) {
    for (const auto variable : arch::variables_tested_for(module.code_of(function), function.start, 2)) {
      if (read.contains(variable.address)) fitting.insert(variable);
    }
  }
  if (fitting.size() != 1) return std::nullopt;
  Address address{library.bias + fitting.begin()->address};
  if (fitting.begin()->is_behind_pointer) address = read_value<Address>(image.pid(), address).value_or(Address{});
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
  // Up to Open MPI 3.1.0, two flags hold the state.
  const auto has_begun = read_variable<std::uint8_t>(image, library, "ompi_mpi_init_started");
  const auto has_finished = read_variable<std::uint8_t>(image, library, "ompi_mpi_initialized");
  if (has_begun && has_finished) return of_three_steps(*has_finished != 0 ? 2 : *has_begun != 0 ? 1 : 0);
  auto state = read_variable(image, library, "MPIR_world_model_state");
  if (!state && program.mpi_family != MpiFamily::open_mpi) state = read_unnamed_state(image, library);
  if (state && *state >= 1 && *state <= 2) return InitState::finished;
  if (state == 0)
    return read_variable(image, library, "PMI_initialized").value_or(0) != 0 ? InitState::inside
                                                                             : InitState::not_finished;
  // Up to MPICH 3.3, on which MVAPICH2 builds, the state is the first field of this structure.
  const bool is_old = (program.mpi_family == MpiFamily::mpich && matches_any(program.mpi_version, "3.1* 3.2* 3.3*")) ||
                      (program.mpi_family == MpiFamily::mvapich && program.mpi_version.starts_with("2."));
  if (is_old) state = read_variable(image, library, "MPIR_Process");
  return is_old && state ? of_three_steps(*state) : InitState::unknown;
}

}  // namespace

InitState read_init_state(const Observation& seen) {
  if (seen.program.mpi_loaded == false) return seen.waits_on_pmi() ? InitState::unknown : InitState::not_called;
  if (seen.image) {
    // Which of an MPI's libraries holds its state differs between makers and releases.
    std::vector<std::string_view> paths;
    for (const Library& library : seen.program.libraries) {
      if (kind_of_library(base_name(library.path)) == LibraryKind::mpi) paths.push_back(library.path);
    }
    if (paths.empty()) {  // It is linked in, or was known by its symbols alone.
      paths.push_back(seen.program.executable);
      for (const Library& library : seen.program.libraries) paths.push_back(library.path);
    }
    for (const std::string_view path : paths) {
      const auto library = seen.image->module_at_path(path);
      const InitState state = library ? read_from_library(*seen.image, *library, seen.program) : InitState::unknown;
      if (state != InitState::unknown) return state;
    }
    return InitState::unknown;
  }
  // With its memory closed to us, a process that has written next to nothing has not greeted its server.
  const bool is_silent = seen.channel && seen.channel->kind == ChannelKind::descriptor && seen.bytes_written &&
                         *seen.bytes_written < kShortestPmiGreeting;
  return is_silent && !seen.waits_on_pmi() ? InitState::not_called : InitState::unknown;
}

}  // namespace wireup
