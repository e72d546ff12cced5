#include <ctime>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "model/capture_json.h"
#include "model/json_writer.h"
#include "model/validate.h"

namespace wireup {
namespace {

using Json = nlohmann::json;

constexpr int kMaxDepth = 32;

// Unwinds from any depth of the file to read_capture_json, collecting the path on its way.
struct Damage {
  std::string problem;
  std::string path;
};

void require(bool holds, std::string_view expected) {
  if (!holds) throw Damage{fmt::format("is not {}", expected), ""};
}

template <class T>
void read(const Json& json, T& into);

template <class T>
void read_field(const Json& object, std::string_view name, T& into) {
  const auto found = object.find(name);
  if (found == object.end()) return;
  try {
    read(*found, into);
  } catch (Damage& damage) {
    damage.path = fmt::format(".{}{}", name, damage.path);
    throw;
  }
}

template <std::integral T>
T read_integer(const Json& json) {
  require(json.is_number_integer(), "a whole number");
  require(json.is_number_unsigned() ? std::in_range<T>(json.get<std::uint64_t>())
                                    : std::in_range<T>(json.get<std::int64_t>()),
          "in range");
  return json.get<T>();
}

Rank read_rank(const Json& json) {
  const auto number = read_integer<std::int32_t>(json);
  require(number >= 0 && number < kMaxRanks, "a rank");
  return Rank{number};
}

const std::string& read_text(const Json& json) {
  require(json.is_string(), "text");
  return json.get_ref<const std::string&>();
}

template <class T>
void read_scalar(const Json& json, T& into) {
  if constexpr (std::is_same_v<T, std::string>) {
    into = read_text(json);
  } else if constexpr (std::is_same_v<T, bool>) {
    require(json.is_boolean(), "true or false");
    into = json.get<bool>();
  } else if constexpr (std::is_floating_point_v<T>) {
    require(json.is_number() && std::abs(json.get<double>()) < 1e15, "a number in range");
    into = json.get<T>();
  } else if constexpr (std::is_integral_v<T>) {
    into = read_integer<T>(json);
  } else if constexpr (NamedEnum<T>) {
    into = parse_name<T>(read_text(json)).value_or(T{});
  } else if constexpr (std::is_enum_v<T>) {
    into = T{read_integer<std::underlying_type_t<T>>(json)};
  } else {
    into.index = read_integer<std::uint32_t>(json);
  }
}

template <class T>
void read(const Json& json, T& into) {
  if (json.is_null()) return;
  if constexpr (Record<T>) {
    require(json.is_object(), "an object");
    for_each_field(into, [&](std::string_view name, auto& field) { read_field(json, name, field); });
  } else if constexpr (kIs<T, std::optional> && requires { parse_name<typename T::value_type>(""); }) {
    into = parse_name<typename T::value_type>(read_text(json));
  } else if constexpr (kIs<T, std::optional>) {
    read(json, into.emplace());
  } else if constexpr (kIs<T, Table>) {
    read(json, into.rows);
  } else if constexpr (kIs<T, std::vector>) {
    require(json.is_array(), "a list");
    into.reserve(json.size());
    for (const Json& element : json) read(element, into.emplace_back());
  } else if constexpr (kIs<T, std::map>) {
    require(json.is_object(), "an object");
    for (auto entry = json.begin(); entry != json.end(); ++entry) read(entry.value(), into[entry.key()]);
  } else if constexpr (std::is_same_v<T, RankSet>) {
    require(json.is_array(), "a list");
    std::vector<Rank> ranks;
    for (const Json& element : json) ranks.push_back(read_rank(element));
    into = RankSet::of(std::move(ranks));
  } else {
    read_scalar(json, into);
  }
}

// Undoes the writer's expansion of an event into one entry for each rank.
void append_event(const Json& json, std::vector<Event>& timeline) {
  Event event;
  read(json, event);
  if (!json.contains("rank") || json["rank"].is_null()) return timeline.push_back(std::move(event));
  const Rank rank = read_rank(json["rank"]);
  if (!timeline.empty() && !timeline.back().ranks.empty() && raw(rank) > timeline.back().ranks.ranges().back().last) {
    std::swap(event.ranks, timeline.back().ranks);
    const RankSet earlier = std::exchange(event.ranks, {});
    const bool alike = event == timeline.back();
    timeline.back().ranks = earlier;
    if (alike) return timeline.back().ranks.insert(rank);
  }
  event.ranks = {rank};
  timeline.push_back(std::move(event));
}

// Takes the two long lists out of the parser element by element, so that no tree of the whole file is built.
class LongLists {
 public:
  explicit LongLists(Capture& capture) : capture_{capture} {}

