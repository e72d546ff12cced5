#include "diagnosis/printed.h"

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "diagnosis/facts/output.h"

namespace wireup {
namespace {

constexpr std::int32_t kShellSignalBase = 128;
constexpr std::size_t kUnknownErrorsKept = 6;
constexpr std::size_t kComplaintsKept = 6;

// Hydra gives a signal's number as the exit code, and a shell in between adds 128.
bool died_of(const Message& message, int signal, std::string_view name) {
  const bool is_hydras = message.speaker == speaker::kHydra;
  return message.number == kShellSignalBase + signal || (is_hydras && message.number == signal) ||
         message.reason.starts_with(name);
}

bool was_told_to_end(const Message& message) {
  return message.symptom == symptom::kRankExited &&
         (died_of(message, SIGTERM, "Terminated") || died_of(message, SIGKILL, "Killed") ||
          died_of(message, SIGINT, "Interrupt"));
}

bool is_spawn(const Message& call) { return matches_any(call.subject, "*_spawn* SPAWN *Comm_connect *Comm_accept"); }

bool is_of_start_up(const Message& call) {
  if (call.symptom == symptom::kInitError) return call.fatal;
  return call.symptom == symptom::kCallFailed && (is_spawn(call) || matches_any(call.subject, kInitCalls));
}

bool tells_more(const Message& call, const Message* known) {
  return known == nullptr || (!is_spawn(*known) && (is_spawn(call) || (known->calls.empty() && !call.calls.empty())));
}

bool is_of_later_call(const Message& call) {
  return call.symptom == symptom::kCallFailed && !is_of_start_up(call) &&
         matches_any(call.subject, "*MPI_* internal_*");
}

bool is_error(const Message& message) {
  return (message.fatal && !was_told_to_end(message)) || meaning_of(message.symptom).cause ||
         message.symptom == symptom::kConnectFailed;
}

// It gives no cause, and may be of any phase.
bool is_unknown(const Message& message) {
  const Meaning& meaning = meaning_of(message.symptom);
  return meaning.cause == Cause::undetermined && (!meaning.phase || (message.by_parts && meaning.any_time));
}

bool only_start_up_prints(const Message& message) {
  const Meaning& meaning = meaning_of(message.symptom);
  const bool is_sure = message.by_parts ? message.fatal && !message.speaker.empty() : !meaning.warning;
  return is_sure && meaning.cause && !meaning.any_time && meaning.phase != Phase::connect && meaning.needs.empty() &&
         meaning.unless.empty();
}

bool gives_up_without_reason(const Message& message) {
  const Meaning& meaning = meaning_of(message.symptom);
  return is_of_start_up(message) || message.symptom == symptom::kDaemonLost ||
         message.symptom == symptom::kDaemonDied || message.symptom == symptom::kPeerUnreachable ||
         (message.fatal && !message.by_parts && meaning.cause == Cause::undetermined && !meaning.any_time);
}

// A number, such as an exit status, may say more than the message around it.
std::string_view symptom_of(const Message& message) {
  if (message.symptom == symptom::kStoreBarrier && message.number > parse_number<std::int32_t>(message.subject))
    return "store-overcounts";
  if (message.symptom == symptom::kRankExited && died_of(message, SIGBUS, "Bus error")) return symptom::kBusError;
  if (message.symptom == symptom::kRankExited && message.number == kCommandNotFound) return symptom::kProgramNotStarted;
  if (message.symptom != symptom::kDaemonLost) return message.symptom;
  // Intel's Hydra prints the whole wait status.
  if (message.number == kCommandNotFound || message.number == kCommandNotFound << 8) return symptom::kDaemonNotFound;
  return message.role == Role::proxy ? "callback-failed" : symptom::kDaemonLost;
}

Meaning meaning_with(std::string_view symptom, Confidence confidence) {
  Meaning meaning = meaning_of(symptom);
  meaning.confidence = confidence;
  return meaning;
}

bool was_refused(const Message& message) { return message.error == "ECONNREFUSED"; }

bool is_own_host(const Message& message) {
  return !message.peers.empty() && (message.peers[0] == message.host || is_loopback(message.peers[0]) ||
                                    message.peers[0].starts_with("localhost"));
}

struct FailedStep {
  Phase phase;
  std::string_view functions;
};

// An error stack lists only the way to the failure, so here a family of names is enough.
constexpr auto kFailedSteps = std::to_array<FailedStep>({
    {Phase::pmi_init, "InitPG init_pg MPIDI_Populate_vc_node_ids *build_nodemap* orte_ess_*"},
    {Phase::shared_memory, "*_SHMW_* MPIDI_CH3I_Seg_* MPIDI_POSIX_* MPIDI_SHM_* MPIDU_Init_shm_*"},
    {Phase::connect, "MPID_nem_tcp_connect MPID_nem_tcp_post_init MPIDI_CH3I_Sock_connect"},
    {Phase::fabric_init, "MPIDI_OFI_* MPIDI_UCX_* MPID_nem_ofi_* MPID_nem_tcp_* MPIDI_CH3I_CM_* rdma_* mca_pml_*"},
});

std::optional<Phase> phase_of_error_stack(const Stack& calls) {
  if (const auto phase = read_stack(calls, true).phase) return phase;
  for (const Frame& call : calls) {
    const auto* const step = std::ranges::find_if(
        kFailedSteps, [&](const FailedStep& row) { return matches_any(call.function, row.functions); });
    if (step != kFailedSteps.end()) return step->phase;
  }
  return std::nullopt;
}

// Whether a process died with a whole stack, and none died in start-up.
bool crashed_past_start_up(const Analysis& job) {
  bool any = false;
  for (const Process& process : job.capture().processes) {
    if (!process.exit || job.capture().stack_of(process).empty()) continue;
    const StackReading& reading = job.reading_of(process);
    if (reading.call == Call::start_up || reading.call == Call::spawn) return false;
    any = any || reading.call != Call::none || (reading.reaches_bottom && !reading.in_library);
  }
  return any;
}

}  // namespace

Printed::Printed(const Analysis& job) : job_{job} {
  for (const Message& message : job.capture().messages) {
    first_.try_emplace(message.symptom, &message);
    if (first_error_ == nullptr && is_error(message)) first_error_ = &message;
    if (unknown_errors_.size() < kUnknownErrorsKept && is_unknown(message)) unknown_errors_.push_back(&message);
    if (complaints_.size() < kComplaintsKept && is_complaint(message)) complaints_.push_back(&message);
    has_failed_later_call_ = has_failed_later_call_ || is_of_later_call(message);
    has_start_up_error_ = has_start_up_error_ || only_start_up_prints(message);
    lacks_a_reason_ = lacks_a_reason_ || gives_up_without_reason(message);
    if (failure_ == nullptr && message.fatal && !was_told_to_end(message)) failure_ = &message;
    if (is_of_start_up(message) && tells_more(message, failed_call_)) failed_call_ = &message;
    if (!message.host.empty()) ranks_by_host_[message.host] |= message.ranks;
  }
  // A rank that was killed is seldom the first to fail, but may be all that there is to quote.
  if (first_error_ == nullptr) first_error_ = first(symptom::kRankExited);
  if (!job.capture().messages.empty()) note_ranks_of_hosts();
}

void Printed::note_ranks_of_hosts() {
  for (const HostView& host : job_.hosts()) {
    if (host.name.empty()) continue;
    std::vector<Rank> ranks;
    for (const Process* rank : host.ranks) {
      if (rank->rank) ranks.push_back(*rank->rank);
    }
    ranks_by_host_[host.name] |= RankSet::of(std::move(ranks));
  }
}

const Message* Printed::first(std::string_view symptom) const {
  const auto found = first_.find(symptom);
  return found != first_.end() ? found->second : nullptr;
}

std::optional<Phase> Printed::phase_of_failure() const {
  if (failed_call_ == nullptr) return std::nullopt;
  if (is_spawn(*failed_call_)) return Phase::spawn;
  if (failed_call_->speaker == speaker::kPyTorch) return std::nullopt;
  if (matches_any(failed_call_->subject, "opal_init orte_init pmix_init init")) return Phase::pmi_init;
  if (const auto phase = phase_of_error_stack(failed_call_->calls)) return phase;
  // Else it is that of whoever complained first.
  for (const Message* error : unknown_errors_) {
    if (const auto phase = wireup::meaning_of(error->symptom).phase) return phase;
  }
  return std::nullopt;
}

std::vector<std::string> Printed::hosts_of(const Message& message) const {
  if (!message.host.empty()) return {message.host};
  // People lose the prefix of the first line that they copy. A proxy that cannot call back says so in a second.
  const Message* lost = first(symptom::kDaemonLost);
  if (message.role == Role::proxy && lost != nullptr && lost->role == Role::proxy && !lost->host.empty())
    return {lost->host};
  std::vector<std::string> hosts;
  // Until PMI is up, every rank calls itself rank 0.
  if (message.ranks.empty() || phase_of_failure() == Phase::pmi_init) return hosts;
  for (const auto& [host, ranks] : ranks_by_host_) {
    if (!(ranks & message.ranks).empty()) hosts.emplace_back(host);
  }
  return hosts;
}

std::optional<Confidence> Printed::is_on_wrong_interface(std::string_view address) const {
  const auto owners = job_.owners_of(address);
  if (owners.size() > 1) return Confidence::high;
  if (owners.empty()) {  // The ranges that Docker, Podman and libvirt give their bridges, and the link-local one.
    const bool is_local = matches_any(address, "172.17.* 10.88.* 192.168.122.* 169.254.*");
    return is_local ? std::optional{Confidence::medium} : std::nullopt;
  }
  // The address to which the host's name leads is the one that the launch has shown to work.
  for (const NameLookup& lookup : owners.front()->facts->network->lookups) {
    if (job_.host(lookup.name) != owners.front() || lookup.addresses.empty() || is_loopback(lookup.addresses[0]))
      continue;
    if (std::ranges::find(lookup.addresses, address) == lookup.addresses.end()) return Confidence::medium;
  }
  return std::nullopt;
}

// "(check for firewalls!)" follows every such failure; only the system's reason tells them apart.
Meaning Printed::of_failed_call_back(const Message& message) const {
  if (is_own_host(message)) {
    // A loopback address answers at once.
    const bool was_silent = !message.reason.empty() && !was_refused(message);
    return was_silent ? wireup::meaning_of("callback-to-old-address")
                      : meaning_with("callback-refused", Confidence::high);
  }
  const auto confidence = message.peers.empty() ? std::nullopt : is_on_wrong_interface(message.peers[0]);
  if (confidence) return meaning_with("callback-misdirected", *confidence);
  return wireup::meaning_of(was_refused(message) ? "callback-refused" : "callback-blocked");
}

Meaning Printed::of_failed_call_to_peer(const Message& message) const {
  const bool is_slurms = message.speaker == speaker::kSlurm;
  if (is_own_host(message)) return wireup::meaning_of(is_slurms ? "dial-own-plugin" : "dial-loopback");
  if (message.peers.empty() && was_refused(message)) return meaning_with("dial-loopback", Confidence::low);
  const std::string_view address = message.peers.empty() ? std::string_view{} : message.peers[0];
  if (const auto confidence = is_on_wrong_interface(address)) return meaning_with("dial-misdirected", *confidence);
  if (was_refused(message)) return wireup::meaning_of("dial-refused");
  // Open MPI tries every interface, so a failure of its own is more often a wrong one than a filter.
  if (job_.owners_of(address).empty() && message.speaker == speaker::kOpenMpi)
    return wireup::meaning_of("dial-misdirected");
  return wireup::meaning_of(is_slurms ? "dial-plugin-blocked" : "dial-blocked");
}

Meaning Printed::of_failed_connect(const Message& message) const {
  if (message.error != "EADDRNOTAVAIL")
    return message.role == Role::proxy ? of_failed_call_back(message) : of_failed_call_to_peer(message);
  Meaning meaning = wireup::meaning_of("no-local-port");
  if (message.role == Role::proxy) meaning.phase = Phase::proxy_callback;
  return meaning;
}

bool Printed::shows_start_up() const {
  const auto died_in_it = [&](const Process& process) {
    return process.exit && job_.position_of(process).in_start_up && !job_.capture().stack_of(process).empty();
  };
  return job_.was_watched() || failed_call_ != nullptr || job_.something_waits() ||
         (has_start_up_error_ && !has_failed_later_call_) || std::ranges::any_of(job_.capture().processes, died_in_it);
}

bool Printed::has_failed_fence() const {
  return first(symptom::kFenceNotSent) != nullptr || first(symptom::kFenceTimedOut) != nullptr;
}

// Some messages only repeat in other words what another said, or are taken back by it.
bool Printed::tells_nothing(const Message& message, const Meaning& meaning) const {
  if (!meaning.cause || is_unknown(message) || first(meaning.unless) != nullptr) return true;
  if (!meaning.needs.empty()) return first(meaning.needs) == nullptr;
  if (meaning.symptom == symptom::kFenceLacksHosts) return message.peers.empty();
  if (meaning.symptom == symptom::kBusError) return crashed_past_start_up(job_);
  const Message* refusal = first(symptom::kPmiFailed);
  return meaning.symptom == symptom::kPmiAbsent && refusal != nullptr && refusal < &message;
}

std::optional<Phase> Printed::phase_in_this_run(const Message& message, const Meaning& meaning) const {
  const std::optional<Phase> failed = phase_of_failure();
  const bool is_proxys = message.role == Role::proxy;
  if (meaning.symptom == symptom::kNameNotResolved && is_proxys) return Phase::proxy_callback;
  if (meaning.symptom == symptom::kNameNotResolved && message.role == Role::rank)
    return failed.value_or(Phase::fabric_init);
  if (meaning.cause == Cause::node_unresponsive && has_failed_fence()) return Phase::barrier;
  if (meaning.symptom == symptom::kOutOfFiles && (is_proxys || failed_call_ == nullptr)) return Phase::exec;
  if (meaning.symptom == symptom::kDaemonMessageUnreadable && failed_call_ != nullptr)
    return failed == Phase::spawn ? Phase::spawn : Phase::pmi_init;
  if (meaning.symptom == symptom::kRuntimeDefect && is_proxys) return Phase::barrier;
  // A spawn allocates and starts processes as a launch does.
  if (failed == Phase::spawn && (meaning.phase == Phase::allocation || meaning.phase == Phase::exec)) return failed;
  if (meaning.phase || failed) return meaning.phase ? meaning.phase : failed;
  if (meaning.any_time) return std::nullopt;
  if (message.speaker == speaker::kPyTorch) return Phase::rendezvous;
  return message.role == Role::launcher ? Phase::launch : Phase::pmi_init;
}

std::vector<const Message*> Printed::errors_before(const Message& message) const {
  std::vector<const Message*> errors;
  for (const Message& earlier : job_.capture().messages) {
    if (&earlier == &message || errors.size() == kUnknownErrorsKept) break;
    if (is_error(earlier)) errors.push_back(&earlier);
  }
  return errors;
}

std::optional<Meaning> Printed::meaning_of(const Message& message) const {
  if (message.symptom == symptom::kConnectFailed) return of_failed_connect(message);
  Meaning meaning = wireup::meaning_of(symptom_of(message));
  if (tells_nothing(message, meaning)) return std::nullopt;
  if (message.by_parts) {  // Nobody has seen in what circumstances it is printed.
    meaning.confidence = std::min(meaning.confidence, Confidence::medium);
    meaning.warning = !message.fatal;
    meaning.any_time = meaning.any_time || message.speaker.empty();
  }
  // MPICH says the same when it has run out of descriptors, or looks for a segment that another host made. In a
  // live job, the probes tell whether /dev/shm is at fault.
  if (meaning.symptom == symptom::kShmFailed && message.reason.empty())
    meaning.confidence = job_.was_watched() ? Confidence::low : Confidence::medium;
  meaning.phase = phase_in_this_run(message, meaning);
  return meaning;
}

EvidenceLine quote(const Capture& capture, const Message& message) {
  const auto times = message.count > 1 ? std::optional{message.count} : std::nullopt;
  return {fact::citation(capture.cite(message.line)), fact::message(message, times)};
}

}  // namespace wireup
