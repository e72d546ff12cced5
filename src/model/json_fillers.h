// How each type of the model is read from JSON. The filler of a structure is made from its WIREUP_FIELDS.
#pragma once

#include <cmath>

#include "base/text.h"
#include "model/json_reader.h"
#include "model/reflect.h"
#include "model/table.h"

namespace wireup::json {

template <class T>
const Filler& filler_of();

template <class T>
Slot slot_of(T& value) {
  return {&filler_of<T>(), &value};
}

template <class T>
T& as(void* value) {
  return *static_cast<T*>(value);
}

inline constexpr Expected kWholeNumber = "a whole number";

// Also reads an enumeration that is a number, such as Pid.
template <class Integer>
Expected read_integer(Kind kind, std::string_view spelling, Integer& into) {
  if (kind != Kind::number) return kWholeNumber;
  const auto number = parse_number<Integer>(spelling);
  if (!number) return spelling.find_first_of(".eE") == std::string_view::npos ? "in range" : kWholeNumber;
  into = *number;
  return nullptr;
}

Expected read_rank(Kind kind, std::string_view spelling, std::int32_t& into);

template <class T>
concept OptionalName = kIs<T, std::optional> && NamedEnum<typename T::value_type>;

template <class T>
class ScalarFiller : public Filler {
 public:
  ScalarFiller()
      : Filler{kIsText                       ? "text"
               : std::is_same_v<T, bool>     ? "true or false"
               : std::is_floating_point_v<T> ? "a number in range"
                                             : kWholeNumber} {}

  Expected set(void* value, Kind kind, std::string_view spelling, Reading& reading) const override {
    if (kIsText && kind != Kind::text) return expected;
    T& into = as<T>(value);
    if constexpr (std::is_same_v<T, std::string>) {
      reading.memory.take(spelling.size());
      into = spelling;
    } else if constexpr (NamedEnum<T>) {
      into = parse_name<T>(spelling).value_or(T{});
    } else if constexpr (OptionalName<T>) {
      into = parse_name<typename T::value_type>(spelling);
    } else if constexpr (std::is_same_v<T, bool>) {
      if (kind != Kind::boolean) return expected;
      into = spelling == "true";
    } else if constexpr (std::is_floating_point_v<T>) {
      constexpr double kLargest = 1e15;
      const auto number = kind == Kind::number ? parse_number<double>(spelling) : std::nullopt;
      if (!number || std::abs(*number) >= kLargest) return expected;
      into = static_cast<T>(*number);
    } else if constexpr (kIs<T, Id>) {
      return read_integer(kind, spelling, into.index);
    } else {
      return read_integer(kind, spelling, into);
    }
    return nullptr;
  }

 private:
  static constexpr bool kIsText = std::is_same_v<T, std::string> || NamedEnum<T> || OptionalName<T>;
};

template <class T>
class OptionalFiller : public Filler {
 public:
  OptionalFiller() : Filler{filler_of<T>().expected} {}

  Expected set(void* value, Kind kind, std::string_view spelling, Reading& reading) const override {
    return inner_.set(&as<std::optional<T>>(value).emplace(), kind, spelling, reading);
  }
  Slot open(void* value, Kind kind) const override { return inner_.open(&as<std::optional<T>>(value).emplace(), kind); }

 private:
  const Filler& inner_ = filler_of<T>();
};

// The base of fillers that take the contents of one kind of container themselves.
class ContainerFiller : public Filler {
 public:
  explicit ContainerFiller(Kind kind) : Filler{kind == Kind::list ? "a list" : "an object"}, kind_{kind} {}
  Slot open(void* value, Kind kind) const override { return kind == kind_ ? Slot{this, value} : Slot{}; }

 private:
  Kind kind_;
};

// Reads a vector or a Table.
template <class List, class Element>
class ListFiller : public ContainerFiller {
 public:
  ListFiller() : ContainerFiller{Kind::list} {}

  Slot open(void* list, Kind kind) const override {
    rows(list).clear();
    return ContainerFiller::open(list, kind);
  }
  Slot element(void* list, Reading& reading) const override {
    reading.memory.take(sizeof(Element));
    return {&element_, &rows(list).emplace_back()};
  }
  // The spare room of a million short lists adds up. That of a long list is never touched, and costs nothing.
  Expected close(void* list, Reading&) const override {
    constexpr std::size_t kLongList = 4096;
    if (rows(list).size() < kLongList) rows(list).shrink_to_fit();
    return nullptr;
  }

 private:
  static std::vector<Element>& rows(void* list) {
    if constexpr (kIs<List, Table>) {
      return as<List>(list).rows;
    } else {
      return as<List>(list);
    }
  }

  const Filler& element_ = filler_of<Element>();
};

template <class Map>
class MapFiller : public ContainerFiller {
 public:
  MapFiller() : ContainerFiller{Kind::object} {}

  Slot field(Container& map, std::string_view name, Reading& reading) const override {
    constexpr std::size_t kNodeBytes = 48;
    reading.memory.take(kNodeBytes + sizeof(typename Map::value_type) + name.size());
    return slot_of(as<Map>(map.slot.value)[std::string{name}]);
  }
};

// Reads a list of ranks, in which a pair [first, last] may stand for a range.
class RankSetFiller : public ContainerFiller {
 public:
  RankSetFiller() : ContainerFiller{Kind::list} {}
  Slot element(void* set, Reading& reading) const override;
  Expected close(void* set, Reading& reading) const override;
};

// Reads an object into a structure, and skips the fields that it does not know.
class RecordFiller : public ContainerFiller {
 public:
  RecordFiller() : ContainerFiller{Kind::object} {}

  // Has the field `name` read into `part`, which lies in `whole`. Any value of the structure will do as the whole.
  // A name that is there already keeps its meaning.
  template <class Whole, class Part>
  void add(const Whole& whole, std::string_view name, const Part& part, const Filler& filler) {
    if (std::ranges::count(fields_, name, &Field::name) > 0) return;
    fields_.push_back({name, reinterpret_cast<const char*>(&part) - reinterpret_cast<const char*>(&whole), &filler});
  }

  template <class Whole, Record Part>
  void add_fields(const Whole& whole, const Part& part) {
    for_each_field(
        part, [&]<class T>(std::string_view name, const T& content) { add(whole, name, content, filler_of<T>()); });
  }

  Slot field(Container& object, std::string_view name, Reading& reading) const override;

 private:
  struct Field {
    std::string_view name;
    std::ptrdiff_t offset = 0;
    const Filler* filler = nullptr;
  };
  std::vector<Field> fields_;
};

template <class T>
auto make_filler() {
  if constexpr (Record<T>) {
    const T blank;
    RecordFiller filler;
    filler.add_fields(blank, blank);
    return filler;
  } else if constexpr (kIs<T, std::optional> && !OptionalName<T>) {
    return OptionalFiller<typename T::value_type>{};
  } else if constexpr (kIs<T, Table>) {
    return ListFiller<T, typename decltype(T::rows)::value_type>{};
  } else if constexpr (kIs<T, std::vector>) {
    return ListFiller<T, typename T::value_type>{};
  } else if constexpr (kIs<T, std::map>) {
    return MapFiller<T>{};
  } else if constexpr (std::is_same_v<T, RankSet>) {
    return RankSetFiller{};
  } else {
    return ScalarFiller<T>{};
  }
}

template <class T>
const Filler& filler_of() {
  static const auto filler = make_filler<T>();
  return filler;
}

}  // namespace wireup::json
