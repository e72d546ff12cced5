#include "attach/transports/as_owner.h"

#include <unistd.h>

#include "base/text.h"

namespace wireup {

Command as_owner(Command command, Account owner) {
  command.arguments.insert(command.arguments.begin(), {"wireup-trace", std::string{kAsOwnerCommand},
                                                       std::to_string(owner.user), std::to_string(owner.group)});
  command.file = "/proc/self/exe";
  command.dropped_variables = "*";
  command.kept_variables = kSharedVariables;
  return command;
}

Error exec_as_owner(int count, char* const* arguments) {
  constexpr int kProgram = 4;
  const auto user = count > kProgram ? parse_number<std::uint32_t>(arguments[2]) : std::nullopt;
  const auto group = count > kProgram ? parse_number<std::uint32_t>(arguments[3]) : std::nullopt;
  if (!user || !group) return error("{} takes a uid, a gid and a command", kAsOwnerCommand);
  auto ready = shed_inheritance(arguments);
  if (ready) ready = become({*user, *group});
  if (!ready) return ready.error();
  ::execvp(arguments[kProgram], arguments + kProgram);
  return system_error(fmt::format("cannot run {}", arguments[kProgram]));
}

}  // namespace wireup
