#include "importers/entries.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "importers/paste.h"

namespace wireup {
namespace {

constexpr std::size_t kPageBytes = std::size_t{64} << 10;
constexpr std::size_t kMostSortedLines = 1000;
constexpr std::size_t kLargestThread = std::size_t{2} << 20;  // Larger input is a log, and nobody's mail.
constexpr std::size_t kMostPassages = 100;
constexpr std::size_t kFewestEntries = 3;  // of a passage that can count as quoted again

struct Prefix {
  std::optional<EntryKind> kind;  // None for text that only looks like a prefix.
  std::string_view pattern;
};

// A prefix starts a word, except that one that starts with '[' or '$' may stand anywhere.
constexpr auto kPrefixes = std::to_array<Prefix>({
    {EntryKind::command,
     "{$|%|#|+} {mpirun|mpiexec|srun|prterun|orterun|aprun|flux run|flux mini run|flux wreckrun|mpirun_rsh}"},
    {EntryKind::command, "$ {_}/{mpirun|mpiexec|srun|prterun|orterun}"},
    {EntryKind::command, "$ {_}={_} {mpirun|mpiexec|srun|prterun|orterun}"},
    {EntryKind::command, "{C|D|E}:\\{_}>mpiexec"},
    {EntryKind::help_block, "--------------------------------------------------{_}"},

    {EntryKind::launcher, "[mpiexec@{host}]"},
    {EntryKind::proxy, "[{proxy|bstrap}:{pid}:{number}@{host}]"},
    {EntryKind::proxy, "[proxy:{number}@{host}]"},
    {EntryKind::proxy, "[proxy:unset@{host}]"},  // before it has read its arguments
    {EntryKind::proxy, "[proxy@{host}]"},
    {EntryKind::proxy_options, "Arguments being passed to proxy {number}:"},
    {EntryKind::pmi_request, "got pmi command (from {number}):"},
    {EntryKind::pmi_request, "got pmi command from downstream {pid}-{rank}:"},
    {EntryKind::pmi_request, "got pmi command"},
    {EntryKind::pmi_request, "pmi cmd from fd {number}:"},
    {EntryKind::pmi_reply, "{PMI response|Sending PMI command}:"},
    {EntryKind::pmi_relay, "{cached command:|forwarding command|Sending upstream|we don't understand}"},
    {EntryKind::pmi_relay, "flushing {n} put command"},
    {std::nullopt, "[pgid: {n}] got {aggregated |}PMI command"},
    {EntryKind::flux_request, "{rank}: C: cmd="},
    {EntryKind::flux_reply, "{rank}: S: cmd="},
    {EntryKind::flux_request, "C: cmd="},
    {EntryKind::flux_reply, "S: cmd="},

    {std::nullopt, "{for|proc} [{host}:{n}]"},  // PMIx 3 writes a namespace and a rank as others write host and pid.
    {std::nullopt, "[{host}:{n}] {NO DEBUGGER|REQUESTING|WAITING}"},
    {EntryKind::process, "[{host}:{pid}]"},
    {EntryKind::process, "[{host}:{pid} :{_}]"},
    {EntryKind::process, "[{host}:mpi_rank_{rank}]"},
    {EntryKind::process, "[{host}][[{n},{n}],{rank}]"},
    {EntryKind::process, "[PE_{rank}]:"},
    {EntryKind::process, "[cli_{rank}]:"},
    {EntryKind::process, "MPICH ERROR [Rank {n}] [{...}] [{host}] - Abort("},
    {EntryKind::library, "Abort({n}) on node 0 (rank 0 in comm 0)"},  // Any rank says so before it knows its number.
    {EntryKind::process, "Abort({n}) on node {rank}"},
    {EntryKind::process, "error: {host} [{n}] pmix"},
    {EntryKind::process, "mpi/pmix{_} {_} {host} [{n}]:"},
    {EntryKind::process, "slurmstepd-{host}:"},
    {EntryKind::library, "Abort({n})"},
    {EntryKind::library, "{[unset]|libfabric|srun|slurmstepd|salloc}: {_}"},
    {EntryKind::library, "flux-shell[{n}]:"},
    {EntryKind::library, "pmi-debug-{_}:"},
    {EntryKind::intel_startup, "[{rank}] {MPI|DAPL} startup():"},
    {EntryKind::intel_startup, "{MPI|DAPL} startup():"},

    {EntryKind::process_table, "DATA FOR JOB: {word}"},
    {EntryKind::process_table, "Rank: {rank} Node: {host} PID: {pid} State:"},
    {EntryKind::traced_process, "STACK TRACE FOR PROC [{_},{rank}] ({host}, PID {pid})"},
    {EntryKind::traced_process, "{Attaching to process|PID} {pid} - process"},
    {EntryKind::traced_process, "Attaching to process {pid}"},
    {EntryKind::traced_process, "[pid {pid}]"},
    {EntryKind::thread, "Thread {number} (Thread {_} (LWP {pid})"},
    {EntryKind::thread, "Thread {number} ({LWP|process} {pid}"},
    {EntryKind::thread, "TID {pid}:"},
    {EntryKind::frame, "#{number} 0x"},
    {EntryKind::frame, "#{number} {word} ("},
    {EntryKind::frame, "[{number}] {word}({reason}), at 0x"},
    {EntryKind::frame_table, "Image PC Routine Line Source"},
    {EntryKind::frame, "frame #{number}: 0x{_} {subject}`"},
    {EntryKind::ucx_backtrace, "==== backtrace (tid: {pid}) ===="},
    {EntryKind::ucx_backtrace, "==== backtrace ===="},
    {EntryKind::system_call, "{connect|read|recvfrom|recvmsg|sendto|write|writev|ioctl|flock|fcntl}({n}{,|<}"},
    {EntryKind::system_call, "{epoll_wait|epoll_pwait|select|pselect6|wait4|accept|accept4}({n},"},
    {EntryKind::system_call, "close({n})"},
    {EntryKind::system_call, "{poll([|ppoll([|futex(0x|socket(AF_|socket(PF_|openat(AT_|newfstatat(AT_}"},
    {EntryKind::system_call, "{open|stat|lstat|statfs|mkdir|access}(\""},
});

// Output that ends in no line break runs into the rule above a help text, and a paste may lose the break below it.
// This is where such a line has to be cut, or else its length.
std::size_t edge_of_glued_rule(std::string_view line) {
  constexpr std::string_view kRule = "--------------------------------------------------";
  if (line.back() == '-' && line.ends_with(kRule)) {
    const std::size_t last = line.find_last_not_of('-');
    if (last != std::string_view::npos && !is_space(line[last])) return last + 1;
  } else if (line.front() == '-' && line.starts_with(kRule)) {
    const std::size_t first = line.find_first_not_of('-');
    if (!is_space(line[first])) return first;
  }
  return line.size();
}

// Gathers lines into pages, and cuts each page into entries.
class Cutter {
 public:
  using Visit = std::function<void(const Entry&)>;
  Cutter(std::vector<LogFile>& files, const Visit& visit) : files_{files}, visit_{visit} {}