  bool keep(int depth, Json::parse_event_t event, const Json& json) {
    if (depth > kMaxDepth) throw Damage{fmt::format("is nested deeper than the limit of {} levels", kMaxDepth), ""};
    if (depth == 1 && event == Json::parse_event_t::key) list_ = json.get<std::string>();
    if (depth != 2 || event != Json::parse_event_t::object_end || (list_ != "processes" && list_ != "timeline"))
      return true;
    try {
      if (damage) return false;
      list_ == "timeline" ? append_event(json, capture_.timeline) : read(json, capture_.processes.emplace_back());
    } catch (const Damage& found) {
      // Held back, since a foreign file or a newer version is the better thing to report.
      damage = Damage{found.problem, fmt::format(".{}[]{}", list_, found.path)};
    }
    return false;
  }

  std::optional<Damage> damage;

 private:
  Capture& capture_;
  std::string list_;
};

Result<> check_header(const Json& json) {
  if (!json.is_object() || json.value("format", Json{}) != kFormatName) {
    return error("is JSON, but not a capture; make one with 'wireup-trace attach JOB -o FILE.json'");
  }
  const Json version = json.value("version", Json{});
  if (!version.is_number_unsigned() || version == 0) return error("is damaged: it has no format version");
  if (version > kFormatVersion) {
    return error("has format version {}, and this wireup-trace reads up to version {}; open it with a newer one",
                 version.dump(), kFormatVersion);
  }
  if (const Json kind = json.value("kind", Json{}); kind != "capture") {
    return error("is of kind {}, not a capture; make one with 'wireup-trace attach JOB -o FILE.json'",
                 shortened(kind.dump(), 40));
  }
  return {};
}

Json unix_time_of(const Json& iso_time) {
  if (iso_time.is_null()) return nullptr;
  std::tm parts{};
  if (!iso_time.is_string() || ::strptime(read_text(iso_time).c_str(), "%Y-%m-%dT%H:%M:%S", &parts) == nullptr) {
    throw Damage{"is not a date and time", ".started_at"};
  }
  return ::timegm(&parts);
}

// A file that has only the contract's fields has stacks, and no states to go with them.
void fill_missing_samples(Capture& capture) {
  constexpr std::size_t kMaxFilledSamples = 64;
  if (capture.samples.size() > kMaxFilledSamples) return;
  for (Process& process : capture.processes) {
    if (process.states.empty()) process.states.resize(capture.samples.size(), {.run = RunState::sleeping});
    for (Thread& thread : process.threads) {
      if (thread.stacks.empty()) thread.stacks.resize(capture.samples.size());
    }
  }
}

Result<Capture> parse_capture(std::string_view text) {
  Capture capture;
  LongLists lists{capture};
  Json json = Json::parse(
      text, [&](int depth, Json::parse_event_t event, Json& part) { return lists.keep(depth, event, part); });
  if (const auto header = check_header(json); !header) return header.error();
  if (lists.damage) throw Damage{*lists.damage};
  for (const char* list : {"processes", "timeline"}) {
    if (!json[list].is_null() && json[list] != Json::array())
      throw Damage{"is not a list of objects", std::string{"."} + list};
  }
  json["started_at"] = unix_time_of(json["started_at"]);
  read(json, capture);
  fill_missing_samples(capture);
  if (const auto valid = validate(capture); !valid)
    return error("is damaged: {}; copy or save it again", valid.error().message);
  return capture;
}

}  // namespace

Result<Capture> read_capture_json(std::string_view text) {
  try {
    return parse_capture(text);
  } catch (const Json::parse_error& failure) {
    if (failure.byte > text.size()) return error("is cut short after {} bytes; copy or save it again", text.size());
    return Error{fmt::format("is not valid JSON at byte {}; copy or save it again", failure.byte), EILSEQ};
  } catch (const Json::exception&) {
    return error("is damaged: a number is out of range; copy or save it again");
  } catch (const Damage& damage) {
    if (damage.path.empty()) return Error{damage.problem};
    return error("is damaged: {} {}; copy or save it again", damage.path, damage.problem);
  }
}

}  // namespace wireup
