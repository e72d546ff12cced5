// Typed reads of /proc. A process can end between any two reads, so each of them can fail. Reads of a process's
// memory (command line, environment, maps) block while it holds its memory lock: see base/within.h.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/deadline.h"
#include "base/ids.h"
#include "base/result.h"

namespace wireup::proc {

std::string path(Pid pid, std::string_view entry);
std::string path(Pid pid, Tid tid, std::string_view entry);

std::vector<Pid> list_processes();
std::vector<Tid> list_threads(Pid pid);
// Those of all its threads, also the ones that hidepid hides.
std::vector<Pid> list_children(Pid pid);

struct Stat {
  std::string name;
  char state = '?';  // R, S, D, T, t, Z, ...
  Pid parent{};
  Seconds cpu_time = 0;
  std::uint64_t start_ticks = 0;  // With the pid, this identifies a process for good.
  int thread_count = 0;
  int cpu = 0;          // on which it last ran
  int wait_status = 0;  // of a zombie, as wait(2) gives it
};
Result<Stat> read_stat(Pid pid);
Result<Stat> read_stat(Pid pid, Tid tid);
Seconds unix_time_of(std::uint64_t start_ticks);

// The value of "NAME: value" in the text of status, io, sched or fdinfo; "" if there is no such line.
std::string_view field(std::string_view text, std::string_view name);

Result<std::vector<std::string>> read_command_line(Pid pid);

// A process's environment as it was at exec.
class Environment {
 public:
  Environment() = default;
  explicit Environment(std::string block) : block_{'\0' + std::move(block)} {}

  std::optional<std::string_view> find(std::string_view name) const;
  std::string_view get(std::string_view name) const { return find(name).value_or(""); }
  std::vector<std::pair<std::string_view, std::string_view>> entries() const;

 private:
  std::string block_;  // NAME=value strings, each after a NUL
};
Result<Environment> read_environment(Pid pid);

struct Mapping {
  Address start{};
  Address end{};
  bool writable = false;
  bool executable = false;
  bool shared = false;
  bool deleted = false;
  std::uint64_t offset = 0;
  dev_t device = 0;
  ino_t inode = 0;
  std::string_view path;  // without " (deleted)"; or "[stack]", "[vdso]", "". It is valid until the program ends.
};
using Mappings = std::vector<Mapping>;  // in order of address
Result<Mappings> read_mappings(Pid pid);
Mappings parse_mappings(std::string_view text);
const Mapping* find_mapping(const Mappings& mappings, Address address);

// Where a thread that is asleep in the kernel entered it.
struct Syscall {
  long number = -1;  // -1 if it sleeps outside any system call, as in a page fault
  std::array<std::uint64_t, 6> arguments{};
  Address stack_pointer{};
  Address program_counter{};
  bool operator==(const Syscall&) const = default;
};
// Nothing for a thread that is running. Needs the same rights as ptrace.
Result<std::optional<Syscall>> read_syscall(Pid pid, Tid tid);

// Makes this process, and those that it starts, the first that the kernel kills when memory runs out.
void volunteer_for_oom_killer();

// Soft limits by the kernel's name ("open files", "locked memory"); unlimited ones are left out.
Result<std::map<std::string, std::uint64_t>> read_limits(Pid pid);

}  // namespace wireup::proc
