// One process in one sample, as the agent holds it while it works. agent/fragment.h turns these into a Capture.
#pragma once

#include "agent/roles.h"
#include "base/proc_descriptors.h"
#include "tracer/unwinder.h"

namespace wireup {

struct ThreadObservation {
  Tid tid{};
  RunState state = RunState::unseen;
  std::string name;
  std::string cpus;
  int last_cpu = 0;
  std::optional<proc::Syscall> syscall;  // nothing if it runs, or if we may not know
  std::optional<Wait> wait;
  Stack stack;
  std::vector<FrameState> frame_states;  // one for each frame
  PythonStack python_stack;
  std::optional<std::uint64_t> gil_switches;  // of the GIL for which it waits: how often it has changed hands
  std::vector<std::string> init_arguments;    // see python::Frames
  bool was_paused = false;
};

struct Observation {
  JobProcess member;
  Program program;
  LaunchPart launch;
  std::shared_ptr<const proc::Mappings> mappings;        // null where they cannot be read
  std::optional<ProcessImage> image;                     // only where its memory can be read
  std::optional<Error> refusal;                          // why it cannot
  std::shared_ptr<const proc::Descriptors> descriptors;  // null where they cannot be read
  std::vector<ThreadObservation> threads;                // the main thread first
  std::vector<Socket> sockets;
  std::vector<QueuePairs> queue_pairs;
  std::optional<Pid> tracer;
  std::optional<std::uint64_t> bytes_read;
  std::optional<std::uint64_t> bytes_written;
  bool advances = false;
  std::optional<Stillness> stillness;
  bool is_only_woken = false;  // from its read of the PMI socket, by a signal or a tracer, and not by a reply
  InitState init = InitState::unknown;
  ChannelState channel_state = ChannelState::unknown;
  std::optional<Channel> channel;
  std::optional<std::uint16_t> server_port;  // where its environment offers one

  const LocalProcess& process() const { return *member.process; }
  Pid pid() const { return member.process->pid; }
  bool is_rank() const { return member.role == Role::rank; }
  // "" if the descriptor is not open, or that is not known.
  std::string_view target_of(int fd) const { return descriptors ? proc::target_of(*descriptors, fd) : ""; }
  const Wait* main_wait() const { return !threads.empty() && threads.front().wait ? &*threads.front().wait : nullptr; }
  bool waits_on_pmi() const { return main_wait() != nullptr && main_wait()->target == WaitTarget::pmi; }
};

}  // namespace wireup
