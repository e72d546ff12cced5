#include "tracer/python/objects.h"

#include "base/text.h"
#include "tracer/memory.h"
#include "tracer/python/line_table.h"

namespace wireup::python {
namespace {

constexpr std::uint64_t kLongestText = 1024;
constexpr std::uint64_t kLargestLineTable = 4 << 20;
constexpr std::int64_t kLargestBytecode = 1 << 30;
constexpr std::string_view kLibraryFiles =
    "*/lib/python3.*/* */lib64/python3.*/* */lib/python3*.zip/* */site-packages/* */dist-packages/*";

std::optional<std::string> read_whole(const Runtime& runtime, Address address, std::size_t size) {
  std::string bytes = runtime.memory.read(address, size);
  return bytes.size() == size ? std::optional{std::move(bytes)} : std::nullopt;
}

bool append_utf8(std::string& text, std::uint32_t point) {
  const bool is_escaped_byte = point >= 0xdc80 && point <= 0xdcff;
  if (point < 0x80 || is_escaped_byte) {
    text += static_cast<char>(point);
    return true;
  }
  const int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xff80 >> more) | (point >> (6 * more)));
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((point >> (6 * i)) & 0x3f));
  return point <= 0x10ffff;
}

std::optional<std::int64_t> offset_in_bytecode(const Runtime& runtime, const CodePlace& place) {
  const Offsets& at = runtime.layout.at;
  if (!at.bytecode) return place.instruction * runtime.layout.instruction_unit;
  Address start = place.code + *at.bytecode;
  if (at.copies && place.copy_index > 0) {
    const Address copies = read_pointer(runtime, place.code + *at.copies);  // their count, and then a pointer to each
    start = read_pointer(runtime, copies + sizeof(Address) * (std::uint64_t{1} + place.copy_index));
  }
  const auto offset = static_cast<std::int64_t>(place.instruction - raw(start));
  return offset >= -2 && offset < kLargestBytecode ? std::optional{offset} : std::nullopt;
}

std::optional<std::int32_t> read_line(const Runtime& runtime, const CodePlace& place) {
  const Offsets& at = runtime.layout.at;
  const Address lines = read_pointer(runtime, place.code + at.lines);
  const auto size = runtime.memory.value<std::uint64_t>(lines + at.bytes_size);
  const auto first_line = runtime.memory.value<std::int32_t>(place.code + at.first_line);
  const auto offset = offset_in_bytecode(runtime, place);
  if (!size || *size > kLargestLineTable || !first_line || !offset) return std::nullopt;
  const auto table = read_whole(runtime, lines + at.bytes_data, *size);
  return table ? line_at(runtime.layout.line_format, *table, *first_line, *offset) : std::nullopt;
}

}  // namespace

Address read_pointer(const Runtime& runtime, Address place) {
  return Address{runtime.memory.value<std::uint64_t>(place).value_or(0) & ~std::uint64_t{3}};
}

std::optional<std::string> read_text(const Runtime& runtime, Address object) {
  const Layout& layout = runtime.layout;
  const std::string head = runtime.memory.read(object, layout.at.ascii_data);
  const auto length = value_at<std::uint64_t>(head, layout.at.text_length);
  const std::uint32_t state = value_at<std::uint32_t>(head, layout.at.text_state).value_or(0) >> layout.kind_bit;
  const std::uint32_t width = state & 7;
  const bool is_compact = (state & 8) != 0;
  const bool is_ascii = (state & 16) != 0;
  if (!length || *length > kLongestText || (width != 1 && width != 2 && width != 4)) return std::nullopt;
  Address data = object + layout.at.ascii_data + (is_compact && is_ascii ? 0 : layout.wide_data);
  if (!is_compact) data = read_pointer(runtime, data);
  auto units = read_whole(runtime, data, *length * width);
  if (!units || is_ascii) return units;
  std::string text;
  for (std::size_t i = 0; i < units->size(); i += width) {
    std::uint32_t point = 0;
    std::memcpy(&point, units->data() + i, width);
    if (!append_utf8(text, point)) return std::nullopt;
  }
  return text;
}

// A type's name and an int's first digit each follow the word in which a bytes object has its size.
std::optional<std::string> read_plain_value(const Runtime& runtime, Address object) {
  constexpr int kFirstWithTaggedInts = 12;  // The word holds a sign in two bits, a flag, and the number of digits.
  const Offsets& at = runtime.layout.at;
  const Address name = read_pointer(runtime, object + at.type) + at.bytes_size + sizeof(Address);
  const auto type = read_c_string(runtime.pid, runtime.memory.value<Address>(name).value_or(Address{}), 4);
  if (type == "str") return read_text(runtime, object);
  const auto word = runtime.memory.value<std::uint64_t>(object + at.bytes_size);
  const auto digit = runtime.memory.value<std::uint32_t>(object + at.bytes_size + sizeof(Address));
  if (type != "int" || !word || !digit) return std::nullopt;
  const bool is_tagged = runtime.minor >= kFirstWithTaggedInts;
  if (is_tagged ? (*word & 3) == 1 : *word == 0) return "0";
  const bool is_one_digit = is_tagged ? (*word & ~std::uint64_t{4}) == 8 : *word == 1;
  return is_one_digit ? std::optional{std::to_string(*digit)} : std::nullopt;
}

std::optional<PythonFrame> describe_place(const Runtime& runtime, const CodePlace& place) {
  const Offsets& at = runtime.layout.at;
  if (read_pointer(runtime, place.code + at.type) != runtime.code_type) return std::nullopt;
  auto function = read_text(runtime, read_pointer(runtime, place.code + at.name));
  auto file = read_text(runtime, read_pointer(runtime, place.code + at.file));
  if (!function || !file) return std::nullopt;
  const bool in_library = file->starts_with("<frozen ") || matches_any(*file, kLibraryFiles);
  return PythonFrame{std::move(*function), std::move(*file), read_line(runtime, place), in_library};
}

}  // namespace wireup::python
