#include "attach/transports/memory_guard.h"

#include <fmt/format.h>

#include "protocol/messages.h"

namespace wireup {
namespace {

// It works the room out as probes/cgroups.cpp does. To load the program for that would itself take megabytes.
constexpr std::string_view kGuardScript =
    "{{ echo 1000 >/proc/self/oom_score_adj; room={needed}; "
    "while IFS=: read -r n controllers p; do "
    "case ,$controllers, in "
    ",,) d=/sys/fs/cgroup; limit=max; used=current; t=;; "
    "*,memory,*) d=/sys/fs/cgroup/$controllers; limit=limit_in_bytes; used=usage_in_bytes; t=total_;; "
    "*) continue;; esac; "
    "while :; do "
    "if read -r a <\"$d$p/memory.$limit\" && [ $a -lt 4611686018427387904 ] && read -r b <\"$d$p/memory.$used\"; then "
    "while read -r k v; do case $k in ${{t}}active_file | ${{t}}inactive_file) a=$((a + v));; esac; "
    "done <\"$d$p/memory.stat\"; "
    "[ $((a - b)) -ge $room ] || room=$((a - b)); fi; "
    "[ -n \"$p\" ] || break; p=${{p%/*}}; done; "
    "done </proc/self/cgroup; }} 2>/dev/null; "
    "[ $room = {needed} ] || {{ echo {mark} >&2; false; }}";

}  // namespace

std::string memory_guard(std::uint64_t more) {
  return fmt::format("{{ {}; }}",
                     fmt::format(kGuardScript, fmt::arg("needed", kAgentMemory + more), fmt::arg("mark", kNoRoomMark)));
}

}  // namespace wireup