  void add(const PastedLine& line) {
    if (line.starts_mail || line.quote_depth != quote_depth_) ++passage_;
    quote_depth_ = line.quote_depth;
    if (!line.label || line.continues_word || labelled_.size() == kMostSortedLines) append_labelled();
    if (line.label && !line.continues_word) {
      labelled_.push_back({std::string{line.text}, {.number = line.number, .passage = passage_, .label = line.label}});
    } else {
      append(line.text, {.number = line.number, .passage = passage_}, line.continues_word);
    }
  }

  void start_file() { ++passage_; }

  void finish() {
    append_labelled();
    cut(true);
  }

 private:
  // Ranks interleave their lines. Sorted by label, each rank's are together again; the last line stays last, since
  // the next may be the rest of it.
  void append_labelled() {
    if (labelled_.empty()) return;
    const auto last = labelled_.back().second.label;
    std::ranges::stable_sort(labelled_, {},
                             [&](const auto& line) { return std::pair{line.second.label == last, line.second.label}; });
    for (const auto& [text, line] : labelled_) append(text, line, false);
    labelled_.clear();
  }

  void append(std::string_view text, EntryLine line, bool continues_word) {
    if (!continues_word && page_.size() > kPageBytes) cut(false);
    if (!page_.empty() && (!continues_word || prefixes_.match(text))) page_ += '\n';
    line.offset = page_.size();
    lines_.push_back(line);
    const std::size_t edge = edge_of_glued_rule(text);
    page_ += text.substr(0, edge);
    if (edge < text.size()) page_.append("\n").append(text.substr(edge));
  }

