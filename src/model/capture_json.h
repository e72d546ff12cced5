// The saved form of a capture; docs/json.md describes it.
#pragma once

#include <iosfwd>

#include "base/result.h"
#include "model/capture.h"
#include "model/verdict.h"

namespace wireup {

void write_capture_json(std::ostream& out, const Capture& capture, const Diagnosis& diagnosis);

// Reads the observations; the verdict and the phases are for diagnosis/ to draw again. Unknown fields are ignored.
// An error continues a sentence that starts with the file's name: "is cut short ...". Its code is EILSEQ
// if the text is not one JSON document, nor the start of one.
Result<Capture> read_capture_json(std::string_view text);

}  // namespace wireup
