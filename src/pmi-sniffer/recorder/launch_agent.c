// The name of PRRTE's daemon depends on the build: prted, or ompi-prted in Open MPI 6. A wrong one would end the job.
// Only the launcher can tell which it is, since its own file has that name without the "d".
#include "pmi-sniffer/recorder/launch_agent.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmi-sniffer/recorder/format.h"

void set_launch_agent(void) {
  const char* const prefix = getenv(WIREUP_DAEMON_PREFIX_VARIABLE);
  if (prefix == NULL) return;
  static const char kLauncherEnd[] = "prte";
  char daemon[PATH_MAX];
  const ssize_t length = readlink("/proc/self/exe", daemon, sizeof daemon - 2);
  const ssize_t end = length - (ssize_t)strlen(kLauncherEnd);
  if (end <= 0 || memcmp(daemon + end, kLauncherEnd, strlen(kLauncherEnd)) != 0) return;
  daemon[length] = 'd';
  daemon[length + 1] = '\0';
  char* agent = NULL;
  if (access(daemon, X_OK) != 0 || asprintf(&agent, "%s%s", prefix, strrchr(daemon, '/') + 1) < 0) return;
  setenv(WIREUP_PRRTE_AGENT_VARIABLE, agent, 0);  // NOLINT(concurrency-mt-unsafe): no other thread exists yet
  free(agent);
}
