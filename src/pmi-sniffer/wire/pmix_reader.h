// A checked cursor over the body of a PMIx message. A body is a sequence of items, each a count and that many elements.
// After the first fault every read returns an empty value, so a caller can read on and check fault() once at the end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace wireup::wire {

struct PmixCoding {
  bool varint = true;      // from PMIx 4 on; before, integers are big-endian and of fixed width
  bool described = false;  // Each item names its type.
  bool v20 = false;        // as spoken to a PMIx 2.0 server
};

// Finds the coding from the first bytes of a body. The handshake does not always tell it.
std::optional<PmixCoding> coding_of(std::string_view body);

struct PmixProc {
  std::string_view world;
  std::uint32_t rank = 0;  // The highest numbers are not ranks: see kPmixAllRanks.
};
inline constexpr std::uint32_t kPmixAllRanks = 0xfffffffe;

// A key with its value. That is a number, or else `bytes`: a string, a byte object,
// or the raw encoding of another type.
struct PmixEntry {
  std::string_view key;
  std::optional<std::int64_t> number;
  std::string_view bytes;
};

struct PmixFault {
  // The body ends earlier than its own counts say. Any other fault may only be an encoding that we do not know.
  bool cut_short = false;
  std::string message;
};

class PmixReader {
 public:
  PmixReader(std::string_view body, PmixCoding coding) : body_{body}, rest_{body}, coding_{coding} {}

  bool has_more() const { return !fault_ && !rest_.empty(); }
  const std::optional<PmixFault>& fault() const { return fault_; }
  void refuse(std::string why);

  // Starts an item of one element: `reader.item().string()`.
  PmixReader& item();
  // Reads a SIZE item and, unless it is 0, starts the item with that many elements, each read by `read`.
  template <class Read>
  void each_in_list(Read read) {
    const std::uint64_t count = item().size();
    if (count > 0) item();
    repeat(count, read);
  }
  template <class Read>
  void repeat(std::uint64_t count, Read read) {
    if (count > rest_.size()) cut_short();  // Every element takes a byte at least.
    for (; count > 0 && !fault_; --count) read();
  }
  // Runs `read` on nested bytes that this reader returned. A fault in them becomes this reader's fault.
  template <class Read>
  void inside(std::string_view bytes, Read read) {
    const std::string_view after = std::exchange(rest_, bytes);
    read();
    rest_ = after;
  }

  std::uint8_t byte();
  std::uint8_t command();
  std::uint32_t u32() { return static_cast<std::uint32_t>(unsigned_of(4)); }
  std::int32_t i32() { return static_cast<std::int32_t>(signed_of(4)); }
  std::int32_t integer();
  std::uint64_t size();
  std::string_view string();
  std::string_view byte_object();
  std::string_view buffer();
  PmixProc proc();
  PmixEntry key_value();
  PmixEntry info();

 private:
  void cut_short();
  std::string_view take(std::uint64_t count);
  std::uint64_t unsigned_of(std::size_t width);
  std::int64_t signed_of(std::size_t width);
  std::uint16_t type() { return static_cast<std::uint16_t>(unsigned_of(2)); }
  std::uint16_t concrete(std::uint16_t generic);
  std::optional<std::int64_t> number_of(std::uint16_t element_type);
  PmixEntry value_of(std::string_view key, std::uint16_t element_type);
  void skip(std::uint16_t element_type);
  void skip_layout(std::string_view layout);
  std::uint64_t skip_field(char field);
  void skip_array();

  std::string_view body_;
  std::string_view rest_;
  PmixCoding coding_;
  std::size_t depth_ = 0;
  std::optional<PmixFault> fault_;
};

}  // namespace wireup::wire
