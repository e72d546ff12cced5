// A fact is something that a diagnosis says, as data: a kind, and the values that the kind declares. The kinds are
// listed in this folder, a file for each topic, and report/wording/ has an English sentence for each.
//
//   WIREUP_FACT(no_route, HostName host, Fact peer);      declares a kind
//   fact::no_route("node1", peer)                         makes a fact; the compiler checks the values' types
#pragma once

#include <variant>

#include "model/texts.h"
#include "model/verdict.h"

namespace wireup {

struct Fact;
using Facts = std::vector<Fact>;

namespace fact {

// A text's kind tells redaction how to read it.
struct Text {
  std::string text;
  TextKind kind = TextKind::prose;
};

template <TextKind Kind>
struct TextOf : Text {
  TextOf(std::string_view value) : Text{std::string{value}, Kind} {}
  TextOf(const std::string& value) : Text{value, Kind} {}
  TextOf(const char* value) : Text{value, Kind} {}
};
using JobText = TextOf<TextKind::prose>;  // anything that comes from the job or its hosts
using Term = TextOf<TextKind::fixed>;     // a word of the system, a library or a protocol, which is never redacted
using HostName = TextOf<TextKind::host>;
using HostId = TextOf<TextKind::host_id>;
using Path = TextOf<TextKind::path>;
using Module = TextOf<TextKind::module>;
using Hash = TextOf<TextKind::hash>;

using Count = std::size_t;
using Line = std::int32_t;
using HostList = std::vector<std::string>;

struct Duration {
  Duration(Seconds value) : seconds{value} {}
  Seconds seconds;
};

struct Bytes {
  Bytes(std::uint64_t value) : count{value} {}
  std::uint64_t count;
};

struct Command {
  std::vector<std::string> command;
  WIREUP_FIELDS(command)
};

// Where a thread stands.
struct CallStack {
  Stack frames;
  PythonStack python_frames;
  Wait wait;
  RunState run = RunState::unseen;
  Count samples = 0;  // how many samples have a stack of the thread
  Count alike = 0;    // how many of those have this same stack
  WIREUP_FIELDS(frames, python_frames, wait, run, samples, alike)
};

// std::monostate stands for a value that is not known.
using Datum = std::variant<std::monostate, bool, std::int64_t, double, Duration, Bytes, Text, HostList, RankSet,
                           Command, CallStack, Step, Event, Message, Facts>;

class Kind {
 public:
  Kind(std::string_view name, std::string_view parameters);
  Kind(const Kind&) = delete;

  static std::span<const Kind* const> all();
  std::string_view name() const { return name_; }
  std::vector<std::string_view> value_names() const;

 private:
  std::string_view name_;
  std::string_view parameters_;
};

}  // namespace fact

// The members are defined out of line, as the variant's are slow to compile.
struct Fact {
  Fact();  // An empty fact, which says nothing.
  Fact(const fact::Kind& its_kind, std::span<fact::Datum> its_values);
  Fact(const Fact& other);
  Fact(Fact&& other) noexcept;
  Fact& operator=(const Fact& other);
  Fact& operator=(Fact&& other) noexcept;
  ~Fact();

  explicit operator bool() const { return kind != nullptr; }

  const fact::Kind* kind = nullptr;
  std::vector<fact::Datum> values;
};

// A key that is equal for facts of one kind with the same texts and numbers, so that equal facts can be merged.
std::string folding_key(const Fact& fact);

namespace fact {

template <class T>
Datum datum_of(T value) {
  if constexpr (kIs<T, std::optional>) {
    return value ? datum_of(std::move(*value)) : Datum{};
  } else if constexpr (std::is_same_v<T, Fact>) {
    return value ? Facts{std::move(value)} : Facts{};
  } else if constexpr (NamedEnum<T>) {
    return Text{name_of(value), TextKind::fixed};
  } else if constexpr (std::is_same_v<T, WorldId>) {
    return std::int64_t{value.index};
  } else if constexpr (std::is_enum_v<T> || (std::is_integral_v<T> && !std::is_same_v<T, bool>)) {
    return static_cast<std::int64_t>(value);
  } else if constexpr (std::is_base_of_v<Text, T>) {
    return Text{std::move(value.text), value.kind};
  } else {
    return value;
  }
}

template <class Signature>
struct KindWith;

template <class... Values>
struct KindWith<void(Values...)> : Kind {
  using Kind::Kind;

  Fact operator()(Values... values) const {
    std::array<Datum, sizeof...(Values)> data{datum_of(std::move(values))...};
    return {*this, data};
  }
};

}  // namespace fact
}  // namespace wireup

#define WIREUP_FACT(name, ...) inline const KindWith<void(__VA_ARGS__)> name(#name, #__VA_ARGS__)