  bool may_start_prefix(std::size_t at) const {
    const char c = page_[at];
    if (!prefixes_.may_start_with(c)) return false;
    return at == 0 || is_space(page_[at - 1]) || c == '[' || c == '$' || page_[at - 1] == ']';
  }

  // No entry starts inside a word.
  std::size_t next_place(std::size_t at) const {
    const auto is_inside = [](char c) { return c > ' ' && c != '[' && c != ']' && c != '$'; };
    const std::string_view page = page_;
    for (++at; at < page.size() && is_inside(page[at - 1]) && is_inside(page[at]);) ++at;
    return at;
  }

  // The page's last entry may go on in the next page, and is kept for it.
  void cut(bool is_last_page) {
    Entry entry;
    std::size_t first_line = 0;
    std::size_t line = 0;
    const auto start_entry = [&](std::size_t at, EntryKind kind, const Match& prefix) {
      emit(entry, at, first_line);
      entry = {.kind = kind, .prefix = prefix, .origin = at};
      entry.prefix.begin = 0;
      entry.prefix.end -= std::min(at, prefix.end);
      first_line = line;
    };
    for (std::size_t at = 0; at < page_.size(); at = next_place(at)) {
      while (line + 1 < lines_.size() && lines_[line + 1].offset <= at) ++line;
      const auto found = may_start_prefix(at) ? prefixes_.match(page_, at) : std::nullopt;
      if (found) {
        const auto kind = kPrefixes[found->row].kind;
        // Open MPI writes a place in its source as others write host and pid.
        if (kind && !found->match.host.ends_with(".c")) start_entry(at, *kind, found->match);
        at = found->match.end - 1;
      } else if (lines_[line].offset == at && lines_[line].label && lines_[line].label != lines_[first_line].label) {
        start_entry(at, EntryKind::text, {});
      }
    }
    const bool keeps_last = !is_last_page && page_.size() - entry.origin < kPageBytes / 2;
    if (!keeps_last) emit(entry, page_.size(), first_line);
    discard(keeps_last ? entry.origin : page_.size(), keeps_last ? first_line : lines_.size());
  }

  void emit(Entry& entry, std::size_t end, std::size_t first_line) {
    entry.text = std::string_view{page_}.substr(entry.origin, end - entry.origin);
    if (trim(entry.text).empty()) return;
    std::size_t end_line = first_line + 1;
    while (end_line < lines_.size() && lines_[end_line].offset < end) ++end_line;
    entry.lines = std::span{lines_}.subspan(first_line, end_line - first_line);
    entry.label = lines_[first_line].label;
    if (entry.kind != EntryKind::text) entry.mark_understood(0, entry.prefix.end);
    visit_(entry);
  }

  void discard(std::size_t bytes, std::size_t lines) {
    for (const EntryLine& line : std::span{lines_}.first(lines)) {
      LogFile& file = *std::prev(std::ranges::upper_bound(files_, line.number, {}, &LogFile::first_line));
      // The pieces of a line that was flattened count once.
      if (std::exchange(counted_, line.number) != line.number) ++file.lines;
      if (line.understood && std::exchange(understood_, line.number) != line.number) ++file.understood;
    }
    page_.erase(0, bytes);
    lines_.erase(lines_.begin(), lines_.begin() + static_cast<std::ptrdiff_t>(lines));
    for (EntryLine& line : lines_) line.offset -= std::min(line.offset, bytes);
  }

