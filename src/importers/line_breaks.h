// A terminal breaks a line anywhere, and a mail program or a help text breaks it at a space. This tells the two apart
// by the words on either side of a break.
#pragma once

#include <cstdint>
#include <string_view>

namespace wireup {

enum class LineBreak : std::uint8_t {
  between_words,  // "This" and "means"
  inside_word,    // "conne" and "ction"
  unclear,
};

LineBreak break_between(std::string_view line, std::string_view next);

}  // namespace wireup
