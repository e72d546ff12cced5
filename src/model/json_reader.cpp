#include "model/json_reader.h"

// rapidjson 1.1.0 adds to a null pointer to learn that its stack must grow. Clang's UBSan would end the program there.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/reader.h>
#ifdef __clang__
#pragma clang attribute pop
#endif
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace wireup::json {
namespace {

constexpr std::size_t kMaxDepth = 32;
constexpr std::uint64_t kLongestToken = std::uint64_t{16} << 20;

// Any file may have this much text, and take this much memory. Beyond it, both must be in proportion to the file.
constexpr std::uint64_t kFreeBytes = std::uint64_t{256} << 20;
constexpr std::uint64_t kMostMemoryPerTextByte = 16;
constexpr std::uint64_t kMostPerStoredByte = 4000;

std::uint64_t half_of_the_machine() {
  static const auto bytes = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)) / 2;
  return bytes;
}

Error past_limit(std::string message) { return {std::move(message), EFBIG}; }

// Receives the parser's events, whose names are rapidjson's, and passes each value on to its filler.
class Dispatcher : public rapidjson::BaseReaderHandler<> {
 public:
  Dispatcher(Slot root, Reading& reading) : next_{root}, reading_{reading} {}

  bool Null() {
    next_slot();
    return true;
  }
  bool Bool(bool truth) { return set(Kind::boolean, truth ? "true" : "false"); }
  bool RawNumber(const char* digits, rapidjson::SizeType size, bool) { return set(Kind::number, {digits, size}); }
  bool String(const char* text, rapidjson::SizeType size, bool) { return set(Kind::text, {text, size}); }
  bool StartObject() { return open(Kind::object); }
  bool StartArray() { return open(Kind::list); }
  bool EndObject(rapidjson::SizeType) { return close(); }
  bool EndArray(rapidjson::SizeType) { return close(); }
  bool Key(const char* name, rapidjson::SizeType size, bool) {
    Container& object = open_[depth_];
    next_ = object.slot.filler != nullptr ? object.slot.filler->field(object, {name, size}, reading_) : Slot{};
    return true;
  }

  std::uint64_t values() const { return values_; }
  const std::string& misfit() const { return misfit_; }

 private:
  Slot next_slot() {
    ++values_;
    const Container& inner = open_[depth_];
    if (inner.kind == Kind::object) return next_;
    return inner.slot.filler != nullptr ? inner.slot.filler->element(inner.slot.value, reading_) : Slot{};
  }

  bool set(Kind kind, std::string_view spelling) {
    const Slot slot = next_slot();
    if (slot.filler == nullptr) return true;
    if (const Expected expected = slot.filler->set(slot.value, kind, spelling, reading_)) note_misfit(expected);
    return true;
  }

  bool open(Kind kind) {
    if (depth_ == kMaxDepth) throw past_limit(fmt::format("is nested deeper than the limit of {} levels", kMaxDepth));
    const Slot slot = next_slot();
    const Slot contents = slot.filler != nullptr ? slot.filler->open(slot.value, kind) : Slot{};
    if (slot.filler != nullptr && contents.filler == nullptr) note_misfit(slot.filler->expected);
    open_[++depth_] = {.slot = contents, .kind = kind};
    return true;
  }

  bool close() {
    const Slot slot = open_[depth_--].slot;
    if (slot.filler == nullptr) return true;
    if (const Expected expected = slot.filler->close(slot.value, reading_)) note_misfit(expected);
    return true;
  }

  void note_misfit(Expected expected) {
    if (!misfit_.empty()) return;
    for (const Container& outer : std::span{open_}.subspan(1, depth_))
      misfit_ += outer.kind == Kind::list || outer.field.empty() ? "[]" : fmt::format(".{}", outer.field);
    misfit_ += fmt::format(" is not {}", expected);
  }

  // The first entry stands for an object around the document, whose one field is the root.
  std::array<Container, kMaxDepth + 1> open_{Container{.kind = Kind::object}};
  std::size_t depth_ = 0;
  Slot next_;
  Reading& reading_;
  std::uint64_t values_ = 0;
  std::string misfit_;
};

// Fetches the text piece by piece, and holds it to the limits.
class Feed {
 public:
  Feed(const TextSource& source, const Dispatcher& dispatcher, Allowance& memory)
      : source_{source}, dispatcher_{dispatcher}, memory_{memory} {}