  static const PatternSet& prefixes() {
    static const PatternSet set{kPrefixes};
    return set;
  }

  const PatternSet& prefixes_ = prefixes();
  std::vector<LogFile>& files_;
  const Visit& visit_;
  std::string page_;
  std::vector<EntryLine> lines_;
  std::vector<std::pair<std::string, EntryLine>> labelled_;
  std::int32_t counted_ = 0;  // the latest line
  std::int32_t understood_ = 0;
  std::int32_t passage_ = 0;
  std::int32_t quote_depth_ = 0;
};

std::vector<LogFile> cut_into_entries(std::span<const LogText> logs, const Cutter::Visit& visit) {
  std::vector<LogFile> files;
  Cutter cutter{files, visit};
  std::int32_t next_line = 1;
  for (const LogText& log : logs) {
    files.push_back({.name = log.name, .first_line = next_line});
    cutter.start_file();
    next_line = for_each_pasted_line(log.text, next_line, [&](const PastedLine& line) { cutter.add(line); });
  }
  cutter.finish();
  return files;
}

// The entries of a passage, in a form that quoting it again does not change.
struct Passage {
  std::string text;
  std::size_t before_last = 0;  // The last entry may end in prose, which the other copy need not have.
  std::size_t entries = 0;

  std::string_view core() const { return std::string_view{text}.substr(0, before_last); }
};

std::set<std::int32_t> find_repeated_passages(std::span<const LogText> logs) {
  std::map<std::int32_t, Passage> passages;
  cut_into_entries(logs, [&](const Entry& entry) {
    if (entry.kind == EntryKind::text) return;
    Passage& passage = passages[entry.lines.front().passage];
    passage.before_last = passage.text.size();
    ++passage.entries;
    const Match& prefix = entry.prefix;
    for (const std::string_view part : {prefix.host, prefix.pid, prefix.rank, prefix.number, entry.body()}) {
      std::ranges::copy_if(part, std::back_inserter(passage.text), [](char c) { return !is_space(c); });
    }
  });
  std::erase_if(passages, [](const auto& passage) { return passage.second.entries < kFewestEntries; });
  std::set<std::int32_t> repeated;
  if (passages.size() > kMostPassages) return repeated;
  const auto fullness = [](const auto& numbered) { return std::pair{numbered.second.entries, -numbered.first}; };
  for (const auto& one : passages) {
    const auto holds_it = [&](const auto& other) {
      return fullness(other) > fullness(one) && contains(other.second.text, one.second.core());
    };
    if (std::ranges::any_of(passages, holds_it)) repeated.insert(one.first);
  }
  return repeated;
}

}  // namespace

std::size_t Entry::line_index(std::size_t at) const {
  const auto after = std::ranges::upper_bound(lines.subspan(1), origin + at, {}, &EntryLine::offset);
  return after - lines.subspan(1).begin();
}

std::string_view Entry::lines_around(std::size_t begin, std::size_t end) const {
  constexpr std::size_t kReach = 200;  // In a log that was flattened, a line is no bound.
  const std::size_t earliest = begin - std::min(begin, kReach);
  const std::size_t start = earliest + text.substr(earliest, begin - earliest).rfind('\n') + 1;
  const std::string_view after = text.substr(end, kReach);
  return text.substr(start, end - start + std::min(after.find('\n'), after.size()));
}

void Entry::mark_understood(std::size_t begin, std::size_t end) const {
  const std::size_t last = line_index(end > begin ? end - 1 : begin);
  for (std::size_t index = line_index(begin); index <= last; ++index) lines[index].understood = true;
}

std::vector<LogFile> for_each_entry(std::span<const LogText> logs, const std::function<void(const Entry&)>& visit) {
  std::size_t bytes = 0;
  for (const LogText& log : logs) bytes += log.text.size();
  const auto repeated = bytes <= kLargestThread ? find_repeated_passages(logs) : std::set<std::int32_t>{};
  return cut_into_entries(logs, [&](const Entry& entry) {
    if (!repeated.contains(entry.lines.front().passage)) visit(entry);
  });
}

}  // namespace wireup
