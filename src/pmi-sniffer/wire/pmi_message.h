// The syntax of PMI-1 and PMI-2: where a message ends, and what fields it has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "model/event.h"

namespace wireup::wire {

//   line: "cmd=get key=K\n".   block: "mcmd=spawn\n", a field on each line, "endcmd\n".   counted: PMI-2's form.
enum class PmiForm : std::uint8_t { undecided, junk, line, block, counted };

struct PmiFrame {
  PmiForm form = PmiForm::undecided;
  std::size_t length = 0;  // 0 until the whole message has arrived
};

// Finds the message at the start of `bytes`.
// A line or block can start only `at_boundary`: after a message or a newline.
PmiFrame frame_pmi(std::string_view bytes, bool at_boundary);

class PmiMessage {
 public:
  PmiMessage(PmiForm form, std::string_view bytes);

  Protocol protocol() const { return protocol_; }
  std::string_view command() const { return fields_.empty() ? std::string_view{} : fields_.front().second; }
  std::size_t size() const { return size_; }

  // The first field that has one of the names, which are patterns separated by spaces.
  std::optional<std::string_view> find(std::string_view names) const;
  std::string_view get(std::string_view names) const { return find(names).value_or(""); }
  std::vector<std::string_view> all(std::string_view names) const;
  template <class Number = std::int32_t>
  std::optional<Number> number(std::string_view names) const {
    return parse_number<Number>(get(names));
  }

 private:
  void read_line(std::string_view line);
  void read_block(std::string_view block);
  void read_counted(std::string_view body);
  void add_field(std::string_view text);

  Protocol protocol_;
  std::size_t size_;
  std::vector<std::pair<std::string, std::string>> fields_;
};

}  // namespace wireup::wire
