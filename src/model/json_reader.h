// Reads JSON from a stream straight into C++ values, with no tree and no copy of the text in between. The parser hands
// each value to the Filler of its place; json_fillers.h has those of the model's types.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/rank_set.h"

namespace wireup {

struct TextPiece {
  std::string_view text;     // It is empty at the end, and is valid until the next piece is asked for.
  std::uint64_t stored = 0;  // The bytes that the text so far takes in its file, which may be compressed.
};
using TextSource = std::function<TextPiece()>;

namespace json {

// The memory that the values may take. It grows with the input, so that a small file cannot ask for much.
class Allowance {
 public:
  void note_input(std::uint64_t text, std::uint64_t stored);
  // Throws an Error once the allowance is used up.
  void take(std::uint64_t bytes) {
    taken_ += bytes;
    if (taken_ > allowed_) refuse();
  }

 private:
  [[noreturn]] void refuse() const;

  std::uint64_t taken_ = 0;
  std::uint64_t allowed_ = 0;
};

// What the fillers of one document share.
struct Reading {
  Allowance memory;
  std::vector<RankSet::Range> ranges;  // of the rank set that is being read
};

enum class Kind : std::uint8_t { text, number, boolean, list, object };

// What a value should have been, such as "a whole number". It is null if the value fits.
using Expected = const char*;

class Filler;

// A value of the type that the filler knows. What goes to a slot with no filler is skipped.
struct Slot {
  const Filler* filler = nullptr;
  void* value = nullptr;
};

// A list or an object whose end has not been read yet.
struct Container {
  Slot slot;
  Kind kind = Kind::list;
  std::size_t next_field = 0;   // Fields mostly come in order, so the search for a name starts here.
  std::string_view field = {};  // the one that is being read, for an error's path
};

// Reads the values of one type. No filler sees null, which leaves a value as it is.
class Filler {
 public:
  explicit Filler(Expected what) : expected{what} {}
  virtual ~Filler() = default;

  // Takes a text, or a number or boolean as it is spelled.
  virtual Expected set(void* /*value*/, Kind, std::string_view /*spelling*/, Reading&) const { return expected; }
  // Gives the slot that takes the contents of a list or object. It has no filler if that kind does not fit.
  virtual Slot open(void* /*value*/, Kind) const { return {}; }
  virtual Slot field(Container&, std::string_view /*name*/, Reading&) const { return {}; }
  virtual Slot element(void* /*list*/, Reading&) const { return {}; }
  virtual Expected close(void* /*value*/, Reading&) const { return nullptr; }

  Expected expected;
};

// Reads one document into `root`, and gives the first value that does not fit, as ".hosts[].name is not text", or "".
// Such a value is skipped and the rest is read, since the rest may show that the document is of another kind.
// An error continues a sentence that starts with the file's name. Its code is EILSEQ if the text is not one JSON
// document nor the start of one, and EFBIG if it is past a limit.
Result<std::string> read(const TextSource& source, Slot root, Reading& reading);

}  // namespace json
}  // namespace wireup
