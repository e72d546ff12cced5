// The model as compact bytes, by its reflection. Fields have no names here, so both ends must have the same
// layout_of().
#pragma once

#include <fmt/format.h>

#include <cstring>

#include "model/rank_set.h"
#include "model/reflect.h"
#include "model/table.h"

namespace wireup {

class Packer {
 public:
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      put_number(value.size());
      bytes_ += value;
    } else if constexpr (std::is_floating_point_v<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      put_number(static_cast<std::uint64_t>(value));
    } else if constexpr (std::is_same_v<T, RankSet>) {
      put_number(value.ranges().size());
      for (const RankSet::Range range : value.ranges()) put(std::pair{range.first, range.last});
    } else if constexpr (kIs<T, Id>) {
      put(value.index);
    } else if constexpr (kIs<T, Table>) {
      put(value.rows);
    } else if constexpr (kIs<T, std::pair>) {
      put(value.first);
      put(value.second);
    } else if constexpr (kIs<T, std::optional>) {
      put(value.has_value());
      if (value) put(*value);
    } else if constexpr (Record<T>) {
      value.apply_to_fields([this](const auto&... fields) { (this->put(fields), ...); });
    } else {
      put_number(value.size());
      for (const auto& element : value) put(element);
    }
  }

  const std::string& bytes() const { return bytes_; }

 private:
  void put_number(std::uint64_t number) {
    for (; number >= 0x80; number >>= 7) bytes_ += static_cast<char>(number | 0x80);
    bytes_ += static_cast<char>(number);
  }

  std::string bytes_;
};

// Names every field, enumerator and type that the bytes of a T depend on.
template <class T>
std::string layout_of() {
  if constexpr (NamedEnum<T>) {
    return fmt::format("<{}>", enumerator_list(T{}));
  } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    return fmt::format("{}{}", std::is_floating_point_v<T> ? "real" : "integer", sizeof(T));
  } else if constexpr (std::is_same_v<T, std::string>) {
    return "text";
  } else if constexpr (std::is_same_v<T, RankSet>) {
    return "ranks";
  } else if constexpr (kIs<T, Id>) {
    return "index";
  } else if constexpr (kIs<T, Table>) {
    return layout_of<decltype(T::rows)>();
  } else if constexpr (kIs<T, std::map>) {
    return fmt::format("[{}:{}]", layout_of<typename T::key_type>(), layout_of<typename T::mapped_type>());
  } else if constexpr (Record<T>) {
    std::string layout = fmt::format("({}:", T::kFieldNames);
    T{}.apply_to_fields([&]<class... Fields>(const Fields&...) { (layout.append(layout_of<Fields>()), ...); });
    return layout + ")";
  } else {
    return fmt::format("{}{}", kIs<T, std::optional> ? '?' : '*', layout_of<typename T::value_type>());
  }
}

// The bytes may be damaged: every count and enumerator is checked, and a large container grows only as its elements
// come.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : bytes_{bytes} {}

  template <class T>
  void get(T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      value = take(get_number());
    } else if constexpr (std::is_floating_point_v<T>) {
      get_real(value);
    } else if constexpr (NamedEnum<T>) {
      const std::uint64_t number = get_number();
      value = static_cast<T>(require(number < kCountOf<T>) ? number : 0);
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      value = static_cast<T>(get_number());
    } else if constexpr (std::is_same_v<T, RankSet>) {
      get_ranks(value);
    } else if constexpr (kIs<T, Id>) {
      get(value.index);
    } else if constexpr (kIs<T, Table>) {
      get(value.rows);
    } else if constexpr (kIs<T, std::optional>) {
      if (get_number() != 0) get(value.emplace());
    } else if constexpr (Record<T>) {
      value.apply_to_fields([this](auto&... fields) { (this->get(fields), ...); });
    } else {
      auto count = get_number();
      if constexpr (kIs<T, std::vector>) value.reserve(std::min<std::uint64_t>({count, bytes_.size(), kMostReserved}));
      for (; count > 0 && is_sound_; --count) get_element(value);
    }
  }

  bool read_all() const { return is_sound_ && bytes_.empty(); }

 private:
  static constexpr std::uint64_t kMostReserved = 256;

  template <class Element>
  void get_element(std::vector<Element>& elements) {
    get(elements.emplace_back());
  }

  template <class Key, class Element>
  void get_element(std::map<Key, Element>& elements) {
    Key key{};
    get(key);
    get(elements[key]);
  }

  template <class Real>
  void get_real(Real& value) {
    const std::string_view bytes = take(sizeof value);
    if (is_sound_) std::memcpy(&value, bytes.data(), bytes.size());
    require(value > -1e15 && value < 1e15);  // which no NaN is
  }

  void get_ranks(RankSet& ranks) {
    std::vector<RankSet::Range> ranges;
    for (auto count = get_number(); count > 0 && is_sound_; --count) {
      RankSet::Range range;
      get(range.first);
      get(range.last);
      if (require(range.first >= 0 && range.first <= range.last && range.last < kMaxRanks)) ranges.push_back(range);
    }
    ranks = RankSet::of_ranges(std::move(ranges));
  }

  std::uint64_t get_number() {
    std::uint64_t number = 0;
    for (int shift = 0; require(shift < 64 && !bytes_.empty()); shift += 7) {
      const auto byte = static_cast<unsigned char>(bytes_.front());
      bytes_.remove_prefix(1);
      number |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return number;
    }
    return 0;
  }

  std::string_view take(std::uint64_t size) {
    if (!require(size <= bytes_.size())) return {};
    const std::string_view taken = bytes_.substr(0, size);
    bytes_.remove_prefix(size);
    return taken;
  }

  bool require(bool condition) { return is_sound_ = is_sound_ && condition; }

  std::string_view bytes_;
  bool is_sound_ = true;
};

}  // namespace wireup