  // After the end this gives a NUL, as the parser expects.
  [[gnu::noinline]] std::string_view next() {
    // The parser keeps a text or a number in memory until it ends.
    since_value_ =
        std::exchange(values_, dispatcher_.values()) == dispatcher_.values() ? since_value_ + piece_.size() : 0;
    if (since_value_ > kLongestToken)
      throw past_limit(fmt::format("has a value or a gap longer than the limit of {}", format_bytes(kLongestToken)));
    const TextPiece piece = has_ended_ ? TextPiece{} : source_();
    piece_ = piece.text;
    has_ended_ = piece_.empty();
    static constexpr char kNul = '\0';
    if (has_ended_) return {&kNul, 1};
    size_ += piece_.size();
    if (size_ > kFreeBytes + (piece.stored * kMostPerStoredByte))
      throw past_limit(fmt::format("unpacks to more than the limit of {} times its size", kMostPerStoredByte));
    memory_.note_input(size_, piece.stored);
    return piece_;
  }

  bool has_ended() const { return has_ended_; }
  std::uint64_t size() const { return size_; }

 private:
  const TextSource& source_;
  const Dispatcher& dispatcher_;
  Allowance& memory_;
  std::string_view piece_;
  std::uint64_t size_ = 0;
  std::uint64_t values_ = 0;
  std::uint64_t since_value_ = 0;
  bool has_ended_ = false;
};

// A stream as rapidjson wants it.
class Cursor {
 public:
  using Ch = char;

  explicit Cursor(Feed& feed) : feed_{&feed} { refill(); }

  char Peek() const { return *at_; }
  char Take() {
    const char taken = *at_;
    if (++at_ == end_) [[unlikely]]
      refill();
    return taken;
  }
  std::size_t Tell() const { return feed_->size() - (feed_->has_ended() ? 0 : end_ - at_); }

  // The parser names these, and calls them only where it works in place.
  static char* PutBegin() { return nullptr; }
  static void Put(char) {}
  static std::size_t PutEnd(char*) { return 0; }

 private:
  void refill() {
    const std::string_view piece = feed_->next();
    at_ = piece.data();
    end_ = at_ + piece.size();
  }

  Feed* feed_;
  const char* at_ = nullptr;
  const char* end_ = nullptr;
};

// The parser finds this in place of its own, which costs a call between any two tokens.
[[gnu::always_inline]] inline void SkipWhitespace(Cursor& cursor) {
  if (cursor.Peek() <= ' ') rapidjson::SkipWhitespace(cursor);
}

}  // namespace
}  // namespace wireup::json

// The parser then works on a copy of the cursor, which stays in registers.
template <>
struct rapidjson::StreamTraits<wireup::json::Cursor> {
  enum { copyOptimization = 1 };
};

namespace wireup::json {

void Allowance::note_input(std::uint64_t text, std::uint64_t stored) {
  const std::uint64_t earned = std::min(text * kMostMemoryPerTextByte, stored * kMostPerStoredByte);
  allowed_ = std::min(kFreeBytes + earned, half_of_the_machine());
}

void Allowance::refuse() const {
  if (allowed_ == half_of_the_machine()) {
    throw past_limit(fmt::format("needs more than the limit of half this machine's memory, {}; open it on a larger one",
                                 format_bytes(allowed_)));
  }
  throw past_limit(
      fmt::format("needs more memory than the limit for a capture of its size, {}", format_bytes(allowed_)));
}

Result<std::string> read(const TextSource& source, Slot root, Reading& reading) try {
  Dispatcher dispatcher{root, reading};
  Feed feed{source, dispatcher, reading.memory};
  Cursor cursor{feed};
  // Numbers are left to from_chars, which gives back exactly the double that was written.
  const rapidjson::ParseResult parsed =
      rapidjson::Reader{}.Parse<rapidjson::kParseNumbersAsStringsFlag>(cursor, dispatcher);
  if (!parsed.IsError()) return dispatcher.misfit();
  if (parsed.Code() == rapidjson::kParseErrorNumberTooBig)
    return error("is damaged: a number is out of range; copy or save it again");
  if (feed.has_ended()) return error("is cut short after {} bytes; copy or save it again", feed.size());
  return Error{fmt::format("is not valid JSON at byte {}; copy or save it again", parsed.Offset() + 1), EILSEQ};
} catch (const Error& failure) {
  return failure;
}

}  // namespace wireup::json
