#include "pmi-sniffer/wire/pmix_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "pmi-sniffer/wire/decoder.h"

namespace wireup::wire {
namespace {

using namespace std::string_view_literals;

// The types of pmix_common.h that need code of their own.
enum Type : std::uint16_t {
  kUndefined = 0,
  kBool = 1,
  kString = 3,
  kSize = 4,
  kPid = 5,
  kInt = 6,
  kInt8 = 7,
  kInt16 = 8,
  kInt32 = 9,
  kInt64 = 10,
  kUint = 11,
  kUint8 = 12,
  kUint16 = 13,
  kUint32 = 14,
  kUint64 = 15,
  kStatus = 20,
  kByteObject = 27,
  kProcRank = 40,
};

// The fields of every other type's elements, which carry no length and so must be walked to be skipped.
//   1 2 4 8: an unsigned integer that wide   i: int32   n: INT   z: SIZE   p: PID   s: STRING   o: BYTE_OBJECT
//   v: VALUE   I: INFO   B: BUFFER   C: COORD   A: DATA_ARRAY   R: REGEX   *: the next, as often as the last number
//   says
struct Layout {
  std::uint16_t type;
  std::string_view fields;
};
// clang-format off
constexpr auto kLayouts = std::to_array<Layout>({
    {0, ""},          {2, "1"},       {3, "s"},      {16, "s"},    {17, "s"},   {18, "88"},   {19, "8"},
    {21, "v"},        {22, "s4"},     {23, "sn*si*ssnz*I"},        {24, "I"},   {25, "s4sv"}, {26, "B"},
    {27, "o"},        {28, "sv"},     {30, "1"},     {31, "1"},    {32, "1"},   {33, "1"},    {34, "1"},
    {35, "4"},        {36, "2"},      {37, "1"},     {38, "s4ssp1"},            {39, "A"},    {41, "i*sz*I"},
    {42, "o"},        {43, "1"},      {45, "2"},     {46, "ss1"},  {47, "1z*4"},              {49, "R"},
    {50, "1"},        {51, "1"},      {52, "s"},     {53, "zssz*C"},            {54, "ss822"},
    {55, "sso"},      {57, "8"},      {58, "2"},     {59, "o"},    {60, "s"},   {65, "o"},    {66, "8"},
    {67, "8"},        {68, "8"},      {69, "2"},     {70, "ss8"},  {71, "1"},   {72, "8z"},   {73, "s4p"},
});
// clang-format on
constexpr std::uint16_t kCoord = 47;

}  // namespace

std::optional<PmixCoding> coding_of(std::string_view body) {
  if (body.starts_with("\x02"sv)) return PmixCoding{.varint = true};
  if (body.starts_with("\x09\x02"sv)) return PmixCoding{.varint = true, .described = true};
  if (body.starts_with("\0\0\0\x01"sv)) return PmixCoding{.varint = false};
  if (body.starts_with("\0\x09\0\0\0\x01"sv)) return PmixCoding{.varint = false, .described = true};
  return std::nullopt;
}

void PmixReader::refuse(std::string why) {
  if (!fault_) fault_ = {.message = fmt::format("{} at byte {}", why, rest_.data() - body_.data())};
}

void PmixReader::cut_short() {
  if (fault_) return;
  fault_ = {true, fmt::format("its counts promise more than the {} that it holds", count_of(body_.size(), "byte"))};
}

std::string_view PmixReader::take(std::uint64_t count) {
  if (count > rest_.size()) cut_short();
  const std::string_view taken = rest_.substr(0, fault_ ? 0 : count);
  rest_.remove_prefix(taken.size());
  return taken;
}

std::uint8_t PmixReader::byte() {
  const std::string_view taken = take(1);
  return taken.empty() ? 0 : taken.front();
}

std::uint64_t PmixReader::unsigned_of(std::size_t width) {
  std::uint64_t number = 0;
  if (!coding_.varint || width == 1) {
    for (const std::uint8_t part : take(width)) number = number << 8 | part;
    return number;
  }
  for (int shift = 0; shift < 56; shift += 7) {
    const std::uint64_t part = byte();
    number |= (part & 0x7f) << shift;
    if (part < 0x80) return number;
  }
  return number | std::uint64_t{byte()} << 56;  // The ninth byte has eight bits.
}

std::int64_t PmixReader::signed_of(std::size_t width) {
  const std::uint64_t bits = unsigned_of(width);
  if (coding_.varint && width > 1) return static_cast<std::int64_t>((bits >> 1) ^ (0 - (bits & 1)));
  const std::size_t unused = 64 - 8 * width;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

PmixReader& PmixReader::item() {
  if (coding_.described) type();
  i32();
  if (coding_.described) type();
  return *this;
}

// The type that was really sent for a C type whose width depends on the machine.
// Unless the coding fixes it, it precedes the value.
std::uint16_t PmixReader::concrete(std::uint16_t generic) {
  if (generic != kSize && generic != kPid && generic != kInt && generic != kUint) return generic;
  if (coding_.varint && generic == kSize) return kUint64;
  if (coding_.varint && generic != kPid) return generic == kInt ? kInt32 : kUint32;
  const std::uint16_t sent = type();
  if (sent < kInt8 || sent > kUint64 || sent == kUint) refuse(fmt::format("an integer of type {}", sent));
  return fault_ ? std::uint16_t{kUint8} : sent;
}

std::optional<std::int64_t> PmixReader::number_of(std::uint16_t element_type) {
  switch (concrete(element_type)) {
    case kBool:
    case kUint8: return byte();
    case kUint16: return unsigned_of(2);
    case kProcRank:
    case kUint32: return unsigned_of(4);
    case kUint64: return unsigned_of(8);
    case kInt8: return signed_of(1);
    case kInt16: return signed_of(2);
    case kStatus:
    case kInt32: return signed_of(4);
    case kInt64: return signed_of(8);
    default: return std::nullopt;
  }
}

std::int32_t PmixReader::integer() { return static_cast<std::int32_t>(number_of(kInt).value_or(0)); }
std::uint64_t PmixReader::size() { return number_of(kSize).value_or(0); }

std::uint8_t PmixReader::command() {
  if (coding_.v20) take(3);
  return byte();
}

std::string_view PmixReader::string() {
  const std::string_view with_nul = take(static_cast<std::uint32_t>(i32()));
  return with_nul.substr(0, with_nul.find('\0'));
}

std::string_view PmixReader::byte_object() { return take(size()); }

std::string_view PmixReader::buffer() {
  if (!coding_.v20) byte();  // whether the buffer is described, which is already known
  return byte_object();
}

PmixProc PmixReader::proc() { return {string(), u32()}; }

PmixEntry PmixReader::key_value() {
  const std::string_view key = string();
  return value_of(key, type());
}

PmixEntry PmixReader::info() {
  const std::string_view key = string();
  u32();  // flags
  return value_of(key, coding_.v20 ? static_cast<std::uint16_t>(integer()) : type());
}

PmixEntry PmixReader::value_of(std::string_view key, std::uint16_t element_type) {
  if (element_type == kString) return {.key = key, .bytes = string()};
  if (element_type == kByteObject) return {.key = key, .bytes = byte_object()};
  if (const auto number = number_of(element_type)) return {.key = key, .number = number};
  const std::string_view before = rest_;
  skip(element_type);
  return {.key = key, .bytes = before.substr(0, before.size() - rest_.size())};
}

void PmixReader::skip(std::uint16_t element_type) {
  if (number_of(element_type)) return;
  const auto* const layout = std::ranges::find(kLayouts, element_type, &Layout::type);
  if (layout == kLayouts.end()) return refuse(fmt::format("the unknown type {}", element_type));
  if (depth_ == kMaxPmixNesting) return refuse(fmt::format("values nested more than {} deep", kMaxPmixNesting));
  ++depth_;
  skip_layout(layout->fields);
  --depth_;
}

void PmixReader::skip_layout(std::string_view layout) {
  std::uint64_t last_number = 0;
  for (std::size_t i = 0; i < layout.size() && !fault_; ++i) {
    if (layout[i] == '*') {
      repeat(last_number, [&, field = layout[++i]] { skip_field(field); });
    } else {
      last_number = skip_field(layout[i]);
    }
  }
}

// Skips one field, and returns its value if it is a number.
std::uint64_t PmixReader::skip_field(char field) {
  switch (field) {
    case 'i': return i32();
    case 'n': return integer();
    case 'z': return size();
    case 'p': skip(kPid); break;
    case 's': string(); break;
    case 'o': byte_object(); break;
    case 'v': skip(type()); break;
    case 'I': info(); break;
    case 'B': buffer(); break;
    case 'C': skip(kCoord); break;
    case 'A': skip_array(); break;
    case 'R':
      if (!rest_.starts_with("pmix") && !rest_.starts_with("raw:")) refuse("a compressed list of nodes");
      take(std::min(rest_.find('\0'), rest_.size()) + 1);
      break;
    default: return unsigned_of(field - '0');
  }
  return 0;
}

void PmixReader::skip_array() {
  const std::uint16_t declared = type();
  const std::uint64_t count = size();
  if (declared == kUndefined || count == 0) return;
  repeat(count, [&, element_type = concrete(declared)] { skip(element_type); });
}

}  // namespace wireup::wire
