#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <tuple>

#include "base/text.h"
#include "importers/formats.h"

namespace wireup {
namespace {

constexpr std::size_t kDeepestStack = 256;
constexpr std::size_t kLongestFrame = 2000;
constexpr std::size_t kHeadingReach = 600;

std::string function_name(std::string_view name) {
  if (name.starts_with("??") || name == "Unknown") return "";
  return std::string{split_once(name, "@").first};  // The rest is a symbol's version.
}

// gdb, pstack and gfortran: "#2 0x7f51 in FUNCTION (ARGUMENTS) at FILE:LINE", or "from LIBRARY".
// eu-stack: "#2 0x7f51 FUNCTION - LIBRARY".   dbx: "[2] FUNCTION(ARGUMENTS), at 0x7f51".
// lldb: "frame #2: 0x7f51 LIBRARY`FUNCTION(ARGUMENTS)".
Frame parse_frame(const Entry& entry) {
  static const Pattern debugger{"#{n} 0x{_} in {word}"};
  static const Pattern elfutils{"#{n} 0x{_} {- 1 |}{word}"};
  static const Pattern library{") from {subject}"};
  static const Pattern source{") at {subject}:{number}"};
  const std::string_view text = entry.text.substr(0, kLongestFrame);
  if (!entry.prefix.subject.empty()) {
    const std::string_view name = entry.body().substr(0, entry.body().find_first_of("( \n"));
    return {.function = function_name(name), .module = std::string{entry.prefix.subject}};
  }
  Frame frame{.function = function_name(entry.prefix.word)};
  if (const auto named = debugger.match(text); named && is_space(*(named->word.data() - 1))) {
    frame.function = function_name(split_once(named->word, "(").first);
  } else if (const std::string_view line = split_once(text, "\n").first; const auto bare = elfutils.match(line)) {
    if (bare->word != "-") frame.function = function_name(bare->word);
    frame.module = base_name(trim(split_once(line.substr(bare->end - 2), " - ").second));
    return frame;
  }
  const auto from = library.search(text);
  const auto at = source.search(text);
  if (from && (!at || from->begin < at->begin)) {
    frame.module = base_name(from->subject);
    entry.mark_understood(0, from->end);
  } else if (at) {
    frame.file = at->subject;
    frame.line = parse_number<std::int32_t>(at->number);
    entry.mark_understood(0, at->end);
  }
  return frame;
}

// "LIBRARY(FUNCTION+0x126)[0x7f61]", as backtrace(3) writes it; a stripped frame has only the offset.
std::optional<Frame> parse_handler_frame(const Entry& entry) {
  static const Pattern numbered{" {[|[print_backtrace]} {n}{]|:} {subject}{(|[0x}"};
  static const Pattern offset{"+0x{word})"};
  static const Pattern named{"{word}+0x"};
  const auto found = numbered.match(entry.body());
  if (!found) return std::nullopt;
  entry.mark_understood(0, entry.prefix.end + found->end);
  Frame frame{.module = std::string{base_name(found->subject)}};
  if (const auto stripped = offset.match(entry.body(), found->end)) {
    frame.offset = parse_number<std::uint64_t>(stripped->word, 16);
  } else if (const auto function = named.match(entry.body(), found->end)) {
    frame.function = function->word;
  }
  return frame;
}

// "IMAGE PC ROUTINE LINE SOURCE", five words to a frame.
Stack parse_frame_table(const Entry& entry) {
  constexpr std::size_t kColumns = 5;
  const auto cells = words(entry.body());
  Stack stack;
  for (std::size_t at = 0; at + kColumns <= cells.size() && parse_number<std::uint64_t>(cells[at + 1], 16);
       at += kColumns) {
    stack.push_back({.function = function_name(cells[at + 2]), .module = std::string{cells[at]}});
    entry.mark_understood(0, cells[at + kColumns - 1].data() + 1 - entry.text.data());
  }
  return stack;
}

// "2 LIBRARY(FUNCTION+0x126) [0x7f61]", or with debugging information "2 0x1fce0 FUNCTION() FILE:LINE".
Stack parse_ucx_backtrace(const Entry& entry) {
  static const Pattern bare{" {n} {subject}({reason} [0x{_}]"};
  static const Pattern with_source{" {n} 0x{_} {word}() {_}"};
  Stack stack;
  for (std::size_t at = entry.prefix.end; stack.size() < kDeepestStack;) {
    auto found = with_source.match(entry.text, at);
    if (!found) found = bare.match(entry.text, at);
    if (!found) break;
    const std::string_view symbol = found->reason.substr(0, found->reason.find_first_of("+)"));
    stack.push_back({.function = function_name(found->word.empty() ? symbol : found->word),
                     .module = std::string{base_name(found->subject)}});
    at = found->end;
    entry.mark_understood(0, at);
  }
  return stack;
}

bool has_function(const Stack& stack, std::string_view patterns) {
  return std::ranges::any_of(stack, [&](const Frame& frame) { return matches_any(frame.function, patterns); });
}

Role role_of(const Stack& stack) {
  const auto is_in = [&](std::string_view files) {
    return std::ranges::any_of(stack, [&](const Frame& frame) {
      return matches_any(frame.module, files) || matches_any(base_name(frame.file), files);
    });
  };
  if (is_in("mpiexec* mpirun* orterun* *prterun* prte.c srun*") ||
      has_function(stack, "HYD_pmci_* HYD_bstrap_setup orterun")) {
    return Role::launcher;
  }
  if (is_in("*pmi_proxy *bstrap_proxy pmip.c orted* *prted* slurmstepd*") || has_function(stack, "HYD* orte_daemon")) {
    return Role::proxy;
  }
  // One of the library's own threads says nothing of where its rank is.
  return has_function(stack, "start_thread") && !has_function(stack, "*MPI_*") ? Role::other : Role::rank;
}

class BacktraceReader : public FormatReader {
 public:
  explicit BacktraceReader(LogBuilder& log) : log_{log} {}

