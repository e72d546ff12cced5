#include "exporters/export.h"

#include <cctype>

#include "exporters/compression.h"
#include "exporters/formats.h"
#include "model/capture_json.h"

namespace wireup {
namespace {

constexpr std::pair<std::string_view, Format> kFileEndings[] = {
    {".json", Format::json},     {".html", Format::html},   {".wireup", Format::wireup},
    {".txt", Format::text},      {".md", Format::markdown}, {".perfetto.json", Format::perfetto},
    {".folded", Format::folded}, {".dot", Format::dot}};

}  // namespace

std::vector<std::string> file_endings() {
  std::vector<std::string> endings;
  for (const auto& [ending, format] : kFileEndings) endings.emplace_back(ending);
  return endings;
}

std::optional<FileFormat> format_of_path(std::string_view path) {
  std::string lower{path};
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const std::string zstd = lower.ends_with(".zst") ? ".zst" : "";
  std::optional<FileFormat> found;
  if (!zstd.empty()) found = {.format = Format::wireup, .ending_size = zstd.size()};
  // ".perfetto.json" comes after ".json", and so wins.
  for (const auto& [ending, format] : kFileEndings) {
    if (lower.ends_with(std::string{ending} + zstd))
      found = {format, !zstd.empty() && format != Format::wireup, ending.size() + zstd.size()};
  }
  return found;
}

void export_capture(std::ostream& out, Format format, const Capture& capture, const Diagnosis& diagnosis,
                    const TextStyle& style) {
  switch (format) {
    case Format::json: return write_capture_json(out, capture, diagnosis);
    case Format::text: return write_text(out, capture, diagnosis, style);
    case Format::markdown: return write_markdown(out, capture, diagnosis);
    case Format::html: return write_html(out, capture, diagnosis);
    case Format::perfetto: return write_perfetto(out, capture, diagnosis);
    case Format::folded: return write_folded(out, capture);
    case Format::dot: return write_dot(out, capture, diagnosis.verdict);
    case Format::wireup:
      return write_compressed(out, [&](std::ostream& text) { write_compact_capture(text, capture, diagnosis); });
  }
}

void export_file(std::ostream& out, FileFormat file, const Capture& capture, const Diagnosis& diagnosis) {
  const auto fill = [&](std::ostream& content) { export_capture(content, file.format, capture, diagnosis); };
  file.adds_zstd ? write_compressed(out, fill) : fill(out);
}

}  // namespace wireup
