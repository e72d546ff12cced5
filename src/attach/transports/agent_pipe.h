// A child process that carries the streams of one agent, or under srun of many. Nothing here ever blocks.
#pragma once

#include <poll.h>

#include "attach/transports/routes.h"
#include "protocol/framing.h"

namespace wireup {

class AgentPipe {
 public:
  struct Delivery {
    std::string label;  // srun's for the task; otherwise empty
    Result<AgentMessage> message;
  };

  struct News {
    std::vector<Delivery> deliveries;
    std::vector<std::string> lost_hosts;         // whose agents have gone, while others go on
    std::map<std::string, Route> failed_agents;  // the hosts of a step whose agents have said why
  };

  AgentPipe(Transport transport, ChildProcess child) : transport_{transport}, child_{std::move(child)} {}

  Transport transport() const { return transport_; }
  // Before anything else is sent, on a pipe whose command was made for this shipment.
  void ship(const Shipment& shipment);
  bool has_shipped() const { return program_ != nullptr; }
  const std::string& shipment_note() const { return shipment_note_; }
  void send(const Request& request) { outbox_ += to_frame(request); }
  // An order is answered at once, and so shows whether the agent and the way to it still work.
  void send(const RelayOrder& order);
  // Sends an empty order if none has been sent for a while.
  void keep_in_touch(Seconds patience);
  // Whether nothing has come within the patience of an order.
  bool is_silent();
  bool has_unsent() const { return !outbox_.empty() || !unsent_program_.empty(); }

  std::array<pollfd, 3> interests();
  // Writes and reads what it can.
  News exchange();
  bool has_ended();
  // Why an agent has not answered, so far.
  Route failure();

  // The kernel then kills the child when we end, even after its agent has started. That costs two descriptors.
  void stay_tied() { stays_tied_ = true; }
  // Agents end with their input.
  void hang_up() { child_.input().reset(); }
  // After hang_up(). srun is never killed: Slurm would put the signal into the job's own exit record. One that is late
  // ends by itself when its agents have.
  void await_end(Deadline deadline);

 private:
  std::string_view sendable() const;
  void write_outbox();
  void read_output(News& news);
  void read_errors(News& news);
  void read_step_error(std::string_view line, News& news);

  Transport transport_;
  ChildProcess child_;
  bool stays_tied_ = false;
  std::optional<Deadline> answer_due_;  // to the oldest order since the agent last spoke
  Deadline next_order_ = Deadline::after(0);
  std::string outbox_;
  std::shared_ptr<const std::string> program_;
  std::string shipment_note_;
  std::string_view unsent_program_;
  std::optional<std::string> before_ready_;  // The end of the output, while the program waits for the script's word.
  std::string unfinished_line_;
  std::map<std::string, FrameReader, std::less<>> readers_;
  std::string errors_;
  std::size_t errors_read_ = 0;
  std::map<std::string, std::string> task_errors_;  // by label
};

}  // namespace wireup
