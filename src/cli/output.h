// Where a report goes: a stream, and the files of -o.
#pragma once

#include <unistd.h>

#include "cli/options.h"
#include "exporters/output_file.h"
#include "report/redaction.h"

namespace wireup::cli {

class Output {
 public:
  // Refuses a file that cannot be written, and --live without a terminal, so call it before any work.
  static Result<Output> open(const Options& options);

  // Prints the report on standard output, error or neither, and writes the files. One failure does not cost the others.
  Result<> publish(const Capture& capture, Conclusion conclusion, std::optional<int> stream = STDOUT_FILENO);

  // The report as plain text, cleaned as the others are.
  std::string text_of(const Capture& capture, Conclusion conclusion);
  // By the verdict, and --any-hang.
  int status_of(const Conclusion& conclusion) const;

 private:
  struct File {
    FileFormat format;
    OutputFile file;
    std::optional<OutputFile> map;  // of the stand-ins
  };

  // Takes secrets, and what is to be redacted, out of both. Gives nothing if the capture can be shown as it is.
  std::optional<Capture> clean(const Capture& capture, Conclusion& conclusion);
  Result<> write(const Capture& capture, const Diagnosis& diagnosis, std::optional<int> stream);

  std::optional<Redactor> redactor_;
  Format format_ = Format::text;
  bool any_hang_ = false;
  std::vector<File> files_;
};

// Colour and width for that stream, by its terminal and NO_COLOR.
TextStyle style_of(int stream);
// Flushes standard output, and says if any of it was lost.
Result<> finish_standard_output();
// Publishes, and gives the verdict's exit status.
int report(Output& output, const Capture& capture, const Conclusion& conclusion);

}  // namespace wireup::cli
