// Builds one Capture from the fragments that agents send, host by host and sample by sample. Its work is linear in
// what it is given.
#pragma once

#include <unordered_map>

#include "attach/agent_pool.h"

namespace wireup {

class Merger {
 public:
  explicit Merger(Capture start) : capture_{std::move(start)} {}

  void begin_sample();
  // If a host answers twice in one sample, its second answer counts.
  void add(AgentPool::Answer answer);
  // Takes all hosts with their routes, and the gaps that did not come from agents.
  // If the job has gone, the sample is dropped.
  void end_sample(std::vector<Host> hosts, std::vector<Gap> gaps);
  void drop_sample(std::size_t index);

  // Until the first sample has ended, the capture's times are Unix times and it has no hosts.
  Capture& capture() { return capture_; }
  // What the probes found on the host; null if it has not been probed yet.
  const Host* facts_of(const std::string& host) const;

 private:
  struct Known {
    Pid pid{};
    std::uint32_t index = 0;
    Seconds started = 0;  // by its host's clock
  };

  struct HostRecord {
    Host facts;
    std::vector<Known> processes;  // in order of pid
    Seconds least_offset = -std::numeric_limits<Seconds>::infinity();
    Seconds most_offset = std::numeric_limits<Seconds>::infinity();
    bool has_answered = false;  // in an earlier sample
    std::vector<Gap> probe_gaps;
    std::optional<Capture> news;  // the timeline, output and gaps of its answer in this sample
  };

  struct Interners {
    Interner<Stack> stacks;
    Interner<PythonStack> python_stacks;
    Interner<Wait> waits;
    Interner<Program> programs;
    Interner<LaunchPart> launch_parts;
    Interner<std::string> labels;
  };

  WorldId adopt_world(const World& world);
  void adopt_worlds(Capture& fragment);
  void adopt_tables(Capture& from, std::vector<Process>& processes);
  void adopt_process(HostRecord& record, Process process, Seconds started);
  void adopt_news();
  void number_like_worlds();
  void drop_unused();

  Capture capture_;
  Interners interners_;
  std::unordered_map<std::string, WorldId> worlds_;
  std::map<std::string, HostRecord> hosts_;
  std::size_t size_when_swept_ = 0;
};

}  // namespace wireup
