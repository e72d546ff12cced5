#include "attach/transports/shipping.h"

#include <elf.h>

#include <cstring>
#include <mutex>

#include "attach/transports/memory_guard.h"
#include "base/files.h"
#include "base/text.h"
#include "base/within.h"
#include "protocol/framing.h"

namespace wireup {
namespace {

constexpr std::size_t kLargestProgram = std::size_t{1} << 30;
constexpr Seconds kReadPatience = 5;

// A directory will do if it lets programs run and would keep most of its room: a full /tmp may be why the job hangs.
// `timeout` is the lease of a copy whose sender has been killed. A copy in a tmpfs is charged to the job's memory. A
// task that gives up still reads its input: one that left early might stop srun from feeding the others.
constexpr std::string_view kScript =
    "(set -f; {guard} || {{ echo {ready}; timeout 60 head -c {size} >/dev/null; exit 1; }}; "
    "m=$(uname -m); [ \"${{m:-{architecture}}}\" = {architecture} ] || {{ echo \"{other}$m\" >&2; "
    "[ -z \"$SLURMD_NODENAME\" ] || {{ echo {ready}; timeout 60 head -c {size} >/dev/null; }}; exit 126; }}; "
    "for d in /tmp /dev/shm /var/tmp \"$HOME\"; do "
    "f=$(mktemp -p \"$d\" wireup-trace.XXXXXX 2>/dev/null) || continue; "
    "exec 3<\"$f\"; chmod 700 \"$f\"; rm -f \"$f\"; "
    "[ -x /proc/self/fd/3 ] && [ $(($(stat -f -c %a*%S \"$d\") / 4)) -gt {size} ] || continue; "
    "echo {ready}; timeout 60 head -c {size} >/proc/self/fd/3; "
    "[ $(stat -L -c %s /proc/self/fd/3) = {size} ] || exit 1; "
    "exec /proc/self/fd/3 {command}; done; "
    "echo {ready}; timeout 60 head -c {size} >/dev/null; "
    "echo \"wireup-trace is not installed there, and none of /tmp, /dev/shm, /var/tmp and the home directory "
    "can hold and run a copy\" >&2; exit 126)";

// A home directory that all hosts share may put our own build on the PATH there.
constexpr std::string_view kScriptWithoutProgram =
    "({guard} || exit 1; echo {ready}; wireup-trace --version >/dev/null 2>&1 && exec wireup-trace {command}; "
    "echo {complaint} >&2; exit 126)";

const std::map<std::string, std::uint16_t, std::less<>> kElfMachines{{"x86_64", EM_X86_64}, {"aarch64", EM_AARCH64}};

std::optional<std::string> read_program(const std::string& path, std::string_view architecture) {
  const auto read = [path] { return is_regular_file(path) ? read_file(path, kLargestProgram).value_or("") : ""; };
  auto program = within(Deadline::after(kReadPatience), read);
  Elf64_Ehdr header{};
  if (!program || program->size() < sizeof header || !program->starts_with(ELFMAG)) return std::nullopt;
  std::memcpy(&header, program->data(), sizeof header);
  return header.e_machine == kElfMachines.find(architecture)->second ? std::move(program) : std::nullopt;
}

Shipment shipment_of(std::string program, std::string_view architecture, std::string note) {
  std::string script = fmt::format(kScript, fmt::arg("size", program.size()), fmt::arg("ready", kReadyForProgram),
                                   fmt::arg("command", kAgentCommand), fmt::arg("guard", memory_guard(program.size())),
                                   fmt::arg("architecture", architecture), fmt::arg("other", kOtherProcessor));
  return {std::make_shared<const std::string>(std::move(program)), std::move(script), std::move(note)};
}

Result<Shipment> prepare_own() {
  auto program = read_program("/proc/self/exe", kOwnArchitecture);
  if (!program) return error("wireup-trace is not installed there, and cannot read itself to send a copy");
  return shipment_of(std::move(*program), kOwnArchitecture, "a copy of the program was sent");
}

Shipment prepare_other(const std::string& architecture) {
  const std::vector<std::string> places =
      places_of_other_build(read_link("/proc/self/exe").value_or("wireup-trace"), kOwnArchitecture, architecture);
  for (const std::string& place : places) {
    if (auto program = read_program(place, architecture))
      return shipment_of(std::move(*program), architecture,
                         fmt::format("a copy of the {} build was sent", architecture));
  }
  const std::string complaint = fmt::format("{}{}, and wireup-trace for that is neither on its PATH nor here at {}",
                                            kOtherProcessor, architecture, printable(places.front()));
  return {std::make_shared<const std::string>(),
          fmt::format(kScriptWithoutProgram, fmt::arg("guard", memory_guard()), fmt::arg("ready", kReadyForProgram),
                      fmt::arg("command", kAgentCommand), fmt::arg("complaint", shell_quote(complaint))),
          fmt::format("it has the {} build on its PATH", architecture)};
}

}  // namespace

std::vector<std::string> places_of_other_build(std::string_view own_path, std::string_view own_architecture,
                                               std::string_view architecture) {
  std::vector<std::string> places;
  if (const std::size_t at = own_path.rfind(own_architecture); at != std::string_view::npos)
    places.push_back(std::string{own_path}.replace(at, own_architecture.size(), architecture));
  places.push_back(fmt::format("{}wireup-trace-{}", own_path.substr(0, own_path.rfind('/') + 1), architecture));
  return places;
}

Result<Shipment> shipment_for(const std::string& architecture) {
  if (architecture.empty() || architecture == kOwnArchitecture) {
    static const Result<Shipment> own = prepare_own();
    return own;
  }
  if (!kElfMachines.contains(architecture))
    return error("{}{}, on which wireup-trace does not run", kOtherProcessor, shortened(printable(architecture), 40));
  static std::mutex mutex;
  static std::map<std::string, Shipment> others;
  const std::lock_guard lock{mutex};
  if (!others.contains(architecture)) others[architecture] = prepare_other(architecture);
  return others[architecture];
}

}  // namespace wireup
