// Streams any part of the model as JSON, with no copy of it in memory.
#pragma once

#include <iosfwd>

#include "model/rank_set.h"
#include "model/reflect.h"
#include "model/table.h"

namespace wireup {

class JsonWriter {
 public:
  // Containers down to `broken_depth` get a line for each element, so that a large file suits grep and diff.
  explicit JsonWriter(std::ostream& out, int broken_depth = 2) : out_{out}, broken_depth_{broken_depth} {}
  JsonWriter(const JsonWriter&) = delete;
  ~JsonWriter();

  void begin_object() { open('{'); }
  void end_object() { close('}'); }
  void begin_array() { open('['); }
  void end_array() { close(']'); }
  void key(std::string_view name);
  // The opening fields of every document: format, version and kind.
  void header(std::string_view kind);

  // An empty string is a value that is not known, and is written as null.
  template <class T>
  void field(std::string_view name, const T& content) {
    key(name);
    if constexpr (std::is_same_v<T, std::string>) {
      if (content.empty()) return literal("null");
    }
    value(content);
  }

  template <Record T>
  void fields(const T& record) {
    for_each_field(record, [&](std::string_view name, const auto& content) { field(name, content); });
  }

  template <class T>
  void value(const T& content) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      text(content);
    } else if constexpr (requires { content.as_string(); }) {
      text(content.as_string());
    } else if constexpr (std::is_same_v<T, bool>) {
      literal(content ? "true" : "false");
    } else if constexpr (std::is_floating_point_v<T>) {
      real(content);
    } else if constexpr (std::is_integral_v<T>) {
      literal(std::to_string(content));
    } else if constexpr (NamedEnum<T>) {
      text(name_of(content));
    } else if constexpr (std::is_enum_v<T>) {
      value(raw(content));
    } else if constexpr (kIs<T, Id>) {
      value(content.index);
    } else if constexpr (kIs<T, Table>) {
      value(content.rows);
    } else if constexpr (kIs<T, std::optional>) {
      content ? value(*content) : literal("null");
    } else if constexpr (Record<T>) {
      begin_object();
      fields(content);
      end_object();
    } else if constexpr (kIs<T, std::map>) {
      begin_object();
      for (const auto& [name, element] : content) {
        key(name);
        value(element);
      }
      end_object();
    } else {
      begin_array();
      for (const auto& element : content) value(element);
      end_array();
    }
  }

 private:
  void open(char bracket);
  void close(char bracket);
  void begin_value();
  void literal(std::string_view json);
  void text(std::string_view content);
  void real(double number);
  void real(float number);

  std::ostream& out_;
  std::string buffer_;
  int broken_depth_;
  int depth_ = 0;
  bool is_first_ = true;
  bool after_key_ = false;
};

inline constexpr std::string_view kFormatName = "wireup-trace";
inline constexpr int kFormatVersion = 1;

}  // namespace wireup
