#include <cstring>
#include <ctime>
#include <numeric>

#include "model/capture_json.h"
#include "model/json_fillers.h"
#include "model/json_writer.h"
#include "model/process_room.h"
#include "model/validate.h"

namespace wireup::json {
namespace {

// A field of the header. In a foreign document it may be anything, and is kept as it is spelled.
class HeaderFiller : public Filler {
 public:
  HeaderFiller() : Filler{"text or a number"} {}

  Expected set(void* value, Kind kind, std::string_view spelling, Reading&) const override {
    constexpr std::size_t kLongest = 40;
    const std::string start = shortened(spelling, kLongest);
    as<std::string>(value) = kind == Kind::text ? fmt::format("\"{}\"", start) : start;
    return nullptr;
  }
};

// We write UTC. A script that has rewritten the file may have given it a zone, or a fraction of a second.
class DateFiller : public Filler {
 public:
  DateFiller() : Filler{"a date and time"} {}

  Expected set(void* value, Kind, std::string_view spelling, Reading&) const override {
    const std::string text{spelling};
    std::tm parts{};
    const char* rest = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
    if (rest == nullptr) rest = ::strptime(text.c_str(), "%Y-%m-%d %H:%M:%S", &parts);
    if (rest == nullptr) return expected;
    rest += std::strspn(rest, ".0123456789");
    if (*rest != '\0' && ::strptime(rest, "%z", &parts) == nullptr) return expected;
    const long offset = parts.tm_gmtoff;  // timegm() clears it.
    as<std::optional<Seconds>>(value) = static_cast<Seconds>(::timegm(&parts) - offset);
    return nullptr;
  }
};

class ProcessesFiller : public ContainerFiller {
 public:
  ProcessesFiller() : ContainerFiller{Kind::list} {}

  Slot element(void* value, Reading& reading) const override {
    auto& capture = as<Capture>(value);
    reading.memory.take(sizeof(Process));
    make_room_for_processes(capture, 1);
    return slot_of(capture.processes.emplace_back());
  }
};

// The compact form gives an entry its `ranks`, and the other form one `rank`.
struct TimelineEntry {
  Event event;
  std::optional<Rank> rank;
};

struct Document {
  std::string format;
  std::string version;
  std::string kind = "null";
  Capture capture;
  std::optional<TimelineEntry> entry;  // the one that is being read
};

class EntryRankFiller : public Filler {
 public:
  EntryRankFiller() : Filler{kWholeNumber} {}

  Expected set(void* value, Kind kind, std::string_view spelling, Reading&) const override {
    std::int32_t number = 0;
    const Expected problem = read_rank(kind, spelling, number);
    as<std::optional<Rank>>(value) = Rank{number};
    return problem;
  }
};

// Undoes the writer's expansion of an event into one entry for each rank, if this entry is one more of the last event.
bool joins(Event& last, const Event& event, Rank rank) {
  if (last.ranks.empty() || raw(rank) <= last.ranks.ranges().back().last) return false;
  RankSet ranks = std::exchange(last.ranks, {});
  const bool is_alike = event == last;
  last.ranks = std::move(ranks);
  if (is_alike) last.ranks.insert(rank);
  return is_alike;
}

class TimelineFiller : public ContainerFiller {
 public:
  TimelineFiller() : ContainerFiller{Kind::list} {
    const TimelineEntry blank;
    entry_.add_fields(blank, blank.event);
    entry_.add(blank, "rank", blank.rank, rank_);
  }

  Slot element(void* document, Reading& reading) const override {
    finish_entry(as<Document>(document), reading.memory);
    return {&entry_, &as<Document>(document).entry.emplace(TimelineEntry{})};
  }
  Expected close(void* document, Reading& reading) const override {
    finish_entry(as<Document>(document), reading.memory);
    return nullptr;
  }

 private:
  static void finish_entry(Document& document, Allowance& memory) {
    if (!document.entry) return;
    auto& [event, rank] = *document.entry;
    std::vector<Event>& timeline = document.capture.timeline;
    // A range is a few bytes here, but the diagnosis and the reports keep something for each of its ranks.
    constexpr std::size_t kBytesPerRank = 64;
    memory.take(kBytesPerRank * event.ranks.size());
    if (!rank || timeline.empty() || !joins(timeline.back(), event, *rank)) {
      memory.take(sizeof(Event));
      if (rank) event.ranks.insert(*rank);
      timeline.push_back(std::move(event));
    }
    document.entry.reset();
  }