  void read(const Entry& entry) override {
    switch (entry.kind) {
      case EntryKind::traced_process: read_process(entry); break;
      case EntryKind::thread: read_thread(entry); break;
      case EntryKind::frame: read_frame(entry); break;
      case EntryKind::frame_table: read_last_stack(entry, parse_frame_table(entry)); break;
      case EntryKind::ucx_backtrace: read_last_stack(entry, parse_ucx_backtrace(entry)); break;
      case EntryKind::process: read_crash(entry); break;
      case EntryKind::process_table: read_table_row(entry); break;
      default: break;
    }
    before_.assign(entry.text.substr(entry.text.size() - std::min(entry.text.size(), kHeadingReach)));
  }

  void finish() override {
    end_process();
    for (auto& [who, crash] : crashes_) {
      if (crash.stack.empty()) continue;
      Process& process = log_.process({std::get<0>(who), std::get<1>(who), std::get<2>(who), crash.rank}, crash.line);
      process.threads = {{.tid = Tid{raw(std::get<2>(who))}, .stacks = {log_.add(crash.stack)}}};
      process.exit = Exit{.signal = crash.signal};
      if (!process.rank) process.role = role_of(crash.stack);
    }
  }

 private:
  struct TracedThread {
    std::optional<std::int32_t> number;  // gdb's; 1 is the main thread
    Tid tid{};
    Stack stack;
  };
  struct Crash {
    Stack stack;
    std::optional<Rank> rank;
    std::optional<std::int32_t> signal;
    std::int32_t line = 0;
  };

  // People write "rank 3 on node2:" above a backtrace.
  void read_heading() {
    static const Pattern heading{"rank {=|} {rank}"};
    static const Pattern place{" {on|on host|on node|@} {host}"};
    for (std::string_view line : split(before_, '\n')) {
      line.remove_prefix(std::min(line.find_first_not_of(" =#*-["), line.size()));
      const auto found = heading.match(line);
      if (!found) continue;
      rank_ = parse_rank(found->rank);
      if (const auto on = place.match(line, found->end)) host_ = on->host;
    }
  }

  void start_process(const Entry& entry) {
    static const Pattern fatal_signal{"{received|terminated with} signal SIG{SEGV|ABRT|BUS|FPE|ILL}"};
    // gdb shows the innermost frame of a core file before it is asked for the stack.
    const bool goes_on = crashed_ && threads_.size() == 1 && threads_.front().stack.size() == 1;
    end_process();
    line_ = entry.line();
    read_heading();
    if (entry.label) rank_ = entry.label;
    crashed_ = goes_on || (contains(before_, "SIG") && fatal_signal.search(before_));
  }

  void read_last_stack(const Entry& entry, Stack stack) {
    start_process(entry);
    threads_.push_back({.stack = std::move(stack)});
    crashed_ = true;
  }

  void read_process(const Entry& entry) {
    start_process(entry);
    pid_ = parse_number<Pid>(entry.prefix.pid);
    if (!entry.prefix.host.empty()) host_ = entry.prefix.host;
    if (const auto rank = parse_rank(entry.prefix.rank)) rank_ = rank;
  }

