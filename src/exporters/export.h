// Every form in which a capture leaves the program; docs/exports.md describes them.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string_view>

#include "model/capture.h"
#include "model/verdict.h"

namespace wireup {

WIREUP_ENUM(Format, text, json, markdown, html, perfetto, folded, dot, wireup)

// What the ending of a file's name asks for.
struct FileFormat {
  Format format = Format::text;
  bool adds_zstd = false;  // Format::wireup is compressed by itself.
  std::size_t ending_size = 0;
};

std::vector<std::string> file_endings();  // ".json", ".html" and so on
// Any of the endings may be followed by .zst, and .zst alone is as .wireup.
std::optional<FileFormat> format_of_path(std::string_view path);

struct TextStyle {
  bool colour = false;
  std::size_t width = 100;
};

void export_capture(std::ostream& out, Format format, const Capture& capture, const Diagnosis& diagnosis,
                    const TextStyle& style = {});
void export_file(std::ostream& out, FileFormat file, const Capture& capture, const Diagnosis& diagnosis);

}  // namespace wireup
