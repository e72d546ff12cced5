#include <fmt/chrono.h>

#include "model/capture_json.h"
#include "model/json_writer.h"

namespace wireup {
namespace {

std::string iso_time(std::optional<Seconds> time) {
  if (!time) return "";
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(static_cast<std::time_t>(std::clamp(*time, 0.0, 1e11))));
}

void write_event(JsonWriter& json, const Event& event, std::optional<Rank> rank) {
  json.begin_object();
  for_each_field(event, [&]<class T>(std::string_view name, const T& content) {
    if constexpr (std::is_same_v<T, RankSet>) {
      json.field("rank", rank);
    } else {
      json.field(name, content);
    }
  });
  json.end_object();
}

void write_timeline(JsonWriter& json, const std::vector<Event>& timeline) {
  json.begin_array();
  for (const Event& event : timeline) {
    if (event.ranks.empty()) write_event(json, event, std::nullopt);
    for (const Rank rank : event.ranks) write_event(json, event, rank);
  }
  json.end_array();
}

// Whether the compact form leaves the field out. Only what the reader would fill in is, and only if jq takes the
// missing field in much the same way: zero stays.
template <class T>
bool goes_without_saying(const T& content, const T& blank) {
  if constexpr (std::is_same_v<T, bool>) {
    return !content && !blank;
  } else if constexpr (kIs<T, std::optional>) {
    return !content;
  } else if constexpr (requires { content.empty(); }) {
    return content.empty();
  } else {
    return false;
  }
}

template <class T>
void write_compact(JsonWriter& json, const T& content);

template <Record T>
void write_compact_fields(JsonWriter& json, const T& record) {
  static const T blank;
  std::array<bool, std::ranges::count(T::kFieldNames, ',') + 1> is_left_out{};
  record.apply_to_fields([&](const auto&... fields) {
    blank.apply_to_fields([&](const auto&... blanks) { is_left_out = {goes_without_saying(fields, blanks)...}; });
  });
  std::size_t index = 0;
  for_each_field(record, [&](std::string_view name, const auto& content) {
    if (is_left_out[index++]) return;
    json.key(name);
    write_compact(json, content);
  });
}

void write_ranges(JsonWriter& json, const RankSet& ranks) {
  json.begin_array();
  for (const auto [first, last] : ranks.ranges())
    first == last ? json.value(first) : json.value(std::array{first, last});
  json.end_array();
}

template <class T>
void write_compact(JsonWriter& json, const T& content) {
  if constexpr (Record<T>) {
    json.begin_object();
    write_compact_fields(json, content);
    json.end_object();
  } else if constexpr (kIs<T, std::vector>) {
    json.begin_array();
    for (const auto& element : content) write_compact(json, element);
    json.end_array();
  } else if constexpr (kIs<T, std::optional>) {
    content ? write_compact(json, *content) : json.value(std::optional<bool>{});
  } else if constexpr (kIs<T, Table>) {
    write_compact(json, content.rows);
  } else if constexpr (std::is_same_v<T, RankSet>) {
    write_ranges(json, content);
  } else {
    json.value(content);
  }
}

void write_processes(JsonWriter& json, const Capture& capture, const Diagnosis& diagnosis, bool is_compact) {
  json.begin_array();
  for (std::size_t i = 0; i < capture.processes.size(); ++i) {
    json.begin_object();
    is_compact ? write_compact_fields(json, capture.processes[i]) : json.fields(capture.processes[i]);
    json.field("phase", diagnosis.phases.at(i));
    json.end_object();
  }
  json.end_array();
}

void write_document(std::ostream& out, const Capture& capture, const Diagnosis& diagnosis, bool is_compact) {
  JsonWriter json{out};
  json.begin_object();
  json.header(is_compact ? kCompactCaptureKind : kCaptureKind);
  json.field("written_by", WIREUP_VERSION);
  json.field("verdict", diagnosis.verdict);
  for_each_field(capture, [&]<class T>(std::string_view name, const T& content) {
    if (name == "started_at") return json.field(name, iso_time(capture.started_at));
    json.key(name);
    if constexpr (std::is_same_v<T, std::vector<Process>>) {
      write_processes(json, capture, diagnosis, is_compact);
    } else if (is_compact) {
      write_compact(json, content);
    } else if constexpr (std::is_same_v<T, std::vector<Event>>) {
      write_timeline(json, content);
    } else {
      json.value(content);
    }
  });
  json.end_object();
}

}  // namespace

void write_capture_json(std::ostream& out, const Capture& capture, const Diagnosis& diagnosis) {
  write_document(out, capture, diagnosis, false);
}

void write_compact_capture(std::ostream& out, const Capture& capture, const Diagnosis& diagnosis) {
  write_document(out, capture, diagnosis, true);
}

}  // namespace wireup
