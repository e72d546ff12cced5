// What the messages of one run say together: the context in which each of them is read.
#pragma once

#include "catalogue/catalogue.h"
#include "diagnosis/analysis.h"
#include "diagnosis/conclusion.h"

namespace wireup {

class Printed {
 public:
  explicit Printed(const Analysis& job);

  const Message* first(std::string_view symptom) const;
  const Message* first_error() const { return first_error_; }
  // The first few errors of which nothing is known but who printed them.
  const std::vector<const Message*>& unknown_errors() const { return unknown_errors_; }
  // The first few errors that were printed before this message.
  std::vector<const Message*> errors_before(const Message& message) const;
  // The first few lines that are no errors by their form, but say that something is amiss.
  const std::vector<const Message*>& complaints() const { return complaints_; }
  // The first message that says that a process gave up, other than because it was told to.
  const Message* failure() const { return failure_; }
  // The first MPI call of start-up that failed, and the phase that its name or error stack shows.
  const Message* failed_start_up_call() const { return failed_call_; }
  std::optional<Phase> phase_of_failure() const;
  // A later MPI call failed, and none of start-up did.
  bool failed_after_start_up() const { return has_failed_later_call_ && failed_call_ == nullptr; }
  // Whether a step of start-up gave up without saying why, so that a warning beside it may be the reason.
  bool lacks_a_reason() const { return lacks_a_reason_; }
  // Whether anything but a rank's end shows that the job was still starting.
  bool shows_start_up() const;

  // What the message means in this run. Nothing if it only gives context.
  std::optional<Meaning> meaning_of(const Message& message) const;
  // Where it was printed: by its own word, or else by its ranks.
  std::vector<std::string> hosts_of(const Message& message) const;

 private:
  void note_ranks_of_hosts();
  bool has_failed_fence() const;
  bool tells_nothing(const Message& message, const Meaning& meaning) const;
  std::optional<Phase> phase_in_this_run(const Message& message, const Meaning& meaning) const;
  Meaning of_failed_connect(const Message& message) const;
  Meaning of_failed_call_back(const Message& message) const;
  Meaning of_failed_call_to_peer(const Message& message) const;
  std::optional<Confidence> is_on_wrong_interface(std::string_view address) const;

  const Analysis& job_;
  std::map<std::string_view, const Message*> first_;
  const Message* first_error_ = nullptr;
  std::vector<const Message*> unknown_errors_;
  std::vector<const Message*> complaints_;
  bool has_failed_later_call_ = false;
  bool has_start_up_error_ = false;
  bool lacks_a_reason_ = false;
  const Message* failure_ = nullptr;
  const Message* failed_call_ = nullptr;
  std::map<std::string_view, RankSet> ranks_by_host_;
};

inline bool is_complaint(const Message& message) { return message.symptom == "complaint"; }

// The message, with its line and how often it came.
EvidenceLine quote(const Capture& capture, const Message& message);

}  // namespace wireup
