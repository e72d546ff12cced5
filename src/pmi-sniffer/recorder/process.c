#include "pmi-sniffer/recorder/process.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "model/kept_variables.h"
#include "pmi-sniffer/recorder/launch_agent.h"
#include "pmi-sniffer/recorder/libc.h"
#include "pmi-sniffer/recorder/lifetime.h"
#include "pmi-sniffer/recorder/log.h"
#include "pmi-sniffer/recorder/traffic.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

// What says which rank a process is. A batch script has SLURM_PROCID too, but no step.
static const char* const kRankVariables[] = {"PMIX_RANK", "PMI_RANK", "PMI_ID", "OMPI_COMM_WORLD_RANK",
                                             "SLURM_STEP_ID"};
static const char* const kFurtherVariables[] = {"PMIX_NAMESPACE", "PMI_FD", "PMI_PORT", "SLURM_PROCID"};

static uint64_t hash_values(uint64_t hash, const char* const* names, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    for (const char* value = getenv(names[i]); value != NULL && *value != '\0'; ++value) hash = hash * 131 + *value;
    hash *= 131;
  }
  return hash;
}

static uint64_t hash_of_rank(void) { return hash_values(0, kRankVariables, COUNT_OF(kRankVariables)); }
static uint64_t label(void) { return hash_values(hash_of_rank(), kFurtherVariables, COUNT_OF(kFurtherVariables)); }

static bool is_word_of(const char* word, size_t length, const char* list) {
  for (size_t next = 0; *list != '\0'; list += next + (list[next] == ' ')) {
    next = strcspn(list, " ");
    if (next == length && memcmp(list, word, length) == 0) return true;
  }
  return false;
}

static bool is_kept(const char* variable) {
  const size_t length = strcspn(variable, "=");
  for (size_t i = 0; i < COUNT_OF(kKeptNames); ++i) {
    if (kKeptNames[i].prefix[0] != '\0' && kKeptNames[i].prefix[0] != variable[0]) continue;
    const size_t prefix = strlen(kKeptNames[i].prefix);
    if (strncmp(variable, kKeptNames[i].prefix, prefix) != 0) continue;
    if (is_word_of(variable + prefix, length - prefix, kKeptNames[i].endings)) return true;
  }
  return false;
}

static void add_field(const char* prefix, const char* name, const char* value) {
  if (value == NULL) return;
  log_text(prefix);
  log_text(name);
  log_text("=");
  log_text(value);
  log_end_text();
}

static void add_number_field(const char* name, long long value) {
  log_text(name);
  log_text("=");
  log_number(value);
  log_end_text();
}

static void add_limit(const char* name, int resource) {
  struct rlimit limit;
  if (getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) add_number_field(name, limit.rlim_cur);
}

static void add_variables(void) {
  for (size_t i = 0; i < COUNT_OF(kRankVariables); ++i) add_field("$", kRankVariables[i], getenv(kRankVariables[i]));
  for (size_t i = 0; i < COUNT_OF(kFurtherVariables); ++i) {
    add_field("$", kFurtherVariables[i], getenv(kFurtherVariables[i]));
  }
  for (char** variable = environ; variable != NULL && *variable != NULL; ++variable) {
    if (!is_kept(*variable)) continue;
    log_text("$");
    log_text(*variable);
    log_end_text();
  }
}

static void add_process(void) {
  static char executable[PATH_MAX];
  char name[17] = "";
  struct utsname host;
  const ssize_t length = readlink("/proc/self/exe", executable, sizeof executable - 1);
  executable[length > 0 ? length : 0] = '\0';
  prctl(PR_GET_NAME, name);
  add_field("", "host", uname(&host) == 0 ? host.nodename : NULL);
  add_number_field("pid", getpid());
  add_number_field("parent", getppid());
  add_field("", "name", name);
  add_field("", "executable", executable);
  if (getenv("PMI_FD") != NULL) add_field("", "pmi_fd", is_socket(number_in(getenv("PMI_FD"))) ? "open" : "lost");
  add_limit("limit open files", RLIMIT_NOFILE);
  add_limit("limit locked memory", RLIMIT_MEMLOCK);
  add_variables();
  log_add_texts(kEntryProcess);
}

static int is_mpi_library(struct dl_phdr_info* module, size_t size, void* unused) {
  (void)size, (void)unused;
  const char* const slash = strrchr(module->dlpi_name, '/');
  return slash != NULL && (strncmp(slash, "/libmpi", 7) == 0 || strncmp(slash, "/libpmi", 7) == 0 ||
                           strncmp(slash, "/libopen_mpi", 12) == 0);
}

static int add_library(struct dl_phdr_info* module, size_t size, void* unused) {
  if (is_mpi_library(module, size, unused)) add_number_field(module->dlpi_name, size_of_file(module->dlpi_name));
  return 0;
}

void add_libraries(void) {
  dl_iterate_phdr(add_library, NULL);
  log_add_texts(kEntryLibraries);
}

bool enter_record(void) {
  if (!log_enter()) return false;
  if (log_is_open()) return true;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);  // Lets the user's other processes attach under Yama's scope 1.
  log_open(label());
  add_process();
  add_libraries();
  return true;
}

// A rank's wrappers and children all have its variables. The first of them is recorded from its start, and so is an
// MPI program; any other only once it calls MPI_Init or speaks to the server.
__attribute__((constructor)) static void start(void) {
  const int saved_errno = errno;
  if (log_configure()) {
    set_launch_agent();
    watch_pmi_descriptor();
    watch_exit();
    const bool has_rank = hash_of_rank() != 0;
    if (has_rank && (dl_iterate_phdr(is_mpi_library, NULL) || !ancestor_has_log(label())) && enter_record())
      log_leave();
  }
  errno = saved_errno;
}
