// The two saved forms of a capture, both of which are JSON; docs/json.md describes them.
#pragma once

#include <iosfwd>

#include "base/result.h"
#include "model/capture.h"
#include "model/json_reader.h"
#include "model/verdict.h"

namespace wireup {

inline constexpr std::string_view kCaptureKind = "capture";
inline constexpr std::string_view kCompactCaptureKind = "compact-capture";

// The form for scripts: every field is there, and an event has an entry for each of its ranks.
void write_capture_json(std::ostream& out, const Capture& capture, const Diagnosis& diagnosis);
// The text inside a .wireup file: events keep their sets of ranks, and empty fields are left out.
void write_compact_capture(std::ostream& out, const Capture& capture, const Diagnosis& diagnosis);

// Reads the observations from either form; the verdict and the phases are for diagnosis/ to draw again. Unknown fields
// are ignored. Errors are as those of json::read.
Result<Capture> read_capture_json(const TextSource& source);
Result<Capture> read_capture_json(std::string_view text);

}  // namespace wireup
