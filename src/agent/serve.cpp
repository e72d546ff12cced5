#include "agent/serve.h"

#include <malloc.h>
#include <poll.h>
#include <sys/utsname.h>

#include <condition_variable>
#include <csignal>
#include <thread>

#include "agent/glance.h"
#include "agent/ownership.h"
#include "agent/relay.h"
#include "agent/sampler.h"
#include "base/child_process.h"
#include "base/files.h"
#include "base/text.h"
#include "base/within.h"
#include "probes/cgroups.h"
#include "probes/cpu.h"
#include "probes/links.h"
#include "probes/paths.h"
#include "protocol/framing.h"

namespace wireup {
namespace {

constexpr Seconds kOwnerPatience = 2;

volatile std::sig_atomic_t is_following = 0;

// Ending at any moment is safe: the kernel releases whatever thread we hold.
[[noreturn]] void leave() { ::_exit(0); }

class Inbox {
 public:
  void put(Request request) {
    const std::lock_guard lock{mutex_};
    latest_ = std::move(request);
    arrived_.notify_one();
  }

  // An agent that has fallen behind answers only the latest request: nobody waits for the others any more.
  Request take() {
    std::unique_lock lock{mutex_};
    arrived_.wait(lock, [this] { return latest_.has_value(); });
    return *std::exchange(latest_, std::nullopt);
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::optional<Request> latest_;
};

void send(const AgentMessage& message) {
  static std::mutex mutex;  // The relay's thread sends too.
  const std::string frame = to_frame(message);
  const std::lock_guard lock{mutex};
  if (!write_all(STDOUT_FILENO, frame)) leave();
}

// On a thread of its own, so that the agent ends with its input even in the middle of a sample.
[[noreturn]] void listen(Inbox& inbox, const std::string& node_name) {
  FileDescriptor input{STDIN_FILENO};
  FrameReader reader;
  Relay relay{send};
  for (Deadline lease = Deadline::after(kLease); input && !lease.passed();) {
    pollfd readable{input.get(), POLLIN, 0};
    if (::poll(&readable, 1, lease.poll_timeout()) <= 0) continue;
    std::string text;
    read_available(input, text);
    for (auto& message : reader.feed(text)) {
      if (!message) continue;
      lease = Deadline::after(kLease);
      if (auto* order = std::get_if<RelayOrder>(&*message)) relay.take(std::move(*order));
      auto* request = std::get_if<Request>(&*message);
      if (request == nullptr) continue;
      if (request->host.empty()) request->host = node_name;
      const auto& addressees = request->addressees;
      const bool is_ours = addressees.empty() || std::ranges::find(addressees, request->host) != addressees.end();
      if (is_ours && request->kind != RequestKind::heartbeat) inbox.put(std::move(*request));
    }
  }
  leave();
}

Greeting greeting() {
  utsname system{};
  ::uname(&system);
  const std::string boot = read_file("/proc/sys/kernel/random/boot_id").value_or("");
  return {
      .build = own_build(),
      .machine = fmt::format("{} {} {}", trim(boot), read_link("/proc/self/ns/pid").value_or(""), &system.nodename[0]),
      .node_name = own_variable("SLURMD_NODENAME")};
}

// The job that the agent is charged to may be near its limit, and the OOM killer would take a rank.
bool has_room() {
  proc::volunteer_for_oom_killer();
  const auto room = read_memory_headroom(read_file("/proc/self/cgroup").value_or(""), kCgroupMountPoint);
  if (!room || *room >= kAgentMemory) return true;
  fmt::print(stderr, "{}\n", kNoRoomMark);
  return false;
}

Reply answer(const Request& request, HostSampler& sampler, Glancer& glancer, LinkTester& links) {
  // Every reply is of one host and one sample, also where the request asks for none.
  Reply reply{
      .number = request.number, .received_at = unix_time(), .fragment = {.samples = {Sample{}}, .hosts = {Host{}}}};
  try {
    if (const auto became = become_owner(request.selector, Deadline::after(kOwnerPatience)); !became) {
      reply.failure = became.error().message;
    } else if (request.kind == RequestKind::end_job) {
      sampler.end_job(request);
    } else if (request.kind == RequestKind::check_paths) {
      reply.paths = probe_paths(request.paths, Deadline::after(request.patience));
    } else if (request.kind == RequestKind::try_loading) {
      reply.paths = probe_programs(request.paths, Deadline::after(request.patience));
    } else if (request.kind == RequestKind::offer_link) {
      reply.offer = links.offer();
    } else if (request.kind == RequestKind::try_links) {
      reply.links = links.call(request.peers, request.patience);
    } else if (request.kind == RequestKind::glance) {
      auto glance = glancer.glance(request);
      if (!glance) reply.failure = glance.error().message;
      reply.glance = std::move(glance).value_or({});
    } else if (auto fragment = sampler.sample(request)) {
      reply.fragment = std::move(*fragment);
    } else {
      reply.failure = fragment.error().message;
    }
  } catch (const std::exception& failure) {
    reply.failure = failure.what();
  }
  reply.sent_at = unix_time();
  return reply;
}

}  // namespace

int serve_agent(char* const* arguments) {
  if (!has_room()) return 0;
  if (const auto shed = ::geteuid() == 0 ? shed_inheritance(arguments) : Result<>{}; !shed) {
    fmt::print(stderr, "the agent cannot start: {}\n", shed.error().message);
    return 0;
  }
  disable_hwloc_plugins();
  ::mallopt(M_TOP_PAD, 4 << 20);  // Each worker's heap otherwise grows a page, and a system call, at a time.
  for (const int signal : {SIGALRM, SIGINT, SIGHUP, SIGPIPE}) std::signal(signal, [](int) { leave(); });
  // Slurm ends our step with the job. An agent that has followed the job to its end gets a moment to say what it heard.
  std::signal(SIGTERM, [](int) { is_following != 0 ? static_cast<void>(::alarm(1)) : leave(); });
  // A suspended tracer would suspend the thread that it holds.
  for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU}) std::signal(signal, SIG_IGN);
  // Users signal their job with `scancel --signal`, which reaches our step too.
  for (const int signal : {SIGUSR1, SIGUSR2}) std::signal(signal, SIG_IGN);
  try {
    send(greeting());
    static Inbox inbox;
    std::thread{listen, std::ref(inbox), own_variable("SLURMD_NODENAME")}.detach();
    HostSampler sampler;
    Glancer glancer;
    LinkTester links;
    while (true) {
      const Request request = inbox.take();
      is_following = request.follow > 0 ? 1 : 0;
      send(answer(request, sampler, glancer, links));
      is_following = 0;
    }
  } catch (const std::exception& failure) {
    fmt::print(stderr, "the agent cannot go on: {}\n", failure.what());
  }
  return 0;
}

}  // namespace wireup
