#include "run/launcher.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "discovery/selection.h"

namespace wireup {
namespace {

constexpr long kPidfdOpen = 434;  // on every architecture; older headers lack its name

std::atomic<pid_t> receiver;
std::atomic<Seconds> last_interruption;

void pass_on(int signal, siginfo_t* origin, void* /*context*/) {
  const int saved_errno = errno;
  if (signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM) last_interruption = unix_time();
  // The terminal's keys signal the whole process group, and a launcher takes a second Ctrl-C for an order to give up.
  const bool has_it_already = origin->si_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT);
  if (const pid_t pid = receiver; pid > 0 && !has_it_already) ::kill(pid, signal);
  errno = saved_errno;
}

// A signal that we were started to ignore, as by nohup, stays ignored.
void set_passing(bool is_on) {
  for (const int signal : signals_for_the_job()) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action = {};
    if (is_on) {
      action.sa_sigaction = pass_on;
      action.sa_flags = SA_SIGINFO | SA_RESTART;
    }
    ::sigaction(signal, &action, nullptr);
  }
}

// execvp, unlike posix_spawnp, also runs a script that has no #! line.
[[noreturn]] void become(const std::vector<std::string>& command, const Variables& variables, Launcher::Streams streams,
                         int failures) {
  ::dup2(streams.output, STDOUT_FILENO);
  ::dup2(streams.errors, STDERR_FILENO);
  for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = const_cast<char*>(command[i].c_str());
  ::execvp(arguments[0], arguments.data());
  const int failure = errno;
  ::_exit(::write(failures, &failure, sizeof failure) > 0 ? 127 : 126);
}

}  // namespace

std::vector<int> signals_for_the_job() {
  std::vector<int> signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) signals.push_back(signal);
  return signals;
}

Launcher::Launcher(Pid pid, Seconds started_at)
    : pid_{pid}, started_at_{started_at}, end_{static_cast<int>(::syscall(kPidfdOpen, raw(pid), 0))} {}

Result<Launcher> Launcher::start(const std::vector<std::string>& command, const Variables& variables, Streams streams) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return error("{}", system_error("cannot make a pipe").message);
  const FileDescriptor failures{ends[0]};
  FileDescriptor childs_end{ends[1]};
  std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, the exit status would be lost.
  const Seconds now = unix_time();
  const pid_t pid = ::fork();
  if (pid < 0) return error("{}", system_error("cannot start a process").message);
  if (pid == 0) become(command, variables, streams, childs_end.get());
  receiver = pid;
  set_passing(true);
  childs_end.reset();
  Launcher launcher{Pid{pid}, now};
  int failure = 0;
  if (::read(failures.get(), &failure, sizeof failure) <= 0) return launcher;
  launcher.wait(Deadline::after(1));
  return system_error("cannot run " + command.front(), failure);
}

std::optional<Exit> Launcher::wait(Deadline deadline) {
  constexpr Seconds kPause = 0.02;
  while (!exit_) {
    siginfo_t end{};
    // It is reaped only when no signal can be sent to its pid any more.
    if (::waitid(P_PID, raw(pid_), &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid != 0) {
      receiver = 0;
      set_passing(false);
      ::waitpid(raw(pid_), nullptr, 0);
      exit_ = Exit{.time = unix_time()};
      (end.si_code == CLD_EXITED ? exit_->code : exit_->signal) = end.si_status;
    } else if (deadline.passed()) {
      break;
    } else {
      // A debugger of the command hears of its end first, and we must not spin meanwhile.
      pollfd ended{.fd = end_.get(), .events = POLLIN};
      if (::poll(&ended, 1, (end_ ? deadline : deadline.or_within(kPause)).poll_timeout()) > 0) end_.reset();
    }
  }
  return exit_;
}

Seconds Launcher::interrupted_at() { return last_interruption; }

std::optional<Seconds> Launcher::latest_launch(Deadline deadline) const {
  const ProcessTable table = ProcessTable::take(::geteuid(), deadline).value_or({});
  std::optional<Seconds> latest;
  for (const LocalProcessPtr& launcher : outermost_launchers(table)) {
    LocalProcessPtr ancestor = launcher;
    while (ancestor && ancestor->pid != pid_) ancestor = table.parent_of(*ancestor);
    if (ancestor) latest = std::max(latest.value_or(0), proc::unix_time_of(launcher->stat.start_ticks + 1));
  }
  return latest;
}

void Launcher::send_signal(int signal) const {
  if (!exit_) ::kill(raw(pid_), signal);
}

}  // namespace wireup
