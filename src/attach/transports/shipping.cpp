#include "attach/transports/shipping.h"

#include "attach/transports/memory_guard.h"
#include "base/files.h"
#include "base/within.h"
#include "protocol/messages.h"

namespace wireup {
namespace {

constexpr std::size_t kLargestProgram = std::size_t{1} << 30;
constexpr Seconds kReadPatience = 5;

// A directory will do if it lets programs run and would keep most of its room: a full /tmp may be why the job hangs.
// `timeout` is the lease of a copy whose sender has been killed. A copy in a tmpfs is charged to the job's memory. A
// task that gives up still reads its input: one that left early might stop srun from feeding the others.
constexpr std::string_view kScript =
    "(set -f; {guard} || {{ echo {ready}; timeout 60 head -c {size} >/dev/null; exit 1; }}; "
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

Result<Shipment> prepare() {
  auto program = within(Deadline::after(kReadPatience), [] { return read_file("/proc/self/exe", kLargestProgram); });
  if (!program || !*program) return error("wireup-trace is not installed there, and cannot read itself to send a copy");
  std::string script =
      fmt::format(kScript, fmt::arg("size", (*program)->size()), fmt::arg("ready", kReadyForProgram),
                  fmt::arg("command", kAgentCommand), fmt::arg("guard", memory_guard((*program)->size())));
  return Shipment{std::make_shared<const std::string>(std::move(**program)), std::move(script)};
}

}  // namespace

Result<Shipment> own_shipment() {
  static const Result<Shipment> shipment = prepare();
  return shipment;
}

}  // namespace wireup
