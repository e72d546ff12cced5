// The programs that launch MPI jobs, and the variables by which each tells a rank who it is.
#pragma once

#include "base/proc.h"
#include "model/capture.h"

namespace wireup {

enum class Part : std::uint8_t { none, launcher, proxy, step_daemon, remote_shell };

struct KnownProgram {
  Part part = Part::none;
  LauncherKind kind = LauncherKind::unknown;
  auto operator<=>(const KnownProgram&) const = default;

  // Whether the program starts ranks itself.
  bool is_server() const { return part == Part::launcher || part == Part::proxy || part == Part::step_daemon; }
};

// `name` is the executable's file name or, if that cannot be read, the name that ps shows.
KnownProgram recognise_program(std::string_view name);
// Whether a script of this name may be a launcher. Intel's mpirun, for example, is a script that runs the real one.
bool is_launcher_script(std::string_view name);

// The prefix of a world's name if its only process got no rank from a launcher.
inline constexpr std::string_view kSingleton = "singleton";
// The prefix of the name of a world of PyTorch workers, unless the workers are themselves srun's or mpirun's tasks.
inline constexpr std::string_view kTorchWorld = "pytorch";

// What a launcher or proxy has told a rank through its environment.
struct RankIdentity {
  Rank rank{};
  std::string world_name;  // empty if the environment does not have it
  std::string parent_world;
  std::string step;
  std::optional<std::int32_t> world_size;
  std::optional<std::int32_t> local_size;
};
std::optional<RankIdentity> identify_rank(LauncherKind server, const proc::Environment& environment);

// "4711.0" from a step daemon's title, "slurmstepd: [4711.0]"; "" for the batch and extern steps.
std::string step_of_daemon(const std::vector<std::string>& command);

}  // namespace wireup
