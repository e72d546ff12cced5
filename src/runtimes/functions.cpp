#include "runtimes/functions.h"

#include "runtimes/runtime.h"

namespace wireup {
namespace {

// One spelling for C, profiling and Fortran names: PMPI_Init, mpi_init_ and mpi_init_f08_ are all mpi_init.
std::string call_key(std::string_view name) {
  std::string key{name};
  for (char& c : key) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (key.starts_with("pmpi_")) key.erase(0, 1);
  key.erase(key.find_last_not_of('_') + 1);
  if (key.ends_with("_f08")) key.resize(key.size() - 4);
  return key;
}

}  // namespace

Call call_of_function(std::string_view name, bool may_be_programs_own) {
  const std::string key = call_key(name);
  const bool is_mpis = key.starts_with("mpi_") && (!may_be_programs_own || name.starts_with("PMPI_"));
  return runtimes::look_up(&runtimes::Runtime::calls, key).value_or(is_mpis ? Call::other : Call::none);
}

std::string standard_name_of(std::string_view name) {
  // A tail call leaves no frame for MPI_Finalize, only for the function that does its work.
  if (call_of_function(name, false) == Call::finalize) return "MPI_Finalize";
  std::string key = call_key(name);
  if (key.starts_with("internal_") && name[9] >= 'A' && name[9] <= 'Z') key.replace(0, 8, "mpi");  // MPICH since 4.0
  if (!key.starts_with("mpi_") || key[4] < 'a' || key[4] > 'z') return "";
  for (const std::string_view variant : {"_f08ts", "_c"}) {
    if (key.ends_with(variant)) key.resize(key.size() - variant.size());
  }
  key[4] = static_cast<char>(key[4] - 'a' + 'A');
  return key.replace(0, 3, "MPI");
}

Awaits awaited_by(std::string_view standard_name) {
  return runtimes::look_up(&runtimes::Runtime::waits, standard_name).value_or(Awaits::nobody);
}

std::optional<Phase> phase_of_function(std::string_view name) {
  return runtimes::look_up(&runtimes::Runtime::phases, name);
}

Activity activity_of_function(std::string_view name, std::string_view library) {
  return std::min(runtimes::look_up(&runtimes::Runtime::activities, name).value_or(Activity::none),
                  runtimes::look_up(&runtimes::Runtime::activities, library).value_or(Activity::none));
}

}  // namespace wireup