  EntryRankFiller rank_;
  RecordFiller entry_;
};

class DocumentFiller : public RecordFiller {
 public:
  DocumentFiller() {
    const Document blank;
    add(blank, "format", blank.format, header_);
    add(blank, "version", blank.version, header_);
    add(blank, "kind", blank.kind, header_);
    add(blank, "started_at", blank.capture.started_at, date_);
    add(blank, "processes", blank.capture, processes_);
    add(blank, "timeline", blank, timeline_);
    add_fields(blank, blank.capture);
  }

 private:
  HeaderFiller header_;
  DateFiller date_;
  ProcessesFiller processes_;
  TimelineFiller timeline_;
};

Result<> check_header(const Document& document) {
  const auto says = [](const std::string& field, std::string_view text) {
    return field == fmt::format("\"{}\"", text);
  };
  constexpr std::string_view kAdvice = "make one with 'wireup-trace attach JOB -o FILE.wireup'";
  if (!says(document.format, kFormatName)) return error("is JSON, but not a capture; {}", kAdvice);
  const std::uint64_t version = parse_number<std::uint64_t>(document.version).value_or(0);
  if (version == 0) return error("is damaged: it has no format version");
  if (version > kFormatVersion) {
    return error("has format version {}, and this wireup-trace reads up to version {}; open it with a newer one",
                 version, kFormatVersion);
  }
  if (!says(document.kind, kCaptureKind) && !says(document.kind, kCompactCaptureKind))
    return error("is of kind {}, not a capture; {}", document.kind, kAdvice);
  return {};
}

// A file that has only the contract's fields has stacks, and no states to go with them.
void fill_missing_samples(Capture& capture, Allowance& memory) {
  constexpr std::size_t kMaxFilledSamples = 64;
  const std::size_t samples = capture.samples.size();
  if (samples > kMaxFilledSamples) return;
  const auto fill = [&]<class T>(std::vector<T>& list, const T& blank) {
    if (!list.empty()) return;
    memory.take(samples * sizeof(T));
    list.resize(samples, blank);
  };
  for (Process& process : capture.processes) {
    fill(process.states, {.run = RunState::sleeping});
    for (Thread& thread : process.threads) fill(thread.stacks, {});
  }
}

// The diagnosis has a table for each world that reaches to the highest rank in its timeline.
Result<> check_highest_ranks(const Capture& capture) {
  std::vector<std::size_t> sizes(capture.worlds.rows.size());
  for (const Event& event : capture.timeline) {
    if (!event.world || event.ranks.empty()) continue;
    std::size_t& size = sizes[event.world->index];
    size = std::max<std::size_t>(size, event.ranks.ranges().back().last + 1);
  }
  if (std::reduce(sizes.begin(), sizes.end()) <= kMaxRanks + capture.processes.size()) return {};
  return Error{fmt::format("has more than the limit of {} ranks in all its worlds", kMaxRanks), EFBIG};
}

Result<Capture> read_document(const TextSource& source) try {
  static const DocumentFiller filler;
  Document document;
  Reading reading;
  const auto misfit = read(source, {&filler, &document}, reading);
  if (!misfit) return misfit.error();
  if (const auto header = check_header(document); !header) return header.error();
  if (!misfit->empty()) return error("is damaged: {}; copy or save it again", *misfit);
  fill_missing_samples(document.capture, reading.memory);
  if (const auto valid = validate(document.capture); !valid)
    return error("is damaged: {}; copy or save it again", valid.error().message);
  if (const auto bounded = check_highest_ranks(document.capture); !bounded) return bounded.error();
  return std::move(document.capture);
} catch (const Error& past_limit) {
  return past_limit;
} catch (const std::bad_alloc&) {
  return Error{"needs more memory than this process may have; see `ulimit -v`", EFBIG};
}

}  // namespace
}  // namespace wireup::json

namespace wireup {

Result<Capture> read_capture_json(const TextSource& source) { return json::read_document(source); }

Result<Capture> read_capture_json(std::string_view text) {
  return json::read_document([&text, size = text.size()] { return TextPiece{std::exchange(text, {}), size}; });
}

}  // namespace wireup
