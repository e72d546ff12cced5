// Reads a line by its parts: who speaks, which call failed, and with which of the system's errors. That tells something
// of an error that no row of the catalogue lists.
#pragma once

#include <functional>

#include "catalogue/catalogue.h"
#include "importers/pattern.h"

namespace wireup {

// Whether the match starts in the middle of a word, as "orted" does in "aborted".
bool starts_inside_word(std::string_view text, const Match& match);

void find_marks(std::string_view text, const std::function<void(const MarkRow&, const Match&)>& found);

// The views point into the line, or into the catalogue.
struct LineParts {
  const MarkRow* mark = nullptr;
  std::string_view host;    // that the mark names
  std::string_view call;    // that failed
  std::string_view reason;  // the system's words
  std::string_view error;   // and their name, such as "ECONNREFUSED"
  std::string_view symptom;
};

// `callers` are the lines above it in an error stack. They tell which part of the library speaks, if the line does not.
LineParts read_parts(std::string_view line, std::string_view callers);
// What a listed message means, given the system's error on its line: mostly its row's symptom.
std::string_view symptom_with_error(std::string_view symptom, std::string_view error);
// The name of the first of the system's errors that the text spells out, or "".
std::string_view error_in(std::string_view text);

}  // namespace wireup
