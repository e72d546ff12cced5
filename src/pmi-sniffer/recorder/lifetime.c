#include "pmi-sniffer/recorder/lifetime.h"

#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmi-sniffer/recorder/libc.h"
#include "pmi-sniffer/recorder/log.h"
#include "pmi-sniffer/recorder/process.h"

HIDES(_exit);
HIDES(execve);
HIDES(execv);
HIDES(execvp);
HIDES(raise);
HIDES(sigaction);

enum { kMaxFrames = 64, kNoMpi = 16 };  // MPI_ERR_OTHER in Open MPI, and an error in every MPI

static const int kFatalSignals[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
#define EACH_FATAL_SIGNAL(name) \
  for (const int* name = kFatalSignals; name < kFatalSignals + sizeof kFatalSignals / sizeof(int); ++name)

static atomic_int init_depth;  // A profiling library's MPI_Init calls PMPI_Init.
static bool has_backtrace;

// Unlike enter_record, this leaves alone a process that has no record.
static bool enter_open_record(void) {
  if (!log_enter()) return false;
  if (log_is_open()) return true;
  log_leave();
  return false;
}

static bool is_in_recorder(const Dl_info* module) {
  Dl_info own;
  return dladdr(&init_depth, &own) != 0 && own.dli_fbase == module->dli_fbase;
}

static void add_frame(const char* return_address) {
  Dl_info module;
  if (dladdr(return_address - 1, &module) == 0) return;
  // The addresses in a program that is not position-independent are already those of its file.
  const bool is_moved = ((const ElfW(Ehdr)*)module.dli_fbase)->e_type == ET_DYN;
  log_text(module.dli_fname);
  log_end_text();
  log_number(size_of_file(module.dli_fname));
  log_end_text();
  log_number((intptr_t)return_address - (is_moved ? (intptr_t)module.dli_fbase : 0));
  log_end_text();
  log_text(module.dli_sname != NULL ? module.dli_sname : "");
  log_end_text();
}

static void add_backtrace_if_in_init(void) {
  if (init_depth == 0 || has_backtrace) return;
  has_backtrace = true;
  void* frames[kMaxFrames];
  const int count = backtrace(frames, kMaxFrames);
  for (int i = 0; i < count; ++i) add_frame(frames[i]);
  log_add_texts(kEntryBacktrace);
}

void note_giving_up(void) {
  if (!enter_open_record()) return;
  add_backtrace_if_in_init();
  log_leave();
}

// The end is pushed before the backtrace is taken, which may fail on a damaged stack.
static void note_end(enum RecordEntryKind kind, int number) {
  if (!enter_open_record()) return;
  log_add_number(kind, number);
  log_leave_unhurried();
  if (init_depth > 0) note_giving_up();
}

static void note_exit(int status, void* unused) {
  (void)unused;
  note_end(kEntryExit, status & 0xff);
}

void watch_exit(void) { on_exit(note_exit, NULL); }

void _exit(int status) {
  note_exit(status, NULL);
  NEXT(_exit)(status);
  __builtin_unreachable();
}

// The connection closes at an exec, which would otherwise look like the rank's death.
static void note_exec(void) {
  if (!enter_open_record()) return;
  log_add(kEntryExec, log_clock(), NULL, 0);
  log_leave();
}

int execve(const char* path, char* const arguments[], char* const variables[]) {
  note_exec();
  return NEXT(execve)(path, arguments, variables);
}

int execv(const char* path, char* const arguments[]) {
  note_exec();
  return NEXT(execv)(path, arguments);
}

int execvp(const char* file, char* const arguments[]) {
  note_exec();
  return NEXT(execvp)(file, arguments);
}

// Stands in for the default action. A program that has saved and restored it with signal() has lost SA_RESETHAND.
static void on_fatal_signal(int signal_number) {
  NEXT(sigaction)(signal_number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  note_end(kEntrySignal, signal_number);
  NEXT(raise)(signal_number);
}

// Open MPI installs its own handlers only where it finds the default action, so that is what ours must look like.
int sigaction(int signal_number, const struct sigaction* action, struct sigaction* before) {
  const int result = NEXT(sigaction)(signal_number, action, before);
  if (result == 0 && before != NULL && before->sa_handler == on_fatal_signal) {
    *before = (struct sigaction){.sa_handler = SIG_DFL};
  }
  return result;
}

static bool has_handler(int signal_number, void (*handler)(int)) {
  struct sigaction now;
  return NEXT(sigaction)(signal_number, NULL, &now) == 0 && now.sa_handler == handler;
}

static void replace_handlers(void (*from)(int), void (*to)(int)) {
  const struct sigaction action = {.sa_handler = to, .sa_flags = to == SIG_DFL ? 0 : SA_RESETHAND | SA_ONSTACK};
  EACH_FATAL_SIGNAL(fatal) {
    if (has_handler(*fatal, from)) NEXT(sigaction)(*fatal, &action, NULL);
  }
}

// The handlers of UCX and Open MPI end by raising the signal again, with the faulty frames still on the stack.
int raise(int signal_number) {
  EACH_FATAL_SIGNAL(fatal) {
    if (*fatal == signal_number && has_handler(signal_number, SIG_DFL)) note_end(kEntrySignal, signal_number);
  }
  return NEXT(raise)(signal_number);
}

static void* find_from_module(const char* path, const char* name) {
  void* const module = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (module == NULL) return NULL;
  void* const found = dlsym(module, name);
  dlclose(module);
  Dl_info owner;
  return found != NULL && dladdr(found, &owner) != 0 && !is_in_recorder(&owner) ? found : NULL;
}

// RTLD_NEXT does not see a library that was opened with RTLD_LOCAL, as Python opens them.
static void* find_hidden(const char* name, const void* caller) {
  void* found = dlsym(RTLD_NEXT, name);
  Dl_info module;
  if (found == NULL && dladdr(caller, &module) != 0) found = find_from_module(module.dli_fname, name);
  for (const struct link_map* map = _r_debug.r_map; found == NULL && map != NULL; map = map->l_next) {
    if (map->l_name[0] != '\0') found = find_from_module(map->l_name, name);
  }
  return found;
}

static void before_init(void) {
  if (init_depth++ > 0 || !enter_record()) return;
  void* frame;
  backtrace(&frame, 1);  // The first call loads a library, which a signal handler must not do.
  add_libraries();
  log_add(kEntryInitCalled, log_clock(), NULL, 0);
  replace_handlers(SIG_DFL, on_fatal_signal);
  log_leave();
}

static int after_init(int result) {
  if (--init_depth > 0) return result;
  replace_handlers(on_fatal_signal, SIG_DFL);
  if (!enter_open_record()) return result;
  log_add_number(kEntryInitReturned, result);
  log_leave_unhurried();
  return result;
}

static void before_join(const char* name) {
  if (!enter_open_record()) return;
  log_add(kEntryJoinCalled, log_clock(), name, strlen(name));
  log_leave();
}

static int after_join(int result) {
  if (!enter_open_record()) return result;
  log_add(kEntryJoinReturned, log_clock(), NULL, 0);
  log_leave();
  return result;
}

#define WRAP_NAME(name, before, after, parameters, arguments)                        \
  EXPORTED int name parameters {                                                     \
    int(*const hidden) parameters = find_hidden(#name, __builtin_return_address(0)); \
    if (hidden == NULL) return kNoMpi;                                               \
    before;                                                                          \
    return after(hidden arguments);                                                  \
  }
// Fortran bindings and profiling libraries call the second name.
#define WRAP(name, ...) WRAP_NAME(name, __VA_ARGS__) WRAP_NAME(P##name, __VA_ARGS__)
#define WRAP_JOIN(name, ...) WRAP(name, before_join(#name), after_join, __VA_ARGS__)

// A handle is an int in the MPICH family and a pointer in Open MPI. A whole register passes on either.
typedef void* Any;

WRAP(MPI_Init, before_init(), after_init, (Any a, Any b), (a, b))
WRAP(MPI_Init_thread, before_init(), after_init, (Any a, Any b, int c, Any d), (a, b, c, d))
// Jobs that join wait for each other on their own network, with no request open at the server.
WRAP_JOIN(MPI_Comm_accept, (Any a, Any b, int c, Any d, Any e), (a, b, c, d, e))
WRAP_JOIN(MPI_Comm_connect, (Any a, Any b, int c, Any d, Any e), (a, b, c, d, e))
WRAP_JOIN(MPI_Intercomm_create, (Any a, int b, Any c, int d, int e, Any f), (a, b, c, d, e, f))
WRAP_JOIN(MPI_Intercomm_merge, (Any a, int b, Any c), (a, b, c))

// Another thread sends the request, so this is the last moment at which the stack says why.
EXPORTED int PMIx_Abort(int status, const char* message, void* processes, size_t count) {
  __typeof__(PMIx_Abort)* const hidden = find_hidden("PMIx_Abort", __builtin_return_address(0));
  note_giving_up();
  return hidden != NULL ? hidden(status, message, processes, count) : -1;
}
