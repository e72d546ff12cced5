#include "importers/message_finder.h"

#include <algorithm>

#include "base/text.h"
#include "importers/error_parts.h"
#include "importers/log_builder.h"
#include "importers/pattern_finder.h"
#include "importers/quotation.h"
#include "model/host_list.h"
#include "model/secrets.h"

namespace wireup {
namespace {

constexpr std::size_t kMostMessages = 50'000;
constexpr std::size_t kMostOfOneSymptom = 20'000;
// Only the first errors explain anything, and a program may print "error:" in every step.
constexpr std::size_t kMostErrorLines = 20'000;
constexpr std::size_t kMostOfNoSpeaker = 20;
constexpr std::size_t kMostComplaints = 20;
constexpr std::size_t kLettersOfChoice = 4;
constexpr std::size_t kExplanation = 500;
constexpr std::size_t kReach = 1500;  // How far an entry's prefix, a help block's fields or an error stack extend.

// Open MPI's help blocks name the host in a field, before the message or after it.
std::string_view host_field(const Entry& entry, const Match& match) {
  static const Pattern field{"{Local host|Host|Node|Hostname}: {host}"};
  const std::size_t from = match.begin - std::min<std::size_t>(match.begin, 100);
  const std::string_view block = entry.text.substr(0, match.end + kReach);
  for (auto found = field.search(block, from); found; found = field.search(block, found->end)) {
    const std::string_view before = trim(block.substr(0, found->begin));
    const bool starts_word = found->begin == 0 || is_space(block[found->begin - 1]);
    if (starts_word && !before.ends_with("Remote") && !before.ends_with(" on")) return found->host;
  }
  return {};
}

// PSM2 writes "HOST.PID" and then its text, with nothing between.
std::string_view named_host(const Entry& entry, const Match& match) {
  if (match.host.empty()) return {};
  const std::size_t end = match.host.data() + match.host.size() - entry.text.data();
  const bool runs_into_text = end < entry.text.size() && is_letter(entry.text[end]);
  return runs_into_text ? match.host.substr(0, match.host.rfind('.')) : match.host;
}

bool prefix_is_of(const Entry& entry, Role role) {
  if (role == Role::other) return false;
  if (entry.kind == EntryKind::launcher || entry.kind == EntryKind::proxy) return role != Role::rank;
  return entry.kind == EntryKind::process || entry.kind == EntryKind::intel_startup;
}

struct ErrorStack {
  Stack calls;
  TextRange range;  // from its outermost call to the start of its innermost
};

// "MPID_Init(441).......: text", outermost first.
ErrorStack error_stack(const Entry& entry, std::size_t from) {
  static const Pattern call{"{host}({number}){.|:}"};
  ErrorStack stack;
  const std::string_view text = entry.text.substr(0, from + kReach);
  for (auto found = call.search(text, from); found; found = call.search(text, found->end)) {
    if (!is_space(text[found->begin - 1])) continue;
    stack.range = {stack.calls.empty() ? found->begin : stack.range.begin, found->begin};
    stack.calls.push_back({.function = std::string{found->host}, .line = parse_number<std::int32_t>(found->number)});
    entry.mark_understood(found->begin, found->end);
  }
  std::ranges::reverse(stack.calls);
  // Open MPI names only the step that failed.
  static const Pattern step{"{host}{()|} failed --> Returned"};
  if (const auto found = stack.calls.empty() && contains(text, "--> ") ? step.search(text, from) : std::nullopt) {
    stack.calls.push_back({.function = std::string{found->host}});
  }
  return stack;
}

// The catalogue's messages, then its error words, then its reasons: one pass over a log finds them all.
const PatternFinder& message_finder() {
  static const PatternFinder finder = [] {
    PatternFinder all{catalogue().messages};
    for (const ErrorWordRow& row : catalogue().error_words) all.add(row.pattern, true);
    for (const ReasonRow& row : catalogue().reasons) all.add(row.pattern, true);
    return all;
  }();
  return finder;
}

// The system's words are in a message's {reason}, or else somewhere on its line.
std::string_view error_of(std::string_view reason, std::string_view lines) {
  return error_in(reason.empty() ? lines : reason);
}

// Errors with no row are alike if only their numbers differ.
std::string without_digits(std::string text) {
  std::erase_if(text, is_digit);
  return text;
}

// Hydra's label, which stands in the middle of a line that was flattened.
std::optional<Rank> label_before(const Entry& entry, const Match& match) {
  constexpr std::size_t kLongestLabel = 12;
  const std::size_t from = match.begin - std::min(match.begin, kLongestLabel);
  const std::string_view before = entry.text.substr(from, match.begin - from);
  const std::size_t open = before.rfind(" [");
  if (open == std::string_view::npos || !before.ends_with("] ")) return std::nullopt;
  return parse_rank(before.substr(open + 2, before.size() - open - 4));
}

// Whether all of "[node1] 0,0 [node2] 0" is zeros.
bool all_exit_codes_are_zero(std::string_view codes) {
  bool any = false;
  for (const std::string_view word : words(codes)) {
    if (word.starts_with('[')) continue;
    if (!is_digit(word.front())) break;
    if (word.find_first_not_of("0,") != std::string_view::npos) return false;
    any = true;
  }
  return any;
}

}  // namespace

void MessageFinder::read(const Entry& entry) {
  ErrorLines errors{entry};
  message_finder().find_all(entry.text, [&](const RowMatch& found) {
    const std::vector<MessageRow>& rows = catalogue().messages;
    if (found.row < rows.size()) return add(rows[found.row], entry, found.match, errors);
    if (error_lines_ < kMostErrorLines) errors.note_sign(found.row - rows.size(), found.match);
  });
  for (const ErrorLine& line : errors.unlisted()) {
    if (add_unlisted(entry, line)) errors.note_told(line.range);
  }
  add_complaints(entry, errors);
  if (entry.kind == EntryKind::help_block) entry.mark_understood(0, understood_to_);
  if (entry.kind == EntryKind::process) note_rank(entry);
  understood_to_ = 0;
}

std::vector<std::string> MessageFinder::cuts() const {
  std::vector<std::string> found;
  if (messages_left_out_ > 0) {
    found.push_back(
        fmt::format("{} left out, with their hosts and ranks: at most {} of one kind and {} in all are kept",
                    count_of(messages_left_out_, "message") + (messages_left_out_ == 1 ? " is" : " are"),
                    kMostOfOneSymptom, kMostMessages));
  }
  if (has_cut_host_list_) found.push_back(fmt::format("host lists are read only up to {} hosts in all", kMaxHosts));
  return found;
}

std::vector<Message> MessageFinder::finish() && {
  for (Folded& folded : folded_) {
    for (const Pid pid : folded.pids) {
      const auto known = ranks_.find({folded.message.host, pid});
      if (known != ranks_.end()) folded.ranks.push_back(known->second);
    }
    folded.message.ranks |= RankSet::of(std::move(folded.ranks));
  }
  std::vector<Message> messages;
  messages.reserve(folded_.size());
  for (Folded& folded : folded_) messages.push_back(std::move(folded.message));
  std::ranges::stable_sort(messages, {}, &Message::line);
  return messages;
}

// Open MPI gives a process's rank only in its last words.
void MessageFinder::note_rank(const Entry& entry) {
  static const Pattern reporter{" *** reported by process [{_},{rank}]"};
  const auto found = reporter.match(entry.body());
  const auto pid = parse_number<Pid>(entry.prefix.pid);
  if (const auto rank = found ? parse_rank(found->rank) : std::nullopt; rank && pid) {
    ranks_[{std::string{entry.prefix.host}, *pid}] = *rank;
  }
}

Message MessageFinder::describe(const MessageRow& row, const Entry& entry, const Match& match, bool has_prefix) {
  Message message{.symptom = row.symptom,
                  .role = row.role,
                  .host = std::string{named_host(entry, match)},
                  .subject = without_secrets(match.subject),
                  .reason = without_secrets(single_spaced(match.reason)),
                  .number = parse_number<std::int32_t>(match.number),
                  .fatal = row.fatal,
                  .speaker = row.speaker,
                  .error = std::string{error_of(match.reason, entry.lines_around(match.begin, match.end))}};
  message.symptom = symptom_with_error(row.symptom, message.error);
  if (message.host.empty() && has_prefix) message.host = entry.prefix.host;
  if (message.host.empty() && row.role != Role::other) message.host = host_field(entry, match);
  if (!match.peer.empty()) message.peers.emplace_back(match.peer);
  if (row.symptom == symptom::kFenceLacksHosts) {
    message.peers = hosts_in(match.word);
  } else if (!match.word.empty()) {
    message.ranks = RankSet::parse(match.word).value_or(RankSet{});
  }
  return message;
}

// A few bytes can stand for a hundred thousand hosts, so a log has one allowance for all of its lists.
std::vector<std::string> MessageFinder::hosts_in(std::string_view list) {
  has_cut_host_list_ = hosts_expanded_ >= kMaxHosts;
  if (has_cut_host_list_) return {};
  auto hosts = expand_host_list(list);
  hosts_expanded_ += hosts ? hosts->size() : kMaxHosts / 8;
  return std::move(hosts).value_or({});
}

void MessageFinder::add(const MessageRow& row, const Entry& entry, const Match& match, ErrorLines& errors) {
  // "Rank 0 of 4" may as well stand in front of an error.
  if (row.symptom != symptom::kRunsAlone) errors.note_listed(match);
  // A help text is often pasted without the rule above it.
  if (row.mpi == MpiFamily::open_mpi && row.fatal && entry.kind != EntryKind::process)
    errors.note_told({match.begin, match.end + kExplanation});
  if (row.symptom == symptom::kJobSucceeded &&
      !all_exit_codes_are_zero(entry.text.substr(match.end - match.reason.size())))
    return;
  entry.mark_understood(match.begin, match.end);
  understood_to_ = match.end;
  ErrorStack stack = row.symptom == symptom::kCallFailed ? error_stack(entry, match.end) : ErrorStack{};
  if (stack.range.begin > 0) errors.note_stack(stack.range);
  const bool has_prefix = prefix_is_of(entry, row.role) && match.begin < kReach;
  Message message = describe(row, entry, match, has_prefix);
  message.world = place_(message);
  // The first letters tell apart the choices in a row's pattern, {a|b}.
  std::string wording = row.place + single_spaced(entry.text.substr(match.begin, kLettersOfChoice));
  // One row fits "ERROR in file F" and "OUT-OF-RESOURCE in file F", and each is worth quoting.
  if (entry.kind != EntryKind::help_block && meaning_of(row.symptom).cause)
    wording += without_digits(single_spaced(entry.text.substr(match.begin, match.end - match.begin)));
  Folded* const folded = fold(std::move(message), std::move(wording));
  if (folded == nullptr) return;
  if (folded->message.count == 1) {
    folded->message.line = entry.line(match.begin);
    folded->message.text = quotation(entry, entry.lines_around(match.begin, match.end), row.mpi);
    folded->message.calls = std::move(stack.calls);
    if (row.mpi != MpiFamily::unknown) families_.push_back(row.mpi);
  }
  auto rank = parse_rank(match.rank);
  if (!rank && row.role == Role::rank) rank = entry.label ? entry.label : label_before(entry, match);
  if (!rank && has_prefix) rank = parse_rank(entry.prefix.rank);
  if (rank) folded->ranks.push_back(*rank);
  const auto pid = parse_number<Pid>(entry.prefix.pid);
  if (pid && has_prefix && entry.kind == EntryKind::process) folded->pids.push_back(*pid);
}

bool MessageFinder::add_unlisted(const Entry& entry, const ErrorLine& line) {
  ++error_lines_;
  const std::string_view text = entry.text.substr(line.range.begin, line.range.end - line.range.begin);
  const LineParts parts =
      read_parts(text, entry.text.substr(line.callers.begin, line.callers.end - line.callers.begin));
  if (parts.mark == nullptr && (line.needs_speaker || errors_of_no_speaker_ == kMostOfNoSpeaker)) return false;
  const MarkRow nobody;
  const MarkRow& mark = parts.mark != nullptr ? *parts.mark : nobody;
  Message message{.symptom = std::string{parts.symptom},
                  .text = quotation(entry, text, mark.mpi),
                  .line = entry.line(line.range.begin),
                  .role = entry.kind == EntryKind::proxy ? Role::proxy : mark.role,
                  .host = std::string{line.has_prefix ? entry.prefix.host : parts.host},
                  .subject = without_secrets(parts.call),
                  .reason = single_spaced(parts.reason),
                  .fatal = mark.fatal,
                  .speaker = mark.speaker,
                  .error = std::string{parts.error},
                  .by_parts = true};
  if (message.host.empty() && entry.kind == EntryKind::help_block) message.host = host_field(entry, {});
  message.world = place_(message);
  std::string wording = without_digits(message.text);
  Folded* const folded = fold(std::move(message), std::move(wording));
  if (folded == nullptr) return true;
  if (parts.mark == nullptr && folded->message.count == 1) ++errors_of_no_speaker_;
  if (entry.label && line.range.begin == 0) folded->ranks.push_back(*entry.label);
  return true;
}

void MessageFinder::add_complaints(const Entry& entry, const ErrorLines& errors) {
  if (complaints_ == kMostComplaints) return;
  for (const TextRange line : errors.complaints(lines_left_for_complaints_)) {
    Message message{.symptom = "complaint",
                    .text = quotation(entry, entry.text.substr(line.begin, line.end - line.begin), MpiFamily::unknown),
                    .line = entry.line(line.begin),
                    .by_parts = true};
    message.world = place_(message);
    // A live job's capture holds its whole output, so complaints are needed only for a log.
    if (!message.world) return;
    std::string wording = without_digits(message.text);
    const Folded* const folded = fold(std::move(message), std::move(wording));
    if (folded != nullptr && folded->message.count == 1 && ++complaints_ == kMostComplaints) return;
  }
}

MessageFinder::Folded* MessageFinder::fold(Message message, std::string wording) {
  Likeness likeness{message.world,  message.symptom, message.host,  message.peers,     message.subject,
                    message.reason, message.number,  message.fatal, std::move(wording)};
  if (const auto like = places_.find(likeness); like != places_.end()) {
    Folded& folded = folded_[like->second];
    ++folded.message.count;
    folded.message.ranks |= message.ranks;
    return &folded;
  }
  if (folded_.size() == kMostMessages || ++counts_[message.symptom] > kMostOfOneSymptom) {
    ++messages_left_out_;
    return nullptr;
  }
  places_.emplace(std::move(likeness), folded_.size());
  return &folded_.emplace_back(Folded{.message = std::move(message)});
}

void read_again(Message& message) {
  const std::vector<MessageRow>& rows = catalogue().messages;
  const MessageRow* best = nullptr;
  // Its line may hold other messages too.
  message_finder().find_all(message.text, [&](const RowMatch& found) {
    if (found.row < rows.size() && (best == nullptr || rows[found.row].symptom == message.symptom))
      best = &rows[found.row];
  });
  message.error = error_of(message.reason, message.text);
  if (best == nullptr) return;
  message.symptom = best->symptom;
  message.speaker = best->speaker;
}

}  // namespace wireup