  void read_thread(const Entry& entry) {
    const auto number = parse_number<std::int32_t>(entry.prefix.number);
    const bool repeats = number && !thread_numbers_.insert(*number).second;
    const bool follows_lone_stack = !threads_.empty() && threads_.back().tid == Tid{};
    if (!line_ || repeats || follows_lone_stack) start_process(entry);
    if (number) thread_numbers_.insert(*number);
    threads_.push_back({.number = number, .tid = parse_number<Tid>(entry.prefix.pid).value_or(Tid{})});
  }

  void read_frame(const Entry& entry) {
    static const Pattern rank_argument{"pg_rank={rank}"};
    const std::int32_t depth = parse_number<std::int32_t>(entry.prefix.number).value_or(0);
    const bool starts_stack = !threads_.empty() && !threads_.back().stack.empty() && depth <= depth_;
    if (!line_ || starts_stack) start_process(entry);
    if (threads_.empty()) threads_.emplace_back();
    depth_ = depth;
    if (threads_.back().stack.size() < kDeepestStack) threads_.back().stack.push_back(parse_frame(entry));
    if (const std::size_t at = entry.text.find("pg_rank"); !rank_ && at != std::string_view::npos) {
      if (const auto found = rank_argument.match(entry.text, at)) rank_ = parse_rank(found->rank);
    }
    if (!world_) world_ = log_.unfinished_run();
  }

  void read_crash(const Entry& entry) {
    static const Pattern signal{" Signal: {reason} ({number})"};
    const auto frame = parse_handler_frame(entry);
    const auto caught = frame ? std::nullopt : signal.match(entry.body());
    if (!frame && !caught) return;
    const auto rank = entry.label ? entry.label : parse_rank(entry.prefix.rank);
    // MVAPICH names the rank where others name the pid.
    const Pid pid = parse_number<Pid>(entry.prefix.pid).value_or(Pid{raw(rank.value_or(Rank{}))});
    Crash& crash = crashes_[{log_.unfinished_run(), std::string{entry.prefix.host}, pid}];
    if (crash.line == 0) crash.line = entry.line();
    crash.rank = rank;
    if (caught) crash.signal = parse_number<std::int32_t>(caught->number);
    if (frame && crash.stack.size() < kDeepestStack) crash.stack.push_back(*frame);
  }

  // Job 0 is Open MPI's daemons.
  void read_table_row(const Entry& entry) {
    if (const std::string_view job = entry.prefix.word; !job.empty()) {
      lists_daemons_ = job.ends_with(",0]") || job.ends_with("@0");
    } else if (!lists_daemons_) {
      const Match& row = entry.prefix;
      log_.process({log_.unfinished_run(), row.host, parse_number<Pid>(row.pid), parse_rank(row.rank)}, entry.line());
    }
  }

  void put_main_thread_first() {
    std::erase_if(threads_, [](const TracedThread& thread) { return thread.stack.empty(); });
    std::ranges::stable_partition(threads_, [&](const TracedThread& thread) {
      return thread.number == 1 || (pid_ && thread.tid == main_thread_of(*pid_)) || has_function(thread.stack, "main");
    });
  }

  void end_process() {
    put_main_thread_first();
    if (!threads_.empty() && (threads_.size() > 1 || threads_.front().stack.size() > 1)) {
      if (!pid_ && threads_.front().number == 1) pid_ = Pid{raw(threads_.front().tid)};
      Process& process = log_.process({world_.value_or(log_.unfinished_run()), host_, pid_, rank_}, line_);
      if (!process.rank) process.role = role_of(threads_.front().stack);
      process.line = line_;
      process.states.back().run = RunState::sleeping;
      if (crashed_) process.exit.emplace();
      process.threads.resize(threads_.size());
      for (std::size_t i = 0; i < threads_.size(); ++i) {
        process.threads[i].tid = threads_[i].tid;
        process.threads[i].stacks = {log_.add(threads_[i].stack)};
      }
    }
    threads_.clear();
    thread_numbers_.clear();
    host_.clear();
    pid_ = {};
    rank_ = {};
    line_ = {};
    world_ = {};
    crashed_ = false;
  }

  LogBuilder& log_;
  std::string before_;  // the end of the previous entry
  bool lists_daemons_ = false;
  std::map<std::tuple<WorldId, std::string, Pid>, Crash> crashes_;

  // The process whose stacks are being read. There is none while `line_` is empty.
  std::optional<std::int32_t> line_;
  std::optional<WorldId> world_;
  std::string host_;
  std::optional<Pid> pid_;
  std::optional<Rank> rank_;
  bool crashed_ = false;
  std::vector<TracedThread> threads_;
  std::set<std::int32_t> thread_numbers_;
  std::int32_t depth_ = 0;
};

}  // namespace

std::unique_ptr<FormatReader> backtrace_reader(LogBuilder& log) { return std::make_unique<BacktraceReader>(log); }

}  // namespace wireup
